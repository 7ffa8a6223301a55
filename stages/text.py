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
    """Return any string as valid UTF-8: a lone surrogate becomes U+FFFD."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def shorten_middle(text: str, most: int) -> str:
    """Return a text whole if it has at most `most` characters, or else its start and its end, half of `most` each."""
    return text if len(text) <= most else f"{text[: most // 2]} {text[-most // 2 :]}"


def compiled(pattern: bytes) -> Pattern[bytes]:
    """Compile a regular expression. `re` is imported only now: it takes half a start-up, and most hooks need none."""
    import re

    return re.compile(pattern)


def without_escapes(text: bytes) -> bytes:
    """Return a text without a terminal's escape sequences, such as colours and links."""
    return compiled(_ESCAPES).sub(b"", text) if b"\x1b" in text else text


def byte_mask(kept: bytes) -> bytes:
    """Return a table for `bytes.translate` that turns each byte in `kept` into x, and every other into a space."""
    table = bytearray(b" " * 256)
    for byte in kept:
        table[byte] = ord("x")
    return bytes(table)


def has_digit(value: bytes) -> bool:
    """Return whether a value has an ASCII digit."""
    return value.translate(None, DIGITS) != value
