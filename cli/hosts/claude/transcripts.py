"""Claude Code's past sessions."""

from __future__ import annotations

import marshal
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path

from membrick.cli.hosts.claude import typed
from membrick.cli.hosts.claude.hook import PROVIDER
from membrick.cli.hosts.claude.install import home_folder
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.pipeline.capture.past import EarlierForm
from membrick.stages import layout

_MESSAGES = ("user", "assistant")
_BOOKKEEPING = tuple(  # how their types start
    """system attachment summary progress file-history- api-request last-prompt custom-title ai-title tag agent-
    mode permission-mode pr-link worktree- attribution- content-replacement speculation- task-summary
    saved_hook_context bridge- cost- atis- call-started tools-used started result""".split()
)
_HOSTS_OWN_AGENTS = ("acompact-", "aprompt_suggestion-")  # how their ids start


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Claude Code's transcripts of the workspace being imported, each followed by its subagents'."""
    for path in sorted(home_folder().glob("projects/*/*.jsonl")):
        # The folder's name cannot tell /a/b from /a-b, so ask the transcript where it ran.
        folder = next((line["cwd"] for line in reading.peek(path) if "cwd" in line), None)
        only_bookkeeping = folder is None and as_text(reading.head(path).get("type")).startswith(_BOOKKEEPING)
        if not only_bookkeeping and reading.belongs(folder, path):
            yield path
            yield from sorted(path.with_suffix("").glob("subagents/**/*.jsonl"))


def arrange(reading: TranscriptImport) -> None:
    """Sort `reading.files` into reading order, subagents last, and record which sessions are forks of each other.

    Order matters: a fork repeats its original's lines, and they are credited to the file that is read first.
    """
    folders = {path.parent for path in reading.files if "subagents" not in path.parts}
    families: dict[Hashable, set[str]] = defaultdict(set)
    for path in (path for folder in folders for path in folder.glob("*.jsonl")):
        first = next((line for line in reading.peek(path) if line.get("type") in _MESSAGES), {})
        if first.get("uuid"):
            families[_fingerprint(first)].add(as_text(first.get("sessionId")))
    for family in families.values():
        for session in family:
            reading.other_sessions[session] |= family - {session}

    def sort_key(path: Path) -> tuple[bool, str, bool, float]:
        """Return a transcript's sort key: subagents last, then by first timestamp, forks later, then by file time."""
        first = next((line for line in reading.peek(path) if "timestamp" in line), {})
        written = path.stat().st_mtime if first else 0
        return "subagents" in path.parts, as_text(first.get("timestamp")), "forkedFrom" in first, written

    reading.files.sort(key=sort_key)


