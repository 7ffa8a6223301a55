"""Reading one Codex rollout, as any version wrote it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.codex import tool_records
from membrick.cli.hosts.codex.hook import PROVIDER
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, WITHDRAWN, TranscriptImport
from membrick.cli.protocols.transcript import Conversation, PastEvent, mentions
from membrick.pipeline.capture.past import EarlierForm
from membrick.stages import layout
from membrick.stages.redact.injected import typed_words
from membrick.stages.text import encode

_PROMPTS = ("UserMessage", "user_message")
_ANSWERS = ("AgentMessage", "agent_message", "Plan")
_ROLLBACK = "thread_rolled_back"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_BOOKKEEPING = tuple(  # how their types start
    """turn_context world_state token_usage inter_agent state reasoning Reasoning ghost_snapshot compaction
    context_compaction ContextCompaction additional_tools agent_message image_generation ImageGeneration ImageView
    WebSearch HookPrompt Extension EnteredReviewMode ExitedReviewMode Collab SubAgent DynamicToolCall""".split()
)
_WRAPPERS = ("exec", "wait", "write_stdin")  # calls that only drive others, which have items of their own
_NOTICES = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>")


def type_and_body(line: Payload) -> tuple[str, Payload]:
    """Return the record type, such as "response_item", and the payload of a line in a Codex transcript.

    Early Codex versions wrote no `payload` wrapper. Such a line is its own payload, and its type is inferred.
    """
    if "payload" in line:
        return as_text(line.get("type")), as_dict(line["payload"])
    if "type" in line:
        return "response_item", line
    return ("session_meta" if "id" in line else as_text(line.get("record_type"))), line


def _spawned_by(meta: Payload) -> object:
    """Return `source.subagent` of a Codex thread's header, which says how a subagent was started; None if absent."""
    return as_dict(meta.get("source")).get("subagent")


def _is_internal(meta: Payload) -> bool:
    """Return True if the transcript header `meta` shows that Codex started the thread for its own purposes.

    An example is its automatic review of a request for approval. A subagent that works for the user gives False.
    """
    started = _spawned_by(meta)
    for_the_person = started in (None, "review") or "thread_spawn" in as_dict(started)
    return not for_the_person or "internal" in as_dict(meta.get("source"))


def _completed_item(body: Payload) -> Payload:
    """Return the item inside an `item_completed` event, or the body itself for any other event."""
    return as_dict(body.get("item")) if body.get("type") == "item_completed" else body


def _rolled_back_records(path: Path, reading: TranscriptImport) -> set[int]:
    """Return the positions, counted from 0, of a transcript's records in the turns that the person rolled back."""
    if path.suffix != ".zst" and not mentions(path, _ROLLBACK):
        return set()
    starts: list[int] = []
    withdrawn: set[int] = set()
    last_turn = None
    for number, (kind, body) in enumerate(map(type_and_body, reading.peek(path))):
        if kind == "event_msg" and _completed_item(body).get("type") in _PROMPTS:
            if not last_turn or body.get("turn_id") != last_turn:
                starts.append(number)
            last_turn = body.get("turn_id")
        elif body.get("type") == _ROLLBACK and isinstance(turns := body.get("num_turns"), int) and turns > 0:
            withdrawn.update(range(min(starts[-turns:], default=number), number))
            del starts[-turns:]
    return withdrawn


