"""The queries by which an import recognises what is stored already, and what was forgotten."""

from collections.abc import Iterator

from membrick.pipeline.store.reader import Row, StoreReader


def with_match_key(store: StoreReader, kind: str, key: str) -> Iterator[tuple[str, int, Row | None]]:
    """The id, time and row of each memory with this match key. One that was forgotten has no row."""
    if not key:
        return
    for row in store.rows("c.match_key = ? AND c.match_key != '' AND c.kind = ?", key, kind):
        yield row.id, row.created_at, row
    for memory, at in store.sql("SELECT id, created_at FROM tombstones WHERE match_key = ? AND kind = ?", key, kind):
        yield memory, at, None


def imported_at(store: StoreReader, session: str, kind: str, moment: int | None) -> Iterator[Row]:
    """A session's captures that came from a transcript and have just this time."""
    return store.rows("c.session = ? AND c.kind = ? AND c.created_at = ? AND c.from_transcript", session, kind, moment)


def forgotten_at(store: StoreReader, kind: str, moment: int | None) -> set[str]:
    """The ids of the forgotten memories that had just this time."""
    query = "SELECT id FROM tombstones WHERE kind = ? AND created_at = ?"
    return {memory for (memory,) in store.sql(query, kind, moment)}


def hooked_turns_near(store: StoreReader, session: str, moment: int, within: int) -> Iterator[Row]:
    """A session's turns that hooks captured near `moment`, or without their prompt; the nearest first."""
    condition = """c.session = ?1 AND c.kind = 'turn' AND NOT c.from_transcript
        AND (c.reply_at = 0 OR abs(c.created_at - ?2) < ?3) ORDER BY abs(c.created_at - ?2)"""
    return store.rows(condition, session, moment, within)


def may_be_wholly_forgotten(store: StoreReader, session: str) -> bool:
    """Whether something was forgotten, and nothing of this session is stored."""
    query = "SELECT 1 FROM tombstones WHERE NOT EXISTS (SELECT 1 FROM captures WHERE session = ?) LIMIT 1"
    return bool(store.sql(query, session).fetchone())
