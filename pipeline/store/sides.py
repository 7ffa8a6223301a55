"""The two sides of a capture: a prompt and its answer, or a call's input and its outcome."""

from __future__ import annotations

from membrick.config.limits import CHUNK_BYTES
from membrick.stages import layout
from membrick.stages.redact.injected import typed_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.store.reader import Row, StoreReader


def between(store: StoreReader, row: Row, start: int, end: int) -> bytes:
    """A capture's text from one byte to another."""
    pieces = []
    while start < end:
        at, chunk = store.chunk_at(row, start)
        pieces.append(chunk[start - at : end - at])
        start = at + len(chunk) if at + len(chunk) > start else end
    return b"".join(pieces)


def prompt_or_input(store: StoreReader, row: Row, most: int = CHUNK_BYTES) -> bytes:
    """The start of the prompt, the input or the note. Format 1 kept hosts' wrappers in prompts, so they go here."""
    text = layout.without_label(between(store, row, 0, min(most, row.size if row.reply_at is None else row.reply_at)))
    return (typed_words(text) if row.kind == layout.TURN else text).strip()


def answer_or_output(store: StoreReader, row: Row, most: int = CHUNK_BYTES) -> bytes:
    """The end of the answer or the outcome, which is where either concludes."""
    if row.reply_at is None:
        return b""
    return layout.without_label(between(store, row, max(row.reply_at, row.size - most), row.size)).strip()
