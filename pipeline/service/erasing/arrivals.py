"""Keeping what has joined a turn since a preview showed it: its answer, or a later message."""

from dataclasses import dataclass

from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages import layout
from membrick.stages.chunk import chunk
from membrick.stages.events import Event
from membrick.stages.records import Capture


@dataclass(frozen=True)
class SeenTurn:
    """The hash, size and reply offset that a turn's text had when a preview of `forget` showed it."""

    digest: bytes
    size: int
    reply_at: int | None

    @property
    def side_sizes(self) -> dict[str, int]:
        """Return the sizes in bytes of the turn's "prompt" and "answer", less the prefix that each is stored with."""
        prompt_end = self.size if self.reply_at is None else self.reply_at - len(layout.GAP)
        answer_bytes = 0 if self.reply_at is None else self.size - self.reply_at
        return {
            "prompt": max(0, prompt_end - len(layout.LABELS["prompt"])),
            "answer": max(0, answer_bytes - len(layout.LABELS["answer"])),
        }


def added_since(store: StoreReader, row: Row, seen: SeenTurn) -> Capture | None:
    """Return the text appended to a turn since a `forget` preview recorded it as `seen`, as a new capture.

    Return None if the turn is unchanged, or no longer starts with the previewed text.
    """
    if row.digest == seen.digest:
        return None
    sides = layout.turn_parts(store.text(row.id), row.reply_at)
    sizes = seen.side_sizes
    shown = {name: side[: sizes[name]] for name, side in sides.items() if sizes[name]}
    added = {name: side[sizes[name] :].removeprefix(layout.GAP) for name, side in sides.items()}
    added = {name: side for name, side in added.items() if side}
    try:
        return _as_turn(row, added) if _as_turn(row, shown).digest == seen.digest else None
    except ValueError:  # it was rewritten: a side is missing, or is cut inside a character
        return None


def _as_turn(row: Row, parts: dict[str, bytes]) -> Capture:
    """Return a capture with the given prompt and answer `parts`, and the time and provenance of `row`.

    The capture gets a new source id, because forgetting `row` blocks its old id from being stored again.
    """
    fields = {"kind": row.kind, "created_at": row.created_at, "received": row.received, "provenance": row.provenance}
    return chunk(Event.model_validate({"source": f"{row.source}:rest", "parts": parts, **fields}))
