"""Cline's past sessions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from membrick.cli.hosts.cline.hook import PROVIDER, typed
from membrick.cli.install.folders import editor_data_folder
from membrick.cli.protocols import classic
from membrick.cli.protocols.fields import as_dict, as_text
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, Transcripts, belongs, json_document
from membrick.pipeline.capture.draft import Draft

if TYPE_CHECKING:
    from membrick.cli.protocols.fields import Payload


def find_transcripts(root: str) -> Iterator[Path]:

    data = Path.home() / ".cline/data"
    for path in sorted(data.glob("sessions/*/*.messages.json")):
        manifest = as_dict(json_document(path.with_name(f"{path.parent.name}.json"), []))
        if belongs(manifest.get("workspace_root") or manifest.get("cwd"), root):
            yield path
    for folder in (data, Path(editor_data_folder(), "saoudrizwan.claude-dev")):
        for task in map(as_dict, json_document(folder / "state/taskHistory.json", []) or ()):
            path = folder / "tasks" / as_text(task.get("id")) / "api_conversation_history.json"
            if belongs(task.get("cwdOnTaskInitialization"), root) and path.is_file():
                yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:

    document = json_document(path, skipped)
    messages = document if isinstance(document, list) else as_dict(document).get("messages") or []
    session = as_text(as_dict(document).get("sessionId")) or path.parent.name
    if isinstance(document, list) and not session.isdigit() and messages:  # copied out of its task's folder
        session = as_text(as_dict(messages[0]).get("ts")) or session
    talk = Conversation(PROVIDER, session)
    calls: dict[str, tuple[ToolUse, object]] = {}
    for message in map(as_dict, messages):
        if as_dict(message.get("metadata")).get("displayRole") != "system":
            content = message.get("content")
            for block in map(as_dict, content if isinstance(content, list) else [{"text": content}]):
                yield from _read_block(talk, calls, message, block, has_ids=isinstance(document, dict))
    yield from talk.end_turn()


def _read_block(
    talk: Conversation, calls: dict[str, tuple[ToolUse, object]], message: Payload, block: Payload, *, has_ids: bool
) -> Iterator[Draft]:
    """`calls` holds each call until its result comes, by id; a call written as XML has the id ""."""
    said, when, key = as_text(block), message.get("ts"), as_text(block.get("id") or block.get("tool_use_id"))
    if message.get("role") == "assistant":
        if block.get("type") == "tool_use":
            use: ToolUse | None = classic.tool(as_text(block.get("name")), as_dict(block.get("input")))
        else:
            said, use = (said, None) if has_ids else _xml_call(said)
        talk.answer(said.strip(), when)
        if use and classic.is_answer(use):
            talk.answer(as_text(as_dict(use.input).get("result") or as_dict(use.input).get("summary")), when)
        elif use and use.name:
            use.key = key if has_ids else ""
            calls[key] = use, when
    elif key in calls and (block.get("type") == "tool_result" or (said.startswith("[") and "] Result:" in said)):
        use, called = calls.pop(key)
        use.outcome = {"result": block.get("content", said.partition("] Result:")[2].removeprefix("\n"))}
        use.exited_badly = block.get("is_error") is True or classic.exited_badly(use.outcome["result"])
        yield talk.tool(use, called)
    elif prompt := typed(said):
        yield from talk.prompt(prompt, when)


def _xml_call(said: str) -> tuple[str, ToolUse | None]:
    """The text before a call that is written as XML, and the call."""

    name = said.rstrip().rpartition("</")[2].removesuffix(">")
    before, opened, inside = said.partition(f"<{name}>")
    if not opened or "_" not in name:
        return said, None
    return before, classic.tool(
        name, {key: value.strip() for key, value in re.findall(r"(?s)<(\w+)>(.*?)</\1>", inside)}
    )


TRANSCRIPTS = Transcripts(
    globs=("*.messages.json", "api_conversation_history.json"), find=find_transcripts, read=read_transcript
)
