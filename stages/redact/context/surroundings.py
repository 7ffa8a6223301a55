"""Secrets that only their surroundings give away. This hands each reader the text as the tool printed it.

Hosts put a label before an output, number its lines, or pack it into a JSON string. Each reader is spared all that.
"""

from __future__ import annotations

import re

from membrick.stages.redact.context.output_labels import LABEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

# The fields in which hosts deliver what a tool printed.
_LABELLED = rb"(?m)^( {0,16}(?:%s: )?%s:) (?=[^\n]{0,200}?[ \t,;|{\[<]|[\w-]{1,80}:\r?$)" % (LABEL, LABEL)
# A line's number, grep's file and line, a diff's plus, or a container's name.
_MARGIN = rb"(?:\A|\n)(?: {0,6}\d{1,6}(?:\t|\xe2\x86\x92| ?\| |: )|[\w./-]{1,99}[:-]\d{1,6}[:-]|\+|[\w-]{1,40}-\d +\| )"
_STRING = rb'"((?:[^"\\\n]++|\\.)*+)"?'
_ESCAPE = rb"\\(?:u([0-9a-fA-F]{4})|(.))"
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_MOST_NESTED_STRINGS = 3
# How far from a lead each reader looks.
_REACH_BYTES = {"records": 16384, "tables": 16384, "commands": 400, "sentences": 0, "webhooks": 0}
_LONGEST_LINE_BYTES = 32768


def find_near(text: bytes, leads: list[tuple[str, int]]) -> Iterator[Span]:
    """For each (detector name, offset) in `leads`, run that detector near the offset and yield the secrets' spans."""
    for reader, reach in _REACH_BYTES.items():
        regions: list[tuple[int, int]] = []
        for at in sorted(at for wanted, at in leads if wanted == reader):
            start, end = _whole_lines(text, at - reach, at + reach)
            if regions and start <= regions[-1][1]:
                start = regions.pop()[0]
            regions.append((start, end))
        for start, end in regions:
            yield from _find_between(text, start, end, {reader})


def find_in_answer(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Yield the span of each secret on the lines of `text[start:end]`, the output of a command like `pass show x`."""
    return _find_between(text, *_whole_lines(text, start, end), {"answer", "records", "tables"})


def _whole_lines(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Return a byte range widened to the ends of its lines, by `_LONGEST_LINE_BYTES` at most on each side."""
    earliest = max(0, start - _LONGEST_LINE_BYTES)
    latest = end + _LONGEST_LINE_BYTES
    line_end = text.find(b"\n", end, latest)
    return max(earliest, text.rfind(b"\n", earliest, max(0, start)) + 1), latest if line_end < 0 else line_end


def _find_between(text: bytes, start: int, end: int, readers: set[str]) -> Iterator[Span]:
    """Run the secret detectors named in `readers` on `text[start:end]`, and yield spans as offsets in all of `text`."""
    return (
        (start + first, start + last, kind) for first, last, kind in _find_with_readers(text[start:end], readers, 0)
    )


def _find_with_readers(text: bytes, readers: set[str], depth: int) -> Iterator[Span]:
    """Yield the span of each secret that the detectors named in `readers`, such as "tables", find in a text.

    Also search with line-number margins blanked, and inside quoted strings. `depth` is the current string nesting.
    """
    # Each view is as long as the text, so that an offset in it is an offset in the text.
    unlabelled = re.sub(_LABELLED, rb"\1\n", text)
    readers_of_text = readers
    if laid_out := readers & {"records", "tables", "answer"}:
        bare, margins = re.subn(_MARGIN, lambda margin: b"\n".rjust(len(margin[0]), b"\r"), unlabelled)
        if margins:
            yield from _run_readers(bare, laid_out)
        if margins * 2 > text.count(b"\n") and margins > 1:  # they hide the indentation; a table's may be a column
            readers_of_text = readers - {"records"}
    yield from _run_readers(unlabelled, readers_of_text)
    if depth < _MOST_NESTED_STRINGS and (b"\\" in text or "answer" in readers):
        yield from _find_in_strings(text, readers, depth)


def _run_readers(text: bytes, readers: set[str]) -> Iterator[Span]:
    """Run the secret detectors named in `readers`, such as "tables", on a text, and yield each secret's span."""
    asked = "answer" in readers
    if asked:
        from membrick.stages.redact.context.answers import find_answers

        yield from find_answers(text)
    if "records" in readers:
        from membrick.stages.redact.context.marked import find_in_records

        yield from find_in_records(text, asked=asked)
    if "tables" in readers:
        from membrick.stages.redact.context.tables import find_in_tables

        yield from find_in_tables(text, asked=asked)
    if "commands" in readers:
        from membrick.stages.redact.context.commands import find_in_commands

        yield from find_in_commands(text)
    if "sentences" in readers:
        from membrick.stages.redact.context.sentences import find_in_sentences

        yield from find_in_sentences(text)
    if "webhooks" in readers:
        from membrick.stages.redact.context.webhooks import find_webhooks

        yield from find_webhooks(text)


def _find_in_strings(text: bytes, readers: set[str], depth: int) -> Iterator[Span]:
    """Unescape each double-quoted string, and search it with the secret detectors named in `readers`.

    Yield the secrets' spans as offsets in `text`. `depth` is how many strings `text` is already nested in.
    """
    for string in re.finditer(_STRING, text):
        if b"\\" not in string[1] and b": " not in string[1]:
            continue
        inside = re.sub(_ESCAPE, _unescaped, string[1])
        if spans := list(_find_with_readers(inside, readers, depth + 1)):
            offsets = _offsets_before_unescaping(text, *string.span(1))
            yield from ((offsets[start], offsets[end], kind) for start, end, kind in spans)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    """Return the UTF-8 bytes that a matched JSON escape sequence stands for."""
    return chr(int(escape[1], 16)).encode(errors="replace") if escape[1] else _ESCAPED.get(escape[2], escape[2])


def _offsets_before_unescaping(text: bytes, start: int, end: int) -> list[int]:
    """Map positions in the unescaped form of `text[start:end]` back to offsets in `text`.

    Item `i` of the list is where unescaped byte `i` came from. One extra, last item is `end`.
    """
    offsets: list[int] = []
    for escape in re.compile(_ESCAPE).finditer(text, start, end):
        offsets += range(start, escape.start())
        offsets += [escape.start()] * len(_unescaped(escape))
        start = escape.end()
    return [*offsets, *range(start, end + 1)]
