"""The cheap look that decides which rules a text needs, so that a hook loads only those. Most texts need none."""

from __future__ import annotations

from membrick.stages.redact.signs import (
    CONTEXT_TRIGGERS,
    HOOK,
    NAME_TRIGGERS,
    PRIVATE,
    RULE_TRIGGERS,
    SHORTEST_TOKEN,
    TOKEN_BYTES,
    lines_with,
)
from membrick.stages.text import DIGITS, LETTERS, byte_mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ahocorasick_rs import AhoCorasick

_ONLY_NAME_TRIGGERS = frozenset(NAME_TRIGGERS).difference(RULE_TRIGGERS, CONTEXT_TRIGGERS)
_SIGNS = {sign.decode(): sign for sign in (*NAME_TRIGGERS, *RULE_TRIGGERS, *CONTEXT_TRIGGERS, PRIVATE)}
_GAPS_IN_A_PHRASE = 11  # a wallet's phrase has twelve words or more
# Common signs, and what else their line must have.
_CONFIRMED_BY: dict[bytes, Callable[[bytes], bool]] = {
    b"://": lambda line: b"@" in line,
    **dict.fromkeys((b"conn ", b"connect "), lambda line: b"@" in line and b"/" in line),
    b"sudo -": lambda line: b"|" in line or b"<<<" in line,
    HOOK: lambda line: b"://" in line,
    b"seed": lambda line: (
        b"phrase" in line or b"word" in line or line.count(b" ", line.find(b"seed")) >= _GAPS_IN_A_PHRASE
    ),
}

# A sign with one of these in it is searched for only where that is found.
_STEMS = (
    "pass", "key", "auth", "private", "hook", "sig", "log", "sec", "conn", "cred", "sql", "fill", "bind", "pdp ",
    " -", "-p", "-u", "@",
)  # fmt: skip


def _signs_by_stem() -> dict[str, list[str]]:
    """Group the redaction keywords by shared substring: {substring: keywords}. Any other keyword is its own group."""
    left = set(_SIGNS)
    groups = {}
    for stem in _STEMS:
        groups[stem] = [sign for sign in left if stem in sign]
        left.difference_update(groups[stem])
    return groups | {sign: [sign] for sign in left}


_BY_STEM = _signs_by_stem()
_TOKEN_MASK = byte_mask(TOKEN_BYTES)
_SHAPE = bytes.maketrans(LETTERS + DIGITS, b"a" * 26 + b"A" * 26 + b"0" * 10)
# What a token has, and a path or a name seldom: a digit before a letter, restless case, or one kind of byte for long.
_NOISE = ("0a", "0A", "aAA", "AAa", "aAaA", "a" * 16, "A" * 14, "0" * 10)
_MOST_CACHED_BYTES = 16 << 20
_BYTES_PER_LINE = 64  # what Python spends on each
_MOST_RUNS_TO_LOCATE = 20  # each costs a search
_MOST_CACHED_RUNS = 20_000
_LONGEST_CACHED_RUN_BYTES = 200
_LONGEST_LABEL_BYTES = 128  # as an id is, which is not worth remembering


class _HarmlessCache:
    """This process's cache of lines that trigger no redaction rule, and of runs of bytes that hold no token.

    Agents read the same files and run the same tests again and again. `size` estimates the lines' memory in bytes.
    """

    lines: set[bytes] = set()  # noqa: RUF012
    size = 0
    runs: set[bytes] = set()  # noqa: RUF012


class _Search:
    """How this process searches for the signs: with `automaton`, or if that is None, stem by stem."""

    automaton: AhoCorasick | None = None


def expect_much_text() -> None:
    """From now on, search for all the signs in one pass, with a library that a hook cannot afford to import.

    On the newest Pythons that library is not installed, and the search stays as it is.
    """
    try:
        from ahocorasick_rs import AhoCorasick
    except ImportError:
        return
    _Search.automaton = AhoCorasick(_SIGNS, store_patterns=True)


