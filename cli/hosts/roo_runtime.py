"""RooAGI AgentFlow."""

from __future__ import annotations

import os

from ...config.errors import InputError
from ...config.limits import CONTEXT_BYTES as CONTEXT_BYTES
from ...stages import layout
from .call import Call, Tool, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..install.plan import Plan, Target
    from .call import Payload

NAME, PROVIDER = "roo-runtime", "rooagi_runtime"
EVENTS = {
    "run_start": 5,
    "agent_turn_start": 5,
    "agent_turn_end": 5,
    "pre_tool_use": 15,
    "post_tool_use": 15,
    "post_compact": 15,
    "run_end": 5,
}
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = False, True, True, False
SCRIPT_LIMITS = "cannot refuse anything, and takes no context from PreToolUse or TaskCancel"

_TAKES_CONTEXT = ("agent_turn_start", "post_tool_use")
_ID_PREFIX = "membrick-roo-runtime-"
_DATA_CLASSES = ("run_identity", "workspace_identity", "conversation_bounded", "tool_metadata")


def locate(payload: Payload, root: str | None) -> str | None:
    """Exactly the folder named: never a parent, and never a guess from the working directory."""
    named = table(payload.get("payload")).get("workspaceRoot") or payload.get("workspaceRoot") or root
    return named if isinstance(named, str) and os.path.isabs(named) and "\0" not in named else None


def translate(event: str, payload: Payload, root: str | None) -> Call:
    if payload.get("schemaVersion") not in (1, "1") or payload["schemaVersion"] is True:
        version = str(payload.get("schemaVersion"))[:20]
        raise InputError(f"schemaVersion {version} is unknown, as this release speaks 1; nothing was captured")
    if str(payload.get("event", event)).replace("-", "_") != event:
        raise InputError(f"the {event} hook was sent another event; nothing was captured")
    if not isinstance(payload.get("payload") or {}, dict):
        raise InputError("the payload member is not a JSON object; nothing was captured")
    body, run = table(payload.get("payload")), text(payload.get("runId"))
    turn = text(body.get("turnId"))
    ids = {"run_id": run, "turn_id": turn, "workspace_id": body.get("workspaceId") or payload.get("workspaceId")}
    call = Call(PROVIDER, text(body.get("sessionId")) or run, payload.get("timestamp"), run, **ids)
    if root is None:
        if event in ("run_start", "run_end"):
            return call
        raise InputError("the payload has no absolute workspaceRoot", "Allow workspace_identity in sandboxPolicy.")

    def field(name: str) -> object:
        if name not in table(body.get("payloadReferences")):
            return body.pop(name, None)
        from . import references

        return references.load(name, body["payloadReferences"][name], root)

    status = text(body.get("status"))
    if event == "agent_turn_start":
        call.prompt = call.task = text(body.get("userMessage"))
    elif event == "agent_turn_end":
        sides = {"prompt": body.get("userMessage"), "answer": body.get("assistantResponse")}
        call.add(layout.TURN, sides, turn, status=status)
    elif event in ("pre_tool_use", "post_tool_use"):
        tool = Tool(text(body.get("toolName")) or "unnamed", field("toolInput"), text(body.get("toolUseId")))
        if event == "post_tool_use":
            tool.outcome = {"result": field("toolResponse"), "error": field("toolError")}
        call.add_tool(tool)
    elif event == "post_compact":
        call.add(layout.SUMMARY, {"text": body.get("summary")}, text(body.get("compactionEpoch")))
    elif event == "run_end":
        call.add(layout.RUN, {"text": f"Run {run} ended: {status or 'no status given'}"}, "end", status=status)
        call.cancelled = status if status.lower().startswith(("cancel", "abort", "interrupt")) else ""
    return call


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    return {"additionalContext": context} if context and event in _TAKES_CONTEXT else {}


def plan(target: Target) -> Plan:
    import json

    from ..install.json_file import Entries, JsonFile
    from ..install.plan import Plan

    hooks: list[object] = [
        {
            "id": _ID_PREFIX + event,
            "event": event,
            "handlers": [
                {
                    "type": "process",
                    "executable": target.executable,
                    "args": ["hook", NAME, event.replace("_", "-")],
                    "sandbox_profile": "context_provider" if event in _TAKES_CONTEXT else "observer",
                    "inherit_environment": [],
                    "require_enforcement": False,
                    "timeout_seconds": seconds,
                }
            ],
        }
        for event, seconds in EVENTS.items()
    ]
    entries = Entries(("hooks",), hooks, lambda hook: text(table(hook).get("id")).startswith(_ID_PREFIX))
    file = JsonFile(
        target.config or target.home / ".rooagi/hooks.json", [entries], base={"schemaVersion": 1, "hooks": []}
    )
    server = {
        "id": "membrick",
        "transport": {"type": "stdio", "command": target.executable, "args": ["serve", NAME, str(target.root)]},
    }
    notes = [f"Add this MCP server to AgentFlow:\n{json.dumps(server, ensure_ascii=False)}"]
    return Plan([file], notes, _policy_warnings(file.data().get("sandboxPolicy"), target))


def _policy_warnings(policy: object, target: Target) -> list[str]:
    """The policy's shape is not published, so we can only look for names in it."""
    import json
    import sys

    if policy is None:
        return []
    missing = [name for name in _DATA_CLASSES if f'"{name}"' not in json.dumps(policy)]
    warnings = [f"sandboxPolicy must allow the data {', '.join(missing)}, or captures arrive without it."] * bool(
        missing
    )
    readable = " and ".join(dict.fromkeys([sys.prefix, sys.base_prefix]))
    grants = f"read and write on {target.root}/.membrick, and read on {target.root}/.roo/hook-payloads and {readable}"
    return [*warnings, f"sandboxPolicy is left as it is. Check that it grants {grants}."]
