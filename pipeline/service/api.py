"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from membrick.config.base.errors import InputError, MembrickError
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.arguments import When, known_kind, moment, require_positive
from membrick.pipeline.service.browsing import Browsing
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.finding import recalling
from membrick.pipeline.service.results import Hit, ImportReport, Injection, Memory, SessionSummary, fields_of
from membrick.pipeline.store.reader import Row, Where
from membrick.stages import layout

if TYPE_CHECKING:
    from membrick.pipeline.service.erasing.rescan import RescanReport
    from membrick.pipeline.store.writer import StoreWriter

__all__ = ["Hit", "ImportReport", "Injection", "MembrickError", "Memory", "MemoryService", "SessionSummary"]

_SHARE_FOR_OWN_NOTES = 0.5  # among a few notes the best match is often a poor one, and yet scores as the best


class MemoryService(Browsing):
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
        require_positive(limit)
        filters = {
            "session": session_id,
            "tool": tool,
            "provider": provider,
            "kind": known_kind(kind),
            "since": moment(since),
        }
        here = self._workspace
        hits = recalling.search(here, here, query, filters, limit)
        if (own := self._own_notes()) and not (session_id or tool):
            hits += recalling.search(own, here, query, filters, limit, least_share=_SHARE_FOR_OWN_NOTES)
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    @translated()
    def recall(self, prompt: str) -> str:
        """What a turn start in a new session would inject: a block of memories, or "" if none would help."""
        return recalling.for_prompt(self._workspace, prompt)

    @translated()
    def explain(self, prompt: str) -> dict[str, Any]:
        """That block as `context`, with the terms, the scores and the gate's reason."""
        return recalling.explained(self._workspace, prompt)

    @translated()
    def brief(self) -> str:
        """What a session start would inject now: pinned notes, then where work stands on this branch."""
        return recalling.brief(self._workspace)

    @translated()
    def list(
        self,
        *,
        limit: int = 20,
        session_id: str | None = None,
        kind: str | None = None,
        hidden: bool = False,
        pinned: bool = False,
        since: When | None = None,
    ) -> builtins.list[Memory]:
        """The latest memories, newest first; with `hidden` or `pinned`, only those."""
        where = Where(session=session_id, kind=known_kind(kind), since=moment(since), hidden=hidden, pinned=pinned)
        require_positive(limit)
        found: builtins.list[Memory] = []
        for workspace in filter(None, [self._workspace, self._own_notes()]):
            with reading.stored(workspace) as store:
                if store and (store.is_migrated or not pinned):
                    found += reading.previews(workspace, store, store.select(where, newest_first=True, limit=limit))
        return sorted(found, key=lambda memory: memory.created_at, reverse=True)[:limit]

    @translated()
    def get(self, memory_id: str) -> Memory:
        """One memory, whole."""
        workspace = self._holder(memory_id)
        with reading.stored(workspace) as store:
            store, row = reading.find(store, memory_id)
            return Memory(**fields_of(row, workspace.root, b"".join(store.pieces(row)).decode()))

    @translated()
    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """The memory with up to `around` before and after it in its session, oldest first."""
        require_positive(around)
        workspace = self._holder(memory_id)
        with reading.stored(workspace) as store:
            store, row = reading.find(store, memory_id)
            where = Where(session=row.session or None)
            earlier, later = (store.beside(row, where, later=side, limit=around) for side in (False, True))
            return reading.previews(workspace, store, [*reversed(earlier), row, *later])

    @translated()
    def remember(
        self,
        text: str,
        *,
        supersedes: str | None = None,
        request_id: str | None = None,
        pin: bool = False,
        user: bool = False,
    ) -> Memory:
        """Store a note, which is searchable on return. With `pin` it is in every brief; with `user`, in every project.

        Repeating a `request_id` replaces that note, and keeps its earlier text as a hidden memory.
        A note that supersedes another is pinned if that one was, and is kept where that one is.
        """
        from membrick.pipeline.service.notes import adding

        replaced = self.get(supersedes) if supersedes is not None else None
        workspace = self._holder(replaced.id) if replaced else _made_own_notes() if user else self._workspace
        if user and workspace is self._workspace:
            raise InputError("a note for all projects cannot supersede this project's", "Forget or hide that one.")
        pinned = pin or bool(replaced and replaced.pinned)
        return self.get(adding.add(workspace, text, replaced.id if replaced else None, request_id, pinned=pinned))

    @translated()
    def pin(self, memory_id: str) -> None:
        """Put a note in every brief."""
        memory = self.get(memory_id)
        if memory.kind != layout.NOTE:
            raise InputError(f"{memory.id} is a {memory.kind}, and only notes are pinned", "Use `remember --pin`.")
        if memory.hidden or memory.superseded_by:
            raise InputError(f"{memory.id} is hidden or superseded, so no brief would show it", "See `membrick show`.")
        self._mark(memory_id, lambda store, row: store.set_pinned(row, True))

    @translated()
    def unpin(self, memory_id: str) -> None:
        """Undo `pin`."""
        self._mark(memory_id, lambda store, row: store.set_pinned(row, False))

    @translated()
    def hide(self, memory_id: str) -> None:
        """Take a memory out of recall and search, and keep its text."""
        self._mark(memory_id, lambda store, row: store.set_hidden(row, True))

    @translated()
    def restore(self, memory_id: str) -> None:
        """Undo `hide`."""
        self._mark(memory_id, lambda store, row: store.set_hidden(row, False))

    @translated()
    def rescan(self, *, erase: bool = True) -> RescanReport:
        """Apply today's redaction rules to what is stored, and to the person's notes. Without `erase`, only report."""
        from membrick.pipeline.service.erasing.rescan import rescan

        return rescan(self._workspace, erase=erase)

    @translated()
    def fetch_model(self, to: str | os.PathLike[str] | None = None) -> str:
        """Download the embedding model, unless a sound one is there, and return its folder."""
        from membrick.pipeline.service.health.model import fetch

        return fetch(self._workspace, None if to is None else os.path.expanduser(to))

    def _mark(self, memory: str, change: Callable[[StoreWriter, Row], None]) -> None:
        from membrick.pipeline.backups import rotation
        from membrick.pipeline.ingest.write_access import open_for_writing

        with open_for_writing(self._holder(memory)) as access:
            change(access.store, reading.find(access.store, memory)[1])
            access.publish()
            rotation.keep_recent(access, eager=True)


def _made_own_notes() -> Workspace:
    if (own := notes_workspace()) is None:
        raise InputError("notes for all projects are kept in the home folder, and HOME is not set", "Set it.")
    os.makedirs(own.root, 0o700, exist_ok=True)
    return own
