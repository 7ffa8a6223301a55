"""From any host's hook call to the script protocol's event."""

from __future__ import annotations

import os

from membrick.cli.protocols.classic_tools import as_classic
from membrick.cli.scripts import runner
from membrick.config.base import times
from membrick.pipeline.client.session import STARTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.cli.protocols.call import HookRequest
    from membrick.cli.protocols.host import Host
    from membrick.config.workspace import Workspace
    from membrick.pipeline.client.session import Session

_TIME_SHARE = 0.6  # of the host's time limit; the rest is for capture and recall


def run_scripts_for_call(
    host: Host, workspace: Workspace, call: HookRequest, session: Session, seconds: float, warnings: list[str]
) -> tuple[str, str | None] | None:
    """Run the user's scripts in `.roo/hooks` for `call`, within a share of the hook's time limit of `seconds`.

    Return (text for the agent, a script's reason to block the action or None), or None if no script applies. Script
    failures are appended to `warnings`.
    """
    event = _script_event(call)
    script_path = f"{workspace.root}/.roo/hooks/{event}"
    if not (os.path.exists(script_path) or os.path.exists(f"{script_path}.d")):
        return None
    if event == "TaskStart" and workspace.exists() and STARTED in session.marks():
        return None  # a task starts with its session's first prompt
    member = event[0].lower() + event[1:]
    payload = {
        "hookName": event,
        "host": host.name,
        "timestamp": str(times.now()),
        "taskId": call.session,
        "workspaceRoots": [workspace.root],
        member: _script_payload(call, workspace.root),
    }
    verdict = runner.run(workspace, event, payload, seconds * _TIME_SHARE)
    warnings += verdict.problems
    if event == "TaskStart" and verdict.refusal is None:
        workspace.create(unasked=True)
        session.add(STARTED)
    if verdict.refusal is not None and not host.refuses:
        warnings.append(f"a script cancelled {event}, but {host.name} has no way to refuse")
        return verdict.context, None
    return verdict.context, verdict.refusal


def _script_event(call: HookRequest) -> str:
    """Return the event whose user scripts run for this hook call: PreToolUse, PostToolUse, TaskCancel or TaskStart."""
    if call.tool:
        return "PreToolUse" if call.tool.outcome is None else "PostToolUse"
    return "TaskCancel" if call.cancelled else "TaskStart"


def _script_payload(call: HookRequest, root: str) -> dict[str, object]:
    """Return the part of a script's input that describes the event: the tool use, or the task's prompt or ending."""
    if call.tool:
        return as_classic(call.tool, root, call.cwd)
    details = {"completionStatus": call.cancelled} if call.cancelled else {"initialTask": call.task}
    return {"taskMetadata": {"taskId": call.session, **details}}
