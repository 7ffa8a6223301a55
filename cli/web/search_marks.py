"""Stored text as escaped HTML with a search's words (`stems`) marked, and the excerpts of search hits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice

from markupsafe import Markup, escape

from membrick.stages.printable import fold, printable

_SHORT_STEM_CHARACTERS = 4  # a shorter one is marked only at the start of a word
_ENDING = re.compile(r"[a-z]{1,8}")
_EXCERPT_LINES = 4
_EXCERPT_LINE_CHARACTERS = 200
_LINE_KEY_WORDS = 16
_WORD = re.compile(r"[^\W_]+")


def marked(text: str, stems: Sequence[str] = ()) -> Markup:
    """Return a text as escaped HTML, with <mark> around each word that matches one of a search's `stems`."""
    text = printable(text)
    return _with_marks(text, match_spans(text, stems))


def marked_exactly(text: str, words: str) -> Markup:
    """Return a text as escaped HTML, with <mark> around each literal occurrence of `words`, in any case."""
    text = printable(text)
    return _with_marks(text, (found.span() for found in re.finditer(re.escape(words), text, re.IGNORECASE)))


def search_excerpt(text: str, stems: Sequence[str]) -> Markup:
    """Return an HTML excerpt of a search hit: its first line, and the few lines that match the most search `stems`.

    Matches are highlighted. The first line is always included because it holds the prompt or the command.
    """
    lines = _lines_with_words(text)
    best = sorted(range(1, len(lines)), key=lambda at: _count_stems(lines[at], stems), reverse=True)
    chosen = lines[:1] + [lines[at] for at in sorted(best[: _EXCERPT_LINES - 1])]
    return marked("\n".join(_clip_around_match(line, stems) for line in chosen), stems)


def line_key(text: str, stems: Sequence[str]) -> str:
    """Return a fingerprint of the line of `text` that has the most search `stems`, or "" if no line has any.

    The fingerprint is word hashes joined by "-". `viewer.js` uses it to find a search hit's line in the full text.
    """
    best = max(_lines_with_words(text), key=lambda line: _count_stems(line, stems), default="")
    words = dict.fromkeys(_WORD.findall(_clip_around_match(best, stems).lower())) if _count_stems(best, stems) else {}
    numbers = (reduce(lambda total, letter: (total * 31 + ord(letter)) % 997, word, 0) for word in words)
    return "-".join(map(str, islice(numbers, _LINE_KEY_WORDS)))


def _with_marks(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    """Return a text as escaped HTML, with <mark> around each (start, end) span. Spans must be in order and apart."""
    pieces = []
    at = 0
    for start, end in spans:
        pieces.append(Markup("{}<mark>{}</mark>").format(text[at:start], text[start:end]))
        at = end
    return Markup().join([*pieces, escape(text[at:])])


def _lines_with_words(text: str) -> list[str]:
    """Return the lines of a text that hold a letter or a digit, stripped and without control characters."""
    return [line.strip() for line in printable(text).splitlines() if any(map(str.isalnum, line))]


def _count_stems(line: str, stems: Sequence[str]) -> int:
    """Return how many of a search's word stems occur in a line, in any case."""
    return sum(stem in fold(line) for stem in stems)


def match_spans(text: str, stems: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each match of a search's `stems` in a text, in order and without overlaps.

    Each runs from a stem to the end of its word, or to the next hump of a camelCase name.
    """
    words = (
        rf"(?<![a-z]){re.escape(stem)}" if len(stem) < _SHORT_STEM_CHARACTERS else re.escape(stem)
        for stem in sorted(filter(None, stems), key=len, reverse=True)
    )
    pattern = "|".join(words)
    end = 0
    for stem in re.finditer(pattern, fold(text)) if pattern else ():
        if stem.start() >= end:
            ending = _ENDING.match(text, stem.end())
            end = ending.end() if ending else stem.end()
            yield stem.start(), end


def _clip_around_match(line: str, stems: Sequence[str]) -> str:
    """Return a line cut to an excerpt's width around its first match of `stems`, with "…" where text was cut off."""
    first, _ = next(match_spans(line, stems), (0, 0))
    start = max(0, min(first - _EXCERPT_LINE_CHARACTERS // 4, len(line) - _EXCERPT_LINE_CHARACTERS))
    end = start + _EXCERPT_LINE_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
