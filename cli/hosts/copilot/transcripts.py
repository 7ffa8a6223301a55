"""GitHub Copilot CLI's past sessions."""

from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.copilot.hook import (
    ANSWERING_TOOL,
    COMPACTION,
    PROVIDER,
    assistant_text,
    is_typed,
    parse_tool_use,
    set_outcome,
)
from membrick.cli.hosts.copilot.install import home_folder
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.reading import GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts

_BOOKKEEPING = "abort assistant hook model permission session skill subagent system tool user".split()
_BEFORE_CONTEXT = " Additional guidance from postToolUse hooks:\n"


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Copilot CLI's transcripts of the workspace being imported."""
    for path in sorted(home_folder().glob("session-state/*/events.jsonl")):
        start = as_dict(reading.head(path).get("data"))
        if reading.belongs(as_dict(start.get("context")).get("cwd"), path):
            yield path


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls, summaries and subagents' answers of one Copilot CLI transcript."""
    talk = Conversation(PROVIDER, path.parent.name)
    calls: dict[str, Payload] = {}
    subagent_answers: dict[str, str] = {}  # each one's latest, by its id
    for line in reading.lines(path):
        kind = as_text(line.get("type"))
        data = as_dict(line.get("data"))
        when = line.get("timestamp")
        agent = as_text(line.get("agentId"))
        text = as_text(data.get("content"))
        talk.subagent = "subagent" if agent else ""
        if kind in ("session.start", "session.resume"):
            talk.session = as_text(data.get("sessionId")) or talk.session
            context = as_dict(data.get("context"))
            talk.cwd = as_text(context.get("cwd"))
            talk.branch = as_text(context.get("branch"))
        elif kind == "user.message" and not agent and is_typed(data):
            yield from talk.prompt(text, when)
        elif kind == "assistant.message" and agent:
            subagent_answers[agent] = assistant_text(data) or subagent_answers.get(agent, "")
        elif kind == "assistant.message":
            talk.answer(assistant_text(data), when)
        elif kind == "session.task_complete" and not agent:
            talk.conclude(as_text(data.get("summary")), when)
        elif kind == "tool.execution_start" and data.get("toolName") == ANSWERING_TOOL:
            if not agent:
                talk.conclude(as_text(as_dict(parse_tool_use("", data.get("arguments")).input).get("summary")), when)
        elif kind == "subagent.completed" and subagent_answers.get(agent):
            yield talk.subagent_answer(subagent_answers.pop(agent), when, agent)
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
    """Return the `ToolUse` of a call's start and end records, without the context that hooks added to its result.

    The call's id is left out. Hooks never learn that, so what they captured is matched by content.
    """
    result = as_text(as_dict(end.get("result")).get("content"))
    if _BEFORE_CONTEXT in result:
        result = result.rpartition(_BEFORE_CONTEXT)[0].rpartition('\n\nTool "')[0]
    name = "bash" if start["toolName"] == "local_shell" else start["toolName"]
    tool = parse_tool_use(name, start.get("arguments"))
    set_outcome(tool, result, as_text(as_dict(end.get("error")).get("message", end.get("error"))))
    tool.exited_badly |= end.get("success") is False
    tool.exited_badly |= as_dict(end.get("shellExecution")).get("exitCode") not in (None, 0)
    return tool


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), search=search, read=read)
