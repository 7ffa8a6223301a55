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
    """Return the store's random id, its change counter and its count of forgotten memories.

    Every change raises one of the last two, so they show whether there is anything new for the user's other machines.
    """
    return [store.identity(), store.counter("changes"), store.total_forgotten()]


def set_version(store: "StoreWriter", memory: str, version_at: int, received: int, *, from_transcript: bool) -> None:
    """Overwrite the timestamps of a memory's text with those of its copy on another machine.

    `version_at` is when the text was written (milliseconds), and `received` when it arrived (nanoseconds).
    `from_transcript` says that the text came from an agent's transcript file, not from a hook.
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
    """Return True if merging with another machine deleted text that the search index and backups may still hold."""
    return bool(store.counter(_ERASURE_DUE))


def set_erasure_due(store: "StoreWriter", *, due: bool) -> None:
    """Set or clear the flag that text deleted in a merge with another machine may remain in the index and backups."""
    store.set_counter(_ERASURE_DUE, due)
