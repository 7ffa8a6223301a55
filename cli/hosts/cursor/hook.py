"""Cursor's hook events, from its documentation and from reports: none was recorded."""

from __future__ import annotations

import os

from membrick.cli.protocols import rule_files
from membrick.cli.protocols.call import HookRequest, project_root
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.host import USUAL_SCRIPT_LIMITS, Host, told_to_model
from membrick.cli.protocols.tool_use import ToolUse
from membrick.stages import layout

NAME = PROVIDER = "cursor"
# One name that Cursor does not know makes it drop the whole file.
REGISTERED = {
    "sessionStart": 10,
    "beforeSubmitPrompt": 30,
    "preToolUse": 30,
    "postToolUse": 30,
    "postToolUseFailure": 30,
    "afterFileEdit": 10,
    "afterAgentResponse": 10,
    "subagentStop": 10,
    "preCompact": 10,
    "sessionEnd": 10,
}
EVENTS = REGISTERED | dict.fromkeys(("stop", "subagentStart", "afterShellExecution", "afterMCPExecution"), 10)
# Cursor does not say whose an MCP tool is, so ours are known by their answers.
_OUR_ANSWERS = ("capture_completeness", "ranked_subset", "oldest_pending_seconds")
_HIDDEN_REASONING = "[REDACTED]"


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the project root for `root`, else for the payload's first workspace folder, else for CURSOR_PROJECT_DIR.

    Return None if none is given. The working directory is never used, since for a user's hooks it is ~/.cursor.
    """
    folder = root or _first_root(payload) or os.environ.get("CURSOR_PROJECT_DIR")
    return project_root(folder) if folder and "\0" not in folder else None


def _first_root(payload: Payload) -> str:
    """Return the first folder in the payload's `workspace_roots`, or "" if there is none."""
    return as_text(as_list(payload.get("workspace_roots"))[:1])


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Cursor hook event into a `HookRequest`, which says what to store and what to recall for."""
    turn = as_text(payload.get("generation_id"))
    call = HookRequest(PROVIDER, as_text(payload.get("conversation_id") or payload.get("session_id")), turn_id=turn)
    call.cwd = as_text(payload.get("cwd")) or _first_root(payload)
    if event == "sessionStart":
        call.start_session()
    elif event == "beforeSubmitPrompt":
        call.add_prompt(as_text(payload.get("prompt")), turn)
    elif event == "afterAgentResponse":
        call.add_answer(without_reasoning(as_text(payload.get("text"))), turn)
    elif event in ("preToolUse", "postToolUse", "postToolUseFailure"):
        _add_tool(call, event, payload)
    elif event == "afterFileEdit":
        change = {"file_path": payload.get("file_path"), "edits": payload.get("edits")}
        call.add_tool(ToolUse("Edit", change, outcome={"result": "Edited."}))
        call.tool = None  # scripts and hints come with the same edit's postToolUse
    elif event == "subagentStop":
        call.add(layout.TURN, {"answer": payload.get("summary")}, subagent=payload.get("subagent_type") or "subagent")
    elif event == "sessionEnd":
        call.end_session()
        call.cancelled = "abandoned"
    call.compacted = event == "preCompact"
    return call


def without_reasoning(answer: str) -> str:
    """Return an answer without the "[REDACTED]" lines that Cursor puts for reasoning. Code blocks stay whole."""
    if _HIDDEN_REASONING not in answer:
        return answer
    kept: list[str] = []
    in_code = False
    for line in answer.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        if in_code or line.strip() != _HIDDEN_REASONING:
            kept.append(line)
        elif kept and not kept[-1].strip():
            kept.pop()
    return "\n".join(kept).strip()


def _add_tool(call: HookRequest, event: str, payload: Payload) -> None:
    """Add the payload's tool use to `call`, with its result or error if the event comes after the tool ran."""
    name = as_text(payload.get("tool_name"))
    output = payload.get("tool_output")
    if name.startswith("MCP:") and any(mark in str(output) for mark in _OUR_ANSWERS):
        name = name.replace("MCP:", "membrick__")
    tool = ToolUse(name, payload.get("tool_input"), as_text(payload.get("tool_use_id")))
    if event == "postToolUseFailure":
        tool.outcome = {"error": payload.get("error_message") or payload.get("failure_type") or "failed"}
    elif event == "postToolUse":
        result = unpacked(output or "")
        tool.outcome = {"result": result}
        tool.exited_badly = as_dict(result).get("exitCode") not in (None, 0)
    draft = call.add_tool(tool)
    if draft.changed and tool.paths:  # afterFileEdit gives the change itself
        draft.stored_input = tool.paths_as_input()


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return Cursor's JSON hook reply: `context` for the model, or a denial of the prompt or tool call.

    `refusal` is the reason that a workspace hook script gave for denying it, or None.
    """
    if refusal is not None and event == "preToolUse":
        return {"permission": "deny", "agent_message": refusal, "user_message": refusal}
    if refusal is not None and event == "beforeSubmitPrompt":
        return {"continue": False, "user_message": refusal}
    answer: dict[str, object] = {"continue": True} if event == "beforeSubmitPrompt" else {}
    told = told_to_model(context, refusal)
    if told and event in HOST.context_events:
        answer["additional_context"] = told
    return answer


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files that Cursor always loads: AGENTS.md, and the rules marked `alwaysApply`."""
    rules = rule_files.below(f"{checkout}/.cursor/rules", ".mdc")
    always = [path for path in rules if rule_files.front_matter(path).get("alwaysApply") == "true"]
    return [*rule_files.first_in(checkout, "AGENTS.md"), *always]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=8000,
    context_events=("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure"),
    locate=locate,
    translate=translate,
    reply=reply,
    rule_files=_rule_files,
    script_limits=USUAL_SCRIPT_LIMITS,
)
