"""The queries by which an import recognises what is stored already, and what was forgotten."""

import json
from collections.abc import Iterator

from membrick.pipeline.store.reader import Row, StoreReader


def known_ids(store: StoreReader, ids: list[str]) -> set[str]:
    """Return those of the ids that belong to a stored memory or to a forgotten one."""
    query = """SELECT value FROM json_each(?)
        WHERE EXISTS (SELECT 1 FROM captures WHERE id = value) OR EXISTS (SELECT 1 FROM tombstones WHERE id = value)"""
    return {memory for (memory,) in store.sql(query, json.dumps(ids))}


def with_match_key(store: StoreReader, kind: str, key: str) -> Iterator[tuple[str, int, Row | None]]:
    """Yield the id, creation time and row (None if forgotten) of each memory of `kind` whose match key is `key`.

    A match key is a hash that identifies an event, whether a hook or a transcript reported it. "" matches nothing.
    """
    if not key:
        return
    for row in store.rows("c.match_key = ? AND c.match_key != '' AND c.kind = ?", key, kind):
        yield row.id, row.created_at, row
    for memory, at in store.sql("SELECT id, created_at FROM tombstones WHERE match_key = ? AND kind = ?", key, kind):
        yield memory, at, None


def imported_at(store: StoreReader, session: str, kind: str, moment: int | None) -> Iterator[Row]:
    """Return a session's captures of a kind that came from a transcript, created exactly at `moment` (milliseconds)."""
    return store.rows("c.session = ? AND c.kind = ? AND c.created_at = ? AND c.from_transcript", session, kind, moment)


def forgotten_at(store: StoreReader, kind: str, moment: int | None) -> set[str]:
    """Return the ids of the forgotten memories of a kind that were created exactly at `moment`, in milliseconds."""
    query = "SELECT id FROM tombstones WHERE kind = ? AND created_at = ?"
    return {memory for (memory,) in store.sql(query, kind, moment)}


def hooked_turns_near(store: StoreReader, session: str, moment: int, within: int) -> Iterator[Row]:
    """Return a session's turns that hooks captured less than `within` milliseconds from `moment`, nearest first.

    Turns that were captured without their prompt are included, whatever their time.
    """
    condition = """c.session = ?1 AND c.kind = 'turn' AND NOT c.from_transcript
        AND (c.reply_at = 0 OR abs(c.created_at - ?2) < ?3) ORDER BY abs(c.created_at - ?2)"""
    return store.rows(condition, session, moment, within)


def may_be_wholly_forgotten(store: StoreReader, session: str) -> bool:
    """Return True if a session has no stored memory and any memory was ever forgotten: it may have been erased."""
    query = "SELECT 1 FROM tombstones WHERE NOT EXISTS (SELECT 1 FROM captures WHERE session = ?) LIMIT 1"
    return bool(store.sql(query, session).fetchone())
