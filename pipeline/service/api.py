"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server.

A method that writes imports its module when it is called: that code takes longer to load than a search takes.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.service.arguments import When, end_of, known_kind, moment, project_path, require_positive
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.finding import lookup, recalling
from membrick.pipeline.service.history import injected, sessions
from membrick.pipeline.service.results import (
    Conversation,
    Day,
    Hit,
    ImportReport,
    Injection,
    Memory,
    Proposal,
    Rule,
    SessionSummary,
    ShownEvent,
    TextPage,
)
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.store.in_force import ANY, HIDDEN, IN_FORCE, VISIBLE
from membrick.pipeline.store.reader import Where
from membrick.pipeline.store.session_list import SessionFilter

if TYPE_CHECKING:
    from membrick.pipeline.service.erasing.forget import ForgetPreview
    from membrick.pipeline.service.erasing.rescan import RescanReport
    from membrick.pipeline.service.health.backing_up import Backup
    from membrick.pipeline.service.health.model import ModelStatus
    from membrick.pipeline.service.health.repair import RepairReport
    from membrick.pipeline.service.health.status import Status
    from membrick.pipeline.service.history.injected import Given
    from membrick.pipeline.service.history.shown import Match, Rejection
    from membrick.pipeline.service.sharing.projects import ProjectSummary, SearchOfAll
    from membrick.pipeline.service.sync.report import SyncReport, SyncStatus
    from membrick.pipeline.service.transfer.importing import Arrival

__all__ = ["Hit", "ImportReport", "Injection", "MembrickError", "Memory", "MemoryService", "SessionSummary"]

T = TypeVar("T")
U = TypeVar("U")


