"""AgentFlow's hook events."""

from __future__ import annotations

import os

from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.cli.protocols.tool_use import ToolUse
from membrick.config.base.errors import InputError
from membrick.config.limits import CONTEXT_BYTES
from membrick.stages import layout
from membrick.stages.identity import source_id

NAME = "roo-runtime"
PROVIDER = "rooagi_runtime"
EVENTS = {
    "run_start": 5,
    "agent_turn_start": 5,
    "agent_turn_end": 5,
    "pre_tool_use": 15,
    "post_tool_use": 15,
    "post_compact": 15,
    "run_end": 5,
}

TAKES_CONTEXT = ("agent_turn_start", "post_tool_use")


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the payload's `workspaceRoot`, or else `root`; None if that value is not an absolute path.

    The path is used as given, with no search of its parents and no fallback to the working directory.
    """
    named = as_dict(payload.get("payload")).get("workspaceRoot") or payload.get("workspaceRoot") or root
    return named if isinstance(named, str) and os.path.isabs(named) and "\0" not in named else None


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn an AgentFlow hook event into a `HookRequest`, which says what to store and what to recall for.

    Raise `InputError` for an unknown schema version, a malformed payload, or no `root` where the event needs one.
    """
    if payload.get("schemaVersion") not in (1, "1") or payload["schemaVersion"] is True:
        version = str(payload.get("schemaVersion"))[:20]
        raise InputError(f"schemaVersion {version} is unknown, as this release speaks 1; nothing was captured")
    if str(payload.get("event", event)).replace("-", "_") != event:
        raise InputError(f"the {event} hook was sent another event; nothing was captured")
    if not isinstance(payload.get("payload") or {}, dict):
        raise InputError("the payload member is not a JSON object; nothing was captured")
    body = as_dict(payload.get("payload"))
    run = as_text(payload.get("runId"))
    turn = as_text(body.get("turnId"))
    ids = {"run_id": run, "turn_id": turn, "workspace_id": body.get("workspaceId") or payload.get("workspaceId")}
    call = HookRequest(PROVIDER, as_text(body.get("sessionId")) or run, payload.get("timestamp"), scope=run, **ids)
    if root is None:
        if event in ("run_start", "run_end"):
            return call
        raise InputError("the payload has no absolute workspaceRoot", "Allow workspace_identity in sandboxPolicy.")

    def take_field(name: str) -> object:
        """Return the field `name` of the hook's payload, such as a tool's input or result.

        Load it from a file if `payloadReferences` lists it. Otherwise pop it from the payload; None if it is absent.
        """
        if name not in as_dict(body.get("payloadReferences")):
            return body.pop(name, None)
        from membrick.cli.hosts.roo_runtime import references

        return references.load(name, body["payloadReferences"][name], root)

    status = as_text(body.get("status"))
    if event == "agent_turn_start":
        call.prompt = as_text(body.get("userMessage"))
        call.task = call.prompt
        call.prompt_source = source_id(PROVIDER, run, turn, layout.TURN) if turn else ""
    elif event == "agent_turn_end":
        sides = {"prompt": body.get("userMessage"), "answer": body.get("assistantResponse")}
        call.add(layout.TURN, sides, turn, status=status)
    elif event in ("pre_tool_use", "post_tool_use"):
        tool_name = as_text(body.get("toolName")) or "unnamed"
        tool = ToolUse(tool_name, take_field("toolInput"), as_text(body.get("toolUseId")))
        if event == "post_tool_use":
            tool.outcome = {"result": take_field("toolResponse"), "error": take_field("toolError")}
            tool.exited_badly = as_dict(tool.outcome["result"]).get("exitCode") not in (None, 0, "0")
        call.add_tool(tool, whole=True)
    elif event == "post_compact":
        epoch = as_text(body.get("compactionEpoch"))
        node = as_text(payload.get("nodeId"))
        key = source_id(node, epoch) if node and epoch else epoch  # each node counts its own epochs
        call.add(layout.SUMMARY, {"text": body.get("summary")}, key)
    elif event == "run_end":
        call.add(layout.RUN, {"text": f"Run {run} ended: {status or 'no status given'}"}, "end", status=status)
        call.cancelled = status if status.lower().startswith(("cancel", "abort", "interrupt")) else ""
    return call


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return AgentFlow's JSON hook reply, with `context` for the model if the event accepts context.

    AgentFlow has no way for a hook to deny an action.
    """
    return {"additionalContext": context} if context and event in TAKES_CONTEXT else {}


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=CONTEXT_BYTES,
    context_events=TAKES_CONTEXT,
    locate=locate,
    translate=translate,
    reply=reply,
    script_limits="cannot refuse anything, and takes no context from PreToolUse or TaskCancel",
    keeps_context=False,
    previews=True,
    refuses=False,
    person_types=False,
    exact_root=True,
)
