"""The queries by which two copies of one memory, on two machines, are made alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from membrick.pipeline.store.reader import Row, StoreReader

if TYPE_CHECKING:
    from membrick.pipeline.store.writer import StoreWriter

WITHOUT_TOOLS = "(c.kind NOT IN ('tool_call', 'tool_result'))"
_ERASURE_DUE = "sync erasure due"


class Tombstone(NamedTuple):
    id: str
    kind: str
    match_key: str
    created_at: int


def tombstones(store: StoreReader) -> Iterator[Tombstone]:
    """All that was forgotten, in order of id."""
    return map(Tombstone._make, store.sql("SELECT id, kind, match_key, created_at FROM tombstones ORDER BY id"))


def progress(store: StoreReader) -> list[int]:
    """The store's identity, then two numbers of which one grows with every change."""
    return [store.identity(), store.counter("changes"), store.total_forgotten()]


def set_version(store: "StoreWriter", memory: str, version_at: int, received: int, *, from_transcript: bool) -> None:
    """Gives a memory the stamp that its text has on the machine that it came from."""
    update = "UPDATE captures SET version_at = ?, received = ?, from_transcript = ? WHERE id = ?"
    store.sql(update, version_at, received, from_transcript, memory)


def session_ends(store: StoreReader) -> list[tuple[str, int]]:
    """Each session that has ended and has memories, with the time of its end."""
    query = """SELECT id, ended_at FROM sessions s
        WHERE ended_at NOTNULL AND EXISTS (SELECT 1 FROM captures WHERE session = s.id) ORDER BY id"""
    return list(store.sql(query))


def end_session(store: "StoreWriter", session: str, at: int) -> None:
    """Records that a known session ended, unless it has gone on since."""
    store.sql("UPDATE sessions SET ended_at = ?2, active_at = ?2 WHERE id = ?1 AND active_at <= ?2", session, at)


def set_corrected(store: "StoreWriter", row: Row, corrected: str | None) -> None:
    """Sets which memory this one corrects."""
    store.sql("UPDATE captures SET supersedes = ? WHERE seq = ?", corrected, row.seq)


def is_erasure_due(store: StoreReader) -> bool:
    """Whether a sync has deleted text that the index and the backups may still hold."""
    return bool(store.counter(_ERASURE_DUE))


def set_erasure_due(store: "StoreWriter", *, due: bool) -> None:
    store.set_counter(_ERASURE_DUE, due)
