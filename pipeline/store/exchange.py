"""The queries by which two copies of one memory, on two machines, are made alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from membrick.pipeline.store.reader import Row, StoreReader

if TYPE_CHECKING:
    from membrick.pipeline.store.writer import StoreWriter

WITHOUT_TOOLS = "(c.kind NOT IN ('tool_call', 'tool_result'))"
_ERASURE_DUE = "sync erasure due"


class Tombstone(NamedTuple):
    """The record that a memory was forgotten. `created_at` is the memory's own time, in milliseconds."""

    id: str
    kind: str
    match_key: str
    created_at: int


def tombstones(store: StoreReader) -> Iterator[Tombstone]:
    """Return the record of every forgotten memory, in order of id."""
    return map(Tombstone._make, store.sql("SELECT id, kind, match_key, created_at FROM tombstones ORDER BY id"))


def progress(store: StoreReader) -> list[int]:
    """Return the store's identity, its change counter and its count of forgotten memories.

    One of the last two grows with every change, so a sync can tell from them whether there is anything new to send.
    """
    return [store.identity(), store.counter("changes"), store.total_forgotten()]


def set_version(store: "StoreWriter", memory: str, version_at: int, received: int, *, from_transcript: bool) -> None:
    """Overwrite a memory's version (when its text was written and received) with the values from another machine.

    `version_at` is in milliseconds, and `received` in nanoseconds.
    """
    update = "UPDATE captures SET version_at = ?, received = ?, from_transcript = ? WHERE id = ?"
    store.sql(update, version_at, received, from_transcript, memory)


def session_ends(store: StoreReader) -> list[tuple[str, int]]:
    """Return the id and the end time, in milliseconds, of each session that has ended and has memories."""
    query = """SELECT id, ended_at FROM sessions s
        WHERE ended_at NOTNULL AND EXISTS (SELECT 1 FROM captures WHERE session = s.id) ORDER BY id"""
    return list(store.sql(query))


def end_session(store: "StoreWriter", session: str, at: int) -> None:
    """Record that a known session ended at `at`, in milliseconds, unless it has been active since."""
    store.sql("UPDATE sessions SET ended_at = ?2, active_at = ?2 WHERE id = ?1 AND active_at <= ?2", session, at)


def set_corrected(store: "StoreWriter", row: Row, corrected: str | None) -> None:
    """Record that the memory `row` corrects the memory with the id `corrected`, or with None that it corrects none."""
    store.sql("UPDATE captures SET supersedes = ? WHERE seq = ?", corrected, row.seq)


def is_erasure_due(store: StoreReader) -> bool:
    """Return whether a sync has deleted text that the index and the backups may still hold."""
    return bool(store.counter(_ERASURE_DUE))


def set_erasure_due(store: "StoreWriter", *, due: bool) -> None:
    """Record whether text that a sync deleted has still to be erased from the index and the backups."""
    store.set_counter(_ERASURE_DUE, due)
