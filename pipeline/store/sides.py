"""The two sides of a capture: a prompt and its answer, or a call's input and its outcome."""

from __future__ import annotations

from membrick.config.limits import CHUNK_BYTES
from membrick.stages import layout
from membrick.stages.redact.injected import typed_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.store.reader import Row, StoreReader


def between(store: StoreReader, row: Row, start: int, end: int) -> bytes:
    """Return a capture's text from byte `start` up to byte `end`."""
    pieces = []
    while start < end:
        at, chunk = store.chunk_at(row, start)
        pieces.append(chunk[start - at : end - at])
        start = at + len(chunk) if at + len(chunk) > start else end
    return b"".join(pieces)


def prompt_or_input(store: StoreReader, row: Row, most: int = CHUNK_BYTES) -> bytes:
    """Return up to the first `most` bytes of a turn's prompt, a tool call's input or a note's text.

    A prompt is reduced to what the user typed, since stores of format 1 also kept text that the agent added around it.
    """
    end = row.size if row.reply_at is None else row.reply_at
    text = layout.without_label(between(store, row, 0, min(most, end)))
    return (typed_words(text) if row.kind == layout.TURN else text).strip()


def answer_or_output(store: StoreReader, row: Row, most: int = CHUNK_BYTES) -> bytes:
    """Return the last `most` bytes, at most, of a turn's answer or a tool's output; empty if the capture has neither.

    The end is taken because that is where either concludes.
    """
    if row.reply_at is None:
        return b""
    return layout.without_label(between(store, row, max(row.reply_at, row.size - most), row.size)).strip()
