"""The queries of retention: which captures are old."""

from membrick.pipeline.store.reader import Row, StoreReader

_ARRIVAL = "c.received / 1000000"


def holds_only_notes(store: StoreReader) -> bool:
    return next(store.rows("c.kind NOT IN ('note', 'proposal') LIMIT 1"), None) is None


def last_seq(store: StoreReader) -> int:
    """The row number of the capture that was stored last."""
    return int(store.sql("SELECT coalesce(max(seq), 0) FROM captures").fetchone()[0])


def any_arrived_before(store: StoreReader, moment: int, *, after_seq: int) -> bool:
    """Whether a capture that was stored after row `after_seq` arrived before `moment`."""
    return next(store.rows(f"c.seq > ? AND {_ARRIVAL} < ? LIMIT 1", after_seq, moment), None) is not None


def expired_steps(store: StoreReader, now: int, age: int, trusted: tuple[int, int], limit: int) -> list[Row]:
    """Tool calls and results older than `age`, either on arrival or at the `trusted` time and row number."""
    old_on_arrival = f"c.created_at < {_ARRIVAL} - ?2"
    old_by_now = "c.created_at < ?3 - ?2 AND c.seq <= ?4"
    old_steps = "c.created_at < ?1 - ?2 AND c.kind IN ('tool_call', 'tool_result')"
    return list(store.rows(f"{old_steps} AND ({old_on_arrival} OR {old_by_now}) LIMIT ?5", now, age, *trusted, limit))
