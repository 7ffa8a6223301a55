"""Cline's past sessions: CLI 3's and the classic engine's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from membrick.cli.hosts.cline import folders, markup
from membrick.cli.hosts.cline.hook import PROVIDER, typed_in_tag
from membrick.cli.protocols import classic
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.pipeline.capture.past import EarlierForm
from membrick.stages import layout

# Tools through which the agent speaks to the person, and the argument that holds its words.
_SPEAKING_TOOLS = {
    "attempt_completion": "result",
    "submit_and_exit": "summary",
    "plan_mode_respond": "response",
    "plan_mode_response": "response",
    "act_mode_respond": "response",
}
_WITHOUT_TEXT = ("thinking", "redacted_thinking", "reasoning", "image", "file", "document")


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Cline's transcripts of the workspace being imported: CLI 3's sessions, then classic tasks."""
    for path in sorted(folders.sessions_folder().glob("*/*.messages.json")):
        if reading.belongs(_working_folder(path, reading), path):
            yield path
    for data in (folders.data_folder(), folders.extension_folder()):
        history = map(as_dict, as_list(reading.peek_document(data / "state/taskHistory.json")))
        listed = {as_text(task.get("id")): task.get("cwdOnTaskInitialization") for task in history}
        for path in sorted(data.glob("tasks/*/api_conversation_history.json")):
            folder = listed.get(path.parent.name) or markup.working_folder(reading.peek_document(path))
            if reading.belongs(folder, path):
                yield path


