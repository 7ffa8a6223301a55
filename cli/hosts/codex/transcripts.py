"""Codex's past sessions."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from membrick.cli.hosts.codex.hook import PROVIDER
from membrick.cli.hosts.codex.install import home_folder
from membrick.cli.protocols.fields import as_dict, as_text
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, Transcripts, belongs, json_lines
from membrick.pipeline.capture.draft import Draft

if TYPE_CHECKING:
    from membrick.cli.protocols.fields import Payload


def find_transcripts(root: str) -> Iterator[Path]:

    for path in sorted(home_folder().glob("*sessions/**/*.jsonl")):
        if belongs(as_dict(next(json_lines(path, []), {}).get("payload")).get("cwd"), root):
            yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:

    talk = Conversation(PROVIDER)
    turn = ""
    for line in json_lines(path, skipped):
        body, when = as_dict(line.get("payload")), line.get("timestamp")
        if line.get("type") == "session_meta":
            talk.session, talk.cwd = as_text(body.get("id")), as_text(body.get("cwd"))
            talk.branch = as_text(as_dict(body.get("git")).get("branch"))
        elif line.get("type") == "compacted":
            yield talk.summary(as_text(body.get("message")), when, turn)
        elif line.get("type") == "event_msg":
            item, turn = (
                as_dict(body.get("item")) if body.get("type") == "item_completed" else {},
                as_text(body.get("turn_id")) or turn,
            )
            kind, said = item.get("type", body.get("type")), as_text(item.get("content", body.get("message")))
            if kind in ("UserMessage", "user_message"):
                yield from talk.prompt(said, when, as_text(body.get("turn_id")))
            elif kind in ("AgentMessage", "agent_message"):
                talk.answer(said, when)
            elif tool := _tool(item):
                yield talk.tool(tool, when)
    yield from talk.end_turn()


def _tool(item: Payload) -> ToolUse | None:
    """Under the names that hooks use."""
    key = as_text(item.get("id"))
    if item.get("type") == "CommandExecution":
        words = item.get("command")
        command = (
            words[-1]
            if isinstance(words, list) and words[1:2] in (["-lc"], ["-c"])
            else as_text(words).replace("\n", " ")
        )
        error = f"Exit code {item['exit_code']}" if item.get("exit_code") else None
        return ToolUse(
            "Bash", {"command": command}, key, {"result": item.get("aggregated_output") or "", "error": error}
        )
    if item.get("type") == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        return ToolUse(name, item.get("arguments"), key, {"result": item.get("result"), "error": item.get("error")})
    if item.get("type") == "FileChange":
        changes = [{"path": path, **as_dict(change)} for path, change in as_dict(item.get("changes")).items()]
        return ToolUse(
            "apply_patch", changes, key, {"result": item.get("stdout") or "", "error": item.get("stderr") or None}
        )
    return None


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), find=find_transcripts, read=read_transcript)
