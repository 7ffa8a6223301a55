"""What a hook gives its agent: the brief, entries for a prompt, or a hint. Each within a hard deadline."""

from __future__ import annotations

import os
import time

from membrick.config import limits, team
from membrick.config.base import jsontext, system, times
from membrick.config.base.errors import MembrickError
from membrick.config.roots import branch_of, checkout_of
from membrick.config.scopes import scopes_of
from membrick.pipeline.client import team_notes
from membrick.pipeline.client.asking import ask_worker
from membrick.pipeline.client.session import BRIEF_DUE, BRIEFED
from membrick.pipeline.state import flags, injections
from membrick.stages.text import shorten_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.client.session import Session
    from membrick.pipeline.recall.request import Reply, Request

_WORKERS_SHARE = 0.5  # of the budget; the rest is for reading the index ourselves
_ASKED_BEFORE = "this error was looked up earlier in this context"
_EMPTY = "nothing is stored yet"


def new_request(workspace: Workspace, settings: Snapshot, cwd: str = "") -> Request:
    """Return a default recall request: for a new session, and without the brief (the session-start summary)."""
    checkout = checkout_of(cwd, workspace.root)
    return {
        "root": workspace.root,
        "scopes": [(scope.name, scope.workspace.root) for scope in scopes_of(workspace, checkout)],
        "now": times.now(),
        "session": "",
        "branch": branch_of(checkout),
        "checkout": checkout,
        "folder": cwd.removeprefix(checkout).strip("/") if cwd.startswith(f"{checkout}/") else "",
        "is_subagent": False,
        "given": [],
        "since": 0,
        "limit": settings["recall"]["limit"],
        "brief": "no",
        "rule_files": [],
        "tells_person": False,
    }


