"""Checking what callers pass to `MemoryService`."""

from datetime import datetime

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.stages import layout

When = datetime | str


def known_kind(kind: str | None) -> str | None:
    """Returns the kind, or raises if it is not one."""
    if kind is not None and kind not in layout.KINDS:
        raise InputError(f"{kind!r} is not a kind of memory", f"Use one of: {', '.join(layout.KINDS)}.")
    return kind


def moment(when: When | None) -> int | None:
    """A time as a caller gave it, in milliseconds since 1970."""
    if isinstance(when, datetime):
        return round(when.timestamp() * 1000)
    return None if when is None else times.parse_when(when)


def require_positive(count: int) -> None:
    if not 1 <= count <= 1_000_000:
        raise InputError(f"{count} is not a number of results", "Ask for between 1 and 1,000,000.")
