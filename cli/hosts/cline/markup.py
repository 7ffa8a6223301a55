"""What Cline writes into the text of its messages: calls as XML, headers on results, and tags around typed words."""

from __future__ import annotations

import re

from membrick.cli.hosts.cline.hook import typed_in_tag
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


def split_tool_calls(text: str) -> tuple[str, list[tuple[str, Payload]]]:
    """Split an assistant message into its plain words and its XML tool calls, each as a name and arguments.

    The model's thinking and notes of interruption are dropped from the words.
    """
    found = [
        (name, {key: value.strip() for key, value in _ARGUMENT.findall(inside)}) for name, inside in _CALL.findall(text)
    ]
    return _ASIDES.sub("", _CALL.sub("", text)), found


def split_result_header(text: str) -> tuple[str, str]:
    """Split a tool result's text into the tool's name, from its "[tool ...] Result:" header, and the rest.

    The name is "" if there is no header.
    """
    header = _RESULT_HEADER.match(text)
    return (header[1], text[header.end() :]) if header else ("", text)


def with_results_joined(blocks: list[Payload]) -> list[Payload]:
    """Return a message's content blocks, with each lone "[tool] Result:" header joined to the text block after it.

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


def typed_prompt(text: str, *, plain: bool) -> str:
    """Return the typed text of a user message, without Cline's tags and attachments: `<task>Hi</task>` gives "Hi".

    Untagged text counts as typed only if `plain` is set. Return "" if nothing was typed.
    """
    if whole := typed_in_tag(text):
        return whole
    text = _INSTRUCTIONS.sub("", remove_injected(encode(text)).decode()).strip()
    if plain and not text.startswith(("<", "[SYSTEM]")):
        return text
    return typed_in_tag(_MENTIONED.split(text, maxsplit=1)[0])


def typed_reply(result: str) -> str:
    """Return what the person typed in answer to a tool call, from the tags in the call's result; "" if nothing."""
    found = _REPLY.search(_MENTIONED.split(result, maxsplit=1)[0])
    return found[2].strip() if found else ""


def working_folder(document: object) -> str:
    """Return a Cline task's working folder, as named in the first message of its parsed history; "" if not named."""
    found = _FOLDER.search(as_text([as_dict(message).get("content") for message in as_list(document)[:1]]))
    return found[1] if found else ""
