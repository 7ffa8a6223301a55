"""GitHub Copilot CLI's past sessions."""

from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.copilot.hook import (
    ANSWERING_TOOL,
    COMPACTION,
    PROVIDER,
    finish,
    is_typed,
    said_by_agent,
    tool_of,
)
from membrick.cli.hosts.copilot.install import home_folder
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.reading import GENERATED, UNFINISHED, Reading
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts

_BOOKKEEPING = "abort assistant hook model permission session skill subagent system tool user".split()
_BEFORE_CONTEXT = " Additional guidance from postToolUse hooks:\n"


def search(reading: Reading) -> Iterator[Path]:
    for path in sorted(home_folder().glob("session-state/*/events.jsonl")):
        start = as_dict(reading.head(path).get("data"))
        if reading.belongs(as_dict(start.get("context")).get("cwd"), path):
            yield path


def read(path: Path, reading: Reading) -> Iterator[PastEvent]:
    talk = Conversation(PROVIDER, path.parent.name)
    calls: dict[str, Payload] = {}
    last_words: dict[str, str] = {}  # of each subagent
    for line in reading.lines(path):
        kind = as_text(line.get("type"))
        data = as_dict(line.get("data"))
        when = line.get("timestamp")
        agent = as_text(line.get("agentId"))
        said = as_text(data.get("content"))
        talk.subagent = "subagent" if agent else ""
        if kind in ("session.start", "session.resume"):
            talk.session = as_text(data.get("sessionId")) or talk.session
            talk.cwd, talk.branch = (as_text(as_dict(data.get("context")).get(name)) for name in ("cwd", "branch"))
        elif kind == "user.message" and not agent and is_typed(data):
            yield from talk.prompt(said, when)
        elif kind == "assistant.message" and agent:
            last_words[agent] = said_by_agent(data) or last_words.get(agent, "")
        elif kind == "assistant.message":
            talk.answer(said_by_agent(data), when)
        elif kind == "session.task_complete" and not agent:
            talk.conclude(as_text(data.get("summary")), when)
        elif kind == "tool.execution_start" and data.get("toolName") == ANSWERING_TOOL:
            if not agent:
                talk.conclude(as_text(as_dict(tool_of("", data.get("arguments")).input).get("summary")), when)
        elif kind == "subagent.completed" and last_words.get(agent):
            yield talk.subagent_answer(last_words.pop(agent), when, agent)
        elif kind in ("tool.execution_start", "tool.user_requested") and data.get("toolName"):  # the second, with `!`
            calls[as_text(data.get("toolCallId"))] = data
        elif kind == "tool.execution_complete" and (use := calls.pop(as_text(data.get("toolCallId")), None)):
            yield talk.tool(_read_tool_use(use, data), when)
        elif kind == COMPACTION and not agent:
            yield talk.summary(as_text(data.get("summaryContent")), when)
        elif kind.partition(".")[0] in _BOOKKEEPING:
            reading.leave_out(GENERATED)
        else:
            reading.not_understood(f"a line of type {kind!r}")
    reading.leave_out(UNFINISHED, len(calls))
    yield from talk.end_turn()


def _read_tool_use(start: Payload, end: Payload) -> ToolUse:
    """The call without its id. Hooks never learn that, so what they captured is matched by content."""
    result = as_text(as_dict(end.get("result")).get("content"))
    if _BEFORE_CONTEXT in result:
        result = result.rpartition(_BEFORE_CONTEXT)[0].rpartition('\n\nTool "')[0]
    name = "bash" if start["toolName"] == "local_shell" else start["toolName"]
    tool = tool_of(name, start.get("arguments"))
    finish(tool, result, as_text(as_dict(end.get("error")).get("message", end.get("error"))))
    tool.exited_badly |= end.get("success") is False
    tool.exited_badly |= as_dict(end.get("shellExecution")).get("exitCode") not in (None, 0)
    return tool


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), search=search, read=read)
