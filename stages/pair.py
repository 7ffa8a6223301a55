"""Joining a prompt and an answer that a host sends apart. It runs before chunk, which needs the whole text."""

from typing import Protocol

from membrick.stages import layout
from membrick.stages.details import Details
from membrick.stages.identity import memory_id
from membrick.stages.records import Event, Version


class StoredTurn(Protocol):
    @property
    def details(self) -> Details: ...


class Turns(Protocol):
    def get(self, memory: str) -> StoredTurn | None: ...

    def version(self, memory: str) -> Version | None: ...

    def text(self, memory: str) -> bytes: ...

    def turn_before(self, event: Event) -> Version | None:
        """The latest turn of the event's session that is not after it, with the same prompt if it has one."""


def pair(event: Event, turns: Turns) -> Event:
    """Joins half of a turn to the half that is stored, if there is one."""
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
    sides = {name: _both(known.get(name, b""), event.parts.get(name, b"")) for name in ("prompt", "answer")}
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


def _both(earlier: bytes, later: bytes) -> bytes:
    """Joins two texts of one side of a turn, unless the later one only repeats whole lines of the earlier.

    A user may add to a prompt during its turn, and an agent may go on after stopping once.
    """
    if not later.strip() or _stripped_lines(later) in _stripped_lines(earlier):
        return earlier
    return earlier + layout.GAP + later if earlier else later


def _stripped_lines(text: bytes) -> bytes:
    """The text with each line stripped, and a line break at both ends."""
    return b"\n%s\n" % b"\n".join(line.strip() for line in text.strip().splitlines())
