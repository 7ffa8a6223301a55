"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from ..config import times
from ..config.errors import InputError, MembrickError
from ..config.workspace import Workspace
from ..stages import layout
from . import erasure, notes, reading, transfer
from .memory.catalog import Catalog, Where
from .memory.index import Reader
from .recall import engine
from .results import Hit, ImportReport, Memory, fields_of
from .status import status
from .worker.drain import drain
from .worker.shift import open_shift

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

        def run(reader: Reader, catalog: Catalog) -> builtins.list[Hit]:
            return [
                Hit(
                    **fields_of(found.row, self._workspace.root, found.excerpt, found.offset),
                    score=round(found.score, 4),
                    matches=tuple(term.needle for term in found.matched),
                )
                for found in engine.search(query, reader, catalog, where, limit=limit, now=times.now())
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
        with reading.stored(self._workspace) as catalog:
            return (
                reading.previews(self._workspace, catalog, catalog.select(where, newest_first=True, limit=limit))
                if catalog
                else []
            )

    def get(self, memory_id: str) -> Memory:
        """One memory, whole."""
        with reading.stored(self._workspace) as catalog:
            catalog, row = reading.find(catalog, memory_id)
            return Memory(**fields_of(row, self._workspace.root, b"".join(catalog.pieces(row)).decode()))

    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """The memory with up to `around` before and after it in its session, oldest first."""
        _require_positive(around)
        with reading.stored(self._workspace) as catalog:
            catalog, row = reading.find(catalog, memory_id)
            where = Where(session=row.session or None)
            earlier, later = (catalog.beside(row, where, later=side, limit=around) for side in (False, True))
            return reading.previews(self._workspace, catalog, [*reversed(earlier), row, *later])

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
        selection = erasure.select(self._workspace, ids, session_id, matching, _moment(before))
        if not self._workspace.open():
            return 0
        with open_shift(self._workspace) as shift:
            return erasure.erase(shift, selection)

    def export(self) -> Iterator[str]:
        """Every memory as a line of JSON, without its line break, oldest first."""
        with reading.stored(self._workspace) as catalog:
            if catalog:
                for row in catalog.select(Where(hidden=None)):
                    yield transfer.export_line(catalog, row, self._workspace.root)

    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Bring in lines such as `export` gives. A bad line is reported, and the rest go in."""
        return transfer.bring_in(self._workspace, transfer.read_lines(lines, restore=restore_forgotten), progress)

    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Return once all that is queued now is searchable or dead. Also checks the index, and mends it."""
        if self._workspace.open():
            drain(self._workspace, thorough=True, progress=progress)

    def reindex(self) -> int:
        """Rebuild the index from the store while recall goes on. Returns how many chunks it holds."""
        if not self._workspace.open():
            return 0
        with open_shift(self._workspace) as shift:
            return shift.rebuild("asked to")

    def status(self) -> dict[str, Any]:
        """What `membrick queue status --json` prints."""
        return status(self._workspace)

    def _set_hidden(self, memory: str, hidden: bool) -> None:
        with reading.stored(self._workspace) as catalog:
            reading.find(catalog, memory)
        with open_shift(self._workspace) as shift:
            shift.store.set_hidden(reading.find(shift.store, memory)[1], hidden)
            shift.publish()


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
