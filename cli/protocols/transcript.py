"""What reading any host's transcripts takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membrick.cli.protocols.call import Call
from membrick.cli.protocols.tool_use import ToolUse
from membrick.config.base import jsontext
from membrick.config.roots import find_root
from membrick.pipeline.capture.draft import Draft
from membrick.stages import layout


@dataclass(frozen=True, kw_only=True)
class Transcripts:
    """The contract that a host's `transcripts.py` meets.

    `globs` match its files in any folder, and `find(root)` gives those of one workspace.
    `read(path, skipped)` gives a file's events, and adds to `skipped` each place that it cannot read.
    """

    globs: tuple[str, ...]
    find: Callable[[str], Iterator[Path]]
    read: Callable[[Path, list[str]], Iterator[Draft]]


def json_lines(path: Path, skipped: list[str]) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip() and isinstance(record := _parsed(line, f"{path.name}: line {number}", skipped), dict):
                yield record


def json_document(path: Path, skipped: list[str]) -> Any:
    try:
        return _parsed(path.read_bytes(), path.name, skipped)
    except FileNotFoundError:
        return None


def _parsed(data: bytes, place: str, skipped: list[str]) -> Any:
    try:
        return jsontext.loads(data)
    except (ValueError, RecursionError):
        skipped.append(place)
        return None


def belongs(folder: object, root: str) -> bool:
    """Whether a session that ran in `folder` would have been captured into `root`."""
    return isinstance(folder, str) and folder.startswith("/") and "\0" not in folder and find_root(folder) == root


class Conversation:
    """Gathers each prompt and the answers that follow it into one turn.

    A reader keeps `branch` and `subagent` up to date as it goes. `cwd` is the folder that the session started in.
    """

    def __init__(self, provider: str, session: str = "") -> None:
        self.provider, self.session = provider, session
        self.cwd = self.branch = self.subagent = ""
        self._key = self._turn_branch = ""
        self._timestamp: object = None
        self._prompts: list[str] = []
        self._answers: list[str] = []

    def prompt(self, said: str, timestamp: object, key: str = "") -> Iterator[Draft]:
        if not key or key != self._key:
            yield from self.end_turn()
            self._key, self._timestamp = key, timestamp
        self._prompts.append(said)
        self._turn_branch = self.branch

    def answer(self, said: str, timestamp: object) -> None:
        if said.strip() and said not in self._answers[-1:]:
            self._answers.append(said)
            self._turn_branch = self.branch
            self._timestamp = self._timestamp or timestamp

    def tool(self, tool: ToolUse, timestamp: object) -> Draft:
        return self._call(timestamp, self._key, self.branch, self.subagent).add_tool(tool)

    def summary(self, said: str, timestamp: object, turn: str = "") -> Draft:
        return self._call(timestamp, turn, self.branch).add(layout.SUMMARY, {"text": said})

    def end_turn(self) -> Iterator[Draft]:
        if self._prompts or self._answers:
            sides: dict[str, object] = {"prompt": "\n\n".join(self._prompts), "answer": "\n\n".join(self._answers)}
            yield self._call(self._timestamp, self._key, self._turn_branch).add(layout.TURN, sides, self._key)
        self._key, self._timestamp, self._prompts, self._answers = "", None, [], []

    def _call(self, timestamp: object, turn: str, branch: str, subagent: str = "") -> Call:
        named = "" if branch == "HEAD" else branch  # as git calls a detached one
        call = Call(self.provider, self.session, timestamp, turn_id=turn, branch=named, subagent=subagent)
        call.cwd = self.cwd
        return call
