"""Making a sound store from what is left of others."""

import json
from collections.abc import Callable, Container, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from membrick.config.workspace import Workspace
from membrick.pipeline.store import migrations
from membrick.pipeline.store.reader import SCANNED
from membrick.pipeline.store.salvage import RecoveredFile, RecoveredMemory
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages import layout
from membrick.stages.identity import digest
from membrick.stages.provenance import Provenance

_ROWS_PER_HEARTBEAT = 2000
_ADD_PIECE = (
    "INSERT INTO pieces (capture, start, chunk, created_at, talk) SELECT ?, ?, id, ?, ? FROM chunks WHERE digest = ?"
)


@dataclass(frozen=True)
class Merged:
    """The best version of each memory in several damaged stores or backups, by id, and the ids of those forgotten.

    `readable` has, for each source, the ids whose text was whole there. `lost` are known only by their ids.
    """

    memories: dict[str, RecoveredMemory]
    forgotten: set[str]
    readable: list[set[str]]
    lost: set[str]


def merge(sources: Sequence[RecoveredFile], earlier_stores: Container[str] = ()) -> Merged:
    """Pick each memory's best copy from `sources`: the current store, then older stores and backups, newest first.

    Older sources only fill gaps, and never restore a memory forgotten since. `earlier_stores` are the paths of sources
    that the current store never saw: a memory forgotten in one of those is dropped from the current store too.
    """
    memories: dict[str, RecoveredMemory] = {}
    forgotten: set[str] = set()
    readable: list[set[str]] = []
    for source in sources:
        readable.append(set())
        for found in source.memories():
            memory = found.columns["id"]
            readable[-1].add(memory)
            held = memories.get(memory)
            if _is_better(found, held) if held else memory not in forgotten:
                memories[memory] = found
        if source.path in earlier_stores:
            for memory in source.tombstones.keys() & memories.keys():
                if _is_back_by_accident(memories[memory], source, sources[0]):
                    del memories[memory]
        forgotten |= source.tombstones.keys() - memories.keys()
    known = set[str]().union(*(source.ids() for source in sources))
    return Merged(memories, forgotten, readable, known - memories.keys() - forgotten)


def _is_back_by_accident(held: RecoveredMemory, forgetter: RecoveredFile, present: RecoveredFile) -> bool:
    """Return True if the memory `held`, forgotten in the older store `forgetter`, has reappeared in the `present` one.

    Return False if someone deliberately wrote the memory again after it was forgotten.
    """
    *_, created_at = forgetter.tombstones[held.columns["id"]]
    is_written_anew = held.columns["provider"] == "membrick" and held.columns["created_at"] > created_at
    return held.recovered is present and not is_written_anew


def _is_better(older: RecoveredMemory, held: RecoveredMemory) -> bool:
    """Return True if an `older` copy of a memory should replace `held`: same text, but only `held` is damaged."""
    same_text = [chunk.digest for chunk in older.chunks] == [chunk.digest for chunk in held.chunks]
    return held.doubtful and not older.doubtful and same_text


def build(scratch: Workspace, merged: Merged, sources: Sequence[RecoveredFile], heartbeat: Callable[[], None]) -> None:
    """Write the merged memories, tombstones and sessions into a new store in the empty workspace `scratch`.

    The search index and derived tables are left for the next writer to build. `heartbeat` is called now and then.
    """
    with closing(StoreWriter(scratch)) as store, store.transaction():
        in_order = sorted(merged.memories.values(), key=lambda found: (found.columns["created_at"], found.seq))
        for seq, found in enumerate(in_order, 1):
            _add_memory(store, seq, found)
            if seq % _ROWS_PER_HEARTBEAT == 0:
                heartbeat()
        for source in reversed(sources):
            for memory in source.tombstones.keys() & merged.forgotten:
                store.add_tombstone(*source.tombstones[memory])
            for session, (*_, ended_at) in source.sessions.items():
                store.sql("UPDATE sessions SET ended_at = ? WHERE id = ?", ended_at, session)
        migrations.add_records_and_marks(store)
        scans = {found.recovered.counters.get(SCANNED, 0) for found in in_order}
        store.mark_scanned(scans.pop() if len(scans) == 1 else 0)
        store.ask_for_rebuild()
        store.update_checksums()


def _add_memory(store: StoreWriter, seq: int, found: RecoveredMemory) -> None:
    """Insert a recovered memory into a new store as row `seq`, with its text, its session and its files."""
    size = sum(chunk.size for chunk in found.chunks)
    text_digest = digest(*(chunk.digest for chunk in found.chunks))
    columns: dict[str, Any] = found.columns | {"seq": seq, "size": size, "digest": text_digest}
    store.sql(
        f"INSERT INTO captures ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", *columns.values()
    )
    start = 0
    talk = columns["kind"] in layout.CONVERSATION_KINDS
    for chunk in found.chunks:
        store.sql(
            "INSERT OR IGNORE INTO chunks (digest, body) VALUES (?, ?)", chunk.digest, found.recovered.body(chunk)
        )
        store.sql(_ADD_PIECE, seq, start, columns["created_at"], talk, chunk.digest)
        start += chunk.size
    provenance = Provenance(json.loads(columns["provenance"]))
    store.note_session(provenance, columns["version_at"], ended=bool(columns["from_transcript"]))
    store.note_session(provenance, columns["created_at"], ended=bool(columns["from_transcript"]))
    store.note_files(seq, columns["kind"], provenance)
