"""Cline's classic protocol, which Roo Code's proposal copies and which workspace scripts speak on every host."""

from __future__ import annotations

from membrick.cli.protocols.call import HookRequest, project_root
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.tool_use import ToolUse

# These carry the answer, which is captured as the turn's.
ANSWERING_TOOLS = ("attempt_completion", "submit_and_exit")
_OPENING_CHARACTERS = 300  # of a result; further on, words about a failure are the command's own output


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the workspace root for a hook event, from `root`, the payload's first root or the current folder."""
    return project_root(root, first_root(payload))


def first_root(payload: Payload) -> str:
    """Return the first folder in the payload's `workspaceRoots`, or "" if there is none."""
    roots = payload.get("workspaceRoots")
    return as_text(roots[0]) if isinstance(roots, list) and roots else ""


def metadata(payload: Payload, section: str) -> Payload:
    """Return the `taskMetadata` object in one section of a payload, or {} if there is none."""
    return as_dict(as_dict(payload.get(section)).get("taskMetadata"))


def translate(call: HookRequest, event: str, payload: Payload) -> HookRequest:
    """Add a classic Cline hook event (PreToolUse, PostToolUse, TaskStart or TaskCancel) to `call`, and return it."""
    if event in ("PreToolUse", "PostToolUse"):
        body = as_dict(payload.get("preToolUse" if event == "PreToolUse" else "postToolUse"))
        use = tool(as_text(body.get("toolName") or body.get("tool")), as_dict(body.get("parameters")))
        if event == "PostToolUse":
            use.outcome = {"error" if body.get("success") is False else "result": body.get("result", "")}
            use.exited_badly = exited_badly(body.get("result"))
        add_tool(call, use)
    elif event == "TaskStart":
        call.start_session()
    elif event == "TaskCancel":
        call.end_session()
        call.cancelled = as_text(metadata(payload, "taskCancel").get("completionStatus")) or "cancelled"
    return call


def tool(name: str, parameters: Payload) -> ToolUse:
    """Return a `ToolUse` for a tool call in Cline's classic hook format, without its `task_progress` parameter.

    A call of `use_mcp_tool` is named `SERVER__TOOL`, after the MCP tool that it calls.
    """
    parameters = {key: value for key, value in parameters.items() if key != "task_progress"}
    if name == "use_mcp_tool":
        return ToolUse(f"{parameters.get('server_name')}__{parameters.get('tool_name')}", parameters)
    return ToolUse(name, parameters)


def server_arguments(use: ToolUse) -> Payload:
    """Return the arguments that a tool call sends to an MCP server.

    The classic engine gives them to its hooks as a JSON string, inside the parameters of `use_mcp_tool`.
    """
    given = as_dict(use.input)
    if "server_name" not in given:
        return given
    return as_dict(unpacked(given.get("arguments")))


def exited_badly(result: object) -> bool:
    """Return True if a Cline tool result reports that a shell command failed.

    Older ("classic") Cline writes "Command failed with exit code"; Cline CLI 3 sets `success` to false.
    """
    in_fields = any(as_dict(each).get("success") is False for each in as_list(result))
    return in_fields or "Command failed with exit code" in as_text(result)[:_OPENING_CHARACTERS]


def add_tool(call: HookRequest, use: ToolUse) -> None:
    """Add a tool call to the events of `call`, unless the tool only carries the agent's final answer."""
    if use.name not in ANSWERING_TOOLS:
        call.add_tool(use)


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return the JSON hook reply in Cline's classic format, which passes the text `context` to the model.

    If `refusal`, a workspace hook script's reason to deny, is not None, the reply also cancels the action.
    """
    answer: dict[str, object] = {"cancel": refusal is not None, "contextModification": context}
    return answer if refusal is None else answer | {"errorMessage": refusal}