def _fingerprint(line: Payload) -> Hashable:
    """Return a transcript line's uuid, timestamp and content, which identify it in any fork's copy too."""
    content = marshal.dumps(as_dict(line.get("message")).get("content"), 2)  # version 2 has no back-references
    return as_text(line["uuid"]), as_text(line.get("timestamp")), content


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one Claude Code transcript, without lines that were read before."""
    session = _SessionReader(reading)
    seen = set[str]()
    for line in reading.lines(path):
        uuid = as_text(line.get("uuid"))
        if uuid and (uuid in seen or reading.has_seen(_fingerprint(line))):
            reading.leave_out(COPY)
            session.skip_copy(line)
        else:
            yield from session.read(line)
        seen.add(uuid)
    yield from session.finish()


class _SessionReader:
    """Turns the lines of one Claude Code transcript into events, holding back those that a later line explains."""

    def __init__(self, reading: TranscriptImport) -> None:
        self._reading = reading
        self._talk = Conversation(PROVIDER)
        self._queue = typed.Queue()
        self._calls: dict[str, Payload] = {}
        self._slash_command: Payload = {}
        self._shell_command: Payload = {}
        self._subagent_answers: dict[str, tuple[str, object]] = {}
        self._warmup_agents: set[str] = set()  # subagents that were given no real task

    def read(self, line: Payload) -> Iterator[PastEvent]:
        """Take in the next transcript line, and yield the events that it completes."""
        kind = as_text(line.get("type"))
        attachment = as_dict(line.get("attachment"))
        if kind in _MESSAGES and not line.get("isMeta"):
            self._note_session_and_branch(line)
            yield from self._read_message(line)
        elif attachment.get("type") == "queued_command" and not line.get("isSidechain"):
            self._queue.attach(attachment, line.get("timestamp"))
        elif kind == "queue-operation":
            self._queue.apply_operation(line)
            self._reading.leave_out(GENERATED)
        elif kind in _MESSAGES or kind.startswith(_BOOKKEEPING):
            self._reading.leave_out(GENERATED)
        else:
            self._reading.not_understood(f"a line of type {kind!r}")

    def skip_copy(self, copy: Payload) -> None:
        """Skip a transcript line that duplicates one already read, and drop the queued user messages copied with it.

        Queue lines have no uuid, so their duplicates can be recognized only by the duplicate message beside them.
        """
        self._queue.cancel(as_text(as_dict(copy.get("attachment")).get("prompt")))
        if copy.get("type") == "assistant":
            self._queue.take()

    def finish(self) -> Iterator[PastEvent]:
        """Yield the events that are still held at the end of the file, and count the unfinished calls and messages."""
        yield from self._release_held(answered=False)
        yield from self._talk.end_turn()
        self._talk.subagent = "subagent"
        for agent, (text, when) in self._subagent_answers.items():
            yield self._talk.subagent_answer(text, when, agent)
        self._reading.leave_out(UNFINISHED, len(self._calls) + self._queue.unsent())

    def _note_session_and_branch(self, line: Payload) -> None:
        """Update the conversation's session id, folder, branch, subagent flag and forks from a transcript line."""
        talk = self._talk
        talk.session = as_text(line.get("sessionId")) or talk.session
        talk.cwd = talk.cwd or as_text(line.get("cwd"))
        talk.branch = as_text(line.get("gitBranch", talk.branch))
        talk.subagent = "subagent" if line.get("isSidechain") else ""
        if original := as_text(as_dict(line.get("forkedFrom")).get("sessionId")):
            self._reading.other_sessions[talk.session].add(original)
        talk.other_sessions = tuple(sorted(self._reading.other_sessions[talk.session]))

    def _read_message(self, line: Payload) -> Iterator[PastEvent]:
        """Take in a user or assistant line, and yield the tool calls, summary and earlier turn that it completes."""
        content = _content(line)
        text = as_text(content)
        when = line.get("timestamp")
        if not isinstance(content, str | list):
            self._reading.not_understood("a message without content")
            return
        if line["type"] == "assistant" and not line.get("isSidechain"):
            yield from self._release_held(answered=not _is_synthetic(line))
        for block in map(as_dict, as_list(content)):
            yield from self._read_block(block, line)
        if not text.strip():
            return
        if _is_synthetic(line):
            self._reading.leave_out(GENERATED)
        elif line.get("isSidechain"):
            self._read_subagent_message(text, line)
        elif line.get("isCompactSummary"):
            yield self._talk.summary(text, when, as_text(line.get("promptId")))
        elif line["type"] == "user":
            yield from self._read_user_message(text, line)
        else:
            self._talk.answer(text, when)

    def _read_block(self, block: Payload, line: Payload) -> Iterator[PastEvent]:
        """Take in one content block of a message: hold a tool call, or yield the call's event when its result comes.

        What the person typed on rejecting the call is added to the turn's prompt.
        """
        if block.get("type") in ("tool_use", "server_tool_use", "mcp_tool_use") and as_text(block.get("name")):
            self._calls[as_text(block.get("id"))] = block
        elif use := self._calls.pop(as_text(block.get("tool_use_id")), None):
            plain = as_text(block.get("content"))
            when = line.get("timestamp")
            result = line.get("toolUseResult", plain or block.get("content"))
            outcome: Payload = {"error": plain} if block.get("is_error") else {"result": result}
            tool = ToolUse(as_text(use["name"]), use.get("input"), as_text(use.get("id")), outcome)
            yield self._talk.tool(tool, when)
            if block.get("is_error") and (words := typed.rejection_reason(plain)) and not line.get("isSidechain"):
                self._talk.add_to_prompt(words, when, in_tool_result=True)
        elif "tool_use_id" in block:
            self._reading.leave_out(UNFINISHED)
        elif block.get("type") not in ("text", "thinking", "redacted_thinking", "image", "document", None):
            self._reading.not_understood(f"a block of type {as_text(block['type'])!r}")

    def _read_subagent_message(self, text: str, line: Payload) -> None:
        """Save `text` as a subagent's latest answer.

        Count it as left out instead if it is a prompt, or comes from an internal agent of Claude Code.
        """
        agent = as_text(line.get("agentId"))
        if line["type"] == "user" and text == "Warmup":  # an agent that the host starts only to fill a cache
            self._warmup_agents.add(agent)
        if line["type"] == "assistant" and agent not in self._warmup_agents and not agent.startswith(_HOSTS_OWN_AGENTS):
            self._subagent_answers[agent] = text, line.get("timestamp")
        else:
            self._reading.leave_out(GENERATED)

    def _read_user_message(self, text: str, line: Payload) -> Iterator[PastEvent]:
        """Take in the text of a user line, which may be a prompt, a /command, a `!` command or the host's own notice.

        Yield the events that it completes, such as the turn before it.
        """
        when = line.get("timestamp")
        key = as_text(line.get("promptId"))
        whole = text
        text = typed.without_injected(text)
        if text.startswith("<local-command-"):  # the host answered the command itself, as it does /model
            self._reading.leave_out(GENERATED, 2 if self._slash_command else 1)
            self._slash_command = {}
        elif not text and whole.startswith(typed.INTERRUPTED):
            self._reading.leave_out(GENERATED)
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            yield from self._shell_result(line)
        else:
            self._queue.cancel(text)
            yield from self._release_held(answered=False)
            if text.startswith(("<command-name>", "<command-message>")):
                self._slash_command = line
            elif text.startswith("<bash-input>"):
                self._shell_command = line
            else:
                words = typed.in_message(text, line)
                if not words:
                    self._reading.leave_out(GENERATED)
                split = whole.startswith(typed.INTERRUPTED)
                yield from self._talk.prompt(words, when, key, reworded=words != whole, split=split)

    def _release_held(self, *, answered: bool) -> Iterator[PastEvent]:
        """Move buffered user input (queued messages, `!` or /commands) into the conversation; yield finished events.

        `answered` means the model's answer comes next. If not, a /command counts as a prompt only if it has arguments.
        """
        for text, when in self._queue.take():
            self._talk.add_to_prompt(text, when)
        if self._shell_command:
            yield from self._shell_result({})
        if line := self._slash_command:
            self._slash_command = {}
            command = typed.slash_command(as_text(_content(line)))
            has_arguments = " " in command
            if command and (answered or has_arguments):
                yield from self._talk.prompt(command, line.get("timestamp"), as_text(line.get("promptId")), split=True)
            else:
                self._reading.leave_out(GENERATED)

    def _shell_result(self, line: Payload) -> Iterator[PastEvent]:
        """End the turn, and yield a Bash tool event for a command that the person ran with `!`.

        `line` has the command's output, and is empty if none came.
        """
        command_record = self._shell_command or line
        self._shell_command = {}
        output_record = line or command_record
        text = as_text(_content(output_record))
        output = "\n".join(filter(None, (typed.inside_tag(text, tag) for tag in ("bash-stdout", "bash-stderr"))))
        command = typed.inside_tag(as_text(_content(command_record)), "bash-input")
        key = as_text(output_record.get("promptId"))
        yield from self._talk.prompt("", output_record.get("timestamp"), key, reworded=True)
        as_turns = tuple(EarlierForm(layout.TURN, each.get("timestamp")) for each in (command_record, output_record))
        tool = ToolUse("Bash", {"command": command}, as_text(command_record.get("uuid")), {"result": output})
        yield self._talk.tool(tool, command_record.get("timestamp"), as_turns)


def _content(line: Payload) -> object:
    """Return the content of a transcript line's message: a string, a list of blocks, or None."""
    return as_dict(line.get("message")).get("content")


def _is_synthetic(line: Payload) -> bool:
    """Return whether Claude Code itself wrote an assistant line, such as an API error, and not the model."""
    return as_dict(line.get("message")).get("model") == "<synthetic>" or line.get("isApiErrorMessage") is True


TRANSCRIPTS = Transcripts(globs=("*.jsonl",), search=search, read=read, arrange=arrange)
