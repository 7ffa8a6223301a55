"""What Cline writes into the text of its messages: calls as XML, headers on results, and tags around typed words."""

from __future__ import annotations

import re

from membrick.cli.hosts.cline.hook import typed
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.stages.redact.injected import remove_injected
from membrick.stages.text import encode

_CALL = re.compile(r"(?s)<([a-z]+(?:_[a-z]+)+)>(\s*(?:<.*?)?)</\1>")
_ARGUMENT = re.compile(r"(?s)<(\w+)>(.*?)</\1>")
_ASIDES = re.compile(r"(?s)<thinking>.*?</thinking>|\[Response interrupted by [^\]]*\]")
_RESULT_HEADER = re.compile(r"(?s)\[(\w+)\b.*?\] Result:\n?")
_REPLY = re.compile(r"(?s)<(user_message|feedback|answer)>(.*)</\1>")
_INSTRUCTIONS = re.compile(r"(?s)\A\s*<explicit_instructions.*?</explicit_instructions>")
# What a mention with @ appends after the tag that closes the typed words.
_MENTIONED = re.compile(r"(?<=>)\s*\n<(?:(?:file|folder|url)_content|workspace_diagnostics|terminal_output|git_\w+)\b")
_FOLDER = re.compile(r"# Current Working Directory \((/.*)\) Files")


def calls(said: str) -> tuple[str, list[tuple[str, Payload]]]:
    """The agent's words, and the name and arguments of each call among them."""
    found = [
        (name, {key: value.strip() for key, value in _ARGUMENT.findall(inside)}) for name, inside in _CALL.findall(said)
    ]
    return _ASIDES.sub("", _CALL.sub("", said)), found


def result(said: str) -> tuple[str, str]:
    """The tool that a result's header names, and the rest. Text without a header names none."""
    header = _RESULT_HEADER.match(said)
    return (header[1], said[header.end() :]) if header else ("", said)


def with_results_joined(blocks: list[Payload]) -> list[Payload]:
    """The blocks, with each result joined to its header.

    Older versions put a result's header in one block and the result in the next.
    """
    joined: list[Payload] = []
    for block in blocks:
        before = as_text(joined[-1]) if joined else ""
        if before.endswith("] Result:") and _RESULT_HEADER.fullmatch(before) and "text" in block:
            joined[-1] = {"text": f"{before}\n{as_text(block)}"}
        else:
            joined.append(block)
    return joined


def prompt(said: str, *, plain: bool) -> str:
    """What the person typed. With `plain`, text in no tag at all is theirs too."""
    if whole := typed(said):
        return whole
    said = _INSTRUCTIONS.sub("", remove_injected(encode(said)).decode()).strip()
    if plain and not said.startswith(("<", "[SYSTEM]")):
        return said
    return typed(_MENTIONED.split(said, maxsplit=1)[0])


def reply(result: str) -> str:
    """What the person typed in answer to a call."""
    found = _REPLY.search(_MENTIONED.split(result, maxsplit=1)[0])
    return found[2].strip() if found else ""


def folder(document: object) -> str:
    """Where a classic task ran, as its first message tells the model."""
    found = _FOLDER.search(as_text([as_dict(message).get("content") for message in as_list(document)[:1]]))
    return found[1] if found else ""
