"""pi's past sessions. A branch that the person went back from did happen, so it is read like the rest."""

import os
from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.pi.hook import PROVIDER, parse_tool_use, typed
from membrick.cli.hosts.pi.install import home_folder
from membrick.cli.install.folders import path_from_env
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts

_BOOKKEEPING = (
    "branch_summary context_edit custom custom_message label model_change session_info thinking_level_change usage"
).split()


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of pi's transcripts of the workspace being imported."""
    for path in sorted(
        path_from_env("PI_CODING_AGENT_SESSION_DIR", str(home_folder() / "sessions")).glob("**/*.jsonl")
    ):
        if reading.belongs(reading.head(path).get("cwd"), path):
            yield path


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one pi transcript, without the lines that a fork copied."""
    talk = Conversation(PROVIDER)
    inputs: dict[str, object] = {}
    forked_at = ""  # a fork begins with the older lines of the session that it came from
    command = ""  # as our extension noted it, before pi expanded it into the next prompt
    for line in reading.lines(path):
        kind = as_text(line.get("type"))
        when = as_text(line.get("timestamp"))
        if kind == "session":
            talk.session = as_text(line.get("id"))
            talk.cwd = as_text(line.get("cwd"))
            forked_at = when if os.path.isfile(as_text(line.get("parentSession"))) else ""
        elif when < forked_at:
            reading.leave_out(COPY)
        elif kind == "custom" and line.get("customType") == "membrick-typed":
            command = as_text(line.get("data"))
            reading.leave_out(GENERATED)
        elif kind == "message" and as_dict(line.get("message")).get("role") == "user":
            sent = as_text(line["message"].get("content"))
            prompt = typed(command or sent)
            command = ""
            yield from talk.prompt(prompt, when, reworded=prompt != sent)
        elif kind == "message":
            yield from _message_events(talk, as_dict(line.get("message")), when, inputs, reading)
        elif kind == "compaction":
            yield talk.summary(as_text(line.get("summary")), when)
        elif kind in _BOOKKEEPING:
            reading.leave_out(GENERATED)
        else:
            reading.not_understood(f"a line of type {kind!r}")
    reading.leave_out(UNFINISHED, len(inputs))
    yield from talk.end_turn()


def _message_events(
    talk: Conversation, message: Payload, when: str, inputs: Payload, reading: TranscriptImport
) -> Iterator[PastEvent]:
    """Take in a message that is not the user's: add an answer to the turn, or yield the event of a tool's result.

    `inputs` holds the arguments of the calls that await a result, by call id, and is updated here.
    """
    role = as_text(message.get("role"))
    content = message.get("content")
    if role == "assistant":
        talk.answer(as_text(content), when)
        blocks = map(as_dict, as_list(content))
        inputs |= {as_text(use.get("id")): use.get("arguments") for use in blocks if use.get("type") == "toolCall"}
    elif role == "toolResult" and message.get("toolName"):
        given = inputs.pop(as_text(message.get("toolCallId")), None)
        yield talk.tool(parse_tool_use(message | {"input": given}, has_run=True), when)
    elif role == "bashExecution" and not message.get("excludeFromContext"):  # the person ran it, with `!`
        tool = ToolUse("bash", {"command": message.get("command")}, outcome={"result": as_text(message.get("output"))})
        tool.exited_badly = message.get("exitCode") not in (None, 0)
        yield talk.tool(tool, when)
    elif role in ("system", "custom", "bashExecution", "branchSummary", "compactionSummary"):
        reading.leave_out(GENERATED)
    else:
        reading.not_understood(f"a message with the role {role!r}")


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), search=search, read=read)
