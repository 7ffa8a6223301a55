"""`membrick hook HOST EVENT [ROOT]`. Whatever happens: one JSON object on stdout, at most one line on stderr, exit 0.

Everything imported here is paid for on each of the agent's tool calls. `tests/cli/test_hook.py` pins the list.
"""

from __future__ import annotations

import os
import time

from membrick.cli import hosts
from membrick.cli.hook import stdin
from membrick.config.base import jsontext, system
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace, is_disabled_for_this_run
from membrick.pipeline.client import events
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypeVar

    from membrick.cli.protocols.call import HookRequest
    from membrick.cli.protocols.host import Host
    from membrick.config.defaults import Snapshot
    from membrick.pipeline.client.context import Context
    from membrick.pipeline.client.events import Item
    from membrick.pipeline.client.session import Session

    T = TypeVar("T")

_STARTED_AT_NS = time.time_ns()


def run(args: list[str]) -> NoReturn:
    """Handle one hook call, print the host's JSON reply and any warnings, and exit with 0 whatever went wrong.

    `args` is HOST, EVENT and perhaps ROOT.
    """
    warnings: list[str] = []
    try:
        reply = jsontext.dumps(_handle_event(args, warnings))
        system.alarm(0, TimeoutError())
    except BaseException as error:
        reply = "{}"
        warnings.append(_in_one_line(error))
    try:
        os.set_blocking(1, True)
        with open(1, "wb", closefd=False) as out:
            out.write(reply.encode() + b"\n")
        if warnings:
            os.write(2, f"membrick: {' | '.join(warnings)[:4000]}\n".encode(errors="replace"))
    finally:
        os._exit(0)  # the interpreter's own shutdown takes longer than the capture


def _handle_event(args: list[str], warnings: list[str]) -> dict[str, object]:
    """Read an event from stdin, run hook scripts, capture the event, recall memories, and return the reply to print.

    `args` is HOST, EVENT and optionally ROOT. Errors that are not fatal are appended to `warnings`.
    """
    if len(args) not in (2, 3):
        raise InputError("usage: membrick hook HOST EVENT [ROOT]")
    host = hosts.load(args[0])
    event = hosts.canonical_event(host, args[1])
    system.alarm(host.events[event] - 0.5, MembrickError("the hook ran out of time"))
    given_root = args[2] if len(args) == 3 else None
    try:
        payload = stdin.read_object()
    except stdin.UnreadableError as error:
        root = host.locate(error.salvaged, given_root)
        events.reject(Workspace(root) if root else None, error, create=False)
        raise
    root = host.locate(payload, given_root)
    workspace = Workspace(root) if root else None
    try:
        call = host.translate(event, payload, root)
    except InputError as error:
        events.reject(workspace, error, create=True)
        raise
    if workspace is None:
        return host.reply(event, "", None)
    hook = _Hook(host, event, workspace, call, warnings)
    verdict = hook.run_or_warn(lambda: hook.run_scripts(host.events[event]))
    script_context, refusal = verdict or ("", None)
    # A prompt that a script refused never reaches the model, and may be just what must not be kept.
    recalled = "" if refusal is not None and call.task else hook.run_or_warn(hook.remember_and_recall) or ""
    room_bytes = max(host.context_bytes - len(recalled.encode()) - 2, 0)  # less the blank line between the two
    script_context = script_context.encode()[:room_bytes].decode(errors="ignore")
    context = "\n\n".join(filter(None, [recalled, script_context]))
    has_only_warnings = warnings and not context and refusal is None
    reply = {} if has_only_warnings else (call.reply or host.reply)(event, context, refusal)
    return reply | host.notice(event, " ".join(hook.for_person)) if hook.for_person else reply


