"""Names and hashes that must come out the same in every release, since stores and tombstones hold them."""

from __future__ import annotations

from membrick.stages.text import encode

try:
    from _blake2 import blake2b  # hashlib would load OpenSSL, which a hook cannot afford
except ImportError:
    from hashlib import blake2b

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


def digest(*pieces: bytes) -> bytes:
    """Return a 16-byte BLAKE2b hash of several byte strings, which also depends on where each ends."""
    state = blake2b(digest_size=16)
    for piece in pieces:
        state.update(len(piece).to_bytes(8, "big"))
        state.update(piece)
    return state.digest()


def short_hash(*pieces: str | bytes) -> str:
    """Return a 60-bit hash of several strings, as twelve characters that are easy to type."""
    number = int.from_bytes(digest(*[encode(piece) if isinstance(piece, str) else piece for piece in pieces]), "big")
    return "".join([_ALPHABET[number >> shift & 31] for shift in range(0, 60, 5)])


def memory_id(source: str) -> str:
    """Return a memory's twelve-character id: the hash of `source`, the string that names where it came from."""
    return short_hash(source)


def source_id(*steps: str) -> str:
    """Return a memory's source string: the steps joined with colons, with `:` and `%` inside them escaped."""
    return ":".join(step.replace("%", "%25").replace(":", "%3A") for step in steps)


def replaced_note_source(note: str, text: bytes) -> str:
    """Return the source string for the hidden copy that keeps `text`, an earlier text of the note `note`."""
    return source_id("note", "replaced", short_hash(note, text))
