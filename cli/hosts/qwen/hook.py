"""Qwen Code. Its events follow Claude Code's, and its tools Gemini CLI's."""

from __future__ import annotations

import os

from membrick.cli.protocols import command_hooks, rule_files
from membrick.cli.protocols.call import HookRequest, project_root
from membrick.cli.protocols.command_hooks import reply
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.cli.protocols.tool_use import ToolUse
from membrick.stages import layout

NAME = PROVIDER = "qwen"
REGISTERED = {
    "SessionStart": 10,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PostToolUse": 30,
    "PostToolUseFailure": 30,
    "Stop": 10,
    "SubagentStop": 10,
    "PostCompact": 10,
    "SessionEnd": 10,
}
EVENTS = REGISTERED | dict.fromkeys(("PreCompact", "SubagentStart", "StopFailure"), 10)
SHELL = "run_shell_command"
TOOL_LOOKUP = "tool_search"  # it only fetches the description of another tool
_PASTE_PLACEHOLDER = "[Pasted Content "


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the project root for the first usable path of `root`, QWEN_PROJECT_DIR and the payload's `cwd`."""
    return project_root(root, os.environ.get("QWEN_PROJECT_DIR"), payload.get("cwd"))


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Qwen Code hook event into a `HookRequest`, which says what to store and what to recall for."""
    session = as_text(payload.get("session_id"))
    turn = as_text(payload.get("prompt_id"))
    call = HookRequest(
        PROVIDER, session, payload.get("timestamp"), turn_id=turn, subagent=command_hooks.subagent(payload)
    )
    call.cwd = as_text(payload.get("cwd"))
    if event == "UserPromptSubmit":
        sent = as_text(payload.get("prompt"))
        if sent.strip():  # it fires again, empty, after every tool result
            typed = as_text(payload.get("submitted_prompt"))
            is_whole = typed and _PASTE_PLACEHOLDER not in typed
            call.add_prompt(typed if is_whole else command_hooks.without_referenced_files(sent), turn)
    elif event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        if payload.get("tool_name") != TOOL_LOOKUP:
            call.add_tool(_read_tool_use(event, payload))
    elif event == "SubagentStop":
        call.add(layout.TURN, {"answer": payload.get("last_assistant_message")}, as_text(payload.get("agent_id")))
    elif event == "PostCompact":
        call.add(layout.SUMMARY, {"text": payload.get("compact_summary")}, turn_id="")  # the transcript has no turn ids
        call.compacted = True
    elif event != "SessionStart" or payload.get("source") != "compact":  # the answer to that one would be dropped
        command_hooks.translate(call, event, payload, turn)
        call.lost_start = event == "SessionStart" and payload.get("source") == "resume"
    return call


def _read_tool_use(event: str, payload: Payload) -> ToolUse:
    """Return the `ToolUse` in a tool event's payload, with its outcome unless the event is PreToolUse."""
    key = as_text(payload.get("tool_call_id") or payload.get("tool_use_id"))  # the first is the transcript's too
    tool = ToolUse(as_text(payload.get("tool_name")), payload.get("tool_input"), key)
    if event != "PreToolUse":
        response = payload.get("tool_response")
        result = as_dict(response).get("llmContent", response)
        shown = as_dict(response).get("returnDisplay")
        if tool.name == SHELL and isinstance(shown, str) and len(shown) > len(as_text(result)):
            result = shown  # the model's copy of a long output is cut
        tool.outcome = outcome_of(tool.name, result, payload.get("error"))
    return tool


def outcome_of(name: str, result: object, error: object) -> dict[str, object]:
    """Return `{"error": ...}` if the tool `name` gave an error, else `{"result": ...}`.

    For the shell tool, Qwen Code's boilerplate lines around the output are removed.
    """
    part, value = ("error", error) if error else ("result", result)
    text = as_text(value)
    return {part: _bare_shell_output(text) if name == SHELL else text or value or ""}


def _bare_shell_output(text: str) -> str:
    """Return a shell tool's output without Qwen Code's lines that repeat the command, are empty or vary by run.

    Examples are "Command: ls", "Error: (none)" and "Process Group PGID: 123".
    """
    after_command = text.partition("\nDirectory: ")[2]
    output, has_end, end = after_command.partition("\nOutput: ")[2].rpartition("\nError: ")
    if not (text.startswith("Command: ") and has_end):
        return text
    lines = f"Error: {end}".partition("\nProcess Group PGID: ")[0].splitlines()
    return "\n".join([output, *(line for line in lines if not line.endswith((": (none)", "Exit Code: 0")))])


def _notice(event: str, line: str) -> dict[str, object]:
    """Return the JSON fields that make a hook's reply show `line` to the user.

    Return {} unless `event` is Stop, the only event on which Qwen Code shows such a message.
    """
    return command_hooks.notice(event, line) if event == "Stop" else {}


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as QWEN.md, that Qwen Code loads for an agent in `folder`."""
    return [
        *rule_files.on_the_way(checkout, folder, "QWEN.md"),
        *rule_files.on_the_way(checkout, folder, "AGENTS.md"),
        *rule_files.first_in(checkout, ".qwen/QWEN.local.md"),
        *rule_files.in_home("QWEN_HOME", "~/.qwen", "QWEN.md"),
    ]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=16_000,
    context_events=("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"),
    locate=locate,
    translate=translate,
    reply=reply,
    notice=_notice,
    rule_files=_rule_files,
    script_limits=(
        "takes no context from PreToolUse; a cancel from PostToolUse is only told to the model;"
        " TaskCancel runs at the end of every interactive session"
    ),
)