def survey(window: bytes) -> tuple[set[bytes], set[bytes]]:
    """Pre-scan a text: return the redaction keywords in it, and its random-looking strings that could be tokens.

    Lines that have neither are cached, and skipped from then on.
    """
    lines = set(window.split(b"\n")) - _HarmlessCache.lines
    if not lines:
        return set(), set()
    fresh = b"\n".join(lines)
    lower = fresh.lower()
    found = _signs_in(lower)
    runs = _random_looking_runs(fresh)
    if not found and len(fresh) <= _LONGEST_LABEL_BYTES:
        return found, runs
    signed = {sign: _confirmed_lines(lower, sign) for sign in found - _ONLY_NAME_TRIGGERS}
    if not found.isdisjoint(NAME_TRIGGERS):  # most that have such a sign are mere words
        from membrick.stages.redact.clues.names import lines_with_names

        for sign, line in lines_with_names(fresh, lower, found):
            signed.setdefault(sign, []).append(line)
    if len(runs) <= _MOST_RUNS_TO_LOCATE:
        for places in [*signed.values(), *[lines_with(fresh, run) for run in runs]]:
            lines.difference_update([fresh[start:end] for start, end in set(places)])
        _cache_harmless_lines(lines, len(fresh))
    return {sign for sign, places in signed.items() if places}, runs


def _confirmed_lines(lower: bytes, sign: bytes) -> list[tuple[int, int]]:
    """Return (start, end) for each line of the lower-case text `lower` that has the redaction keyword `sign`.

    For a common keyword the line must also pass a test in `_CONFIRMED_BY`: `://`, say, also needs an `@`.
    """
    lines = lines_with(lower, sign)
    if confirms := _CONFIRMED_BY.get(sign):
        return [(start, end) for start, end in lines if confirms(lower[start:end])]
    return lines


def _cache_harmless_lines(lines: set[bytes], size: int) -> None:
    """Remember lines that hold no hint of a secret, so that later scans skip them. Empty the cache first if full.

    `size` is the lines' length in bytes, which counts towards the cache's limit.
    """
    if _HarmlessCache.size > _MOST_CACHED_BYTES:
        _HarmlessCache.lines = set()
        _HarmlessCache.size = 0
    _HarmlessCache.lines |= lines
    _HarmlessCache.size += size + _BYTES_PER_LINE * len(lines)


def _signs_in(lower: bytes) -> set[bytes]:
    """Return each of the rules' trigger strings that occurs in a lower-case text."""
    text = lower.decode("latin-1")  # `in` starts several times faster on a string than on bytes
    if _Search.automaton is not None:
        return {_SIGNS[sign] for sign in _Search.automaton.find_matches_as_strings(text, overlapping=True)}
    return {_SIGNS[sign] for stem in filter(text.__contains__, _BY_STEM) for sign in _BY_STEM[stem] if sign in text}


def _random_looking_runs(window: bytes) -> set[bytes]:
    """Return the long, unbroken strings in a text that look random enough to contain an API token.

    Cache the other long strings as harmless, so that later scans skip them.
    """
    mask = window.translate(_TOKEN_MASK) + b" "
    long = b"x" * SHORTEST_TOKEN
    runs = set()
    start = mask.find(long)
    while start >= 0:
        end = mask.find(b" ", start)
        runs.add(window[start:end])
        start = mask.find(long, end)
    runs = runs - _HarmlessCache.runs
    if not runs:
        return runs
    noisy = {run for run in runs if any(map(run.translate(_SHAPE).decode().__contains__, _NOISE))}
    note_harmless(runs - noisy)
    return noisy


def note_harmless(runs: set[bytes]) -> None:
    """Cache the strings in `runs` as containing no API token, so that later searches for secrets skip them."""
    if len(_HarmlessCache.runs) > _MOST_CACHED_RUNS:
        _HarmlessCache.runs = set()
    _HarmlessCache.runs.update(run for run in runs if len(run) <= _LONGEST_CACHED_RUN_BYTES)
