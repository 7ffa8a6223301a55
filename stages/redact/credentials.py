"""Running the built-in rules over a text.

Windows only decide where to look. Each match is made on the whole text, so no edge can cut a secret in two.
"""

from __future__ import annotations

from membrick.stages.redact import names, values
from membrick.stages.redact.named import Site
from membrick.stages.redact.rules import NAMED, RULES, Rule
from membrick.stages.redact.tokens import find_tokens
from membrick.stages.text import BASE64_BYTES, DIGITS, LETTERS, byte_mask, compiled, without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from re import Match

    from membrick.stages.redact.tokens import Span

WINDOW = 1 << 20
_OVERLAP = 512
_NAME_MASK = byte_mask(LETTERS + DIGITS + b"_-.")


def remove_credentials(text: bytes) -> bytes:
    """`text` with each secret replaced by `[REDACTED:kind]`. Doing it twice changes nothing."""
    if b"\x1b" in text:
        # Colour can split a name from its value, as grep's does. A text gives up its colour only to lose a secret.
        plain = without_escapes(text)
        if (cleaned := _until_clean(plain)) is not plain:
            return cleaned
    return _until_clean(text)


def safe_line(message: object, limit: int = 600) -> str:
    """One printable line with no credential in it, for logs and error messages."""
    cleaned = remove_credentials(str(message).encode("utf-8", "replace")).decode("utf-8", "replace")
    return "".join(char if char.isprintable() else " " for char in " ".join(cleaned.split())[:limit])


def replace(text: bytes, spans: Iterable[Span]) -> bytes:
    """Overlapping spans become one marker. Returns `text` itself when there is nothing to do."""
    pieces: list[bytes | memoryview] = []
    done = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        marker = text.rfind(values.MARKER, max(0, start - 40), start + len(values.MARKER))
        if start >= end or (marker >= 0 and b"]" not in text[marker:start]):
            continue
        if start >= done:
            pieces += memoryview(text)[done:start], values.MARKER + kind.encode() + b"]"
        done = max(done, end)
    return b"".join([*pieces, memoryview(text)[done:]]) if pieces else text


def _until_clean(text: bytes) -> bytes:
    # A marker can bring two things within a rule's reach of each other. On huge text the worker's pass is the repeat.
    for _ in range(4 if len(text) <= WINDOW else 1):
        before, text = text, replace(text, _find(text))
        if text is before:
            break
    return text


def _find(text: bytes) -> Iterator[Span]:
    resume = [0] * len(RULES)
    for edge in range(0, len(text), WINDOW):
        start = max(0, edge - _OVERLAP)
        window = text[start : edge + WINDOW + _OVERLAP]
        lower = window.lower()
        yield from find_tokens(text, start, window)
        has = _Presence(lower)
        yield from _triggered(text, start, lower, has, resume)
        yield from _after_names(text, start, lower)
        if has[b"private"]:
            yield from _key_tails(text, start, lower)


class _Presence(dict[bytes, bool]):
    """Which words a window has, each searched for once."""

    def __init__(self, window: bytes) -> None:
        self._window = window

    def __missing__(self, word: bytes) -> bool:
        found = self[word] = word in self._window
        return found


def _triggered(text: bytes, start: int, lower: bytes, has: _Presence, resume: list[int]) -> Iterator[Span]:
    for number, rule in enumerate(RULES):
        if not has[rule.sign]:
            continue
        at = lower.find(rule.trigger, max(0, resume[number] - start))
        while at >= 0:
            near = not rule.near or any(lower.find(word, max(0, at - 400), at + 400) >= 0 for word in rule.near)
            if near and (match := _match(rule, text, start + at)):
                resume[number] = match.end()
                if match.lastindex and rule.accept(match[match.lastindex]):
                    yield *match.span(match.lastindex), rule.kind
            at = lower.find(rule.trigger, max(at + 1, resume[number] - start))


def _match(rule: Rule, text: bytes, at: int) -> Match[bytes] | None:
    if rule.behind:
        return compiled(rule.pattern).search(text, max(0, at - rule.behind), at + len(rule.trigger))
    return compiled(rule.pattern).match(text, at)


def _after_names(text: bytes, start: int, lower: bytes) -> Iterator[Span]:
    mask = b""
    sites = set()
    for word in names.TRIGGERS:
        at = lower.find(word)
        while at >= 0:
            mask = mask or lower.translate(_NAME_MASK) + b" "
            end = mask.find(b" ", at)
            first = max(mask.rfind(b" ", 0, at) + 1, end - 80)
            # Most are words such as "passed". A short one may be half of "API key", and one after \\ follows an escape.
            if end - first <= 5 or lower[first - 1] == 92 or names.strength(text[start + first : start + end]):
                sites.add((start + first, start + end))
            at = lower.find(word, end)
    done = 0
    for first, end in sorted(sites):
        if first >= done and (span := _value_after(text, first, end)):
            done = span[1]
            yield span


def _value_after(text: bytes, start: int, end: int) -> Span | None:
    if start and text[start - 1] == 92 and text[start] in b"nrt" and not text.startswith(b"token", start):
        start += 1  # the letter of an escaped line break
    name = text[start:end]
    if len(name) <= 5 and text[start - 1 : start] == b" ":  # "API key" is one name
        joined = text[max(0, start - 12) : start - 1].rpartition(b" ")[2].lower() + b"_" + name.lower()
        name = joined if names.strength(joined) == names.STRONG else name
    strength = names.strength(name)
    if not strength or end == len(text):
        return None
    for rule in NAMED:
        if text[end] in rule.lead and (joint := compiled(rule.joint).match(text, end)):
            site = Site(text, start, end, joint.end(), strong=strength == names.STRONG)
            if (found := rule.read(site)) and (strength > names.FAINT or values.is_noise(text[found[0] : found[1]])):
                return *found, kind_of(name)
    return None


def kind_of(name: bytes) -> str:
    lower = name.lower()
    kinds = (b"pass", "password"), (b"pw", "password"), (b"token", "token"), (b"secret", "secret"), (b"key", "key")
    return next((kind for word, kind in kinds if word in lower), "credential")


def _key_tails(text: bytes, start: int, lower: bytes) -> Iterator[Span]:
    """A private key whose first line was cut off, as by `tail`."""
    done = 0
    at = lower.find(b"private key-----")
    while at >= 0:
        footer = lower.rfind(b"-----end", max(done, at - 40), at)
        if footer >= 0:
            first = end = start + footer
            for line in reversed(text[max(start + done, end - 16384) : end].splitlines(keepends=True)):
                body = line.strip()
                if not body or body.translate(None, BASE64_BYTES + b"=") or (len(body) < 16 and first < end):
                    break
                first -= len(line)
            if end - first > 16:
                yield first, start + at + 16, "private-key"
        done = at
        at = lower.find(b"private key-----", at + 1)