class Rollout:
    """Turns one Codex transcript file, which Codex calls a rollout, into events."""

    def __init__(self, path: Path, reading: TranscriptImport) -> None:
        """Prepare to read a Codex transcript, and check whether it has prompts and answers as `event_msg` records."""
        self._path = path
        self._reading = reading
        self._talk = Conversation(PROVIDER)
        self._meta: Payload = {}
        self._turn = ""
        self._calls: dict[str, Payload] = {}
        # A turn's calls as the API gave them. They wait, since the same calls may yet come as items.
        self._responses: list[tuple[Payload, object, object]] = []
        self._item_ids: set[str] = set()  # the ids of the calls that came as items
        self._tasks: list[EarlierForm] = []  # a subagent's, which its answer replaces in the store
        self._subagent_answer: tuple[str, object] | None = None
        bodies = (body for kind, body in map(type_and_body, reading.peek(path)) if kind == "event_msg")
        self._has_events = any(_completed_item(body).get("type") in (*_PROMPTS, *_ANSWERS) for body in bodies)

    def events(self) -> Iterator[PastEvent]:
        """Yield the turns, tool calls and summaries of the whole file, and count the records that are left out."""
        withdrawn = _rolled_back_records(self._path, self._reading)
        for number, line in enumerate(self._reading.lines(self._path)):
            kind, body = type_and_body(line)
            when = line.get("timestamp", self._meta.get("timestamp"))
            if kind == "session_meta":
                self._read_header(body)
            elif number in withdrawn:
                self._reading.leave_out(WITHDRAWN)
            elif _is_internal(self._meta):
                self._reading.leave_out(GENERATED)
            elif kind == "event_msg":
                yield from self._read_event_message(body, when)
            elif kind == "response_item":
                yield from self._read_response_item(body, when)
            elif kind == "compacted" and body.get("message"):
                yield self._talk.summary(as_text(body["message"]), when, self._turn)
            else:
                self._leave_out(kind, is_known=kind == "compacted")
        yield from self._release_calls()
        yield from self._talk.end_turn()
        if self._subagent_answer:
            yield self._talk.subagent_answer(*self._subagent_answer, as_text(self._meta.get("id")), tuple(self._tasks))
        self._reading.leave_out(UNFINISHED, len(self._calls.keys() - self._item_ids))

    def _read_header(self, meta: Payload) -> None:
        """Set the conversation's session id, folder, branch and subagent role from the first `session_meta` record.

        Later ones, which a fork copies from its ancestors, only add related session ids.
        """
        talk = self._talk
        thread = as_text(meta.get("id"))
        if not self._meta:
            self._meta = meta
            talk.session = thread
            talk.cwd = as_text(meta.get("cwd"))
            talk.branch = as_text(as_dict(meta.get("git")).get("branch"))
            if started := _spawned_by(meta):  # hooks file its work under the person's session
                spawn = as_dict(as_dict(started).get("thread_spawn"))
                talk.subagent = as_text(spawn.get("agent_role")) or "subagent"
                parents = (meta.get("session_id"), spawn.get("parent_thread_id"), meta.get("parent_thread_id"))
                talk.session = next((as_text(each) for each in parents if each and each != thread), thread)
        if thread != talk.session:
            talk.other_sessions += (thread,)

    def _read_event_message(self, body: Payload, when: object) -> Iterator[PastEvent]:
        """Take in an `event_msg` record, such as a prompt, an answer or a finished tool call, and yield any events."""
        item = _completed_item(body)
        self._turn = as_text(body.get("turn_id")) or self._turn
        kind = as_text(item.get("type"))
        text = as_text(item.get("content", item.get("message", item.get("text"))))
        if kind in _PROMPTS:
            yield from self._add_prompt(text, when, names_turn="turn_id" in body)
        elif kind in _ANSWERS:
            self._add_answer(text, when)
        elif tool := tool_records.from_item(item):
            self._item_ids.add(tool.key)
            yield self._talk.tool(tool, when)
        else:  # the other events only tell of progress
            self._leave_out(kind, is_known=item is body)
        if kind in ("task_complete", "turn_aborted"):
            self._turn = ""

    def _read_response_item(self, body: Payload, when: object) -> Iterator[PastEvent]:
        """Process a `response_item` record: buffer a tool call or output, or add a message and yield finished events.

        Messages are skipped if the file also has them as `event_msg` records.
        """
        kind = as_text(body.get("type"))
        key = as_text(body.get("call_id") or body.get("id"))
        if kind in _CALLS:
            self._calls[key] = body
        elif kind == "web_search_call":
            self._responses.append((body, "", when))
        elif kind.endswith("_output") and key in self._calls:
            self._responses.append((self._calls.pop(key), body.get("output", ""), when))
        elif kind.endswith("_output"):
            self._reading.leave_out(UNFINISHED)
        elif kind != "message" or body.get("role") not in ("user", "assistant"):
            self._leave_out(kind, is_known=kind == "message")
        elif self._has_events:
            self._reading.leave_out(COPY)
        elif body["role"] == "user":
            yield from self._add_prompt(as_text(body.get("content")), when, names_turn=False)
        else:
            self._add_answer(as_text(body.get("content")), when)

    def _add_prompt(self, text: str, when: object, *, names_turn: bool) -> Iterator[PastEvent]:
        """Yield the buffered tool calls, then start or extend a turn with a user message and yield any turn that ends.

        A subagent's task and Codex's own notices are skipped. `names_turn` is True if the record carries a turn id.
        """
        yield from self._release_calls()
        if self._talk.subagent:
            self._tasks.append(EarlierForm(layout.TURN, when))
        if self._talk.subagent or text.lstrip().startswith(_NOTICES):
            self._reading.leave_out(GENERATED)
            return
        typed = typed_words(encode(text)).decode()
        gains_id = bool(self._turn) and not names_turn
        yield from self._talk.prompt(typed, when, self._turn, reworded=typed != text or gains_id)

    def _add_answer(self, text: str, when: object) -> None:
        """Add the agent's words to the turn's answer or, for a subagent, keep them as its latest answer."""
        if self._talk.subagent:
            self._subagent_answer = text, when
        else:
            self._talk.answer(text, when)

    def _release_calls(self) -> Iterator[PastEvent]:
        """Yield an event for each buffered tool call, except those already imported from `item_completed` records."""
        responses = self._responses
        self._responses = []
        for call, output, when in responses:
            tool = tool_records.from_response(call, output)
            if tool.key in self._item_ids or (self._item_ids and tool.name in _WRAPPERS):
                self._reading.leave_out(COPY)
            else:
                yield self._talk.tool(tool, when)

    def _leave_out(self, kind: str, *, is_known: bool) -> None:
        """Count a skipped record of type `kind` for the import's report.

        It counts as host-generated if `is_known` or a bookkeeping type such as `token_usage`, else as not understood.
        """
        if is_known or kind.startswith(_BOOKKEEPING):
            self._reading.leave_out(GENERATED)
        else:
            self._reading.not_understood(f"a record of type {kind!r}")
