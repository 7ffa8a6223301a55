"""Stored text, made safe to show."""

from ...stages.text import encode, without_escapes

_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A)])


def printable(text: str) -> str:
    """Without escape sequences, control characters and direction overrides."""
    if "\x1b" in text:
        text = without_escapes(encode(text)).decode(errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.replace("\n", "").replace("\t", "").isprintable() else text.translate(_CONTROLS)
