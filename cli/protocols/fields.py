"""Reading a payload's fields, which a host may send in any shape."""

from __future__ import annotations

from membrick.config.base import jsontext
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Payload = dict[str, "Any"]  # quoted, since a hook cannot afford to import typing


def as_text(value: object) -> str:
    """Return a payload's field as a string, though the host may have sent a number, content blocks or nothing.

    Content blocks give their texts, a line each, and None gives "".
    """
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return as_text(value.get("text"))
    return "" if value is None else str(value)


def as_dict(value: object) -> Payload:
    """Return `value` if it is a dict, and otherwise {}."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return `value` if it is a list, and otherwise []."""
    return value if isinstance(value, list) else []


def unpacked(value: object, opening: str = "") -> object:
    """Return `value` parsed as JSON if it is a string that starts with the prefix `opening`, such as "{".

    Return any other value, or invalid JSON, unchanged.
    """
    if isinstance(value, str) and value.startswith(opening):
        try:
            return jsontext.loads(encode(value))
        except (ValueError, RecursionError):
            pass
    return value
