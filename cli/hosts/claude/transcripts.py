"""Claude Code's past sessions."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from membrick.cli.hosts.claude.hook import PROVIDER
from membrick.cli.hosts.claude.install import home_folder
from membrick.cli.protocols.fields import as_dict, as_list, as_text
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, Transcripts, belongs, json_lines
from membrick.pipeline.capture.draft import Draft

if TYPE_CHECKING:
    from membrick.cli.protocols.fields import Payload

_NOT_TYPED = ("<command-name>", "<command-message>", "<local-command-", "[Request interrupted")


def find_transcripts(root: str) -> Iterator[Path]:

    for path in sorted(home_folder().glob("projects/*/*.jsonl")):
        # The folder's name cannot tell /a/b from /a-b, so ask the transcript where it ran.
        if belongs(next((line["cwd"] for line in json_lines(path, []) if "cwd" in line), None), root):
            yield path
            yield from sorted(path.with_suffix("").glob("subagents/*.jsonl"))


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:

    talk = Conversation(PROVIDER)
    calls: dict[str, Payload] = {}
    for line in json_lines(path, skipped):
        if line.get("type") not in ("user", "assistant") or line.get("isMeta"):
            continue
        talk.session = as_text(line.get("sessionId")) or talk.session
        talk.cwd = talk.cwd or as_text(line.get("cwd"))
        talk.branch = as_text(line.get("gitBranch", talk.branch))
        talk.subagent = "subagent" if line.get("isSidechain") else ""
        content, when, turn = (
            as_dict(line.get("message")).get("content"),
            line.get("timestamp"),
            as_text(line.get("promptId")),
        )
        for block in map(as_dict, as_list(content)):
            if block.get("type") == "tool_use":
                calls[as_text(block.get("id"))] = block
            elif (use := calls.pop(as_text(block.get("tool_use_id")), None)) and use.get("name"):
                failed, plain = block.get("is_error"), as_text(block.get("content"))
                outcome = {"error": plain} if failed else {"result": line.get("toolUseResult", plain)}
                yield talk.tool(
                    ToolUse(as_text(use["name"]), use.get("input"), as_text(use["id"]), dict(outcome)), when
                )
        said = as_text(content)
        if not said.strip() or said.startswith(_NOT_TYPED) or line.get("isSidechain"):
            continue
        if line.get("isCompactSummary"):
            yield talk.summary(said, when, turn)
        elif line["type"] == "user":
            yield from talk.prompt(said, when, turn)
        else:
            talk.answer(said, when)
    yield from talk.end_turn()


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), find=find_transcripts, read=read_transcript)