class _Hook:
    """The work of one hook call: running the workspace's scripts, queueing events and recalling context.

    `for_person` collects the lines that the host is to show the person.
    """

    def __init__(self, host: Host, event: str, workspace: Workspace, call: HookRequest, warnings: list[str]) -> None:
        self.for_person: list[str] = []
        self._host = host
        self._event = event
        self._workspace = workspace
        self._call = call
        self._warnings = warnings
        self._queued: list[Item] | None = None

    def run_or_warn(self, step: Callable[[], T]) -> T | None:
        """Return the result of `step()`. If it raises, record the error as a warning and return None.

        The hook must still reply after a failure, above all when a user's script has blocked the prompt or tool call.
        """
        try:
            return step()
        except Exception as error:
            self._warnings.append(_in_one_line(error))
            return None

    def run_scripts(self, seconds: float) -> tuple[str, str | None] | None:
        """Run the user's scripts in `.roo/hooks` for this event, within the hook's time limit of `seconds`.

        Return (text for the agent, a script's reason to block the action or None), or None if no script applies.
        """
        wanted = self._host.runs_scripts and (self._call.task or self._call.tool or self._call.cancelled)
        if not wanted or not os.path.exists(f"{self._workspace.root}/.roo/hooks"):
            return None
        from membrick.cli.scripts.bridge import run_scripts_for_call

        return run_scripts_for_call(self._host, self._workspace, self._call, self._session(), seconds, self._warnings)

    def remember_and_recall(self) -> str:
        """Queue this hook call's events for storage, and start the background worker if needed.

        Return the text to add to the agent's context, such as recalled memories, or "" if there is none.
        """
        workspace = self._workspace
        call = self._call
        if not (call.drafts or call.prompt or call.compacted or call.subagent_starts) or not self._enabled():
            return ""
        settings = snapshot(workspace)
        takes_context = self._event in self._host.context_events
        if call.starts and takes_context and workspace.exists() and not self._session().claim_start(_STARTED_AT_NS):
            return ""  # a second install's hook has handled this very event
        if call.compacted and workspace.exists():
            self._session().compact(restarts=call.starts and takes_context)
        call.tool = None  # it holds the same fields as the draft, and they may be huge
        about_rule = self.run_or_warn(lambda: self._save_typed_rule(settings)) if call.prompt else None
        if call.prompt:
            return "\n".join(filter(None, [about_rule, self._context_for_prompt(settings, recalls=about_rule is None)]))
        self._queue_events(settings)
        queued = self._queued
        context = ""
        if call.subagent_starts:
            context = self.run_or_warn(lambda: self._new_context(settings).for_subagent()) or ""
        elif takes_context and call.starts:
            context = self.run_or_warn(lambda: self._new_context(settings).at_start(again=call.lost_start)) or ""
        elif takes_context and queued:
            context = self._context_after_tool(queued[-1], settings)
        if queued:
            self._wake_worker(settings)
        return context

    def _queue_events(self, settings: Snapshot) -> str:
        """Queue this hook call's events for storage, once only. Return the source id of its turn or tool result, or "".

        The source id identifies the event, and links any recalled memories to the event that triggered the recall.
        """
        if self._queued is None:
            drafts = self._call.drafts
            items = self.run_or_warn(lambda: events.capture(self._workspace, drafts, settings)) if drafts else None
            self._queued = items or []
        if self._queued and self._queued[-1].header["kind"] in (layout.TURN, layout.TOOL_RESULT):
            return self._queued[-1].header["source"]
        return self._call.prompt_source

    def _save_typed_rule(self, settings: Snapshot) -> str | None:
        """If the prompt is a `remember:` command, save its text as a pinned rule and tell the user; else return None.

        After such a command return "", or, if the host cannot show messages, context asking the agent to tell the user.
        """
        call = self._call
        if call.subagent or not self._host.person_types or "remember" not in call.prompt.lower():
            return None
        from membrick.pipeline.client import typed_rule

        if (rule := typed_rule.read(call.prompt)) is None:
            return None
        try:
            saved = typed_rule.save(rule, self._workspace, call.session, settings)
        except (MembrickError, OSError) as error:
            return self._tell_person(f"Membrick did not save that rule: {_in_one_line(error)}")
        for draft in call.drafts:
            if "prompt" in draft.parts:  # or the turn would bring the rule back once it is dropped
                draft.options["superseded_by"] = saved
        line = f"Membrick saved a rule for {'all your projects' if rule.everywhere else 'this project'} (id {saved})."
        if rule.everywhere and settings["worker"]["autostart"]:
            typed_rule.store_users_queue(self._host.provider)
        elif rule.everywhere:
            line += " It takes effect after `membrick queue drain`."
        return self._tell_person(line) if settings["recall"]["notice"] else ""

    def _tell_person(self, line: str) -> str:
        """Add `line` to the messages that the host will show the user, and return "".

        If the host cannot show messages, return text that asks the agent to tell the user instead.
        """
        if self._host.notice(self._event, line):
            self.for_person.append(line)
            return ""
        return f"{line} Tell the user so."

    def _context_for_prompt(self, settings: Snapshot, *, recalls: bool) -> str:
        """Return text to add to a prompt: any session-start summary not yet sent and, if `recalls`, related memories.

        Also queue the hook's events and wake the worker. If events are not being saved, prepend a warning once a
        session.
        """
        from membrick.pipeline.client import notice
        from membrick.pipeline.client.session import WARNED

        call = self._call
        brings_brief = not self._host.briefs_at_start and not call.subagent
        prompt = call.prompt if recalls else ""
        block = self.run_or_warn(
            lambda: self._new_context(settings).for_prompt(
                prompt, brings_brief=brings_brief, brings_rules=call.subagent_starts
            )
        )
        self._queue_events(settings)  # if recall failed before it came to that
        if not self._workspace.exists():
            return block or ""
        # After recall, so that the two do not compete; and even with nothing new, for what a killed worker left.
        started = self._wake_worker(settings)
        if notice.is_failing(self._workspace, just_started=started) and WARNED not in self._session().marks():
            self.run_or_warn(lambda: self._session().add(WARNED))
            return f"{notice.NOTICE}\n{block or ''}".rstrip()
        return block or ""

    def _context_after_tool(self, item: Item, settings: Snapshot) -> str:
        """Return the context to give the agent after the tool result `item` is queued, or "" if there is none.

        The context may hold a preview of the result, and a hint from memories about the same error or files.
        """
        preview = events.preview(item) if self._host.previews and settings["recall"]["tool_preview"] else ""
        keys, is_error = events.keys_with_hints(self._workspace, item) if settings["recall"]["hints"] else ([], False)
        hint = self.run_or_warn(lambda: self._new_context(settings).hint(keys, is_error=is_error)) if keys else None
        return events.with_hint(preview, hint) if hint else preview

    def _new_context(self, settings: Snapshot) -> Context:
        """Build the `Context` object that recalls memories for this call's workspace and session."""
        from membrick.pipeline.client.context import Context

        call = self._call
        shows_notice = settings["recall"]["notice"] and not call.subagent and self._host.notice(self._event, "any")
        kept = self._host.keeps_context and bool(call.session)
        return Context(
            self._workspace,
            settings,
            self._session(),
            kept=kept,
            cwd=call.cwd,
            timestamp=call.timestamp,
            rule_files=self._host.rule_files,
            for_person=self.for_person if shows_notice else None,
            queue_events=lambda: self._queue_events(settings),
        )

    def _session(self) -> Session:
        """Return the `Session` object that tracks what this call's agent session has been given."""
        from membrick.pipeline.client.session import Session

        return Session(self._workspace, self._host.provider, self._call.session, of_subagent=self._call.subagent)

    def _enabled(self) -> bool:
        """Return True if memory is switched on for this host in this workspace.

        If the setting cannot be read, record this call's events as rejected and re-raise the error.
        """
        if is_disabled_for_this_run():
            return False
        try:
            return self._workspace.enabled(self._host.provider)
        except MembrickError as error:
            events.reject(self._workspace if self._call.drafts else None, error, create=False)
            raise

    def _wake_worker(self, settings: Snapshot) -> bool:
        """Start the process that stores queued events, unless it is running or disabled. Return True if started."""
        return bool(self.run_or_warn(lambda: events.wake_worker(self._workspace, self._host.provider, settings)))


def _in_one_line(error: BaseException) -> str:
    """Return an error's message as one redacted line. The code for that is imported only when it is needed."""
    from membrick.stages.redact.messages import error_line

    return error_line(error)
