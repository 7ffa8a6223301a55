"""`MemoryService`: the one door to a workspace, for programs, the commands and the MCP server.

A method that writes imports its module when it is called: that code takes longer to load than a search takes.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.service.arguments import (
    When,
    as_milliseconds,
    end_of,
    known_kind,
    project_path,
    require_positive,
)
from membrick.pipeline.service.errors import as_membrick_errors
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
    from membrick.pipeline.service.history.injected import InjectionDetails
    from membrick.pipeline.service.history.shown import Match, Rejection
    from membrick.pipeline.service.sharing.projects import AllProjectsSearch, ProjectSummary
    from membrick.pipeline.service.sync.report import SyncReport, SyncStatus
    from membrick.pipeline.service.transfer.importing import ItemOrError

__all__ = ["Hit", "ImportReport", "Injection", "MembrickError", "Memory", "MemoryService", "SessionSummary"]


class MemoryService:
    """The memory of the workspace whose folder is `root`.

    It holds nothing open, so it is safe to share between threads, and it always sees the latest captures.
    Failures raise `MembrickError`. A time is a `datetime`, or a string such as "2026-03-01", "3d" or "yesterday".
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        """Remember the workspace's folder. Raise `InputError` if `root` is not a folder."""
        self._workspace = Workspace(os.fspath(root))
        if not os.path.isdir(self._workspace.root):
            raise InputError(f"the workspace {self._workspace.root} is not a folder", "Check the path.")

    @as_membrick_errors()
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
        """Return the memories that best match the query, however weakly, best first. Any text is a valid query.

        With `path`, search only the tool results that name that file or folder, and the conversation of their sessions.
        """
        require_positive(limit)
        filters = self._search_filters(session_id, tool, provider, kind, since, until, branch, path)
        return recalling.search(self._with_team_notes(), query, filters, limit)

    @as_membrick_errors()
    def recall(self, prompt: str) -> str:
        """Return the block of memories that this prompt would be given in a new session, or "" if none would help."""
        return recalling.for_prompt(self._with_team_notes(), prompt)

    @as_membrick_errors()
    def explain(self, prompt: str) -> dict[str, Any]:
        """Return a dict that explains `recall` for a prompt.

        It has the recalled text (`context`), the search terms, the scores, and why memories were or were not given.
        """
        return recalling.explained(self._with_team_notes(), prompt)

    @as_membrick_errors()
    def brief(self, *, branch: str | None = None) -> str:
        """Return the text that an agent would be given at session start: pinned rules, then a summary of recent work.

        The summary covers `branch`, or else the current branch. Return "" if there is nothing to say.
        """
        return recalling.brief(self._with_team_notes(), branch).reply["context"]

    @as_membrick_errors()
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
        """Return excerpts of the latest memories, newest first. `hidden` or `pinned` keeps only such memories."""
        require_positive(limit)
        session_id = sessions.whole_id(self._workspace, session_id)
        standing = HIDDEN if hidden else IN_FORCE if pinned else VISIBLE
        where = Where(
            session=session_id, kind=known_kind(kind), since=as_milliseconds(since), standing=standing, pinned=pinned
        )
        return lookup.latest(self._with_team_notes(), where, limit)

    @as_membrick_errors()
    def get(self, memory_id: str) -> Memory:
        """Return the memory that has this id or id prefix, with its whole text. Raise if there is none."""
        return lookup.whole(self._with_team_notes(), memory_id)

    @as_membrick_errors()
    def timeline(self, memory_id: str, *, around: int = 5) -> builtins.list[Memory]:
        """Return excerpts of a memory and of up to `around` on each side of it in its session, oldest first."""
        require_positive(around)
        return lookup.timeline(self._with_team_notes(), memory_id, around)

    @as_membrick_errors()
    def remember(
        self,
        text: str,
        *,
        supersedes: str | None = None,
        request_id: str | None = None,
        pin: bool = False,
        user: bool = False,
    ) -> Memory:
        """Store and return a note, searchable at once. `pin` gives it to every session; `user`, to every project.

        Repeating a `request_id` replaces that note, and keeps its earlier text as a hidden memory.
        A note that supersedes another inherits its pin and its store (the project's or the user's).
        """
        from membrick.pipeline.service.notes import adding

        return self.get(adding.remember(self._workspace, text, supersedes, request_id, pin=pin, user=user, details={}))

    @as_membrick_errors()
    def pin(self, memory_id: str) -> None:
        """Pin a note, which makes it a rule: a text that agents are given at the start of every session."""
        from membrick.pipeline.service.notes import marking

        marking.pin(self._workspace, memory_id)

    @as_membrick_errors()
    def unpin(self, memory_id: str) -> None:
        """Unpin a note, so that agents are no longer given it as a rule at the start of every session."""
        from membrick.pipeline.service.notes import marking

        marking.unpin(self._workspace, memory_id)

    @as_membrick_errors()
    def hide(self, memory_id: str) -> None:
        """Take a memory out of recall and search, and keep its text."""
        from membrick.pipeline.service.notes import marking

        marking.hide(self._workspace, memory_id)

    @as_membrick_errors()
    def restore(self, memory_id: str) -> None:
        """Put a hidden memory back in recall and search.

        A superseded memory becomes active again only if none of the notes that corrected it is still active.
        """
        from membrick.pipeline.service.notes import marking

        marking.restore(self._workspace, memory_id)

    @as_membrick_errors()
    def rescan(self, *, erase: bool = True) -> RescanReport:
        """Apply today's redaction rules to what is stored, and to the person's notes. Without `erase`, only report."""
        from membrick.pipeline.service.erasing.rescan import rescan

        with self._syncing_afterwards() if erase else nullcontext():
            return rescan(self._workspace, erase=erase)

    @as_membrick_errors()
    def fetch_model(self, to: str | os.PathLike[str] | None = None) -> str:
        """Download the embedding model to `to` or the configured folder, unless intact there. Return the folder."""
        from membrick.pipeline.service.health.model import fetch

        return fetch(self._workspace, None if to is None else os.path.expanduser(to))

    @as_membrick_errors()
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
        """Return a summary of each session in which something was captured, newest first.

        `until` is like `before`, but includes the day that it names. A session is on every branch that it worked on,
        and has a `path` if it read or changed that file or folder.
        """
        require_positive(limit)
        ends = [end for end in (as_milliseconds(before), end_of(until)) if end is not None]
        wanted = SessionFilter(
            since=as_milliseconds(since),
            before=min(ends, default=None),
            branch=branch,
            provider=provider,
            path=project_path(self._workspace.root, path),
        )
        return sessions.summaries(self._workspace, wanted, limit, offset)

    @as_membrick_errors()
    def read_session(self, session_id: str, *, page: int | None = None) -> str:
        """Return a page of a session's conversation as text of at most 8 KB, without tool output.

        Pages count from 1. With no `page`, return the last.
        """
        from membrick.pipeline.service.history import as_text

        require_positive(1 if page is None else page)
        return as_text.session_page(self._workspace, sessions.whole_id(self._workspace, session_id) or "", page)

    @as_membrick_errors()
    def rules(self) -> builtins.list[Rule]:
        """Return the active rules (pinned notes), each with its scope and whether it fits in the session-start text."""
        from membrick.pipeline.service.notes import rules

        rules.store_queued(self._workspace)
        return rules.in_force(self._with_team_notes())

    @as_membrick_errors()
    def proposals(self) -> builtins.list[Proposal]:
        """Return the rules that agents have proposed and the person has neither kept nor dropped, newest first."""
        from membrick.pipeline.service.notes import rules

        return rules.open_proposals(self._workspace)

    @as_membrick_errors()
    def propose_rule(self, rule: str, quote: str) -> Proposal:
        """Store and return a proposed standing instruction for agents, for the user to keep or drop.

        `quote` is the evidence: three or more words that must appear in a prompt that the user typed.
        """
        from membrick.pipeline.service.notes import rules

        return rules.propose(self._with_team_notes(), rule, quote)

    @as_membrick_errors()
    def keep_rule(self, proposal_id: str, *, user: bool = False) -> Memory:
        """Make a proposal a rule given to every session, and return the rule. `user` applies it to all projects."""
        from membrick.pipeline.service.notes import rules

        return self.get(rules.keep(self._workspace, proposal_id, user=user))

    @as_membrick_errors()
    def drop_rule(self, memory_id: str) -> str:
        """Hide a proposed or pinned rule, and return its full id. The same wording cannot be proposed again."""
        from membrick.pipeline.service.notes import rules

        return rules.drop(self._workspace, memory_id)

    @as_membrick_errors()
    def reflect(self, *, since: When | None = None) -> str:
        """Return instructions for the user's agent to review past prompts, propose rules and record decisions.

        With no `since`, cover the prompts typed after the last such review. Return "" if nothing new was typed.
        """
        from membrick.pipeline.service.notes import reflect

        return reflect.task(self._with_team_notes(), as_milliseconds(since))

    @as_membrick_errors()
    def session_labels(self) -> dict[str, builtins.list[str]]:
        """Return the distinct values of `branch` and of `provider` among the sessions, the latest first."""
        return sessions.labels(self._workspace)

    @as_membrick_errors()
    def conversation(self, session_id: str, *, page: int = 1, around: str | None = None) -> Conversation:
        """Return one page of a session's events, hidden memories included.

        If `around` is the id of a memory in the session, return the page that holds that memory instead of `page`.
        """
        require_positive(page)
        return sessions.conversation(self._workspace, session_id, page, around)

    @as_membrick_errors()
    def events(self, *ids: str) -> builtins.list[ShownEvent]:
        """Return the memories with these whole ids, each split into input and reply, in the order given.

        An id whose memory is no longer stored is skipped.
        """
        return sessions.events(self._with_team_notes(), ids)

    @as_membrick_errors()
    def text_page(self, memory_id: str, *, offset: int = 0, limit: int = 65_536) -> TextPage:
        """Return about `limit` bytes of a memory's text, from the byte `offset` on."""
        require_positive(limit)
        return sessions.text_page(self._with_team_notes(), memory_id, offset, limit)

    @as_membrick_errors()
    def injected(self, *, session_id: str | None = None, limit: int = 20) -> builtins.list[Injection]:
        """Return the records of what hooks gave agents, newest first, including the times they gave nothing."""
        require_positive(limit)
        return injected.latest(self._workspace, sessions.whole_id(self._workspace, session_id), limit)

    @as_membrick_errors()
    def occasions(self, given: Sequence[Injection]) -> builtins.list[ShownEvent | None]:
        """Return the prompt or tool call that triggered each injection (text given to an agent); None if not stored."""
        return injected.occasions(self._workspace, given)

    @as_membrick_errors()
    def activity(self, *, days: int = 30) -> builtins.list[Day]:
        """Return the number of memories captured and bytes given to agents on each recent local day, oldest first."""
        require_positive(days)
        return injected.activity(self._workspace, days)

    @as_membrick_errors()
    def forget(
        self, *ids: str, session_id: str | None = None, matching: str | None = None, before: When | None = None
    ) -> int:
        """Erase for good the memories, queued or stored, that meet every condition given, and return how many.

        The erasure also reaches the person's own notes, and the backups that Membrick keeps.
        """
        from membrick.pipeline.service.erasing import forget

        self._reject_team_notes(*ids)
        selection = forget.select(self._workspace, ids, session_id, matching, as_milliseconds(before))
        with self._syncing_afterwards():
            return forget.erase(self._workspace, selection)

    @as_membrick_errors()
    def preview_forget(
        self,
        *ids: str,
        session_id: str | None = None,
        matching: str | None = None,
        before: When | None = None,
        shown: int = 10,
    ) -> ForgetPreview:
        """Return what `forget` would erase now, with excerpts of the first `shown` memories, and erase nothing."""
        from membrick.pipeline.service.erasing import forget

        self._reject_team_notes(*ids)
        selection = forget.select(self._workspace, ids, session_id, matching, as_milliseconds(before))
        return forget.preview(self._workspace, selection, shown)

    @as_membrick_errors()
    def forget_previewed(self, preview: ForgetPreview) -> int:
        """Erase just what a `preview_forget` listed, and nothing that has come since. Return how many went."""
        from membrick.pipeline.service.erasing import forget

        with self._syncing_afterwards():
            return forget.erase(self._workspace, preview)

    def export(
        self, *, session_id: str | None = None, kind: str | None = None, since: When | None = None, user: bool = False
    ) -> Iterator[str]:
        """Yield each memory as a line of JSON, without its line break, oldest first.

        With `user`, export the person's own notes instead. If the store has lost anything, yield the rest and then
        raise.
        """
        from membrick.pipeline.service.transfer import exports

        where = Where(session=session_id, kind=known_kind(kind), since=as_milliseconds(since), standing=ANY)
        if workspace := notes_workspace() if user else self._workspace:
            with as_membrick_errors():
                yield from exports.export_lines(workspace, where)

    @as_membrick_errors()
    def backup(self, file: str | os.PathLike[str] | None = None) -> Backup:
        """Write a verified copy of the store and the settings, to `file` or else among Membrick's own backups."""
        from membrick.pipeline.service.health.backing_up import back_up

        return back_up(self._workspace, _absolute(file))

    @as_membrick_errors()
    def diagnose(self) -> builtins.list[str]:
        """Return a message for each fault in the store or queue that `repair` would fix; an empty list if none."""
        from membrick.pipeline.service.health import repair

        return repair.diagnose(self._workspace)

    @as_membrick_errors()
    def repair(self, file: str | os.PathLike[str] | None = None) -> RepairReport:
        """Mend a damaged store or queue: save all that can be read, and fill the gaps from backups.

        `file` is a further backup to draw on. The returned report tells of any loss.
        """
        from membrick.pipeline.service.health import repair

        return repair.repair(self._workspace, _absolute(file))

    @as_membrick_errors()
    def dead_letters(self) -> builtins.list[dict[str, Any]]:
        """Return the events that could not be stored, as `membrick queue dead --json` lists them."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.listing(self._workspace)

    @as_membrick_errors()
    def retry_dead_letters(self, *ids: str) -> int:
        """Requeue dead letters (events that could not be stored), all of them if no id is given. Return how many."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.retry(self._workspace, ids)

    @as_membrick_errors()
    def discard_dead_letters(self, *ids: str) -> int:
        """Delete for good the dead letters (events that could not be stored) with these ids, and return how many."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.discard(self._workspace, ids) if ids else 0

    @as_membrick_errors()
    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Store the memories in lines such as `export` gives. A bad line is reported, and the rest go in.

        `progress` is called with the number of events in each stored batch.
        """
        from membrick.pipeline.service.transfer import exports, importing

        return importing.import_items(self._workspace, exports.read_lines(lines, restore=restore_forgotten), progress)

    @as_membrick_errors()
    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Store and embed every queued event, and repair the index if necessary.

        Afterwards each event is searchable, by meaning too, or has been set aside as a dead letter (a failed event).
        """
        from membrick.pipeline.ingest import surveying
        from membrick.pipeline.ingest.drain import drain
        from membrick.pipeline.service.health import model
        from membrick.pipeline.service.notes import rules

        if self._workspace.open():
            drain(self._workspace, thorough=True, backup=True, progress=progress)
            rules.store_queued(self._workspace)
            surveying.catch_up(self._workspace, thorough=True)
            model.embed_everything(self._workspace, progress)

    @as_membrick_errors()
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

    @as_membrick_errors()
    def status(self) -> Status:
        """Return the workspace's health report, which `membrick queue status --json` prints."""
        from membrick.pipeline.service.health.status import status

        return status(self._workspace)

    @as_membrick_errors()
    def share(self, *ids: str) -> builtins.list[str]:
        """Export these notes as files in `.membrick-team` for teammates, enable that folder, and return the paths."""
        from membrick.pipeline.service.sharing.share import share

        return share(self._workspace, ids)

    @as_membrick_errors()
    def switch_team(self, *, on: bool) -> None:
        """Use, or stop using, the notes and privacy rules in `.membrick-team`."""
        team_notes.switch(self._workspace, on=on)

    @as_membrick_errors()
    def team_status(self) -> team_notes.TeamStatus:
        """Return whether the team's folder is switched on, what it holds, and which files cannot be used."""
        return team_notes.status(self._workspace)

    @as_membrick_errors()
    def _team_files_holding(self, text: str) -> builtins.list[str]:
        """Return the paths of the team's note files that contain this text, since `forget` cannot reach them."""
        return team_notes.files_holding(self._workspace, text)

    @as_membrick_errors()
    def sync(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        user: bool = False,
        tools: bool | None = None,
        force: bool = False,
    ) -> SyncReport:
        """Merge memories with the user's other machines through `folder`, which is remembered and is not encrypted.

        `user` syncs the user's notes for all projects instead, `tools` sets whether tool calls are sent, and `force`
        accepts a folder that seems to hold another project.
        """
        from membrick.pipeline.service.sync import syncing

        return syncing.sync(self._workspace, _absolute(folder), user=user, tools=tools, force=force)

    @as_membrick_errors()
    def stop_sync(self, *, user: bool = False) -> str | None:
        """Stop sharing memories with other machines: the project's, or with `user` the user's notes for all projects.

        Return the path of this machine's file in the shared folder, which is kept; None if sync was off.
        """
        from membrick.pipeline.service.sync import syncing

        return syncing.stop(self._workspace, user=user)

    @as_membrick_errors()
    def sync_status(self, *, user: bool = False) -> SyncStatus:
        """Return the sync folder and how the last sync went: the project's, or with `user` the person's notes'."""
        from membrick.pipeline.service.sync import syncing

        return syncing.status(self._workspace, user=user)

    @as_membrick_errors()
    def projects(self) -> builtins.list[ProjectSummary]:
        """Return a summary of every project that this user has a memory or a backup of, the last used first."""
        from membrick.pipeline.service.sharing import projects

        return projects.listing(self._workspace)

    @as_membrick_errors()
    def search_all_projects(self, query: str, *, limit: int = 5, **filters: Any) -> AllProjectsSearch:
        """Run `search` in every project of this user, and return the best hits. Hooks and MCP tools never call it."""
        from membrick.pipeline.service.sharing import projects

        return projects.search_all(
            self._workspace, lambda root: MemoryService(root).search(query, limit=limit, **filters), limit
        )

    @as_membrick_errors()
    def _project_copies(self, root: str | os.PathLike[str]) -> builtins.list[str]:
        """Return the paths that `erase_project` would remove for the project at `root`."""
        from membrick.pipeline.service.sharing import projects

        return projects.copies(os.path.expanduser(root))

    @as_membrick_errors()
    def erase_project(self, root: str | os.PathLike[str]) -> builtins.list[str]:
        """Erase a project's memory and every copy that Membrick made of it on this machine. Returns their paths."""
        from membrick.pipeline.service.sharing import projects

        return projects.erase(os.path.expanduser(root))

    # What follows is for Membrick's own commands and servers, and is not public.

    def _with_team_notes(self) -> Workspace:
        """Update the local store of team notes from the team's note files, and return the workspace."""
        return team_notes.keep_current(self._workspace)

    @contextmanager
    def _syncing_afterwards(self) -> Iterator[None]:
        """Exchange memories with other machines when the block ends, even if it raises.

        This removes erased text from this machine's file in the shared folder at once.
        """
        from membrick.pipeline.service.sync import syncing

        try:
            yield
        finally:
            syncing.sync_all(self._workspace)

    def _reject_team_notes(self, *ids: str) -> None:
        """Raise `InputError` if any of the ids is that of a team note, which changes only with its file."""
        for memory_id in ids:
            team_notes.reject_team_note(self._workspace, memory_id)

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
        """Check a search's filters, and return them as the keyword arguments of `Where`."""
        return {
            "session": sessions.whole_id(self._workspace, session_id),
            "tool": tool,
            "provider": provider,
            "kind": known_kind(kind),
            "since": as_milliseconds(since),
            "before": end_of(until),
            "branch": branch,
            "path": project_path(self._workspace.root, path),
        }

    @as_membrick_errors()
    def _search_text(self, query: str, limit: int, **filters: Any) -> str:
        """Return what `search` finds as one block of text for an agent, of at most 3 KB."""
        return recalling.search_text(self._with_team_notes(), query, self._search_filters(**filters), limit)

    def _sessions_text(self, **filters: Any) -> str:
        """Return what `sessions` lists as one block of text for an agent, with about 300 bytes for each session."""
        from membrick.pipeline.service.history import as_text

        return as_text.session_list_text(self.sessions(**filters))

    @as_membrick_errors()
    def _remember_for_agent(
        self, text: str, supersedes: str | None, request_id: str | None, evidence: Sequence[str]
    ) -> Memory:
        """Store and return a note that an agent wrote. Raise if it would replace a protected memory, such as a rule.

        `evidence` has the ids of the memories that support the note; forgetting any of them erases the note too.
        """
        from membrick.pipeline.service.notes import adding

        return self.get(adding.add_by_agent(self._workspace, text, supersedes, request_id, evidence))

    @as_membrick_errors()
    def _hide_for_agent(self, memory_id: str) -> None:
        """Hide a memory at an agent's request. Raise if only the person may change that memory, as with a rule."""
        from membrick.pipeline.service.notes import protection

        protection.require_changeable(self._workspace, memory_id)
        self.hide(memory_id)

    def _import_events(
        self, batches: Iterable[builtins.list[ItemOrError]], progress: Callable[[int], None], *, may_stall: bool
    ) -> ImportReport:
        """Store the events that a `HistoryImport` has made of hosts' transcripts, and return the counts."""
        from membrick.pipeline.service.transfer import importing

        return importing.import_batches(self._workspace, batches, progress, may_stall=may_stall)

    @staticmethod
    def _converted_in_parallel(
        items: Iterator[Any], *steps: Callable[[Any], Any]
    ) -> AbstractContextManager[Iterator[Any]]:
        """Return a context that yields the items, in order, after all the steps, which run ahead on the other cores."""
        from membrick.pipeline.service.transfer import parallel

        return parallel.converted(items, *steps)

    def _model_status(self) -> ModelStatus:
        """Return whether the embedding model is in use, and how many memories are embedded and pending."""
        from membrick.pipeline.service.health import model

        return model.model_status(self._workspace)

    def _check_store(self) -> int | None:
        """Check the store, queue and index, and raise if any is damaged.

        Return how many text chunks the index holds, or None if nothing is stored.
        """
        from membrick.pipeline.service.health import checks

        return checks.check_store(self._workspace)

    def _require_private(self) -> None:
        """Raise unless the workspace is trusted, and only its owner can read it."""
        from membrick.pipeline.service.health import checks

        checks.require_private(self._workspace)

    def _make_private(self) -> None:
        """Change the modes of the workspace's data files and folders so that only their owner has access."""
        from membrick.pipeline.service.health import checks

        checks.make_private(self._workspace)

    def _rescan_is_due(self) -> bool:
        """Return True if the redaction rules have changed since the stored memories were last scanned for secrets."""
        from membrick.pipeline.service.erasing import rescan

        return rescan.is_due(self._workspace)

    def _roots_with_backups(self) -> set[str]:
        """Return the root folder of each store (the project's, the user's notes') that has a backup."""
        from membrick.pipeline.service.erasing import erasure

        return erasure.backed_up(self._workspace)

    @as_membrick_errors()
    def _injection_details(self, given: Sequence[Injection]) -> builtins.list[InjectionDetails]:
        """Return each injection (record of what a hook gave an agent) with its text, memories and triggering event."""
        return injected.with_details(self._with_team_notes(), given)

    @as_membrick_errors()
    def _explain_as_sent(self, prompt: str) -> tuple[dict[str, Any], ShownEvent | None]:
        """Return `explain`'s result for a prompt, and the turn that sent this prompt in the last 24 hours, or None.

        If there is such a turn, recall runs in that turn's session, so that the prompt does not recall itself.
        """
        from membrick.pipeline.service.history import echoes, paging

        if (turn := echoes.turn_with_prompt(self._workspace, prompt)) is None:
            return self.explain(prompt), None
        since = turn.received if paging.turns_come_last(turn.provider) else 0  # that host keeps no context
        why = recalling.explained(self._with_team_notes(), prompt, session=turn.session, since=since)
        return why, next(iter(self.events(turn.id)), None)

    @as_membrick_errors()
    def _stored_rules(self) -> builtins.list[Rule]:
        """Return the rules in force, as `rules` does, but without first storing what is queued."""
        from membrick.pipeline.service.notes import rules

        return rules.in_force(self._with_team_notes())

    @as_membrick_errors()
    def _gives_brief(self) -> bool:
        """Return True if the settings enable the brief: rules and recent work given to an agent at session start."""
        return bool(snapshot(self._workspace)["recall"]["brief"])

    @as_membrick_errors()
    def _is_enabled(self, provider: str) -> bool:
        """Return whether memory is switched on in this workspace for the host named `provider`."""
        return self._workspace.enabled(provider)

    @as_membrick_errors()
    def _last_rejection(self) -> Rejection | None:
        """Return when and why a hook last failed to take a capture, or None if that has not happened."""
        from membrick.pipeline.service.health import status

        return status.last_rejection(self._workspace)

    @as_membrick_errors()
    def _store_backlog(self) -> None:
        """Store the events that are queued. Unlike `drain`, leave embedding them for later."""
        from membrick.pipeline.ingest.drain import drain

        if self._workspace.open():
            drain(self._workspace)

    @as_membrick_errors()
    def _matches(self, ids: Sequence[str], matching: str) -> dict[str, Match]:
        """Return, by memory id, where each of these memories contains `matching`: a passage and any metadata fields."""
        from membrick.pipeline.service.erasing import forget

        return forget.matches(self._workspace, ids, matching)

    @as_membrick_errors()
    def _team_note_ids(self) -> builtins.list[str]:
        """Return the ids of the team's notes that agents are given here; none while the team's folder is off."""
        from membrick.pipeline.service.finding import inventory

        return inventory.team_note_ids(self._with_team_notes())

    @as_membrick_errors()
    def _search_labels(self) -> dict[str, builtins.list[str]]:
        """Return the values of `provider` and of `tool` by which a search can be filtered."""
        from membrick.pipeline.service.finding import inventory

        return inventory.search_labels(self._workspace)

    @as_membrick_errors()
    def _unknown_words(self, query: str) -> builtins.list[str]:
        """Return the query's plain words that no memory contains in any form, in lower case."""
        from membrick.pipeline.service.finding import inventory

        return inventory.unknown_words(self._workspace, query)

    def _worker_is_running(self) -> bool:
        """Return whether a worker process holds this workspace's worker lock."""
        return worker_lock.holder(self._workspace) is not None

    def _ask_worker_to_leave(self) -> None:
        """Ask the background worker to exit. A worker started on demand obeys; a supervised one keeps running."""
        flags.request(self._workspace, flags.LEAVE)


def _absolute(file: str | os.PathLike[str] | None) -> str | None:
    """Return a path made absolute, with `~` and symbolic links resolved; None for None."""
    return None if file is None else os.path.realpath(os.path.expanduser(file))
