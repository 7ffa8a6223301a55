"""Names and hashes that must come out the same in every release, since stores and tombstones hold them."""

from __future__ import annotations

from membrick.stages.text import encode

try:
    from _blake2 import blake2b  # hashlib would load OpenSSL, which a hook cannot afford
except ImportError:
    from hashlib import blake2b

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


def digest(*pieces: bytes) -> bytes:
    """A 16-byte hash of several pieces."""
    state = blake2b(digest_size=16)
    for piece in pieces:
        state.update(len(piece).to_bytes(8, "big"))
        state.update(piece)
    return state.digest()


def short_hash(*pieces: str | bytes) -> str:
    """A hash in twelve characters that are easy to type: 60 bits."""
    number = int.from_bytes(digest(*[encode(piece) if isinstance(piece, str) else piece for piece in pieces]), "big")
    return "".join([_ALPHABET[number >> shift & 31] for shift in range(0, 60, 5)])


def memory_id(source: str) -> str:
    return short_hash(source)


def source_id(*steps: str) -> str:
    """Joins steps with colons, escaping those inside them."""
    return ":".join(step.replace("%", "%25").replace(":", "%3A") for step in steps)


def replaced_note_source(note: str, text: bytes) -> str:
    """The source of the hidden copy that keeps a note's earlier text."""
    return source_id("note", "replaced", short_hash(note, text))
