"""Gemini CLI's past sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from membrick.cli.hosts.gemini.hook import PROVIDER, exited_badly, outcome_of
from membrick.cli.protocols.fields import as_dict, as_list, as_text
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, Transcripts, belongs, json_lines
from membrick.pipeline.capture.draft import Draft
from membrick.stages.redact.injected import remove_injected
from membrick.stages.text import encode

if TYPE_CHECKING:
    from membrick.cli.protocols.fields import Payload


def find_transcripts(root: str) -> Iterator[Path]:

    for path in sorted(Path.home().glob(".gemini/tmp/*/chats/*.jsonl")):
        named = path.parent.parent / ".project_root"
        if named.is_file():
            ours = belongs(os.fsdecode(named.read_bytes()).strip(), root)
        else:
            ours = next(json_lines(path, []), {}).get("projectHash") == sha256(os.fsencode(root)).hexdigest()
        if ours:
            yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:

    session, messages = _replay(path, skipped)
    talk = Conversation(PROVIDER, session)
    for message in messages:
        said, when = as_text(message.get("displayContent") or message.get("content")), message.get("timestamp")
        if message.get("type") == "user" and remove_injected(encode(said)).strip():
            yield from talk.prompt(said, when)
        elif message.get("type") == "gemini":
            talk.answer(said, when)
            for use in map(as_dict, as_list(message.get("toolCalls"))):
                if use.get("name") and isinstance(use.get("result"), list) and use["result"]:
                    response = as_dict(as_dict(as_dict(use["result"][0]).get("functionResponse")).get("response"))
                    outcome = outcome_of(response.get("output"), response.get("error"))
                    tool = ToolUse(as_text(use["name"]), use.get("args"), "", outcome)
                    tool.exited_badly = exited_badly(response.get("output"))
                    yield talk.tool(tool, use.get("timestamp", when))
    yield from talk.end_turn()


def _replay(path: Path, skipped: list[str]) -> tuple[str, list[Payload]]:
    """The file is a log of changes, so a session's messages are known only at its end."""

    session, messages = "", dict[str, "Payload"]()
    for line in json_lines(path, skipped):
        session = session or as_text(line.get("sessionId"))
        patch = as_dict(line.get("$patch"))
        if "id" in line:
            messages[as_text(line["id"])] = line
        for update in map(as_dict, [patch, *as_list(patch.get("updates"))]):
            if as_text(update.get("id")) in messages and "content" in update:
                messages[as_text(update["id"])]["content"] = update["content"]
        dropped = [as_text(each) for each in as_list(patch.get("removeIds"))]
        if (rewound := as_text(line.get("$rewindTo"))) in messages:
            dropped += list(messages)[list(messages).index(rewound) :]
        for each in dropped:
            messages.pop(each, None)
    return session, list(messages.values())


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), find=find_transcripts, read=read_transcript)
