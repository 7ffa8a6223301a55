"""The chunk stage: cut a capture's text into pieces that join back to it exactly."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from membrick.config.limits import CHUNK_BYTES
from membrick.stages import layout
from membrick.stages.identity import digest
from membrick.stages.records import Capture, Chunk

if TYPE_CHECKING:
    from membrick.stages.events import Event


def chunk(event: Event) -> Capture:
    """Join an event's parts (such as prompt and answer) into one text, and cut that into chunks for storage.

    Return a `Capture`: the event with its chunks, the text's size and hash, and the offset of the answer or output.
    """
    parts = {str(name): part for name, part in event.parts.items()}
    chunks, reply_at = chunk_parts(event.kind, parts, event.details.get("lookalikes"))
    if "text" not in parts:
        event = _with_lookalikes(event, layout.count_lookalikes(b"".join(piece.text for piece in chunks), reply_at))
    size = sum(len(piece.text) for piece in chunks)
    return Capture(event, chunks, size, digest(*(piece.digest for piece in chunks)), reply_at)


def _with_lookalikes(event: Event, lookalikes: int | None) -> Event:
    """Return the event with `details["lookalikes"]` set to `lookalikes`, or removed if that is None.

    The number counts labels such as `Assistant: ` quoted before the real reply, so an import can find the reply again.
    """
    if lookalikes == event.details.get("lookalikes"):
        return event
    details = event.details.copy()
    details.pop("lookalikes", None)
    if lookalikes is not None:
        details["lookalikes"] = lookalikes
    return event.model_copy(update={"details": details})


def chunk_parts(
    kind: str, parts: dict[str, bytes], lookalikes: int | None = None
) -> tuple[tuple[Chunk, ...], int | None]:
    """Join an event's parts into one text, and return its chunks and the byte offset of its reply, or None.

    If the parts are already joined, `lookalikes` is how many quoted labels such as `Assistant: ` precede the reply.
    """
    text, reply_at = layout.compose(parts, lookalikes)
    # Long output starts a chunk of its own, so that it cuts the same way after any input and is stored once.
    output_start = reply_at if reply_at and len(text) > CHUNK_BYTES and kind == layout.TOOL_RESULT else 0
    return (*split(text[:output_start]), *split(text, start=output_start)), reply_at


def split(text: bytes, limit: int = CHUNK_BYTES, start: int = 0) -> Iterator[Chunk]:
    """Cut a text, from the offset `start` on, into chunks of at most `limit` bytes."""
    while start < len(text):
        end = len(text) if len(text) - start <= limit else _chunk_end(text, start, start + limit)
        piece = text[start:end]
        yield Chunk(start, piece, digest(piece))
        start = end


def _chunk_end(text: bytes, start: int, end: int) -> int:
    """Return the offset, up to `end`, at which to end a chunk: after a line, else a word, at worst a character."""
    if (at := text.rfind(b"\n", start, end)) >= 0:
        return at + 1
    for separator in (b" ", b"\t", b","):
        if (at := text.rfind(separator, start, end)) >= 0:
            return at + 1
    while text[end] & 0xC0 == 0x80:
        end -= 1
    return end
