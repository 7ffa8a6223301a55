"""Running the built-in rules over a text. Each group of rules is loaded only when `signs` calls for it.

Windows only decide where to look. Each match is made on more than the window, so no edge can cut a secret in two.
"""

from __future__ import annotations

from membrick.stages import layout
from membrick.stages.redact import signs
from membrick.stages.redact.span import MARKER
from membrick.stages.redact.survey import survey
from membrick.stages.text import without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from membrick.stages.redact.clues.names import Mention
    from membrick.stages.redact.span import Span

WINDOW = 1 << 20
_OVERLAP_BYTES = 512
_OUTPUTS = ("result", "error")
_COMMAND_BYTES = 8192
_LONGEST_MARKER_BYTES = 40
_MOST_PASSES = 4
_INSIDE_A_CHARACTER = range(0x80, 0xC0)  # UTF-8's continuation bytes


def clean_parts(kind: str, parts: dict[str, bytes]) -> None:
    """Redact credentials in an event's parts, in place. A tool call's input helps to spot secrets in its output."""
    is_tool = kind in layout.TOOL_KINDS
    if "input" in parts:
        parts["input"] = remove_credentials(parts["input"])
    for name in parts:
        if name == "text":
            parts[name] = _clean_laid_out(parts[name], is_tool=is_tool)
        elif name in _OUTPUTS:
            parts[name] = remove_credentials(parts[name], output_of=parts.get("input", b""))
        elif name != "input":
            parts[name] = remove_credentials(parts[name])


def _clean_laid_out(text: bytes, *, is_tool: bool) -> bytes:
    """Return a stored or exported capture's text, whose parts are already joined, without its credentials."""
    opening = layout.LABELS["input"]
    if not is_tool:
        text = remove_credentials(text)
    if not text.startswith(opening):
        return remove_credentials(text, output_of=b"") if is_tool else text
    output_at = layout.compose({"text": text})[1]
    cut = output_at - len(layout.GAP) if output_at else len(text)
    call = remove_credentials(text[:cut])
    return call + remove_credentials(text[cut:], output_of=call.removeprefix(opening))


def remove_credentials(text: bytes, *, output_of: bytes | None = None) -> bytes:
    """Return `text` with each secret replaced by `[REDACTED:kind]`. Doing it twice changes nothing.

    For a tool's output, `output_of` is the call's input.
    """
    if b"\x1b" in text:
        # Colour can split a name from its value, as grep's does. A text gives up its colour only to lose a secret.
        plain = without_escapes(text)
        if (cleaned := _redact_until_clean(plain, output_of)) is not plain:
            return cleaned
    return _redact_until_clean(text, output_of)


def safe_line(message: object, limit: int = 600) -> str:
    """Return a message as one printable line of at most `limit` characters, with no credential, for logs and errors."""
    cleaned = remove_credentials(str(message).encode("utf-8", "replace")).decode("utf-8", "replace")
    return "".join(char if char.isprintable() else " " for char in " ".join(cleaned.split())[:limit])


def replace(text: bytes, spans: Iterable[Span]) -> bytes:
    """Return `text` with `[REDACTED:kind]` in place of each span, and one such marker for spans that overlap.

    A span that starts inside a marker is skipped. If nothing is replaced, the result is the same object as `text`.
    """
    pieces: list[bytes | memoryview] = []
    done = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        marker = text.rfind(MARKER, max(0, start - _LONGEST_MARKER_BYTES), start + len(MARKER))
        is_in_marker = marker >= 0 and b"]" not in text[marker:start]
        if start >= end or is_in_marker:
            continue
        start, end = _whole_characters(text, start, end)
        if start >= done:
            pieces += memoryview(text)[done:start], MARKER + kind.encode() + b"]"
        done = max(done, end)
    return b"".join([*pieces, memoryview(text)[done:]]) if pieces else text


def _whole_characters(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Widen a byte range to whole UTF-8 characters, since rules count bytes and invalid UTF-8 cannot be stored."""
    while start > 0 and text[start] in _INSIDE_A_CHARACTER:
        start -= 1
    while end < len(text) and text[end] in _INSIDE_A_CHARACTER:
        end += 1
    return start, end


def _redact_until_clean(text: bytes, output_of: bytes | None) -> bytes:
    """Return a text with markers for its secrets, searching again, a few times at most, until none is left.

    For a tool's output, `output_of` is the call's input. With no secret, the result is the same object as `text`.
    """
    asked = _asks_for_secret(output_of[:_COMMAND_BYTES]) if output_of else False
    # A marker can bring two things within a rule's reach of each other. On huge text the worker's pass is the repeat.
    for _ in range(_MOST_PASSES if len(text) <= WINDOW else 1):
        before = text
        text = replace(text, _find_secrets(text, is_output=output_of is not None, asked=asked))
        if text is before:
            break
    return text


def _asks_for_secret(call: bytes) -> bool:
    """Return True if a tool call's input is a request for a secret, as `pass show x` is.

    The full check is imported only if the input has a keyword that suggests so.
    """
    if max(map(call.lower().find, signs.OF_ASKING)) < 0:
        return False
    from membrick.stages.redact.context.asking import asks_for_secret

    return asks_for_secret(call)


def _find_secrets(text: bytes, *, is_output: bool, asked: bool) -> Iterator[Span]:
    """Yield the start, end and kind of each secret that the built-in rules find in a text.

    `is_output` marks a tool's output, and `asked` an output whose call asked for a secret.
    """
    resume: dict[int, int] = {}
    has_private = False
    for edge in range(0, len(text), WINDOW):
        start = max(0, edge - _OVERLAP_BYTES)
        window = text[start : edge + WINDOW + _OVERLAP_BYTES]
        seen, runs = survey(window)
        if runs:
            from membrick.stages.redact.formats.tokens import find_tokens

            yield from find_tokens(text, start, window, runs)
        if not (seen or asked):
            continue
        lower = window.lower()
        has_private |= signs.PRIVATE in seen
        if not seen.isdisjoint(signs.RULE_TRIGGERS):
            from membrick.stages.redact.formats.rules import find_by_rules

            yield from find_by_rules(text, start, lower, seen, resume)
        named = []
        if not seen.isdisjoint(signs.NAME_TRIGGERS):
            from membrick.stages.redact.clues.names import mentions

            named = mentions(window, lower, seen)
        if named:
            from membrick.stages.redact.assignments.separators import find_after_names

            yield from find_after_names(text, start, named)
        if asked or named or not seen.isdisjoint(signs.CONTEXT_TRIGGERS):
            yield from _find_by_surroundings(text, start, lower, seen, named, asked=asked)
    if has_private:
        from membrick.stages.redact.formats.private import find_private

        yield from find_private(text, is_output=is_output)


def _find_by_surroundings(
    text: bytes, start: int, lower: bytes, seen: set[bytes], named: list[Mention], *, asked: bool
) -> Iterator[Span]:
    """Yield the span of each secret recognized by its context: a command, record, table, sentence or URL.

    Only the slice of `text` at `start` is scanned for clues: `lower` is that slice in lower case, `seen` its redaction
    keywords, `named` its credential-like names. `asked` marks the output of a call that asked for a secret.
    """
    from membrick.stages.redact.context.prefilter import find_places_to_read

    window = text[start : start + len(lower)]
    leads = [(reader, start + at) for reader, at in find_places_to_read(window, lower, seen, named)]
    if leads or asked:
        from membrick.stages.redact.context import surroundings

        yield from surroundings.find_near(text, leads)
        if asked:
            yield from surroundings.find_in_answer(text, start, start + len(window))
