"""Checking what callers pass to `MemoryService`."""

import os
import re
from datetime import datetime

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.roots import checkout_of
from membrick.stages import layout

When = datetime | str


def known_kind(kind: str | None) -> str | None:
    """Return `kind` unchanged if it is None or a kind of memory, and raise `InputError` otherwise."""
    if kind is not None and kind not in layout.KINDS:
        raise InputError(f"{kind!r} is not a kind of memory", f"Use one of: {', '.join(layout.KINDS)}.")
    return kind


def as_milliseconds(when: When | None) -> int | None:
    """Return a datetime, or a string such as "3d" or "2026-03-01", in milliseconds since 1970; None for None."""
    if isinstance(when, datetime):
        return round(when.timestamp() * 1000)
    return None if when is None else times.parse_when(when)


def require_positive(count: int) -> None:
    """Raise `InputError` unless a requested count is between 1 and 1,000,000."""
    if not 1 <= count <= 1_000_000:
        raise InputError(f"{count} is not a number of results", "Ask for between 1 and 1,000,000.")


def end_of(when: When | None) -> int | None:
    """Return the exclusive end of the time `when`, in milliseconds since 1970; None for None.

    A day, such as "2026-03-01" or "yesterday", lasts to its end. Any other time is its own end.
    """
    start = as_milliseconds(when)
    if start is None or not isinstance(when, str):
        return start
    if when.strip().lower() in ("today", "yesterday"):
        return times.day_start(start, 1)
    return start + times.DAY if re.fullmatch(r"\d{4}-?\d\d-?\d\d", when.strip()) else start


def project_path(root: str, path: str | os.PathLike[str] | None) -> str | None:
    """Return a path as the store records it: normalized, and relative to the top of its checkout.

    Return None for None and for the top itself, which filters nothing. `root` is the workspace's folder.
    """
    if path is None:
        return None
    spelled = os.path.normpath(path)
    if os.path.isabs(spelled):
        spelled = os.path.relpath(os.path.realpath(spelled), checkout_of(spelled, root))
    return None if spelled == "." else spelled
