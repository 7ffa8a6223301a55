"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from membrick.config.base import times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.recall import engine
from membrick.pipeline.service import forget, notes, reading, transfer
from membrick.pipeline.service.results import Hit, ImportReport, Memory, fields_of
from membrick.pipeline.service.status import status
from membrick.pipeline.store.reader import StoreReader, Where
from membrick.stages import layout

__all__ = ["Hit", "ImportReport", "MembrickError", "Memory", "MemoryService"]

When = datetime | str


class MemoryService:
    """The memory of the workspace whose folder is `root`.

    It holds nothing open, so it is safe to share between threads, and it always sees the latest captures.
    Failures raise `MembrickError`. A time is a `datetime`, or a string such as "2026-03-01", "3d" or "yesterday".
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._workspace = Workspace(os.fspath(root))
        if not os.path.isdir(self._workspace.root):
            raise InputError(f"the workspace {self._workspace.root} is not a folder", "Check the path.")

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
        where = Where(session=session_id, tool=tool, provider=provider, kind=_kind(kind), since=_moment(since))
        _require_positive(limit)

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

    def recall(self, prompt: str) -> str:
        """What a turn start in a new session would inject: a block of memories, or "" if none would help."""
        found = reading.recall(self._workspace, prompt)
        return found.context if found else ""

    def list(
        self, *, limit: int = 20, session_id: str | None = None, kind: str | None = None, hidden: bool = False
    ) -> builtins.list[Memory]:
        """The latest memories, newest first; with `hidden`, the hidden ones."""
        where = Where(session=session_id, kind=_kind(kind), hidden=hidden)
        _require_positive(limit)
        with reading.stored(self._workspace) as store:
            return (
                reading.previews(self._workspace, store, store.select(where, newest_first=True, limit=limit))
                if store
                else []
            )

    def get(self, memory_id: str) -> Memory:
        """One memory, whole."""
        with reading.stored(self._workspace) as store:
            store, row = reading.find(store, memory_id)
            return Memory(**fields_of(row, self._workspace.root, b"".join(store.pieces(row)).decode()))

    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """The memory with up to `around` before and after it in its session, oldest first."""
        _require_positive(around)
        with reading.stored(self._workspace) as store:
            store, row = reading.find(store, memory_id)
            where = Where(session=row.session or None)
            earlier, later = (store.beside(row, where, later=side, limit=around) for side in (False, True))
            return reading.previews(self._workspace, store, [*reversed(earlier), row, *later])

    def remember(self, text: str, *, supersedes: str | None = None, request_id: str | None = None) -> Memory:
        """Store a note, which is searchable on return.

        Repeating a `request_id` replaces that note, and keeps its earlier text as a hidden memory.
        """
        replaced = self.get(supersedes).id if supersedes is not None else None
        return self.get(notes.add(self._workspace, text, replaced, request_id))

    def hide(self, memory_id: str) -> None:
        """Take a memory out of recall and search, and keep its text."""
        self._set_hidden(memory_id, True)

    def restore(self, memory_id: str) -> None:
        """Undo `hide`."""
        self._set_hidden(memory_id, False)

    def forget(
        self, *ids: str, session_id: str | None = None, matching: str | None = None, before: When | None = None
    ) -> int:
        """Erase for good whatever meets every condition given, queued or stored. Returns how many went."""
        selection = forget.select(self._workspace, ids, session_id, matching, _moment(before))
        if not self._workspace.open():
            return 0
        with open_for_writing(self._workspace) as access:
            return forget.erase(access, selection)

    def export(self) -> Iterator[str]:
        """Every memory as a line of JSON, without its line break, oldest first."""
        with reading.stored(self._workspace) as store:
            if store:
                for row in store.select(Where(hidden=None)):
                    yield transfer.export_line(store, row, self._workspace.root)

    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Bring in lines such as `export` gives. A bad line is reported, and the rest go in."""
        return transfer.import_items(self._workspace, transfer.read_lines(lines, restore=restore_forgotten), progress)

    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Return once all that is queued now is searchable or dead. Also checks the index, and mends it."""
        if self._workspace.open():
            drain(self._workspace, thorough=True, progress=progress)

    def reindex(self) -> int:
        """Rebuild the index from the store while recall goes on. Returns how many chunks it holds."""
        if not self._workspace.open():
            return 0
        with open_for_writing(self._workspace) as access:
            return access.rebuild("asked to")

    def status(self) -> dict[str, Any]:
        """What `membrick queue status --json` prints."""
        return status(self._workspace)

    def _set_hidden(self, memory: str, hidden: bool) -> None:
        with reading.stored(self._workspace) as store:
            reading.find(store, memory)
        with open_for_writing(self._workspace) as access:
            access.store.set_hidden(reading.find(access.store, memory)[1], hidden)
            access.publish()


def _kind(kind: str | None) -> str | None:
    if kind is not None and kind not in layout.KINDS:
        raise InputError(f"{kind!r} is not a kind of memory", f"Use one of: {', '.join(layout.KINDS)}.")
    return kind


def _moment(when: When | None) -> int | None:
    if isinstance(when, datetime):
        return round(when.timestamp() * 1000)
    return None if when is None else times.parse_when(when)


def _require_positive(count: int) -> None:
    if not 1 <= count <= 1_000_000:
        raise InputError(f"{count} is not a number of results", "Ask for between 1 and 1,000,000.")
