"""The days that a prompt names: "yesterday", "last week", "3 days ago", "on Monday", "8 May 2023", "2023-05-08"."""

from __future__ import annotations

import time

from membrick.config.base import times
from membrick.pipeline.index.analysis import plain_words
from membrick.pipeline.index.words import LOOKING_BACK

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name: number for number, full in enumerate(_MONTH_NAMES.split(), 1) for name in (full, full[:3])}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3}


class Period:
    """A span of time from `start` to just before `end`, in milliseconds, and the prompt's words that named it."""

    def __init__(self, start: int, end: int, words: list[str]) -> None:
        self.start = start
        self.end = end
        self.words = words


def period_asked_about(prompt: str, now: int, *, asks: bool) -> Period | None:
    """Return the past period that a prompt refers to, such as "last week", or None. `asks` is True for a question.

    Dates inside code are ignored, and so are those that do not refer to the past, as in "ship this today".
    """
    prose = " ".join(prompt.split("`")[::2]).split()
    said = plain_words(" ".join(word for word in prose if not _is_code(word)))
    period = find_period(said, now)
    if period is None:
        return None
    over = period.end <= now and not any(word in _WEEKDAYS for word in period.words)  # "on Friday" may be to come
    dated = period.words[0].isdigit() and period.words[-1].isdigit()
    return period if not LOOKING_BACK.isdisjoint(said) or (over and (asks or not dated)) else None


def _is_code(word: str) -> bool:
    """Return whether a word looks like code, such as a path, a flag, a call or a quoted value."""
    bare = word.strip(".,;:!?()")
    return any(mark in bare for mark in '._=(/"[') or bare.startswith(("'", "-")) or word.rstrip(".,?").endswith("()")


def find_period(words: list[str], now: int) -> Period | None:
    """Return the period of the first date among lower-case words, else of a phrase such as "last week", else None."""
    places = range(len(words))
    dated = (_calendar_period(words, at, words[at - 1] if at else "", now) for at in places)
    relative = (_relative_period(words[at : at + 3], now) for at in places)
    return next(filter(None, dated), None) or next(filter(None, relative), None)


def _relative_period(words: list[str], now: int) -> Period | None:
    """Return the period that `words` start with, such as "last week" or "3 days ago"; None if they name none."""

    def days(first: int, last: int, length: int) -> Period:
        """Return the period from `first` days ago through `last` days ago.

        `length` is how many words the date phrase has, such as 2 for "last week"; the period keeps those words.
        """
        return Period(times.day_start(now, -first), times.day_start(now, 1 - last), words[:length])

    word, second, third = [*words, "", ""][:3]
    unit = _DAYS_IN.get(second.removesuffix("s"), 0)
    if (word, second, third) == ("day", "before", "yesterday"):
        return days(2, 2, 3)
    if word in ("yesterday", "вчера") or (word, second) == ("last", "night"):
        return days(1, 1, 2 if word == "last" else 1)
    if word in ("today", "сегодня") or (word == "this" and second in ("morning", "afternoon")):
        return days(0, 0, 2 if word == "this" else 1)
    if word in _WEEKDAYS:
        back = (time.localtime(now / 1000).tm_wday - _WEEKDAYS.index(word)) % 7 or 7
        return days(back, back, 1)
    if word in ("last", "past", "this") and unit:
        today = time.localtime(now / 1000)
        gone = {1: 0, 7: today.tm_wday, 30: today.tm_mday - 1, 365: today.tm_yday - 1}[unit]
        # "Last week" means the previous calendar week to some, and about seven days ago to others.
        ranges = {
            "this": (gone, 0),
            "past": (unit, 0),
            "last": (gone + unit + (unit > 7), min(gone + 1, unit // 2 + 1)),
        }
        return days(*ranges[word], 2)
    if third == "ago" and unit and (count := _NUMBERS.get(word) or _number_between(word, 1, 50)):
        slack = unit // 2 + (word == "few")
        return days(count * unit + slack, count * unit - slack, 3)
    return None


def _calendar_period(words: list[str], at: int, before: str, now: int) -> Period | None:
    """Return the period of a date or a month at index `at` of `words`, or None. `before` is the word before it."""
    word, second, third = [*words[at : at + 3], "", ""][:3]
    year = _number_between(word, 1971, 2200)
    month = _number_between(second, 1, 12)
    day = _number_between(third, 1, 31)
    if year and month and day:
        return _day_or_month(year, month, day, words[at : at + 3])
    if word not in _MONTHS:
        return None
    month = _MONTHS[word]
    earlier = words[at - 2] if before == "of" and at > 1 else before
    if day := _number_between(second, 1, 31):
        said = [word, second]
        year = _number_between(third, 1971, 2200)
    else:
        day = _number_between(earlier, 1, 31)
        year = _number_between(second, 1971, 2200)
        said = [earlier, word] if day else [word]
    if not (day or year or before in ("in", "during", "last")):
        return None  # "may" and "march" are also just words
    if not year:
        today = time.localtime(now / 1000)
        year = today.tm_year - ((month, day) > (today.tm_mon, today.tm_mday))
    return _day_or_month(year, month, day, [*said, str(year)])


def _day_or_month(year: int, month: int, day: int, words: list[str]) -> Period:
    """Return the period of one local day, or of the whole month if `day` is 0."""
    if day:
        return Period(times.local_date(year, month, day), times.local_date(year, month, day + 1), words)
    return Period(times.local_date(year, month, 1), times.local_date(year, month + 1, 1), words)


def _number_between(word: str, low: int, high: int) -> int:
    """Return the number that a word such as "8" or "8th" spells, if it is from `low` to `high`; else 0."""
    digits = word[:-2] if word.endswith(("st", "nd", "rd", "th")) else word
    return int(digits) if digits.isdecimal() and len(digits) < 5 and low <= int(digits) <= high else 0
