"""The queries of retention: which captures are old."""

from membrick.pipeline.store.reader import Row, StoreReader

_RECEIVED_MILLISECONDS = "c.received / 1000000"


def holds_only_notes(store: StoreReader) -> bool:
    """Return whether the store holds no capture other than notes and proposed rules."""
    return next(store.rows("c.kind NOT IN ('note', 'proposal') LIMIT 1"), None) is None


def last_seq(store: StoreReader) -> int:
    """Return the row number of the capture that was stored last, or 0 if the store is empty."""
    return int(store.sql("SELECT coalesce(max(seq), 0) FROM captures").fetchone()[0])


def any_arrived_before(store: StoreReader, moment: int, *, after_seq: int) -> bool:
    """Return whether any capture stored after row `after_seq` was received before `moment`, in milliseconds."""
    return next(store.rows(f"c.seq > ? AND {_RECEIVED_MILLISECONDS} < ? LIMIT 1", after_seq, moment), None) is not None


def expired_steps(store: StoreReader, now: int, age: int, trusted: tuple[int, int], limit: int) -> list[Row]:
    """Return up to `limit` tool calls and results that are more than `age` old at `now`; times are in milliseconds.

    In case the clock is wrong, each must also have been that old on arrival, or when the clock was last reliable.
    `trusted` is that last reliable time, and the highest row number stored by then.
    """
    old_on_arrival = f"c.created_at < {_RECEIVED_MILLISECONDS} - ?2"
    old_by_now = "c.created_at < ?3 - ?2 AND c.seq <= ?4"
    old_steps = "c.created_at < ?1 - ?2 AND c.kind IN ('tool_call', 'tool_result')"
    return list(store.rows(f"{old_steps} AND ({old_on_arrival} OR {old_by_now}) LIMIT ?5", now, age, *trusted, limit))
