"""Cline's classic protocol, which Roo Code's proposal copies and which workspace scripts speak on every host."""

from __future__ import annotations

from membrick.cli.protocols.call import Call, ToolUse, as_dict, as_text, project_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.cli.protocols.call import Payload

# These carry the answer, which is captured as the turn's.
_ANSWERING_TOOLS = ("attempt_completion", "submit_and_exit")


def locate(payload: Payload, root: str | None) -> str | None:
    return project_root(root, first_root(payload))


def first_root(payload: Payload) -> str:
    roots = payload.get("workspaceRoots")
    return as_text(roots[0]) if isinstance(roots, list) and roots else ""


def metadata(payload: Payload, section: str) -> Payload:
    return as_dict(as_dict(payload.get(section)).get("taskMetadata"))


def translate(call: Call, event: str, payload: Payload) -> Call:
    if event in ("PreToolUse", "PostToolUse"):
        body = as_dict(payload.get("preToolUse" if event == "PreToolUse" else "postToolUse"))
        use = tool(as_text(body.get("toolName") or body.get("tool")), as_dict(body.get("parameters")))
        if event == "PostToolUse":
            use.outcome = {"error" if body.get("success") is False else "result": body.get("result", "")}
            use.failed = as_text(body.get("result")).startswith("Command failed with exit code")
        add_tool(call, use)
    elif event == "TaskCancel":
        call.cancelled = as_text(metadata(payload, "taskCancel").get("completionStatus")) or "cancelled"
    return call


def tool(name: str, parameters: Payload) -> ToolUse:
    parameters = {key: value for key, value in parameters.items() if key != "task_progress"}
    if name == "use_mcp_tool":
        return ToolUse(f"{parameters.get('server_name')}__{parameters.get('tool_name')}", parameters)
    return ToolUse(name, parameters)


def is_answer(use: ToolUse) -> bool:
    return use.name in _ANSWERING_TOOLS


def add_tool(call: Call, use: ToolUse) -> None:
    if not is_answer(use):
        call.add_tool(use)


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    answer: dict[str, object] = {"cancel": refusal is not None, "contextModification": context}
    return answer if refusal is None else answer | {"errorMessage": refusal}
