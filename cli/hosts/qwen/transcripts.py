"""Qwen Code's past sessions."""

from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.qwen.hook import PROVIDER, TOOL_LOOKUP, outcome_of
from membrick.cli.hosts.qwen.install import home_folder
from membrick.cli.install.folders import path_from_env
from membrick.cli.protocols.command_hooks import without_referenced_files
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, WITHDRAWN, TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts, mentions

_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"
_AFTER_SUMMARY = "\n\nResume the prior task using the summary above."
_LONGEST_SESSION_ID = 100
_ESCAPED_BLOCK = "\n&lt;membrick-memory&gt;\n"


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Qwen Code's transcripts of the workspace being imported, each followed by its subagents'."""
    projects = path_from_env("QWEN_RUNTIME_DIR", str(home_folder())) / "projects"
    for path in sorted(projects.glob("*/chats/**/*.jsonl")):  # archived sessions are a folder further down
        folder = next((line["cwd"] for line in reading.peek(path) if "cwd" in line), None)
        if reading.belongs(folder, path):
            yield path
            project = projects / path.relative_to(projects).parts[0]
            yield from sorted((project / "subagents" / path.stem).glob("*.jsonl"))


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one Qwen Code transcript, without copied or rewound lines."""
    talk = Conversation(PROVIDER)
    calls: dict[str, Payload] = {}
    subagent_answer_line: Payload = {}
    withdrawn = _rewound_line_ids(path, reading)
    for line in reading.lines(path):
        talk.session = as_text(line.get("sessionId")) or talk.session
        talk.cwd = talk.cwd or as_text(line.get("cwd"))
        talk.branch = as_text(line.get("gitBranch", talk.branch))
        talk.subagent = (as_text(line.get("agentName")) or "subagent") if line.get("isSidechain") else ""
        kind = as_text(line.get("type"))
        when = line.get("timestamp")
        if _is_copy(line, path):
            reading.leave_out(COPY)
        elif as_text(line.get("uuid")) in withdrawn:
            reading.leave_out(WITHDRAWN)
        elif kind == "user" and not talk.subagent and _is_typed(line):
            if line.get("subtype") == "mid_turn_user_message":
                talk.add_to_prompt(_typed_prompt(line), when)
            else:
                yield from talk.prompt(_typed_prompt(line), when)
        elif kind == "assistant":
            calls |= {as_text(use.get("id")): use for use in _parts_of_kind(line, "functionCall")}
            if not talk.subagent:
                talk.answer(_message_text(line), when)
            elif _message_text(line):
                subagent_answer_line = line
        elif kind == "tool_result":
            yield from _tool_events(talk, line, calls, reading)
        elif line.get("subtype") == "chat_compression":
            history = as_list(as_dict(line.get("systemPayload")).get("compressedHistory"))
            summary = as_text([as_dict(message).get("parts") for message in history[:1]])
            yield talk.summary(summary.partition(_AFTER_SUMMARY)[0], when)
        elif kind in ("system", "user"):
            reading.leave_out(GENERATED)
        else:
            reading.not_understood(f"a line of type {kind!r}")
    reading.leave_out(UNFINISHED, len(calls))
    if last := subagent_answer_line:
        yield talk.subagent_answer(_message_text(last), last.get("timestamp"), as_text(last.get("agentId")))
    yield from talk.end_turn()


def _is_copy(line: Payload, path: Path) -> bool:
    """Return whether a line of the transcript at `path` was copied by a fork from a session whose file still exists."""
    origin = as_text(as_dict(line.get("forkedFrom")).get("sessionId"))
    is_file_name = origin.replace("-", "").isalnum()
    chats = path.parent.parent if path.parent.name == "archive" else path.parent
    name = f"{origin[:_LONGEST_SESSION_ID]}.jsonl"
    return is_file_name and any((folder / name).is_file() for folder in (path.parent, chats, chats / "archive"))


def _is_typed(line: Payload) -> bool:
    """Return whether the person wrote a user line, and not Qwen Code for a notification, a timer or a goal."""
    is_hosts = line.get("subtype") in ("notification", "cron", "goal_runtime")
    return line.get("provenance", "real_user") == "real_user" and not is_hosts


def _rewound_line_ids(path: Path, reading: TranscriptImport) -> set[str]:
    """Return the uuids of the transcript lines undone by `/rewind`: those between a rewind record and its parent."""
    if not mentions(path, "rewind"):
        return set()
    kept: list[str] = []
    withdrawn: set[str] = set()
    for line in reading.peek(path):
        parent = as_text(line.get("parentUuid"))
        if line.get("subtype") == "rewind" and (not parent or parent in kept):
            while kept and kept[-1] != parent:
                withdrawn.add(kept.pop())
        kept.append(as_text(line.get("uuid")))
    return withdrawn - {""}


def _message_parts(line: Payload) -> list[Payload]:
    """Return the parts of a transcript line's message, such as texts, tool calls and tool results."""
    return [as_dict(part) for part in as_list(as_dict(line.get("message")).get("parts"))]


def _parts_of_kind(line: Payload, name: str) -> list[Payload]:
    """Return the object under `name`, such as "functionCall", from each part of a line's message that has one."""
    return [as_dict(part[name]) for part in _message_parts(line) if name in part]


def _message_text(line: Payload) -> str:
    """Return the text of a transcript line's message, without the model's thoughts."""
    return as_text([part for part in _message_parts(line) if not part.get("thought")])


def _typed_prompt(line: Payload) -> str:
    """Return what the person typed in a user line, without attached files and hooks' context."""
    shown = as_text(as_dict(line.get("systemPayload")).get("displayText"))
    sent = as_text([part for part in _message_parts(line) if not as_text(part).startswith(_HOOK_CONTEXT)])
    return without_referenced_files(shown or sent)


def _tool_events(
    talk: Conversation, line: Payload, calls: dict[str, Payload], reading: TranscriptImport
) -> Iterator[PastEvent]:
    """Yield an event for each tool result in a line, joined to its call, which is removed from `calls` by its id."""
    for answer in _parts_of_kind(line, "functionResponse"):
        key = as_text(answer.get("id"))
        response = as_dict(answer.get("response"))
        use = calls.pop(key, {})
        name = as_text(use.get("name") or answer.get("name"))
        arguments = use.get("args")
        if name == "tool_call":  # the bridge to a tool that was looked up
            name = as_text(as_dict(arguments).get("name"))
            arguments = as_dict(arguments).get("arguments")
        if not name:
            reading.not_understood("a result that names no tool")
        elif name == TOOL_LOOKUP:
            reading.leave_out(GENERATED)
        else:
            result, error = (as_text(response.get(part)).partition(_ESCAPED_BLOCK)[0] for part in ("output", "error"))
            yield talk.tool(ToolUse(name, arguments, key, outcome_of(name, result, error)), line.get("timestamp"))


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), search=search, read=read)
