"""Finding providers' tokens."""

from __future__ import annotations

from membrick.stages.redact.token_formats import SHORTEST, TOKEN_FORMATS
from membrick.stages.redact.values import is_wordy
from membrick.stages.text import BASE64_BYTES, byte_mask, compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Span = tuple[int, int, str]

_TOKEN_BYTES = BASE64_BYTES + b"_-.~"
_MASK = byte_mask(_TOKEN_BYTES)
_LONG = b"x" * SHORTEST
_FORMATS = {
    prefix: (kind, alphabet, least) for kind, prefixes, alphabet, least in TOKEN_FORMATS for prefix in prefixes.split()
}
_harmless: set[bytes] = set()  # runs known to hold no prefix


def find_tokens(text: bytes, start: int, window: bytes) -> Iterator[Span]:
    """Tokens whose prefix lies in `window`, the part of `text` that begins at `start`."""
    for prefix in _prefixes_in(_long_runs(window)):
        kind, alphabet, minimum = _FORMATS[prefix]
        found = window.find(prefix)
        while found >= 0:
            end = _token_end(text, start + found, prefix, alphabet, minimum)
            if end:
                yield start + found, end, kind
            found = window.find(prefix, max(found + 1, end - start))


def _prefixes_in(runs: set[bytes]) -> list[bytes]:
    """One search for each prefix is the cost that matters, so runs seen before and absent bytes rule most out."""
    runs -= _harmless
    joined = b" ".join(runs)
    if not joined:
        return []
    absent = bytes(byte for byte in _TOKEN_BYTES if byte not in joined) if len(joined) > 4096 else b""
    possible = [prefix for prefix in _FORMATS if prefix.translate(None, absent) == prefix] if absent else _FORMATS
    found = [prefix for prefix in possible if prefix in joined]
    if len(joined) < 65536:
        if len(_harmless) > 20_000:
            _harmless.clear()
        for prefix in found:
            runs = {run for run in runs if prefix not in run}
        _harmless.update(run for run in runs if len(run) < 200)
    return found


def _long_runs(window: bytes) -> set[bytes]:
    mask = window.translate(_MASK) + b" "
    runs = set()
    start = mask.find(_LONG)
    while start >= 0:
        end = mask.find(b" ", start)
        runs.add(window[start:end])
        start = mask.find(_LONG, end)
    return runs


def _token_end(text: bytes, at: int, prefix: bytes, alphabet: bytes, minimum: int) -> int:
    """Where the token that starts at `at` ends, or 0 if it is not one."""
    before = text[max(0, at - 64) : at]
    glued = before[-1:].isalnum() and before[-2:-1] != b"\\" and before[-3:-2] != b"%"
    if glued and len(prefix) < 4:
        return 0
    if _inside_blob(before, prefix):
        return 0
    pattern = compiled(alphabet)
    body = at + len(prefix)
    sample = pattern.match(text, body, body + 160)  # bounded, so that a refusal costs constant time
    if not sample or len(sample[0]) < minimum or is_wordy(sample[0]):
        return 0
    return (pattern.match(text, body) or sample).end()


def _inside_blob(before: bytes, prefix: bytes) -> bool:
    """Any short prefix turns up by chance in a few megabytes of base64, and an image must stay whole."""
    if len(before) < 64 or prefix.translate(None, BASE64_BYTES) or before.translate(None, BASE64_BYTES + b"\r\n"):
        return False
    return before != before.lower() and not before.endswith(b"\n")
