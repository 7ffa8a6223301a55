"""An event that a transcript tells of, with what it takes to recognise it in the store."""

from dataclasses import dataclass

from membrick.pipeline.capture.draft import Draft


@dataclass(frozen=True)
class EarlierForm:
    """The kind and the timestamp of a memory in which an earlier release may have stored the same words."""

    kind: str
    timestamp: object


@dataclass(frozen=True)
class Addition:
    """A message that the person typed while a turn was under way. `also_in` is the memory that quotes it, if any."""

    text: str
    timestamp: object
    also_in: EarlierForm | None = None


@dataclass(frozen=True)
class PastEvent:
    """An event read from a host's transcript, with what is needed to recognise it among the stored memories.

    `additions` are kept apart from a turn's prompt, since its id must not change as they come.
    `replaces` are earlier forms of the event, and `split_from` is the turn that once held its answer. If any of these
    was forgotten, so is the event. `other_sessions` are other sessions that it may be filed under, as after a fork.
    """

    draft: Draft
    additions: tuple[Addition, ...] = ()
    replaces: tuple[EarlierForm, ...] = ()
    split_from: EarlierForm | None = None
    other_sessions: tuple[str, ...] = ()
