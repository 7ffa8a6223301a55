"""`membrick hook HOST EVENT [ROOT]`. Whatever happens: one JSON object on stdout, at most one line on stderr, exit 0.

Everything imported here is paid for on each of the agent's tool calls. `tests/cli/test_hook.py` pins the list.
"""

from __future__ import annotations

import os

from ..config import jsontext, limits, system
from ..config.errors import InputError, MembrickError
from ..config.snapshot import snapshot
from ..config.workspace import Workspace
from ..pipeline import signals
from ..pipeline.session import WARNED, Session
from ..pipeline.worker import post
from . import hosts, stdin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypeVar

    from ..config.snapshot import Snapshot
    from .hosts.call import Call, Host

    T = TypeVar("T")


def run(args: list[str]) -> NoReturn:
    warnings: list[str] = []
    try:
        reply = jsontext.dumps(_answer(args, warnings))
        system.alarm(0, TimeoutError())
    except BaseException as error:
        reply = "{}"
        warnings.append(signals.one_line(error))
    try:
        os.set_blocking(1, True)
        with open(1, "wb", closefd=False) as out:
            out.write(reply.encode() + b"\n")
        if warnings:
            os.write(2, f"membrick: {' | '.join(warnings)[:4000]}\n".encode(errors="replace"))
    finally:
        os._exit(0)  # the interpreter's own shutdown takes longer than the capture


def _answer(args: list[str], warnings: list[str]) -> dict[str, object]:
    if len(args) not in (2, 3):
        raise InputError("usage: membrick hook HOST EVENT [ROOT]")
    host = hosts.load(args[0])
    event = hosts.event_named(host, args[1])
    system.alarm(host.EVENTS[event] - 0.5, MembrickError("the hook ran out of time"))
    given_root = args[2] if len(args) == 3 else None
    try:
        payload = stdin.read_object()
    except stdin.UnreadableError as error:
        root = host.locate(error.salvaged, given_root)
        _count_refusal(Workspace(root) if root else None, error, create=False)
        raise
    root = host.locate(payload, given_root)
    workspace = Workspace(root) if root else None
    try:
        call = host.translate(event, payload, root)
    except InputError as error:
        _count_refusal(workspace, error, create=True)
        raise
    if workspace is None:
        return host.reply(event, "", None)
    hook = _Hook(host, workspace, call, warnings)
    verdict = hook.safely(lambda: hook.run_scripts(host.EVENTS[event]))
    added, refusal = verdict or ("", None)
    # A prompt that a script refused never reaches the model, and may be just what must not be kept.
    recalled = "" if refusal is not None and call.task else hook.safely(hook.remember_and_recall) or ""
    room = host.CONTEXT_BYTES - len(recalled.encode()) - 2
    context = "\n\n".join(filter(None, [recalled, added.encode()[: max(room, 0)].decode(errors="ignore")]))
    return {} if warnings and not context and refusal is None else host.reply(event, context, refusal)


class _Hook:
    def __init__(self, host: Host, workspace: Workspace, call: Call, warnings: list[str]) -> None:
        self._host, self._workspace, self._call, self._warnings = host, workspace, call, warnings
        self._session = Session(workspace, host.PROVIDER, call.session)

    def safely(self, step: Callable[[], T]) -> T | None:
        """One step's failure must not cost another its answer: a guard's refusal, above all."""
        try:
            return step()
        except Exception as error:
            self._warnings.append(signals.one_line(error))
            return None

    def run_scripts(self, seconds: float) -> tuple[str, str | None] | None:
        wanted = self._host.RUNS_SCRIPTS and (self._call.task or self._call.tool or self._call.cancelled)
        if not wanted or not os.path.exists(f"{self._workspace.root}/.roo/hooks"):
            return None
        from .scripts.bridge import run_for

        return run_for(self._host, self._workspace, self._call, self._session, seconds, self._warnings)

    def remember_and_recall(self) -> str:
        workspace, call = self._workspace, self._call
        if not (call.drafts or call.prompt or call.compacted) or not self._enabled():
            return ""
        settings = snapshot(workspace)
        if call.compacted and workspace.exists():
            self._session.compact()
        queued, preview = self.safely(lambda: self._capture(settings)) or (False, "")
        if not call.prompt or not workspace.open():
            if queued:
                self.safely(lambda: self._summon(settings))
            return preview
        from ..pipeline.recall import turn_start

        session = self._session if self._host.KEEPS_CONTEXT and call.session else None
        context = self.safely(
            lambda: turn_start.recall_within_budget(workspace, call.prompt, settings, session, call.timestamp)
        )
        # After recall, so that the two do not compete; and even with nothing new, for what a killed worker left.
        summoned = bool(self.safely(lambda: self._summon(settings)))
        if turn_start.is_failing(workspace, just_summoned=summoned) and WARNED not in self._session.marks():
            self.safely(lambda: self._session.add(WARNED))
            return f"{turn_start.NOTICE}\n{context or ''}".rstrip()
        return context or ""

    def _enabled(self) -> bool:
        try:
            return self._workspace.enabled(self._host.PROVIDER)
        except MembrickError as error:
            _count_refusal(self._workspace if self._call.drafts else None, error, create=False)
            raise

    def _capture(self, settings: Snapshot) -> tuple[bool, str]:
        """Whether anything was queued, and the preview, if the host takes one."""
        call, queued, preview = self._call, False, ""
        if not call.drafts:
            return False, ""
        from ..pipeline.queue import intake
        from ..pipeline.queue.ignore import is_ignored

        if call.tool and is_ignored(call.tool.name, call.tool.input, self._workspace.root, settings):
            return False, ""
        call.tool = None  # it holds the same fields as the draft, and they may be huge
        try:
            for draft in call.drafts:
                if item := intake.sanitize(draft):
                    intake.enqueue(self._workspace, item, settings)
                    queued = True
                    outcome = b"\n".join(item.parts[part] for part in ("result", "error") if item.parts.get(part))
                    if outcome and self._host.PREVIEWS and settings["recall"]["tool_preview"]:
                        from ..pipeline.recall.block import preview_block

                        preview = preview_block(
                            item.header["provenance"].get("tool_name", ""), outcome, limits.PREVIEW_BYTES
                        )
        except Exception as error:
            _count_refusal(self._workspace, error, create=True)
            raise
        return queued, preview

    def _summon(self, settings: Snapshot) -> bool:
        return bool(settings["worker"]["autostart"]) and post.summon(self._workspace, self._host.PROVIDER)


def _count_refusal(workspace: Workspace | None, error: Exception, *, create: bool) -> None:
    try:
        if workspace and (create or os.path.isdir(workspace.folder)):
            from ..pipeline import refusals

            workspace.create()
            refusals.record(workspace, error)
    except (OSError, MembrickError):
        pass  # the line on stderr still tells of it
