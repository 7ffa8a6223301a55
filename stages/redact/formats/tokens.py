"""Finding providers' tokens."""

from __future__ import annotations

from membrick.stages.redact.formats.token_formats import EXACT_FORMATS, TOKEN_FORMATS
from membrick.stages.redact.signs import TOKEN_BYTES
from membrick.stages.redact.survey import note_harmless
from membrick.stages.text import BASE64_BYTES, DIGITS, LETTERS, byte_mask, compiled, has_digit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

_FORMATS = {
    prefix: (kind, alphabet, least) for kind, prefixes, alphabet, least in TOKEN_FORMATS for prefix in prefixes.split()
}
_PREFIXES = {prefix.decode(): prefix for prefix in _FORMATS}  # `in` starts several times faster on a string
_ALNUM_MASK = byte_mask(LETTERS + DIGITS)
_START = rb"(?<![\w+/.~-])|(?<=\\[nrt])"
_END = rb"(?![\w+/~-])"
_OUTLINE = bytes.maketrans(LETTERS + DIGITS, b"x" * 62)
_MANY_BYTES = _LONGEST_TOKEN = 4096
_BLOB_BYTES = 64
_SAMPLE_BYTES = 160
_TELLING_PREFIX = 4  # bytes; a shorter one is also the middle of many words
_MOST_TO_NOTE = 65536


def find_tokens(text: bytes, start: int, window: bytes, runs: set[bytes]) -> Iterator[Span]:
    """Tokens that begin in `window`, the part of `text` at `start`. `runs` are those of `survey`."""
    joined = b" ".join(runs)
    prefixes = _prefixes_in(joined)
    formats = _exact_formats_in(list(filter(has_digit, runs)), joined)
    yield from _find_by_prefix(text, start, window, prefixes)
    for kind, pattern in formats:
        for match in compiled(pattern + _END).finditer(text, start, start + len(window) + _LONGEST_TOKEN):
            if compiled(_START).match(text, match.start()) and not _is_a_name(match[0]):
                yield *match.span(), kind
    if not formats and len(joined) < _MOST_TO_NOTE:
        note_harmless({run for run in runs if not any(map(run.__contains__, prefixes))})


def _exact_formats_in(runs: list[bytes], joined: bytes) -> list[tuple[str, bytes]]:
    """The formats without a prefix that these runs may hold."""
    mask = joined.translate(_ALNUM_MASK)
    marks = joined + joined.translate(_OUTLINE)
    return [
        (kind, pattern)
        for kind, mark, stretch, pattern in EXACT_FORMATS
        if marks.find(mark) >= 0 and (long := b"x" * stretch) in mask
        if any(mark in run + run.translate(_OUTLINE) and long in run.translate(_ALNUM_MASK) for run in runs)
    ]


def _is_a_name(token: bytes) -> bool:
    from membrick.stages.redact.clues.shapes import reads_as_words
    from membrick.stages.redact.clues.values import is_wordy

    return is_wordy(token) or reads_as_words(token)


def _find_by_prefix(text: bytes, start: int, window: bytes, prefixes: list[bytes]) -> Iterator[Span]:
    for prefix in prefixes:
        kind, alphabet, minimum = _FORMATS[prefix]
        found = window.find(prefix)
        while found >= 0:
            end = _token_end(text, start + found, prefix, alphabet, minimum)
            if end:
                yield start + found, end, kind
            found = window.find(prefix, max(found + 1, end - start))


def _prefixes_in(joined: bytes) -> list[bytes]:
    """The tokens' prefixes that a text has.

    One search for each prefix is the cost that matters, so in a long text absent bytes rule most out.
    """
    absent = bytes(byte for byte in TOKEN_BYTES if byte not in joined) if len(joined) > _MANY_BYTES else b""
    possible = (
        [name for name, prefix in _PREFIXES.items() if prefix.translate(None, absent) == prefix]
        if absent
        else _PREFIXES
    )
    return [_PREFIXES[name] for name in filter(joined.decode("latin-1").__contains__, possible)]


def _token_end(text: bytes, at: int, prefix: bytes, alphabet: bytes, minimum: int) -> int:
    """Where the token that starts at `at` ends, or 0 if it is not one."""
    before = text[max(0, at - _BLOB_BYTES) : at]
    glued = before[-1:].isalnum() and before[-2:-1] != b"\\" and before[-3:-2] != b"%"
    if glued and len(prefix) < _TELLING_PREFIX:
        return 0
    if _inside_blob(before, prefix):
        return 0
    body = at + len(prefix)
    if text[body : body + minimum].translate(None, TOKEN_BYTES + b"="):
        return 0
    from membrick.stages.redact.clues.values import is_wordy

    pattern = compiled(alphabet)
    sample = pattern.match(text, body, body + _SAMPLE_BYTES)  # bounded, so that a refusal costs constant time
    if not sample or len(sample[0]) < minimum or is_wordy(sample[0]):
        return 0
    return (pattern.match(text, body) or sample).end()


def _inside_blob(before: bytes, prefix: bytes) -> bool:
    """Whether a prefix stands inside base64.

    Any short prefix turns up by chance in a few megabytes of base64, and an image must stay whole.
    """
    if (
        len(before) < _BLOB_BYTES
        or prefix.translate(None, BASE64_BYTES)
        or before.translate(None, BASE64_BYTES + b"\r\n")
    ):
        return False
    return before != before.lower() and not before.endswith(b"\n")
