"""What the viewer needs beyond the public results. None of this is public."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Message:
    """One thing that the person typed in a turn. `is_cut` says that this is only its start."""

    at: datetime
    text: str
    is_cut: bool


@dataclass(frozen=True, kw_only=True)
class Structure:
    """What an event's two sides do not say by themselves.

    `messages` are a turn's prompt, and then each that was typed while it went on. `argument_lines` has the number of
    lines that each argument of a call takes, where that was recorded. `code_lines` counts the lines at the start of
    a reply's second passage that are the end of a fenced block. `step` is the same for a call and for its result.
    """

    messages: tuple[Message, ...] = ()
    argument_lines: tuple[int, ...] = ()
    is_first_side_cut: bool = False
    code_lines: int = 0
    step: str = ""
    evidence: tuple[str, ...] = ()
    is_by_agent: bool = False


@dataclass(frozen=True, kw_only=True)
class Match:
    """Where a memory has some words: in a `passage` of its text, or in `labels` such as its branch."""

    passage: str
    labels: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Rejection:
    """The last capture that a hook did not take. It `goes_on` if none has been taken since."""

    at: datetime
    why: str
    goes_on: bool
