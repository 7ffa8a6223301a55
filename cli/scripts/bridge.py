"""From any host's hook call to the script protocol's event."""

from __future__ import annotations

import os

from membrick.cli.protocols.classic_tools import as_classic
from membrick.cli.scripts import runner
from membrick.config.base import times
from membrick.pipeline.client.session import STARTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.cli.protocols.call import Call
    from membrick.cli.protocols.host import Host
    from membrick.config.workspace import Workspace
    from membrick.pipeline.client.session import Session

_SHARE = 0.6  # of the host's time limit; the rest is for capture and recall


def run_for(
    host: Host, workspace: Workspace, call: Call, session: Session, seconds: float, warnings: list[str]
) -> tuple[str, str | None] | None:
    """The context that scripts add, and their refusal, if any. None if no script is due."""
    event = _script_event(call)
    slot = f"{workspace.root}/.roo/hooks/{event}"
    if not (os.path.exists(slot) or os.path.exists(f"{slot}.d")):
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
    verdict = runner.run(workspace, event, payload, seconds * _SHARE)
    warnings += verdict.problems
    if event == "TaskStart" and verdict.refusal is None:
        workspace.create(unasked=True)
        session.add(STARTED)
    if verdict.refusal is not None and not host.refuses:
        warnings.append(f"a script cancelled {event}, but {host.name} has no way to refuse")
        return verdict.context, None
    return verdict.context, verdict.refusal


def _script_event(call: Call) -> str:
    """The name of the scripts' event that a hook call stands for."""
    if call.tool:
        return "PreToolUse" if call.tool.outcome is None else "PostToolUse"
    return "TaskCancel" if call.cancelled else "TaskStart"


def _script_payload(call: Call, root: str) -> dict[str, object]:
    if call.tool:
        return as_classic(call.tool, root, call.cwd)
    said = {"completionStatus": call.cancelled} if call.cancelled else {"initialTask": call.task}
    return {"taskMetadata": {"taskId": call.session, **said}}
