"""Joining a prompt and an answer that a host sends apart. It runs before chunk, which needs the whole text."""

from typing import Protocol

from membrick.stages import layout
from membrick.stages.details import Details
from membrick.stages.events import Event
from membrick.stages.identity import memory_id
from membrick.stages.records import Version


class StoredTurn(Protocol):
    """A stored turn, of which pairing reads only the details."""

    @property
    def details(self) -> Details:
        """Return what is stored beside the turn's text, such as when later messages were added to its prompt."""


class Turns(Protocol):
    """The look-ups in the store that are needed to join a prompt to its answer."""

    def get(self, memory: str) -> StoredTurn | None:
        """Return the stored memory with this id; None if there is none."""

    def version(self, memory: str) -> Version | None:
        """Return the source, times and reply offset of the stored memory with this id; None if there is none."""

    def text(self, memory: str) -> bytes:
        """Return the whole text of the stored memory with this id."""

    def turn_before(self, event: Event) -> Version | None:
        """Return the latest stored turn of the event's session that is not after the event; None if there is none.

        If the event has a prompt, the turn must have the same prompt.
        """


def pair(event: Event, turns: Turns) -> Event:
    """Merge a prompt or answer event with the stored part of the same turn, so that both become one memory.

    Return the merged event, or the event unchanged if no stored turn matches.
    """
    if not event.pairing:
        return event
    stored = turns.version(event.id)
    guessed = stored is None and event.pairing == "session"
    if guessed:
        stored = turns.turn_before(event)
    if stored is None:
        return event
    known = layout.turn_parts(turns.text(memory_id(stored.source)), stored.reply_at)
    if guessed and "answer" in known and event.parts.get("answer", b"").strip() not in known["answer"]:
        return event  # that turn has its answer, so this one belongs to a prompt that never reached us
    sides = {
        name: _join_without_repeat(known.get(name, b""), event.parts.get(name, b"")) for name in ("prompt", "answer")
    }
    row = turns.get(memory_id(stored.source))
    later_messages = row.details.get("later_messages", []) if row else []
    if "prompt" in known and sides["prompt"] != known["prompt"]:
        first_line = (known["prompt"] + layout.GAP).count(b"\n")
        later_messages.append({"line": first_line, "at": event.created_at})
    return event.model_copy(
        update={
            "source": stored.source,
            "parts": {name: side for name, side in sides.items() if side},
            "details": event.details | {"later_messages": later_messages} if later_messages else event.details,
            "created_at": max(event.created_at, stored.stamp[0]),
            "received": max(event.received, stored.stamp[1]),
            "joined": event.id if guessed else None,
        }
    )


def _join_without_repeat(earlier: bytes, later: bytes) -> bytes:
    """Return `earlier` with `later` appended, or `earlier` alone if it already contains those lines.

    Both are pieces of one prompt or answer: a user may add to a prompt mid-turn, and an agent may go on after stopping.
    """
    if not later.strip() or _stripped_lines(later) in _stripped_lines(earlier):
        return earlier
    return earlier + layout.GAP + later if earlier else later


def _stripped_lines(text: bytes) -> bytes:
    """Return a text with each line stripped and a line break at both ends, so that `in` matches whole lines."""
    return b"\n%s\n" % b"\n".join(line.strip() for line in text.strip().splitlines())
