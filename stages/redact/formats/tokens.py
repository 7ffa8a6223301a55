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
_MANY_BYTES = 4096
_LONGEST_TOKEN_BYTES = 4096
_BLOB_BYTES = 64
_SAMPLE_BYTES = 160
_DISTINCTIVE_PREFIX_BYTES = 4  # a shorter one is also the middle of many words
_MOST_BYTES_TO_CACHE = 65536


def find_tokens(text: bytes, start: int, window: bytes, runs: set[bytes]) -> Iterator[Span]:
    """Yield the span of each API token of a known format, such as `ghp_...`, that begins in `window`.

    `window` is the slice of `text` at offset `start`, and `runs` holds its long, random-looking strings.
    """
    joined = b" ".join(runs)
    prefixes = _prefixes_in(joined)
    formats = _exact_formats_in(list(filter(has_digit, runs)), joined)
    yield from _find_by_prefix(text, start, window, prefixes)
    for kind, pattern in formats:
        for match in compiled(pattern + _END).finditer(text, start, start + len(window) + _LONGEST_TOKEN_BYTES):
            if compiled(_START).match(text, match.start()) and not _is_made_of_words(match[0]):
                yield *match.span(), kind
    if not formats and len(joined) < _MOST_BYTES_TO_CACHE:
        note_harmless({run for run in runs if not any(map(run.__contains__, prefixes))})


def _exact_formats_in(runs: list[bytes], joined: bytes) -> list[tuple[str, bytes]]:
    """Return (kind, pattern) for each token format in `EXACT_FORMATS` that one of the strings in `runs` may match.

    `joined` is all those strings concatenated, which rules most formats out quickly.
    """
    mask = joined.translate(_ALNUM_MASK)
    marks = joined + joined.translate(_OUTLINE)
    return [
        (kind, pattern)
        for kind, mark, stretch, pattern in EXACT_FORMATS
        if marks.find(mark) >= 0 and (long := b"x" * stretch) in mask
        if any(mark in run + run.translate(_OUTLINE) and long in run.translate(_ALNUM_MASK) for run in runs)
    ]


def _is_made_of_words(token: bytes) -> bool:
    """Return whether a would-be token is made of readable words, and so is an identifier and no secret."""
    from membrick.stages.redact.clues.shapes import reads_as_words
    from membrick.stages.redact.clues.values import is_wordy

    return is_wordy(token) or reads_as_words(token)


def _find_by_prefix(text: bytes, start: int, window: bytes, prefixes: list[bytes]) -> Iterator[Span]:
    """Yield the span of each token that starts with one of `prefixes` in `window`, the part of `text` at `start`."""
    for prefix in prefixes:
        kind, alphabet, minimum = _FORMATS[prefix]
        found = window.find(prefix)
        while found >= 0:
            end = _token_end(text, start + found, prefix, alphabet, minimum)
            if end:
                yield start + found, end, kind
            found = window.find(prefix, max(found + 1, end - start))


def _prefixes_in(joined: bytes) -> list[bytes]:
    """Return each known API token prefix, such as `ghp_`, that occurs in a text.

    Searching once per prefix is the main cost, so in a long text, prefixes with a byte that it lacks are skipped.
    """
    absent = bytes(byte for byte in TOKEN_BYTES if byte not in joined) if len(joined) > _MANY_BYTES else b""
    possible = (
        [name for name, prefix in _PREFIXES.items() if prefix.translate(None, absent) == prefix]
        if absent
        else _PREFIXES
    )
    return [_PREFIXES[name] for name in filter(joined.decode("latin-1").__contains__, possible)]


def _token_end(text: bytes, at: int, prefix: bytes, alphabet: bytes, minimum: int) -> int:
    """Return the offset at which the token whose `prefix` is at `at` ends; 0 if no token starts there.

    What follows the prefix must match the pattern `alphabet` for at least `minimum` bytes.
    """
    before = text[max(0, at - _BLOB_BYTES) : at]
    glued = before[-1:].isalnum() and before[-2:-1] != b"\\" and before[-3:-2] != b"%"
    if glued and len(prefix) < _DISTINCTIVE_PREFIX_BYTES:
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
    """Return whether a token's prefix stands in the middle of base64 data, judging by the bytes `before` it.

    Any short prefix turns up by chance in a few megabytes of base64, and an image must stay whole.
    """
    if len(before) < _BLOB_BYTES:
        return False
    has_other_bytes = prefix.translate(None, BASE64_BYTES) or before.translate(None, BASE64_BYTES + b"\r\n")
    if has_other_bytes:
        return False
    return before != before.lower() and not before.endswith(b"\n")