class MemoryService:
    """The memory of the workspace whose folder is `root`.

    It holds nothing open, so it is safe to share between threads, and it always sees the latest captures.
    Failures raise `MembrickError`. A time is a `datetime`, or a string such as "2026-03-01", "3d" or "yesterday".
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._workspace = Workspace(os.fspath(root))
        if not os.path.isdir(self._workspace.root):
            raise InputError(f"the workspace {self._workspace.root} is not a folder", "Check the path.")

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
        until: When | None = None,
        branch: str | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> builtins.list[Hit]:
        """The best matches, however weak. Any text is a valid query.

        With `path`, only the tool results that name that file or folder, and the conversation of their sessions.
        """
        require_positive(limit)
        filters = self._search_filters(session_id, tool, provider, kind, since, until, branch, path)
        return recalling.search(self._current(), query, filters, limit)

    @translated()
    def recall(self, prompt: str) -> str:
        """What a turn start in a new session would inject: a block of memories, or "" if none would help."""
        return recalling.for_prompt(self._current(), prompt)

    @translated()
    def explain(self, prompt: str) -> dict[str, Any]:
        """That block as `context`, with the terms, the scores and the gate's reason."""
        return recalling.explained(self._current(), prompt)

    @translated()
    def brief(self, *, branch: str | None = None) -> str:
        """What a session start would inject now: the rules, then where work stands on this branch or on `branch`."""
        return recalling.brief(self._current(), branch).reply["context"]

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
        require_positive(limit)
        session_id = sessions.whole_id(self._workspace, session_id)
        standing = HIDDEN if hidden else IN_FORCE if pinned else VISIBLE
        where = Where(session=session_id, kind=known_kind(kind), since=moment(since), standing=standing, pinned=pinned)
        return lookup.latest(self._current(), where, limit)

    @translated()
    def get(self, memory_id: str) -> Memory:
        """One memory, whole."""
        return lookup.whole(self._current(), memory_id)

    @translated()
    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """The memory with up to `around` before and after it in its session, oldest first."""
        require_positive(around)
        return lookup.timeline(self._current(), memory_id, around)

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

        return self.get(adding.remember(self._workspace, text, supersedes, request_id, pin=pin, user=user, details={}))

    @translated()
    def pin(self, memory_id: str) -> None:
        """Put a note in every brief."""

        from membrick.pipeline.service.notes import marking

        marking.pin(self._workspace, memory_id)

    @translated()
    def unpin(self, memory_id: str) -> None:
        """Undo `pin`."""

        from membrick.pipeline.service.notes import marking

        marking.unpin(self._workspace, memory_id)

    @translated()
    def hide(self, memory_id: str) -> None:
        """Take a memory out of recall and search, and keep its text."""

        from membrick.pipeline.service.notes import marking

        marking.hide(self._workspace, memory_id)

    @translated()
    def restore(self, memory_id: str) -> None:
        """Undo `hide`. A superseded memory comes back in force only if none of its corrections is."""

        from membrick.pipeline.service.notes import marking

        marking.restore(self._workspace, memory_id)

    @translated()
    def rescan(self, *, erase: bool = True) -> RescanReport:
        """Apply today's redaction rules to what is stored, and to the person's notes. Without `erase`, only report."""
        from membrick.pipeline.service.erasing.rescan import rescan

        with self._then_syncing() if erase else nullcontext():
            return rescan(self._workspace, erase=erase)

    @translated()
    def fetch_model(self, to: str | os.PathLike[str] | None = None) -> str:
        """Download the embedding model, unless a sound one is there, and return its folder."""
        from membrick.pipeline.service.health.model import fetch

        return fetch(self._workspace, None if to is None else os.path.expanduser(to))

    @translated()
    def sessions(
        self,
        *,
        since: When | None = None,
        before: When | None = None,
        until: When | None = None,
        branch: str | None = None,
        path: str | os.PathLike[str] | None = None,
        provider: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> builtins.list[SessionSummary]:
        """The sessions in which something was captured, newest first. `until` is `before`, with the day that it names.

        A session is on every branch that it worked on, and has a `path` if it read or changed that file or folder.
        """
        require_positive(limit)
        ends = [end for end in (moment(before), end_of(until)) if end is not None]
        wanted = SessionFilter(
            since=moment(since),
            before=min(ends, default=None),
            branch=branch,
            provider=provider,
            path=project_path(self._workspace.root, path),
        )
        return sessions.summaries(self._workspace, wanted, limit, offset)

    @translated()
    def read_session(self, session_id: str, *, page: int | None = None) -> str:
        """A page of a session's conversation without tool output, in at most 8 KB. With no `page`, the last."""
        from membrick.pipeline.service.history import as_text

        require_positive(1 if page is None else page)
        return as_text.session_page(self._workspace, sessions.whole_id(self._workspace, session_id) or "", page)

    @translated()
    def rules(self) -> builtins.list[Rule]:
        """The rules in force, each with its scope and whether it fits in the brief."""
        from membrick.pipeline.service.notes import rules

        rules.store_queued(self._workspace)
        return rules.in_force(self._current())

    @translated()
    def proposals(self) -> builtins.list[Proposal]:
        """The rules that agents have proposed, and that are neither kept nor dropped yet."""
        from membrick.pipeline.service.notes import rules

        return rules.open_proposals(self._workspace)

    @translated()
    def propose_rule(self, rule: str, quote: str) -> Proposal:
        """Suggest a rule to the person. `quote`, of three words or more, must stand in a prompt that they typed."""
        from membrick.pipeline.service.notes import rules

        return rules.propose(self._current(), rule, quote)

    @translated()
    def keep_rule(self, proposal_id: str, *, user: bool = False) -> Memory:
        """Put a proposal in force: for this project, or with `user` for all."""
        from membrick.pipeline.service.notes import rules

        return self.get(rules.keep(self._workspace, proposal_id, user=user))

    @translated()
    def drop_rule(self, memory_id: str) -> str:
        """Retire a proposal or a rule, and return its whole id. It is not proposed again in the same words."""
        from membrick.pipeline.service.notes import rules

        return rules.drop(self._workspace, memory_id)

    @translated()
    def reflect(self, *, since: When | None = None) -> str:
        """A task for the person's own agent: to propose rules and note decisions. "" if nothing new was typed."""
        from membrick.pipeline.service.notes import reflect

        return reflect.task(self._current(), moment(since))

    @translated()
    def session_labels(self) -> dict[str, builtins.list[str]]:
        """Each `branch` and each `provider` that a session has, the latest first."""
        return sessions.labels(self._workspace)

    @translated()
    def conversation(self, session_id: str, *, page: int = 1, around: str | None = None) -> Conversation:
        """A page of a session, hidden memories too: the one that holds the memory `around`, if that is given."""
        require_positive(page)
        return sessions.conversation(self._workspace, session_id, page, around)

    @translated()
    def events(self, *ids: str) -> builtins.list[ShownEvent]:
        """Those of these memories that are still kept, in the order given. It takes whole ids."""
        return sessions.events(self._current(), ids)

    @translated()
    def text_page(self, memory_id: str, *, offset: int = 0, limit: int = 65_536) -> TextPage:
        """About `limit` bytes of a memory's text, from the byte `offset` on."""
        require_positive(limit)
        return sessions.text_page(self._current(), memory_id, offset, limit)

    @translated()
    def injected(self, *, session_id: str | None = None, limit: int = 20) -> builtins.list[Injection]:
        """What hooks gave agents, newest first, with the silences."""
        require_positive(limit)
        return injected.latest(self._workspace, sessions.whole_id(self._workspace, session_id), limit)

    @translated()
    def occasions(self, given: Sequence[Injection]) -> builtins.list[ShownEvent | None]:
        """For each injection, the stored prompt or call that it answered, if that is kept."""
        return injected.occasions(self._workspace, given)

    @translated()
    def activity(self, *, days: int = 30) -> builtins.list[Day]:
        """How much was captured and injected on each of the last local days, oldest first."""
        require_positive(days)
        return injected.activity(self._workspace, days)

    @translated()
    def forget(
        self, *ids: str, session_id: str | None = None, matching: str | None = None, before: When | None = None
    ) -> int:
        """Erase for good whatever meets every condition given, queued or stored. Returns how many went.

        It also reaches the person's own notes, and the backups that Membrick keeps.
        """
        from membrick.pipeline.service.erasing import forget

        self._require_own(*ids)
        selection = forget.select(self._workspace, ids, session_id, matching, moment(before))
        with self._then_syncing():
            return forget.erase(self._workspace, selection)

    @translated()
    def preview_forget(
        self,
        *ids: str,
        session_id: str | None = None,
        matching: str | None = None,
        before: When | None = None,
        shown: int = 10,
    ) -> ForgetPreview:
        """What `forget` would erase now."""
        from membrick.pipeline.service.erasing import forget

        self._require_own(*ids)
        selection = forget.select(self._workspace, ids, session_id, matching, moment(before))
        return forget.preview(self._workspace, selection, shown)

    @translated()
    def forget_previewed(self, preview: ForgetPreview) -> int:
        """Erase just that, and nothing that has come since."""
        from membrick.pipeline.service.erasing import forget

        with self._then_syncing():
            return forget.erase(self._workspace, preview)

    def export(
        self, *, session_id: str | None = None, kind: str | None = None, since: When | None = None, user: bool = False
    ) -> Iterator[str]:
        """Each memory as a line of JSON, without its line break, oldest first; with `user`, the person's own notes.

        If the store has lost anything, it gives the rest and then raises.
        """
        from membrick.pipeline.service.transfer import exports

        where = Where(session=session_id, kind=known_kind(kind), since=moment(since), standing=ANY)
        if workspace := notes_workspace() if user else self._workspace:
            with translated():
                yield from exports.export_lines(workspace, where)

    @translated()
    def backup(self, file: str | os.PathLike[str] | None = None) -> Backup:
        """A verified copy of the store and the settings, in `file` or among the backups that Membrick keeps."""
        from membrick.pipeline.service.health.backing_up import back_up

        return back_up(self._workspace, _absolute(file))

    @translated()
    def diagnose(self) -> builtins.list[str]:
        """A line for each thing that `repair` would mend."""
        from membrick.pipeline.service.health import repair

        return repair.diagnose(self._workspace)

    @translated()
    def repair(self, file: str | os.PathLike[str] | None = None) -> RepairReport:
        """Save all that can be read, and fill the gaps from the backups and `file`. The report tells of any loss."""
        from membrick.pipeline.service.health import repair

        return repair.repair(self._workspace, _absolute(file))

    @translated()
    def dead_letters(self) -> builtins.list[dict[str, Any]]:
        """The events that could not be stored, as `membrick queue dead --json` lists them."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.listing(self._workspace)

    @translated()
    def retry_dead_letters(self, *ids: str) -> int:
        """Queue dead letters again, all of them if no id is given. Returns how many were tried."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.retry(self._workspace, ids)

    @translated()
    def discard_dead_letters(self, *ids: str) -> int:
        """Give them up for good."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.discard(self._workspace, ids) if ids else 0

    @translated()
    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Bring in lines such as `export` gives. A bad line is reported, and the rest go in."""
        from membrick.pipeline.service.transfer import exports, importing

        return importing.import_items(self._workspace, exports.read_lines(lines, restore=restore_forgotten), progress)

    @translated()
    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Return once all that is queued now is searchable, by meaning too, or dead. Also mends the index."""
        from membrick.pipeline.ingest import surveying
        from membrick.pipeline.ingest.drain import drain
        from membrick.pipeline.service.health import model
        from membrick.pipeline.service.notes import rules

        if self._workspace.open():
            drain(self._workspace, thorough=True, backup=True, progress=progress)
            rules.store_queued(self._workspace)
            surveying.catch_up(self._workspace, thorough=True)
            model.embed_everything(self._workspace, progress)

    @translated()
    def reindex(self) -> int:
        """Rebuild the index from the store while recall goes on. Returns how many chunks it holds."""
        from membrick.pipeline.ingest.write_access import open_for_writing
        from membrick.pipeline.service.health import losses

        chunks = 0
        if self._workspace.open():
            with open_for_writing(self._workspace) as access:
                chunks = access.rebuild("asked to")
        losses.require_none(self._workspace)
        return chunks

    @translated()
    def status(self) -> Status:
        """What `membrick queue status --json` prints."""
        from membrick.pipeline.service.health.status import status

        return status(self._workspace)

    @translated()
    def share(self, *ids: str) -> builtins.list[str]:
        """Write notes to the team's folder and switch it on. Returns the files' paths."""
        from membrick.pipeline.service.sharing.share import share

        return share(self._workspace, ids)

    @translated()
    def switch_team(self, *, on: bool) -> None:
        """Use, or stop using, the notes and privacy rules in `.membrick-team`."""
        team_notes.switch(self._workspace, on=on)

    @translated()
    def team_status(self) -> team_notes.TeamStatus:
        """Whether the team's folder is on, what it holds, and which files cannot be used."""
        return team_notes.status(self._workspace)

    @translated()
    def _team_files_holding(self, text: str) -> builtins.list[str]:
        """The team's notes that have this text, which `forget` cannot reach."""
        return team_notes.files_holding(self._workspace, text)

    @translated()
    def sync(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        user: bool = False,
        tools: bool | None = None,
        force: bool = False,
    ) -> SyncReport:
        """Exchange the memory with other machines through `folder`, which is remembered and is not encrypted."""
        from membrick.pipeline.service.sync import syncing

        return syncing.sync(self._workspace, _absolute(folder), user=user, tools=tools, force=force)

    @translated()
    def stop_sync(self, *, user: bool = False) -> str | None:
        """End syncing. Returns the path of this machine's file, which stays in the folder."""
        from membrick.pipeline.service.sync import syncing

        return syncing.stop(self._workspace, user=user)

    @translated()
    def sync_status(self, *, user: bool = False) -> SyncStatus:
        """The sync folder, and how the last sync went."""
        from membrick.pipeline.service.sync import syncing

        return syncing.status(self._workspace, user=user)

    @translated()
    def projects(self) -> builtins.list[ProjectSummary]:
        """Every project that this user has a memory or a backup of, the last used first."""
        from membrick.pipeline.service.sharing import projects

        return projects.listing(self._workspace)

    @translated()
    def search_all_projects(self, query: str, *, limit: int = 5, **filters: Any) -> SearchOfAll:
        """`search`, in every project. Hooks and MCP tools never call it."""
        from membrick.pipeline.service.sharing import projects

        return projects.search_all(
            self._workspace, lambda root: MemoryService(root).search(query, limit=limit, **filters), limit
        )

    @translated()
    def _project_copies(self, root: str | os.PathLike[str]) -> builtins.list[str]:
        """The paths that `erase_project` would remove."""
        from membrick.pipeline.service.sharing import projects

        return projects.copies(os.path.expanduser(root))

    @translated()
    def erase_project(self, root: str | os.PathLike[str]) -> builtins.list[str]:
        """Erase a project's memory and every copy that Membrick made of it on this machine. Returns their paths."""
        from membrick.pipeline.service.sharing import projects

        return projects.erase(os.path.expanduser(root))

    # What follows is for Membrick's own commands and servers, and is not public.

    def _current(self) -> Workspace:
        """The workspace, with the team's notes as their files have them now."""
        return team_notes.keep_current(self._workspace)

    @contextmanager
    def _then_syncing(self) -> Iterator[None]:
        """Syncs after an erasure, even one that raises, so that the text leaves this machine's file at once."""
        from membrick.pipeline.service.sync import syncing

        try:
            yield
        finally:
            syncing.sync_all(self._workspace)

    def _require_own(self, *ids: str) -> None:
        """Raise if one of these is a team's note, which changes only with its file."""
        for memory_id in ids:
            team_notes.require_own(self._workspace, memory_id)

    def _search_filters(
        self,
        session_id: str | None,
        tool: str | None,
        provider: str | None,
        kind: str | None,
        since: When | None,
        until: When | None,
        branch: str | None,
        path: str | os.PathLike[str] | None,
    ) -> dict[str, Any]:
        """A search's conditions as the arguments of `Where`."""
        return {
            "session": sessions.whole_id(self._workspace, session_id),
            "tool": tool,
            "provider": provider,
            "kind": known_kind(kind),
            "since": moment(since),
            "before": end_of(until),
            "branch": branch,
            "path": project_path(self._workspace.root, path),
        }

    @translated()
    def _search_text(self, query: str, limit: int, **filters: Any) -> str:
        """What `search` finds, worded as a block of at most 3 KB."""
        return recalling.search_text(self._current(), query, self._search_filters(**filters), limit)

    def _sessions_text(self, **filters: Any) -> str:
        """What `sessions` lists, as a block with about 300 bytes for each."""
        from membrick.pipeline.service.history import as_text

        return as_text.session_list_text(self.sessions(**filters))

    @translated()
    def _remember_for_agent(
        self, text: str, supersedes: str | None, request_id: str | None, evidence: Sequence[str]
    ) -> Memory:
        """Store an agent's note. It can replace nothing that is the person's to change."""
        from membrick.pipeline.service.notes import adding

        return self.get(adding.add_by_agent(self._workspace, text, supersedes, request_id, evidence))

    @translated()
    def _hide_for_agent(self, memory_id: str) -> None:
        """Hide a memory, unless it is the person's to change."""
        from membrick.pipeline.service.notes import protection

        protection.require_changeable(self._workspace, memory_id)
        self.hide(memory_id)

    def _import_events(self, arrivals: Iterable[Arrival], progress: Callable[[int], None]) -> ImportReport:
        """Store what a `HistoryImport` has made of hosts' transcripts."""
        from membrick.pipeline.service.transfer import importing

        return importing.import_items(self._workspace, arrivals, progress)

    @staticmethod
    def _converted_in_parallel(items: Iterator[T], convert: Callable[[T], U]) -> AbstractContextManager[Iterator[U]]:
        """Gives each item converted, in order, while the other cores read and convert those that follow."""
        from membrick.pipeline.service.transfer import parallel

        return parallel.converted(items, convert)

    def _model_status(self) -> ModelStatus:
        from membrick.pipeline.service.health import model

        return model.model_status(self._workspace)

    def _check_store(self) -> int | None:
        """How many chunks the index holds, or None if nothing is stored. Raises if anything is unsound."""
        from membrick.pipeline.service.health import checks

        return checks.check_store(self._workspace)

    def _require_private(self) -> None:
        """Raise unless the workspace is trusted, and only its owner can read it."""
        from membrick.pipeline.service.health import checks

        checks.require_private(self._workspace)

    def _make_private(self) -> None:
        from membrick.pipeline.service.health import checks

        checks.make_private(self._workspace)

    def _rescan_is_due(self) -> bool:
        """Whether some memory was stored under other redaction rules than today's."""
        from membrick.pipeline.service.erasing import rescan

        return rescan.is_due(self._workspace)

    def _backed_up(self) -> set[str]:
        """The roots of the project's scopes that have a backup."""
        from membrick.pipeline.service.erasing import erasure

        return erasure.backed_up(self._workspace)

    @translated()
    def _given(self, given: Sequence[Injection]) -> builtins.list[Given]:
        """Each injection with its text, its memories and the event that it answered."""
        return injected.explained(self._current(), given)

    @translated()
    def _explain_as_sent(self, prompt: str) -> tuple[dict[str, Any], ShownEvent | None]:
        """`explain`, but a prompt that was just sent is tried in that session. Also returns its turn there."""
        from membrick.pipeline.service.history import echoes, paging

        if (turn := echoes.turn_with_prompt(self._workspace, prompt)) is None:
            return self.explain(prompt), None
        since = turn.received if paging.turns_come_last(turn.provider) else 0  # that host keeps no context
        why = recalling.explained(self._current(), prompt, session=turn.session, since=since)
        return why, next(iter(self.events(turn.id)), None)

    @translated()
    def _stored_rules(self) -> builtins.list[Rule]:
        """`rules`, without first storing what is queued."""
        from membrick.pipeline.service.notes import rules

        return rules.in_force(self._current())

    @translated()
    def _gives_brief(self) -> bool:
        """Whether the settings let a session start with a brief."""
        return bool(snapshot(self._workspace)["recall"]["brief"])

    @translated()
    def _is_enabled(self, provider: str) -> bool:
        """Whether memory is switched on for a host here."""
        return self._workspace.enabled(provider)

    @translated()
    def _last_rejection(self) -> Rejection | None:
        from membrick.pipeline.service.health import status

        return status.last_rejection(self._workspace)

    @translated()
    def _store_backlog(self) -> None:
        """Stores what is queued. Unlike `drain`, it leaves the model's work for later."""
        from membrick.pipeline.ingest.drain import drain

        if self._workspace.open():
            drain(self._workspace)

    @translated()
    def _matches(self, ids: Sequence[str], matching: str) -> dict[str, Match]:
        """Where each of these memories has the text that is to be forgotten."""
        from membrick.pipeline.service.erasing import forget

        return forget.matches(self._workspace, ids, matching)

    @translated()
    def _team_note_ids(self) -> builtins.list[str]:
        """The team's notes that agents are given here; none while the team is off."""
        from membrick.pipeline.service.finding import inventory

        return inventory.team_note_ids(self._current())

    @translated()
    def _search_labels(self) -> dict[str, builtins.list[str]]:
        from membrick.pipeline.service.finding import inventory

        return inventory.search_labels(self._workspace)

    @translated()
    def _unknown_words(self, query: str) -> builtins.list[str]:
        """The query's plain words that no memory has."""
        from membrick.pipeline.service.finding import inventory

        return inventory.unknown_words(self._workspace, query)

    def _worker_is_running(self) -> bool:
        return worker_lock.holder(self._workspace) is not None

    def _ask_worker_to_leave(self) -> None:
        """Ask the worker to end. Only an on-demand one does so."""
        flags.request(self._workspace, flags.LEAVE)


def _absolute(file: str | os.PathLike[str] | None) -> str | None:
    return None if file is None else os.path.realpath(os.path.expanduser(file))