class Context:
    """Fetches the text that one hook call injects into the agent: the brief, memories for a prompt, or a hint.

    What is given is noted in the session's marks, and in the record of injections.
    """

    def __init__(
        self,
        workspace: Workspace,
        settings: Snapshot,
        session: Session,
        *,
        kept: bool,
        cwd: str,
        timestamp: object,
        rule_files: Callable[[str, str], list[str]],
        for_person: list[str] | None,
        queue_events: Callable[[], str],
    ) -> None:
        """Load the ids of the memories that the session was already given, and prepare this hook call's recall request.

        `kept` is True if text given to the agent stays in its conversation. `rule_files(checkout, folder)` lists the
        rule files that the host loads itself. `for_person` collects messages for the user; None if the host shows none.
        `queue_events` queues this hook's events and returns the source id of the one being answered. It mostly waits
        for the disk, so it is called while the worker answers, and always before other slow work.
        """
        self._rule_files = rule_files
        self._for_person = for_person
        self._queue_events = queue_events
        self._source: str | None = None
        self._queueing_seconds = 0.0
        self._workspace = workspace
        self._snapshot = settings
        self._settings = settings["recall"]
        self._session = session
        self._kept = kept
        self._marks = session.marks() if workspace.open() else []
        self._request = new_request(workspace, settings, cwd)
        self._request["now"] = times.parse(timestamp) or self._request["now"]
        self._request["session"] = session.id
        self._request["is_subagent"] = session.of_subagent
        self._request["tells_person"] = for_person is not None
        self._request["given"] = self._marks if kept else []
        self._request["since"] = session.compacted_at() if kept else None

    def at_start(self, *, again: bool) -> str:
        """Return the brief (the session-start summary of memories); "" if briefs are off or the session has had one.

        `again` forces a repeat, for a host that resumed the session without the earlier brief.
        """
        if not self._settings["brief"] or (BRIEFED in self._marks and not again):
            return ""
        self._want_brief("due")
        return self._recall("brief")

    def for_subagent(self) -> str:
        """Return the pinned rules as text to inject at a subagent's start; "" if briefs are off or there are none."""
        if not self._settings["brief"]:
            return ""
        self._want_brief("rules")
        return self._recall("brief")

    def for_prompt(self, prompt: str, *, brings_brief: bool, brings_rules: bool) -> str:
        """Return the recalled memories to show the agent for a prompt, plus the session-start brief if due; "" if none.

        `brings_brief` is True if the host can deliver the brief only with a prompt. `brings_rules` is True if the
        prompt starts a subagent, which gets the pinned rules.
        """
        if self._settings["brief"]:
            if brings_rules:
                self._want_brief("rules")
            elif self._kept and BRIEFED in self._marks:
                self._request["brief"] = "given"
            else:
                is_due = self._kept and (brings_brief or BRIEF_DUE in self._marks)
                self._want_brief("due" if is_due else "if asked")
        self._request["prompt"] = shorten_middle(prompt, limits.PROMPT_CHARACTERS)
        return self._recall("prompt")

    def hint(self, keys: list[str], *, is_error: bool) -> str:
        """Return a hint for the agent after a tool call: memories about its error or its files; "" if there are none.

        `keys` are hashes of errors if `is_error`, else of files. A key is not looked up twice until the host compacts
        the session's context.
        """
        if not (keys := [key for key in keys if key not in self._marks]):
            if is_error:
                self._record_silence("error", _ASKED_BEFORE)
            return ""
        if is_error:
            keys = keys[:1]
            self._request["error"] = keys[0]
        else:
            self._request["files"] = keys
        context = self._recall("error" if is_error else "file")
        self._session.add(*keys)
        return context

    def _want_brief(self, when: str) -> None:
        """Add the brief (the session-start summary) to the recall request, minus rules in the host's own rule files.

        `when` is "due" (give it now), "rules" (only the pinned rules, for a subagent) or "if asked".
        """
        self._request["brief"] = when
        self._request["rule_files"] = self._rule_files(self._request["checkout"], self._request["folder"])

    def _recall(self, trigger: str) -> str:
        """Run the prepared recall request, record the outcome, and return the text to inject; "" for nothing.

        `trigger` is the occasion: "brief", "prompt", "error" or "file".
        """
        workspace = self._workspace
        if self._for_person is not None and trigger in ("brief", "prompt"):
            self._for_person += filter(None, [team_notes.invitation(workspace, self._request["checkout"])])
        if not os.path.lexists(workspace.store):
            self._queue_events_once()  # which may make the workspace
        if not os.path.lexists(workspace.store) and len(self._request["scopes"]) == 1 and not team.is_on(workspace):
            if workspace.exists():
                if self._kept and trigger == "brief":
                    self._session.add(BRIEFED)
                self._record_silence(trigger, _EMPTY)
            return ""
        workspace.require_trust()
        try:
            ask = self._reply_within_budget
            reply = team_notes.reply_with_team_notes(
                workspace, self._snapshot, self._request, ask, self._queue_events_once
            )
        except MembrickError:
            self._record_silence(trigger, injections.FAILED)
            raise
        self._record(reply)
        return reply["context"]

    def _queue_events_once(self) -> float:
        """Write this hook call's captured events to the on-disk queue. Return the seconds taken; 0 if already done."""
        if self._source is not None:
            return 0
        started = time.monotonic()
        self._source = self._queue_events()
        self._queueing_seconds = time.monotonic() - started
        return self._queueing_seconds

    def _budget_clock(self) -> float:
        """Return `time.monotonic()` minus the seconds spent queueing events, which recall's time limit excludes."""
        return time.monotonic() - self._queueing_seconds

    def _reply_within_budget(self, meanwhile: Callable[[], None]) -> Reply:
        """Return the reply to the recall request from the worker, or failing that from a child process.

        `meanwhile` is called while either works. Raises `MembrickError` if recall fails or overruns `recall.budget_ms`.
        """

        def while_the_worker_answers() -> float:
            """Use the wait for the worker's reply to queue this hook's captured events and to call `meanwhile`.

            Return the seconds spent queueing, which are added to the reply's deadline.
            """
            seconds = self._queue_events_once()
            meanwhile()
            return seconds

        budget_ms = self._settings["budget_ms"]
        started = self._budget_clock()
        worker_seconds = _WORKERS_SHARE * budget_ms / 1000
        from_worker = ask_worker(self._workspace, "context", self._request, worker_seconds, while_the_worker_answers)
        self._queue_events_once()
        if from_worker:
            return from_worker  # type: ignore[no-any-return]
        seconds_left = started + budget_ms / 1000 - self._budget_clock()
        try:
            raw = system.run_in_child(seconds_left, lambda: _answer_in_child(self._request), meanwhile)
        except TimeoutError:
            flags.count(self._workspace, flags.RECALL_TIMEOUTS)
            raise MembrickError(f"recall gave up after its budget of {budget_ms:g} ms") from None
        answer: Any = jsontext.loads(raw) if raw else {"error": "recall crashed", "check": True}
        if "error" in answer:
            if answer["check"]:
                flags.request(self._workspace, flags.CHECK_INDEX)
            raise MembrickError(answer["error"])
        reply: Reply = answer
        return reply

    def _record(self, reply: Reply) -> None:
        """Log which memories a recall reply gives the agent, save its text, and note their ids in the session's file.

        The reply's messages for the user are appended to `for_person`.
        """
        if reply["context"]:
            self._workspace.create(unasked=True)  # the person's own notes reach a project that has no store yet
        if self._for_person is not None:
            self._for_person += reply["for_person"]
        if not self._workspace.exists():
            return
        text_name = injections.new_text_name()
        for each in reply["injections"]:
            marks = [*each["ids"], BRIEFED] if each["trigger"] == "brief" else each["ids"]
            if self._kept and marks:
                self._session.add(*marks)
            given = each["trigger"], each["ids"], each["bytes"], each["reason"]
            injections.record(self._workspace, self._session.id, *given, source=self._source, text_name=text_name)
        if reply["context"]:
            roots = [root for _, root in self._request["scopes"]]
            injections.keep_text(self._workspace, text_name, reply["context"], roots)

    def _record_silence(self, trigger: str, reason: str) -> None:
        """Queue the hook's events, then log that the agent was given no memories, and why."""
        self._queue_events_once()
        injections.record(self._workspace, self._session.id, trigger, [], 0, reason, source=self._source)


def _answer_in_child(request: Request) -> bytes:
    """Answer a recall request, and return the reply or the error as JSON.

    It is run in a child process, where the deadline also covers loading tantivy and SQLite.
    """
    try:
        from membrick.pipeline.recall.request import Answer

        return jsontext.dumps(Answer(request).reply).encode()
    except BaseException as error:
        from membrick.stages.redact.messages import error_line

        failure = {"error": f"recall failed: {error_line(error)}", "check": not isinstance(error, MembrickError)}
        return jsontext.dumps(failure).encode()
