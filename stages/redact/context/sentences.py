"""A password in a sentence on logging in, signing in, unlocking or credentials."""

from __future__ import annotations

import re

from membrick.stages.redact import signs
from membrick.stages.redact.clues import shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

_TOPIC = re.compile(
    rb"(?i)(?<![\w/.-])(?:(?:log(?:s|ged|ging)?|sign(?:s|ed|ing)?)[ -]?(?:in|on)(?:to|s)?|unlock(?:s|ed|ing)?"
    rb"|authenticat(?:e|es|ed|ing)|credentials?|creds|pass(?:word|phrase|code)s?)(?![\w/(=-]|\.\w)"
)
_SENTENCE_END = re.compile(rb"(?<=\w\w[.?!]) +(?=[A-Z])")
_WORD = re.compile(rb"\S+")
# A password follows one of the first, or comes before one of the second.
_BEFORE = frozenset(
    b"with using use uses is are was were / and enter type try via to password pw pass passphrase passcode code pin "
    b"now it's - : = login creds credentials or be".split()
)
_AFTER = frozenset(b"is as unlocks works gets lets should will was to".split())
_NAMES_AN_ID = frozenset(
    b"id commit request trace build run job session user username account host server pod container ticket version tag "
    b"branch revision hash ref as in on at client tenant key".split()
)
# In a sentence that a person says, unlike in a log, any word that stands out counts.
_PRONOUNS = frozenset(b"i my me you your we our please it the".split())
_ID_WITH_PREFIX = re.compile(rb"[a-z]{2,10}[_-].*")
_WORD_AND_NUMBER = re.compile(
    rb"[A-Za-z]*[a-z]{3}(?:\d{4,}|123)!?|[A-Z][a-z]{2,}\d{2,}[a-z]{3,}\d*|[a-z]{4,}\d{2,}[a-z]{4,}\d*"
)
_HEX_KEY_LENGTHS = (16, 20, 24, 32, 48)  # hex of any other length is taken for a commit, a digest or an id
_REACH_BYTES = 160


def find_in_sentences(text: bytes) -> Iterator[Span]:
    """Yield the span of each password in a sentence about logging in, unlocking or credentials."""
    lower = text.lower()
    for start, end in signs.lines_with_any(lower, signs.OF_SENTENCES):
        done = start
        for topic in _TOPIC.finditer(text, start, end):
            if topic.end() > done:
                first, done = _sentence_around(text, topic, start, end)
                yield from _find_passwords(text, first, done, end)


def _sentence_around(text: bytes, topic: re.Match[bytes], line_start: int, line_end: int) -> tuple[int, int]:
    """Return the start and end of the sentence that holds the match `topic`, within its line and `_REACH_BYTES`."""
    first = max(line_start, topic.start() - _REACH_BYTES)
    last = min(line_end, topic.end() + _REACH_BYTES)
    for gap in _SENTENCE_END.finditer(text, first, last):
        if gap.end() > topic.start():
            return first, gap.start()
        first = gap.end()
    return first, last


def _find_passwords(text: bytes, start: int, end: int, line_end: int) -> Iterator[Span]:
    """Yield the span of each password-like word in the sentence at `start:end`, if context or spelling supports it.

    That takes a cue such as "with" beside it, or mixed case in prose. The last word may extend to `line_end`.
    """
    words = [word for word in _WORD.finditer(text, start, min(line_end, end + _REACH_BYTES)) if word.start() < end]
    said = [b"", *(word[0].lower().strip(b",(`*\"'") for word in words), b""]
    is_prose = not _PRONOUNS.isdisjoint(said)
    for index, word in enumerate(words):
        before = said[index]
        after = said[index + 2]
        value = word[0].rstrip(b".,;:?)").strip(b"(`*\"'")
        introduced = before in _BEFORE or before.endswith(b":")
        if before.rstrip(b":") in _NAMES_AN_ID and not re.match(rb"[\w.@-]+[/:]", value):
            continue
        if pair := re.fullmatch(rb"[A-Za-z][\w.@-]{1,40}[/:]([^/:]+)", value):  # the user comes first
            value = pair[1]
            introduced = introduced or before == b"as"
        stands_out = is_prose and not (value.islower() or value.isupper() or _WORD_AND_NUMBER.fullmatch(value))
        if (introduced or after in _AFTER or stands_out) and _is_password(value):
            at = word.start() + word[0].rindex(value)
            yield at, at + len(value), "password"


def _is_password(word: bytes) -> bool:
    """Return whether a word in a sentence has a password's shape, and not that of an id, a commit, a path or code."""
    if not signs.has_mixed_word(word) and not shapes.has_symbols(word):
        return False
    if not shapes.could_be_password(word) or _ID_WITH_PREFIX.fullmatch(word) or set(word) & set(b"\"'`=(){}[]<>/\\"):
        return False
    if shapes.HEX.fullmatch(word) or shapes.UUID.fullmatch(word):
        return len(word) in _HEX_KEY_LENGTHS
    is_noise = word.isalnum() and (len(word) >= 12 or not word.isupper()) and shapes.is_random(word, 8)
    return is_noise or shapes.has_symbols(word) or bool(_WORD_AND_NUMBER.fullmatch(word))
