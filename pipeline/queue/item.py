"""The queue's format: one line of JSON, then the bytes of each part that the line lists with its length."""

from __future__ import annotations

from membrick.config.base import jsontext
from membrick.stages.provenance import Provenance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from membrick.stages.details import Details

    class Options(TypedDict, total=False):
        """Fields of `stages.events.Event` that only some events set."""

        match_key: str
        from_transcript: bool
        supersedes: str | None
        derived_from: str | None
        joined: str | None
        details: Details
        hidden: bool
        hidden_at: int
        pinned: bool
        pinned_at: int
        superseded_by: str | None
        superseded_at: int
        restore: bool

    class Header(Options):
        """The fields in a queue item's line of JSON. `received` is its arrival, in nanoseconds since 1970."""

        source: str
        kind: str
        timestamp: str
        received: int
        provenance: Provenance
        pairing: str


FORMAT = 3
READABLE = (1, 2, 3)  # each only adds fields, and format 2 also session marks


class Item:
    """An event as it is queued, without credentials: a header, and its texts by part, such as "prompt" or "result"."""

    def __init__(self, header: Header, parts: dict[str, bytes]) -> None:
        self.header = header
        self.parts = parts

    def size(self) -> int:
        """Return the size of the item's texts, in bytes."""
        return sum(map(len, self.parts.values()))

    def encode(self) -> list[bytes]:
        """Return the pieces that make up the item's queue file: a line of JSON, then the bytes of each part."""
        lengths = {name: len(text) for name, text in self.parts.items()}
        return [
            jsontext.dumps({"format": FORMAT, **self.header, "parts": lengths}).encode(),
            b"\n",
            *self.parts.values(),
        ]

    @classmethod
    def decode(cls, body: bytes) -> Item:
        """Parse the bytes of a queue file into an item. Raises ValueError for an unknown format or a wrong length."""
        at = body.find(b"\n") + 1
        header = jsontext.loads(body[:at])
        if not isinstance(header, dict) or header.pop("format", None) not in READABLE:
            raise ValueError(f"this is not a queue item of format {FORMAT} or earlier")
        if isinstance(header.get("provenance"), dict):
            header["provenance"] = Provenance(header["provenance"])
        parts = {}
        for name, length in header.pop("parts").items():
            parts[name] = body[at : at + length]
            at += length
        if at != len(body):
            raise ValueError(f"the queue item has {len(body)} bytes, but its header says {at}")
        return cls(header, parts)  # type: ignore[arg-type]  # the worker validates it
