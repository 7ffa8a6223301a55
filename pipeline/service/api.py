"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server."""

from __future__ import annotations

import builtins

from membrick.config.base import times
from membrick.config.base.errors import MembrickError
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.recall import engine
from membrick.pipeline.service import notes, reading
from membrick.pipeline.service.arguments import When, known_kind, moment, require_positive
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.results import Hit, ImportReport, Memory, fields_of
from membrick.pipeline.service.upkeep import Upkeep
from membrick.pipeline.store.reader import StoreReader, Where

__all__ = ["Hit", "ImportReport", "MembrickError", "Memory", "MemoryService"]


class MemoryService(Upkeep):
    """The memory of the workspace whose folder is `root`.

    It holds nothing open, so it is safe to share between threads, and it always sees the latest captures.
    Failures raise `MembrickError`. A time is a `datetime`, or a string such as "2026-03-01", "3d" or "yesterday".
    """

    @translated()
    def search(
        self,
        query: str,
        *,
        limit: int = 5,
        session_id: str | None = None,
        tool: str | None = None,
        provider: str | None = None,
        kind: str | None = None,
        since: When | None = None,
    ) -> builtins.list[Hit]:
        """The best matches, however weak. Any text is a valid query."""
        where = Where(session=session_id, tool=tool, provider=provider, kind=known_kind(kind), since=moment(since))
        require_positive(limit)

        def run(reader: IndexReader, store: StoreReader) -> builtins.list[Hit]:
            return [
                Hit(
                    **fields_of(found.row, self._workspace.root, found.excerpt, found.offset),
                    score=round(found.score, 4),
                    matches=tuple(term.needle for term in found.matched),
                )
                for found in engine.search(query, reader, store, where, limit=limit, now=times.now())
            ]

        return reading.with_index(self._workspace, run) or []

    @translated()
    def recall(self, prompt: str) -> str:
        """What a turn start in a new session would inject: a block of memories, or "" if none would help."""
        found = reading.recall(self._workspace, prompt)
        return found.context if found else ""

    @translated()
    def list(
        self, *, limit: int = 20, session_id: str | None = None, kind: str | None = None, hidden: bool = False
    ) -> builtins.list[Memory]:
        """The latest memories, newest first; with `hidden`, the hidden ones."""
        where = Where(session=session_id, kind=known_kind(kind), hidden=hidden)
        require_positive(limit)
        with reading.stored(self._workspace) as store:
            return (
                reading.previews(self._workspace, store, store.select(where, newest_first=True, limit=limit))
                if store
                else []
            )

    @translated()
    def get(self, memory_id: str) -> Memory:
        """One memory, whole."""
        with reading.stored(self._workspace) as store:
            store, row = reading.find(store, memory_id)
            return Memory(**fields_of(row, self._workspace.root, b"".join(store.pieces(row)).decode()))

    @translated()
    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """The memory with up to `around` before and after it in its session, oldest first."""
        require_positive(around)
        with reading.stored(self._workspace) as store:
            store, row = reading.find(store, memory_id)
            where = Where(session=row.session or None)
            earlier, later = (store.beside(row, where, later=side, limit=around) for side in (False, True))
            return reading.previews(self._workspace, store, [*reversed(earlier), row, *later])

    @translated()
    def remember(self, text: str, *, supersedes: str | None = None, request_id: str | None = None) -> Memory:
        """Store a note, which is searchable on return.

        Repeating a `request_id` replaces that note, and keeps its earlier text as a hidden memory.
        """
        replaced = self.get(supersedes).id if supersedes is not None else None
        return self.get(notes.add(self._workspace, text, replaced, request_id))

    @translated()
    def hide(self, memory_id: str) -> None:
        """Take a memory out of recall and search, and keep its text."""
        self._set_hidden(memory_id, True)

    @translated()
    def restore(self, memory_id: str) -> None:
        """Undo `hide`."""
        self._set_hidden(memory_id, False)

    def _set_hidden(self, memory: str, hidden: bool) -> None:
        with reading.stored(self._workspace) as store:
            reading.find(store, memory)
        with open_for_writing(self._workspace) as access:
            access.store.set_hidden(reading.find(access.store, memory)[1], hidden)
            access.publish()
