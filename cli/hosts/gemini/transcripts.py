"""Gemini CLI's past sessions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from membrick.cli.hosts.gemini.hook import PROVIDER, exited_badly, outcome_of
from membrick.cli.hosts.gemini.install import home_folder
from membrick.cli.hosts.gemini.replay import SUMMARY, Replay
from membrick.cli.protocols.command_hooks import without_referenced_files
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.pipeline.capture.past import EarlierForm
from membrick.stages import layout
from membrick.stages.redact.injected import remove_injected
from membrick.stages.text import encode

_SESSION_ID = "????????-????-????-????-????????????"
_GLOBS = ("*.jsonl", "session-*.json", f"{_SESSION_ID}/*.json")  # the last are subagents'
_NOTICES = (
    "System: Please continue.",
    "System: Potential loop detected.",
    "This is the Gemini CLI. We are setting up the context",
)
# How a command that the person ran with `!` is told to the model.
_SHELL_MODE = re.compile(
    r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```"
)


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Gemini CLI's transcripts of the workspace being imported.

    A project's folder names the workspace in a file or, in older versions, only by the hash of its path.
    """
    hashes = {sha256(os.fsencode(folder)).hexdigest() for folder in (Path(reading.root), *reading.worktrees())}
    for project in sorted(home_folder().glob("tmp/*/")):
        root_file = project / ".project_root"
        for path in sorted({*project.glob("chats/**/*.jsonl"), *project.glob("chats/**/*.json")}):
            if root_file.is_file():
                ours = reading.belongs(os.fsdecode(root_file.read_bytes()).strip(), path)
            elif project.name in hashes:
                ours = True
            elif project_hash := as_text(_header(path, reading).get("projectHash")):
                ours = project_hash in hashes
            else:
                ours = reading.belongs(None, path)
            if ours:
                yield path


def _header(path: Path, reading: TranscriptImport) -> Payload:
    """Return the object with a transcript's session details: its first line, or all of an older `.json` file."""
    return as_dict(reading.peek_document(path)) if path.suffix == ".json" else reading.head(path)


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one Gemini CLI transcript, the person's or a subagent's."""
    session = Replay(_records(path, reading), reading)
    header = session.header
    messages = list(session.messages.values())
    reading.current_location = path.name
    talk = Conversation(PROVIDER, as_text(header.get("sessionId")))
    talk.cwd = _project_folder(path)
    if header.get("kind") == "subagent":
        yield from _subagent_events(talk, messages, path, reading)
        return
    for message in messages:
        kind = as_text(message.get("type"))
        text = _message_text(message)
        when = message.get("timestamp")
        if kind == SUMMARY:
            yield talk.summary(text, when, replaces=(EarlierForm(layout.TURN, when),))
        elif kind == "user" and (ran := _SHELL_MODE.fullmatch(text)):
            yield talk.tool(_shell_mode_call(*ran.groups()), when, (EarlierForm(layout.TURN, when),))
        elif kind == "user" and remove_injected(encode(text)).strip() and not text.startswith(_NOTICES):
            typed = without_referenced_files(text)
            yield from talk.prompt(typed, when, reworded=typed != text)
        elif kind == "gemini":
            talk.answer(text, when)
            yield from _tool_events(talk, message, reading)
        elif kind in ("user", "info", "warning", "error"):
            reading.leave_out(GENERATED)
        else:
            reading.not_understood(f"a message of type {kind!r}")
    yield from talk.end_turn()


def _shell_mode_call(command: str, output: str) -> ToolUse:
    """Return the `ToolUse` of a command that the person ran with `!`, undoing Gemini's escapes in it and its output."""
    command, output = (re.sub(r"\\([\\`])", r"\1", text) for text in (command, output))
    tool = ToolUse("run_shell_command", {"command": command}, outcome={"result": output})
    tool.exited_badly = output.startswith(("Command exited with code ", "Command terminated by signal"))
    return tool


def _subagent_events(
    talk: Conversation, messages: list[Payload], path: Path, reading: TranscriptImport
) -> Iterator[PastEvent]:
    """Yield events for a subagent's tool calls and last answer.

    They get the parent's session id if the transcript's folder is named after the parent session.
    """
    agent = talk.session
    talk.subagent = "subagent"
    folder = path.parent
    if folder.parent.name == "chats" or folder.match(_SESSION_ID):  # it is named for the person's session
        talk.session = folder.name
        talk.other_sessions = (agent,)
    answers = [message for message in messages if message.get("type") == "gemini"]
    reading.leave_out(GENERATED, len(messages) - len(answers))
    for message in answers:
        yield from _tool_events(talk, message, reading)
    if last := next((message for message in reversed(answers) if _message_text(message).strip()), None):
        yield talk.subagent_answer(_message_text(last), last.get("timestamp"), agent)


def _project_folder(path: Path) -> str:
    """Return the project's path from the `.project_root` file above a transcript, or "" if there is no such file."""
    root_file = next((each / ".project_root" for each in path.parents[:3] if (each / ".project_root").is_file()), None)
    return os.fsdecode(root_file.read_bytes()).strip() if root_file else ""


def _message_text(message: Payload) -> str:
    """Return a message's text as it was shown to the person, without the model's thoughts."""
    content = message.get("displayContent") or message.get("content")
    return as_text([part for part in as_list(content) or [content] if not as_dict(part).get("thought")])


def _tool_events(talk: Conversation, message: Payload, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield an event for each tool call in a model's message, and count a call with no result as unfinished."""
    for use in map(as_dict, as_list(message.get("toolCalls"))):
        if not (as_text(use.get("name")) and use.get("result")):
            reading.leave_out(UNFINISHED)
            continue
        first = (as_list(use["result"]) or [use["result"]])[0]
        response = as_dict(as_dict(as_dict(first).get("functionResponse")).get("response")) or {"output": first}
        outcome = outcome_of(response.get("output"), response.get("error"))
        tool = ToolUse(as_text(use["name"]), use.get("args"), outcome=outcome)
        tool.exited_badly = exited_badly(response.get("output")) or use.get("status") == "error"
        yield talk.tool(tool, use.get("timestamp", message.get("timestamp")))


def _records(path: Path, reading: TranscriptImport) -> Iterable[Payload]:
    """Return the JSON records of a session's file, in order.

    Older versions wrote one document, which reads as a log of one record.
    """
    if path.suffix != ".json":
        return reading.lines(path)
    document = reading.document(path)
    return [] if document is None else [as_dict(document)]


TRANSCRIPTS = Transcripts(globs=_GLOBS, search=search, read=read)
