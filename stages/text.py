"""Small facts about bytes of text, which redaction, indexing and display all need."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Pattern

LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
DIGITS = b"0123456789"
BASE64_BYTES = LETTERS + DIGITS + b"+/"

_ESCAPES = rb"\x1b(?:\[[0-?]{0,64}+[ -/]{0,4}+[@-~]|\][^\x07\x1b]{0,2048}+(?:\x07|\x1b\\)|\([A-Z])"


def encode(text: str) -> bytes:
    """Valid UTF-8, whatever the string: a lone surrogate becomes U+FFFD."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def both_ends(text: str, most: int) -> str:
    """A text of at most about `most` characters: all of it, or its start and its end."""
    return text if len(text) <= most else f"{text[: most // 2]} {text[-most // 2 :]}"


def compiled(pattern: bytes) -> Pattern[bytes]:
    """Compiles a pattern. `re` is imported only now: it takes half a start-up, and most hooks never need it."""
    import re

    return re.compile(pattern)


def without_escapes(text: bytes) -> bytes:
    """A text without a terminal's colours and links."""
    return compiled(_ESCAPES).sub(b"", text) if b"\x1b" in text else text


def byte_mask(kept: bytes) -> bytes:
    """A table for `bytes.translate`: x for each byte in `kept`, a space for the rest."""
    table = bytearray(b" " * 256)
    for byte in kept:
        table[byte] = ord("x")
    return bytes(table)


def has_digit(value: bytes) -> bool:
    return value.translate(None, DIGITS) != value
