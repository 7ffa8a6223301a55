"""Claude Code's hook events."""

from __future__ import annotations

import os

from membrick.cli.protocols import command_hooks
from membrick.cli.protocols.call import HookRequest, project_root
from membrick.cli.protocols.command_hooks import reply
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.stages import layout

NAME = PROVIDER = "claude"
REGISTERED = {
    "SessionStart": 10,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PostToolUse": 30,
    "PostToolUseFailure": 30,
    "Stop": 10,
    "SubagentStart": 10,
    "SubagentStop": 10,
    "PostCompact": 10,
    "SessionEnd": 10,
}
EVENTS = REGISTERED | dict.fromkeys(("PreCompact", "PostToolBatch", "Notification"), 10)


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the project root for the first usable path of `root`, CLAUDE_PROJECT_DIR and the payload's `cwd`."""
    return project_root(root, os.environ.get("CLAUDE_PROJECT_DIR"), payload.get("cwd"))  # cwd follows the agent's `cd`


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Claude Code hook event into a `HookRequest`, which says what to store and what to recall for."""
    turn = as_text(payload.get("prompt_id"))
    call = HookRequest(
        PROVIDER, as_text(payload.get("session_id")), turn_id=turn, subagent=command_hooks.subagent(payload)
    )
    call.cwd = as_text(payload.get("cwd"))
    if _is_from_another_host(payload):
        return call
    if event == "PostCompact":
        call.add(layout.SUMMARY, {"text": payload.get("compact_summary")})
    elif event == "SubagentStop" and payload.get("agent_type"):  # without a type it is the writer of a summary
        call.add(layout.TURN, {"answer": payload.get("last_assistant_message")}, as_text(payload.get("agent_id")))
    elif event == "PostToolUse":
        payload["tool_response"] = _with_whole_output(payload.get("tool_response"))
    return command_hooks.translate(call, event, payload, turn)


def _is_from_another_host(payload: Payload) -> bool:
    """Return whether Cursor or Copilot CLI sent this event. They run Claude Code's hook files besides their own."""
    like_copilots = "timestamp" in payload and "prompt_id" not in payload
    return "cursor_version" in payload or (like_copilots and os.environ.get("COPILOT_CLI") == "1")


def _with_whole_output(response: object) -> object:
    """Return a tool's response with its whole `stdout`, read from the file where Claude Code saves a cut output.

    A response that names no such readable file is returned unchanged.
    """
    whole = command_hooks.saved_output(as_text(as_dict(response).get("persistedOutputPath")))
    return response if whole is None else as_dict(response) | {"stdout": whole}


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as CLAUDE.md, that Claude Code loads for an agent in `folder`."""
    from membrick.cli.protocols import rule_files  # which a tool call does not need

    names = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
    own = [path for name in names for path in rule_files.on_the_way(checkout, folder, name)]
    return [
        *(own or rule_files.on_the_way(checkout, folder, "AGENTS.md")),
        *rule_files.unconditional(f"{checkout}/.claude/rules"),
        *rule_files.in_home("CLAUDE_CONFIG_DIR", "~/.claude", "CLAUDE.md"),
    ]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=8000,
    context_events=("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"),
    locate=locate,
    translate=translate,
    reply=reply,
    notice=command_hooks.notice,
    rule_files=_rule_files,
    script_limits="a cancel from PostToolUse is only told to the model; TaskCancel runs at the end of every session",
)
