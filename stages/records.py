"""The frozen records that the stages make of an event. This module and `chunk` load without pydantic."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from membrick.stages.events import Event

_COMPRESSION_LEVEL = 3


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a capture's text, with its byte offset in that text and its hash.

    `known_compressed` is the text already compressed, or empty if that is yet to be done.
    """

    offset: int
    text: bytes
    digest: bytes
    known_compressed: bytes = b""

    def compressed(self) -> bytes:
        """Return the chunk's text compressed with zlib, as the store keeps it."""
        return self.known_compressed or zlib.compress(self.text, _COMPRESSION_LEVEL)


@dataclass(frozen=True, slots=True)
class Capture:
    """An event laid out as one text and cut into chunks.

    `size` is the text's length in bytes. `reply_at` is the byte offset of the answer or the tool's output, if any.
    """

    event: Event
    chunks: tuple[Chunk, ...]
    size: int
    digest: bytes
    reply_at: int | None


@dataclass(frozen=True, slots=True)
class Version:
    """The facts about a stored capture by which dedup decides whether a new capture replaces it."""

    source: str
    digest: bytes
    stamp: tuple[int, int]  # the event's own time, then its arrival
    from_transcript: bool
    reply_at: int | None


@dataclass(frozen=True, slots=True)
class Change:
    """A capture that is to be stored, and those of its chunks whose text the store does not have yet."""

    capture: Capture
    new_chunks: tuple[Chunk, ...]
    same_text: bool = False  # only the version's stamp moves on
    is_new: bool = False  # the store has no earlier version
