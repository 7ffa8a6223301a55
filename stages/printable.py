"""Stored text, made safe to show."""

from __future__ import annotations

from membrick.stages.text import encode, without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

_DIRECTION_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
# Tag characters and the supplement of variation selectors: a person sees nothing, and a model can read a text in them.
_INVISIBLE = range(0xE0000, 0xE01F0)
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160), *_DIRECTION_OVERRIDES, *_INVISIBLE])
_ZERO_WIDTH = dict.fromkeys([0xAD, *range(0x200B, 0x2010), *range(0x2060, 0x2065), 0xFEFF])
_ASCII = bytes(range(128))
_TAGS = ("membrick-memory", "hook_context", "system-reminder", "system_reminder")
_TAG_WITHIN_CHARACTERS = 80


def printable(text: str) -> str:
    """Return a text without escape sequences, control characters, direction overrides and invisible text."""
    if "\x1b" in text:
        text = without_escapes(encode(text)).decode(errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_plain = text.replace("\n", "").replace("\t", "").isprintable() and not _may_hold_invisible(text)
    return text if is_plain else text.translate(_CONTROLS)


def disable_context_tags(text: str, bracket: str = "‹") -> str:
    """Replace the `<` of tags such as `<system-reminder>` with `bracket`, so that an agent reads them as plain text."""
    first, *rest = text.split("<")
    return first + "".join((bracket if _names_a_tag(after) else "<") + after for after in rest)


def sanitize_for_agent(value: T) -> T:
    """Return a text, or JSON data, with control characters removed and context tags disabled in every string."""
    if isinstance(value, str):
        return disable_context_tags(printable(value))  # type: ignore[return-value]
    if isinstance(value, dict):
        return {sanitize_for_agent(key): sanitize_for_agent(each) for key, each in value.items()}  # type: ignore[return-value]
    if isinstance(value, list | tuple):
        return [sanitize_for_agent(each) for each in value]  # type: ignore[return-value]
    return value


def _may_hold_invisible(text: str) -> bool:
    """Return whether a text may hold invisible tag characters or variation selectors. False is certain, True is not."""
    return not text.isascii() and b"\xf3" in encode(text)  # in UTF-8, each of them starts with this byte


def _names_a_tag(after_bracket: str) -> bool:
    """Return whether the text after a `<` opens or closes a context tag, such as `system-reminder`."""
    name = after_bracket[:_TAG_WITHIN_CHARACTERS].translate(_ZERO_WIDTH)
    return name.lstrip().lstrip("/").lstrip().lower().startswith(_TAGS)


def fold(text: str) -> str:
    """Lower-case a text and strip its accents, letter for letter so that offsets stay valid: `Café` becomes `cafe`."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    for char in set(encode(text).translate(None, _ASCII).decode()):
        if "\xc0" <= char < "\u0370" or "\u1e00" <= char < "\u1f00":
            text = text.replace(char, normalize("NFD", char)[0])  # many times faster than `translate`
    return text.lower()


def to_json(value: object, indent: int | None = None) -> str:
    """Return a value as JSON that leaves the letters of any script readable.

    Characters that a terminal obeys, that split a line or that are invisible are escaped.
    """
    import json

    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text
    for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)):
        text = text.replace(chr(code), f"\\u{code:04x}")
    if _may_hold_invisible(text):
        text = text.translate({code: json.dumps(chr(code))[1:-1] for code in _INVISIBLE})
    return text
