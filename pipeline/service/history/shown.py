"""What the viewer needs beyond the public results. None of this is public."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Message:
    """One message that the person typed in a turn. `is_cut` says that `text` is only its start."""

    at: datetime
    text: str
    is_cut: bool


@dataclass(frozen=True, kw_only=True)
class Structure:
    """The layout details that the viewer needs to show an event, beyond the text of its input and its reply.

    `messages` are a turn's prompt, and then each that was typed while it went on. `argument_lines` has the number of
    lines that each argument of a call takes, where that was recorded. `code_lines` counts the lines at the start of a
    reply's second passage that are the end of a fenced block. `step` is the same for a call and for its result.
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
    """Where a memory contains a searched text: in a `passage` of its own text, or in `labels` such as its branch."""

    passage: str
    labels: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Rejection:
    """When and why a hook last failed to take a capture. `is_ongoing` is true if none has been taken since."""

    at: datetime
    why: str
    is_ongoing: bool
