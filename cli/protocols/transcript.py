"""What reading any host's transcripts takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.reading import TranscriptImport
from membrick.cli.protocols.tool_use import ToolUse
from membrick.pipeline.capture.past import Addition, EarlierForm, PastEvent
from membrick.stages import layout

__all__ = ["Conversation", "PastEvent", "Transcripts", "mentions"]


@dataclass(frozen=True, kw_only=True)
class Transcripts:
    """How to find and read one host's transcripts: the contract that a host's `transcripts.py` meets.

    `globs` match its files in any folder, and `search(reading)` gives those of the reading's workspace.
    `read(path, reading)` gives a file's events, and tells the reading of all that it leaves out.
    `arrange(reading)` may put `reading.files` in the order to read them in.
    """

    globs: tuple[str, ...]
    search: Callable[[TranscriptImport], Iterator[Path]]
    read: Callable[[Path, TranscriptImport], Iterator[PastEvent]]
    arrange: Callable[[TranscriptImport], None] = lambda reading: None

    def find(self, root: str) -> Iterator[Path]:
        """Yield the paths of this host's transcripts of the sessions that ran in the workspace at `root`."""
        return self.search(TranscriptImport(root))


def mentions(path: Path, value: str) -> bool:
    """Return whether a JSON Lines file contains `value` as a whole quoted string, without parsing the file."""
    quoted = f'"{value}"'.encode()
    with path.open("rb") as file:
        return any(quoted in line for line in file)


@dataclass
class _Turn:
    """The prompt and the answers of one turn, gathered so far from a transcript."""

    key: str = ""
    timestamp: object = None
    branch: str = ""
    prompt: str = ""
    additions: list[Addition] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    replaces: list[EarlierForm] = field(default_factory=list)
    is_split: bool = False


class Conversation:
    """A builder that turns one session's transcript into events, joining each prompt and its answers into one turn.

    A reader keeps `branch` and `subagent` up to date as it goes. `cwd` is the folder that the session started in.
    """

    def __init__(self, provider: str, session: str = "") -> None:
        self.provider = provider
        self.session = session
        self.cwd = ""
        self.branch = ""
        self.subagent = ""
        self.other_sessions: tuple[str, ...] = ()
        self._turn = _Turn()
        self._last_unsplit: EarlierForm | None = None

    def prompt(
        self, said: str, timestamp: object, key: str = "", *, reworded: bool = False, split: bool = False
    ) -> Iterator[PastEvent]:
        """Yield the current turn, if any, and start a new one with the prompt `said` ("" if the host started the turn).

        If `key` is the current turn's id, extend that turn instead. Two flags help to match memories and deletion
        records from Membrick 0.1: `reworded` means that 0.1 stored different text for this prompt; `split` means that
        0.1 skipped the prompt and so merged this turn with the previous one.
        """
        if not key or key != self._turn.key:
            yield from self.end_turn()
            self._turn = _Turn(key, timestamp, is_split=split)
        if not self._turn.prompt:
            self._turn.prompt = said
        elif said:
            self._turn.additions.append(Addition(said, timestamp))
        if reworded:
            self._turn.replaces.append(EarlierForm(layout.TURN, timestamp))
        self._turn.branch = self.branch

    def add_to_prompt(self, said: str, timestamp: object, *, in_tool_result: bool = False) -> None:
        """Append `said`, which the user typed while the agent was working, to the current turn's prompt.

        Set `in_tool_result` if a tool's result also quotes that text.
        """
        also_in = EarlierForm(layout.TOOL_RESULT, timestamp) if in_tool_result else None
        self._turn.additions.append(Addition(said, timestamp, also_in))
        self._turn.timestamp = self._turn.timestamp or timestamp

    def answer(self, said: str, timestamp: object, replaces: EarlierForm | None = None) -> None:
        """Append the agent's text `said` to the current turn, unless it is blank or repeats the last answer.

        `replaces` identifies a memory in which an older Membrick release may have stored the same text.
        """
        turn = self._turn
        if not said.strip() or said in turn.answers[-1:]:
            return
        if turn.is_split and not turn.answers:  # with no turn before it, its answer stood alone
            turn.replaces.append(EarlierForm(layout.TURN, timestamp))
        if replaces:
            turn.replaces.append(replaces)
        turn.answers.append(said)
        turn.branch = self.branch
        turn.timestamp = turn.timestamp or timestamp

    def conclude(self, said: str, timestamp: object) -> None:
        """Add the agent's closing words to the turn under way, unless its last answer ends with them already."""
        if not "".join(self._turn.answers[-1:]).endswith(said):
            self.answer(said, timestamp)

    def tool(self, tool: ToolUse, timestamp: object, replaces: tuple[EarlierForm, ...] = ()) -> PastEvent:
        """Return the event to import for a tool call in the current turn.

        `replaces` identifies memories in which an older Membrick release may have stored the same text.
        """
        draft = self._new_call(timestamp, self._turn.key, self.branch, self.subagent).add_tool(tool)
        return PastEvent(draft, replaces=replaces, other_sessions=self.other_sessions)

    def summary(
        self, said: str, timestamp: object, turn: str = "", replaces: tuple[EarlierForm, ...] = ()
    ) -> PastEvent:
        """Return the event to import for the summary `said`, which the host wrote on compacting the conversation.

        `replaces` identifies memories in which an older Membrick release may have stored the same text.
        """
        draft = self._new_call(timestamp, turn, self.branch).add(layout.SUMMARY, {"text": said})
        return PastEvent(draft, replaces=replaces, other_sessions=self.other_sessions)

    def subagent_answer(
        self, said: str, timestamp: object, key: str, replaces: tuple[EarlierForm, ...] = ()
    ) -> PastEvent:
        """Return the event to import for a subagent's last answer `said`, whose id is `key`.

        The subagent's task is not kept, since the user did not type it. `replaces` identifies memories in which an
        older Membrick release may have stored the same text.
        """
        call = self._new_call(timestamp, self._turn.key, self.branch, self.subagent or "subagent")
        draft = call.add(layout.TURN, {"answer": said}, key)
        return PastEvent(draft, replaces=replaces, other_sessions=self.other_sessions)

    def end_turn(self) -> Iterator[PastEvent]:
        """End the turn under way, and yield it as one event if anything was said in it."""
        turn = self._turn
        self._turn = _Turn()
        if not (turn.prompt or turn.additions or turn.answers):
            return
        if not turn.is_split:
            self._last_unsplit = EarlierForm(layout.TURN, turn.timestamp)
        sides: dict[str, object] = {"prompt": turn.prompt, "answer": "\n\n".join(turn.answers)}
        yield PastEvent(
            self._new_call(turn.timestamp, turn.key, turn.branch).add(layout.TURN, sides, turn.key),
            additions=tuple(turn.additions),
            replaces=tuple(turn.replaces),
            split_from=self._last_unsplit if turn.is_split else None,
            other_sessions=self.other_sessions,
        )

    def _new_call(self, timestamp: object, turn: str, branch: str, subagent: str = "") -> HookRequest:
        """Return an empty `HookRequest` whose events get this session and the given turn, branch and subagent."""
        named = "" if branch == "HEAD" else branch  # as git calls a detached one
        call = HookRequest(self.provider, self.session, timestamp, turn_id=turn, branch=named, subagent=subagent)
        call.cwd = self.cwd
        return call
