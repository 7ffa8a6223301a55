"""Claude Code."""

from __future__ import annotations

import os

from ...config import limits
from ...stages import layout
from . import command_hooks
from .call import Call, Tool, items, project, table, text
from .command_hooks import reply as reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from ...pipeline.queue.draft import Draft
    from ..install.plan import Plan, Target
    from .call import Payload

NAME = PROVIDER = "claude"
_REGISTERED = {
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
EVENTS = _REGISTERED | dict.fromkeys(("PreCompact", "PostToolBatch", "SubagentStart", "Notification"), 10)
CONTEXT_BYTES = 8000
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = True, False, True, True
SCRIPT_LIMITS = "a cancel from PostToolUse is only told to the model; TaskCancel runs at the end of every session"
TRANSCRIPT_GLOBS = ("*.jsonl",)

_NOT_TYPED = ("<command-name>", "<command-message>", "<local-command-", "[Request interrupted")


def locate(payload: Payload, root: str | None) -> str | None:
    return project(root, os.environ.get("CLAUDE_PROJECT_DIR"), payload.get("cwd"))  # cwd follows the agent's `cd`


def translate(event: str, payload: Payload, root: str | None) -> Call:
    turn = text(payload.get("prompt_id"))
    call = Call(PROVIDER, text(payload.get("session_id")), turn_id=turn)
    if event == "PostCompact":
        call.add(layout.SUMMARY, {"text": payload.get("compact_summary")})
    elif event == "SubagentStop" and payload.get("agent_type"):  # without a type it is the writer of a summary
        call.add(layout.TURN, {"answer": payload.get("last_assistant_message")}, text(payload.get("agent_id")))
    elif event == "PostToolUse":
        payload["tool_response"] = _with_whole_output(_trimmed(payload.get("tool_response")))
    return command_hooks.translate(call, event, payload, turn)


def _trimmed(response: object) -> object:
    """An edit's response repeats the whole file as it was, which the model never saw."""
    return (
        {key: value for key, value in response.items() if key != "originalFile"}
        if isinstance(response, dict)
        else response
    )


def _with_whole_output(response: object) -> object:
    """Claude Code cuts long output and names the file that has all of it."""
    path = text(table(response).get("persistedOutputPath"))
    if not path or not os.path.isfile(path) or os.path.islink(path) or os.path.getsize(path) > limits.STDIN_BYTES:
        return response
    with open(path, "rb") as file:
        return table(response) | {"stdout": file.read().decode(errors="replace")}


def plan(target: Target) -> Plan:
    from ..install.json_file import JsonFile, Member
    from ..install.plan import Plan

    # Unlike settings.json, the local file is personal, and is also read when Claude Code starts in a subfolder.
    settings = _folder() / "settings.json" if target.user else target.root / ".claude/settings.local.json"
    servers = target.root / ".mcp.json"
    if target.user:
        servers = (_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else target.home) / ".claude.json"
    return Plan(
        [
            JsonFile(target.config or settings, command_hooks.entries(target, NAME, _REGISTERED)),
            JsonFile(servers, [Member(("mcpServers", "membrick"), target.server(NAME))]),
        ],
        ["Claude Code may ask you to trust this folder and the membrick MCP server."],
    )


def _folder() -> Path:
    from pathlib import Path

    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def find_transcripts(root: str) -> Iterator[Path]:
    from .transcript import belongs, json_lines

    for path in sorted(_folder().glob("projects/*/*.jsonl")):
        # The folder's name cannot tell /a/b from /a-b, so ask the transcript where it ran.
        if belongs(next((line["cwd"] for line in json_lines(path, []) if "cwd" in line), None), root):
            yield path
            yield from sorted(path.with_suffix("").glob("subagents/*.jsonl"))


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:
    from .transcript import Conversation, json_lines

    talk = Conversation(PROVIDER)
    calls: dict[str, Payload] = {}
    for line in json_lines(path, skipped):
        if line.get("type") not in ("user", "assistant") or line.get("isMeta"):
            continue
        talk.session = text(line.get("sessionId")) or talk.session
        content, when, turn = (
            table(line.get("message")).get("content"),
            line.get("timestamp"),
            text(line.get("promptId")),
        )
        for block in map(table, items(content)):
            if block.get("type") == "tool_use":
                calls[text(block.get("id"))] = block
            elif (use := calls.pop(text(block.get("tool_use_id")), None)) and use.get("name"):
                failed, plain = block.get("is_error"), text(block.get("content"))
                outcome = {"error": plain} if failed else {"result": _trimmed(line.get("toolUseResult", plain))}
                yield talk.tool(Tool(text(use["name"]), use.get("input"), text(use["id"]), dict(outcome)), when)
        said = text(content)
        if not said.strip() or said.startswith(_NOT_TYPED) or line.get("isSidechain"):
            continue
        if line.get("isCompactSummary"):
            yield talk.summary(said, when, turn)
        elif line["type"] == "user":
            yield from talk.prompt(said, when, turn)
        else:
            talk.answer(said, when)
    yield from talk.end_turn()
