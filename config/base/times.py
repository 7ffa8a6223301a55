"""Moments, kept as milliseconds since 1970 in UTC."""

from __future__ import annotations

import sys
import time

from membrick.config.base.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

DAY = 86_400_000  # in milliseconds
_LATEST_MS = 253_402_300_799_000  # the end of the year 9999
_MS_BY_UNIT = {"m": 60_000, "h": 3_600_000, "d": DAY, "w": 7 * DAY}


def now() -> int:
    """Return the current time in milliseconds since 1970."""
    return time.time_ns() // 1_000_000


def iso(moment: int) -> str:
    """Return a time in milliseconds since 1970 as ISO 8601 text in UTC."""
    seconds, milliseconds = divmod(moment, 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + (f".{milliseconds:03}Z" if milliseconds else "Z")


def day_start(moment: int, days_later: int = 0) -> int:
    """Return the local midnight that starts the day of `moment`, or the day `days_later` after it.

    Both times are in milliseconds since 1970.
    """
    year, month, day = time.localtime(moment / 1000)[:3]
    return local_date(year, month, day + days_later)


def local_date(year: int, month: int, day: int) -> int:
    """Return the local midnight that starts a date, in milliseconds since 1970.

    A month or day out of range rolls over.
    """
    return int(time.mktime((year, month, day, 0, 0, 0, 0, 0, -1))) * 1000


def parse(value: object) -> int | None:
    """Return a timestamp as milliseconds since 1970, or None if it is not a time in the years 1970 to 9999.

    `value` is ISO 8601 text (UTC unless it says otherwise), or an epoch in seconds, milli-, micro- or nanoseconds.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = str(value).strip().upper()
    moment = _from_iso(text) if isinstance(value, str) else None
    if moment is None:
        try:
            number = float(text) * 1000
            while 1e14 <= number < 1e23:
                number /= 1000
            moment = round(number)
        except (ValueError, OverflowError):
            return None
    return moment if 0 <= moment <= _LATEST_MS else None


def _from_iso(text: str) -> int | None:
    """Return upper-case ISO 8601 text as milliseconds since 1970, or None if it is not such a time.

    It also takes forms that `fromisoformat` refuses: a bare year or month, an ordinal date, 24:00 and a leap second.
    """
    module = sys.modules.get("_datetime") or _datetime_module()
    if text[10:11] == "T" and text.endswith(("Z", "+00:00")):  # as hosts write it
        try:
            return round(float(module.datetime.fromisoformat(text).timestamp()) * 1000)
        except ValueError:
            pass
    if text[:4].isdigit() and (len(text) == 4 or (len(text) == 7 and text[4] == "-")):  # a year, or a month
        text = f"{text}-01-01"[:10]
    if text.replace(".", "").isdigit() and len(text) != 8:
        return None
    day, _, clock = text.removesuffix(" UTC").replace(" ", "T", 1).replace(" ", "").partition("T")
    extra_ms = 0
    if clock.startswith("24"):
        clock = "00" + clock[2:]
        extra_ms = DAY
    elif clock[5:8] == ":60":  # a leap second
        clock = f"{clock[:6]}59{clock[8:]}"
        extra_ms = 1000
    digits = day.replace("-", "")
    if digits.isdigit() and len(digits) == 7:  # an ordinal date
        day = f"{digits[:4]}-01-01"
        extra_ms += (int(digits[4:]) - 1) * DAY
    try:
        parsed = module.datetime.fromisoformat(f"{day}T{clock}" if clock else day)
        seconds: float = parsed.replace(tzinfo=parsed.tzinfo or module.UTC).timestamp()
        return round(seconds * 1000) + extra_ms
    except (ValueError, OverflowError):
        return None


def _datetime_module() -> ModuleType:
    """Import and return CPython's `_datetime`, which loads faster, or else the public `datetime` module."""
    try:
        return __import__("_datetime")  # Python 3.11's `datetime` first builds a pure Python copy
    except ImportError:
        return __import__("datetime")


def parse_when(text: str) -> int:
    """Return a time that a person typed as milliseconds since 1970. Raise InputError if the text is not a time.

    It may be a date or time, an age such as `3d`, `today` or `yesterday`.
    """
    word = text.strip().lower()
    if word in ("today", "yesterday"):
        return day_start(now(), 0 if word == "today" else -1)
    if word[:-1].isdecimal() and word[-1:] in _MS_BY_UNIT:
        return max(0, now() - int(word[:-1]) * _MS_BY_UNIT[word[-1]])
    moment = None if word.isdigit() and len(word) < 8 else parse(word)  # "2026" is no epoch that anyone means
    if moment is None:
        raise InputError(f"{text!r} is not a time", "Use 2026-03-01, 2026-03-01T09:30:00Z, 12h, 3d, 2w or yesterday.")
    return moment