def _working_folder(path: Path, reading: TranscriptImport) -> str:
    """Return the folder that a session of CLI 3 ran in, from the manifest beside its transcript; "" if unknown."""
    manifest = as_dict(reading.peek_document(path.with_name(f"{path.parent.name}.json")))
    return as_text(manifest.get("workspace_root") or manifest.get("cwd"))


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one Cline transcript, whether CLI 3's or the classic engine's."""
    document = reading.document(path)
    is_classic = isinstance(document, list)
    messages = document if is_classic else as_dict(document).get("messages")
    if not isinstance(messages, list):
        if document is not None:
            reading.not_understood("a document without messages")
        return
    session = as_text(as_dict(document).get("sessionId")) or path.parent.name
    if is_classic and not session.isdigit() and messages:  # copied out of its task's folder
        session = as_text(as_dict(messages[0]).get("ts")) or session
    talk = Conversation(PROVIDER, session)
    talk.cwd = _working_folder(path, reading) or markup.working_folder(document)
    if as_dict(document).get("agent") in ("subagent", "teammate"):  # its file is in the folder of the person's session
        talk.session = path.parent.name
        talk.other_sessions = (session,)
        talk.subagent = "subagent"
    task = _TaskReader(talk, reading, is_classic=is_classic)
    for number, message in enumerate(map(as_dict, messages)):
        # The oldest messages have no time, but a task's id is when it started.
        estimated = int(session) + number if session.isdecimal() else None
        yield from task.read(message, message.get("ts", estimated))
    yield from task.finish()


@dataclass(frozen=True)
class _PendingCall:
    """A tool call in a Cline transcript. `key` is its id, or "" for a call that was written as XML in the text."""

    name: str
    arguments: Payload
    key: str
    timestamp: object


class _TaskReader:
    """Turns the messages of one Cline transcript into events, pairing each tool call with its result."""

    def __init__(self, talk: Conversation, reading: TranscriptImport, *, is_classic: bool) -> None:
        self._talk = talk
        self._reading = reading
        self._is_classic = is_classic
        self._calls: list[_PendingCall] = []  # those without a result yet
        self._subagent_answer: tuple[str, object] | None = None  # its latest text, and when

    def read(self, message: Payload, when: object) -> Iterator[PastEvent]:
        """Take in the next message, dated `when`, and yield the events that it completes."""
        content = message.get("content")
        role = as_text(message.get("role"))
        blocks = [as_dict(block) for block in content] if isinstance(content, list) else [{"text": content}]
        metadata = as_dict(message.get("metadata"))
        if metadata.get("kind") == "compaction_summary":
            yield self._talk.summary(as_text(content), when)
        elif "system" in (role, metadata.get("displayRole")):
            self._reading.leave_out(GENERATED)
        elif role == "assistant":
            for block in blocks:
                self._read_agent_block(block, when)
        elif role in ("user", "tool"):
            for block in markup.with_results_joined(blocks):
                yield from self._read_user_block(block, when)
        else:
            self._reading.not_understood(f"a message of the role {role!r}")

    def finish(self) -> Iterator[PastEvent]:
        """Yield the last turn and any subagent's answer at the end of the file, and count the calls with no result."""
        self._reading.leave_out(UNFINISHED, sum(call.name not in _SPEAKING_TOOLS for call in self._calls))
        yield from self._talk.end_turn()
        if self._subagent_answer:
            yield self._talk.subagent_answer(*self._subagent_answer, key="")

    def _add_answer(self, text: str, when: object, replaces: EarlierForm | None = None) -> None:
        """Append `text` to the current turn's answer or, for a subagent, save it as the latest answer.

        `replaces` identifies a memory in which an older Membrick release may have stored the same text.
        """
        if not self._talk.subagent:
            self._talk.answer(text, when, replaces)
        elif text:
            self._subagent_answer = text, when

    def _read_agent_block(self, block: Payload, when: object) -> None:
        """Take in one content block of an assistant message: add its words to the answer, and hold its tool calls."""
        if block.get("type") == "tool_use":
            key = as_text(block.get("id"))
            self._note_call(_PendingCall(as_text(block.get("name")), as_dict(block.get("input")), key, when))
        elif self._has_text(block):
            text, calls = markup.split_tool_calls(as_text(block)) if self._is_classic else (as_text(block), [])
            self._add_answer(text.strip(), when)
            for name, arguments in calls:
                self._note_call(_PendingCall(name, arguments, "", when))

    def _note_call(self, call: _PendingCall) -> None:
        """Save a tool call until its result arrives.

        For a tool that only shows a message, such as `attempt_completion`, also add the message to the turn's answer.
        """
        if call.name in _SPEAKING_TOOLS:
            # Membrick 0.1 stored a plan as a tool call.
            as_tool = EarlierForm(layout.TOOL_RESULT, call.timestamp) if "_mode_" in call.name else None
            self._add_answer(as_text(call.arguments.get(_SPEAKING_TOOLS[call.name])), call.timestamp, as_tool)
        if call.name:
            self._calls.append(call)

    def _read_user_block(self, block: Payload, when: object) -> Iterator[PastEvent]:
        """Take in one block of a user message, a tool result or a prompt, and yield the events that it completes."""
        is_result = block.get("type") == "tool_result"
        if not is_result and not self._has_text(block):
            return
        text = as_text(block.get("content") if is_result else block)
        name, result = markup.split_result_header(text)
        if call := self._take_call(as_text(block.get("tool_use_id")), name):
            yield from self._read_result(call, block, result, when)
        elif self._talk.subagent:
            self._reading.leave_out(GENERATED)
        elif prompt := markup.typed_prompt(text, plain=not self._is_classic and not is_result):
            yield from self._talk.prompt(prompt, when, split=is_result or not typed_in_tag(text))
        else:
            self._reading.leave_out(UNFINISHED if is_result or name else GENERATED)

    def _take_call(self, key: str, name: str) -> _PendingCall | None:
        """Remove and return the pending tool call with the id `key`, or else with the tool `name`; None if no match.

        Plain-text results have no id and arrive in call order. So a match by name takes the first call of that tool in
        the latest assistant message that still has one pending.
        """
        named = [call for call in self._calls if call.name == name]
        by_name = (call for call in named if call.timestamp == named[-1].timestamp)
        call = next((call for call in self._calls if key and call.key == key), None) or next(by_name, None)
        if call:
            self._calls.remove(call)
        return call

    def _read_result(self, call: _PendingCall, block: Payload, result: str, when: object) -> Iterator[PastEvent]:
        """Yield the event for a tool call and its result, and add any user reply in the result to the turn's prompt.

        A message-only tool, such as `attempt_completion`, gives no tool event, and a reply to it starts a new turn.
        """
        if call.name in _SPEAKING_TOOLS:
            if reply := markup.typed_reply(result):
                read_by_0_1 = call.name in classic.ANSWERING_TOOLS and typed_in_tag(as_text(block))
                yield from self._talk.prompt(reply, when, split=not read_by_0_1)
            return
        use = classic.tool(call.name, call.arguments)
        use.key = "" if self._is_classic else call.key  # the classic engine's hooks are given no ids
        use.outcome = {"result": result if self._is_classic else block.get("content", result)}
        use.exited_badly = block.get("is_error") is True or classic.exited_badly(use.outcome["result"])
        yield self._talk.tool(use, call.timestamp)
        if result.startswith(("<answer>", "The user ")) and (reply := markup.typed_reply(result)):
            self._talk.add_to_prompt(reply, call.timestamp, in_tool_result=True)

    def _has_text(self, block: Payload) -> bool:
        """Return whether a content block is a text block, and count one of an unknown type as not understood."""
        kind = as_text(block.get("type", "text"))
        if kind not in ("text", *_WITHOUT_TEXT):
            self._reading.not_understood(f"a block of type {kind!r}")
        return kind == "text"


TRANSCRIPTS = Transcripts(globs=("*.messages.json", "api_conversation_history.json"), search=search, read=read)
