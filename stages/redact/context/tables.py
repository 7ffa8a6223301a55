"""Cells that a credential-like name gives away, at the head of their column or at the start of their row."""

from __future__ import annotations

import re

from membrick.stages.redact import signs
from membrick.stages.redact.clues import names, shapes, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

    Cell = tuple[int, bytes]  # its offset in the line, and its text
    Tops = dict[tuple[int, bytes], list[Cell]]  # for a row and its separator, the first row of its table

_BARS = rb"\||\xe2\x94[\x82\x83]|\xe2\x95\x91"
_WIDE = rb"(?<=\S)  ++(?=\S)"
_SPACE = rb"(?<=\S) ++(?=\S)"
_ALIGNED = (_WIDE, _SPACE)
_PLAIN_GAPS = (_BARS, rb"\t", _WIDE)
_CSV = (rb",", rb";")
_SEPARATORS = (*_PLAIN_GAPS, *_CSV, _SPACE, rb":(?=\S)")  # the first two that a line has are tried
_CODE = re.compile(rb"[(\[{]|, .*, ")
_CELL_TAG = re.compile(rb"<(/(?=t[dh]))?/?t[dhr](?: [^<>\n]{0,200})?>")
_RULED_LINE = re.compile(rb"[-=+|:\s\x80-\xff]*")
_HEADING = re.compile(rb"[A-Za-z_#][\w ./#-]{0,60}(?:\([\w ]*\))?|")
_VALUE_HEADINGS = (b"value", b"values", b"data", b"default", b"current", b"computed", b"raw", b"content")
_FACT_HEADINGS = tuple(
    b"id digest hash sha fingerprint checksum type version name commit by owner arn revision".split()
)
_LONGEST_LINE = 4096
_MOST_ROWS_ABOVE = 200


def find_in_tables(text: bytes, *, asked: bool) -> Iterator[Span]:
    """Finds the cells that a column's or a row's name gives away.

    With `asked`, the text answers a request for a secret, so a column of values counts too.
    """
    text = _CELL_TAG.sub(lambda tag: (b"|" if tag[1] else b"").ljust(len(tag[0])), text)
    lower = text.lower()
    wanted = (*signs.OF_NAMES, b"value") if asked else signs.OF_NAMES
    done = -1  # rows up to here stand under a heading that was read
    tops: Tops = {}
    for start, end in sorted(signs.lines_with_any(lower, wanted)):
        line = text[start:end]
        if len(line) > _LONGEST_LINE:
            continue
        for separator in [each for each in _SEPARATORS if re.search(each, line)][:2]:
            cells = _cells(line, separator)
            if start > done and (columns := _secret_columns(cells, asked)):
                for row, row_cells in _rows_below(text, end + 1, separator, cells):
                    done = row
                    for number, name in columns.items():
                        yield from _if_secret(row, row_cells[number], name)
            if separator in _PLAIN_GAPS or (separator in _CSV and not _CODE.search(line)):
                yield from _find_in_row(text, start, separator, cells, tops)


def _cells(line: bytes, separator: bytes) -> list[Cell]:
    """The offset and the text of each cell in a line."""
    cells = []
    start = 0
    for gap in re.finditer(rb'"[^"]*+"|(%s)|\Z()' % separator, line):
        if gap.lastindex:
            cell = line[start : gap.start()]
            inner = cell.strip().strip(b'"`') if len(cell) > 2 else cell.strip()
            cells.append((start + cell.find(inner), inner))
            start = gap.end()
    return cells


def _is_heading(cells: list[Cell]) -> bool:
    labels = [label for _, label in cells]
    is_value = any(label in values.GRAMMAR or shapes.is_random(label, 10) for label in labels)
    return all(map(_HEADING.fullmatch, labels)) and not is_value


def _secret_columns(cells: list[Cell], asked: bool) -> dict[int, bytes]:
    """The number of each column of secrets, and the name that its cells stand under."""
    if len(cells) < 2 or not _is_heading(cells):
        return {}
    labels = [b"secret" if asked and label.lower() in _VALUE_HEADINGS else label for _, label in cells]
    return {number: label for number, label in enumerate(labels) if _is_credential_label(label)}


def _is_credential_label(label: bytes) -> bool:
    return bool(_HEADING.fullmatch(label)) and label.count(b" ") <= 3 and bool(names.strength(label))


def _if_secret(row: int, cell: Cell, name: bytes) -> Iterator[Span]:
    """Yields a cell's span if it is a secret under this name."""
    at, value = cell
    if shapes.is_secret_under(name, value):
        yield row + at, row + at + len(value), names.kind_of(name)


def _rows_below(text: bytes, start: int, separator: bytes, heading: list[Cell]) -> Iterator[tuple[int, list[Cell]]]:
    """Where each row starts, and its cells."""
    while (end := _line_end(text, start)) >= 0 and (line := text[start:end]).strip():
        if not _RULED_LINE.fullmatch(line):
            cells = _cells(line, separator)
            if len(cells) != len(heading) and separator in _ALIGNED:
                cells = _cells_under(heading, _cells(line, _SPACE))
            if len(cells) != len(heading):
                return
            yield start, cells
        start = end + 1


def _line_end(text: bytes, start: int) -> int:
    """Where a line ends; -1 for one too long to be a row."""
    end = text.find(b"\n", start, start + _LONGEST_LINE)
    return len(text) if end < 0 and len(text) - start < _LONGEST_LINE else end


def _cells_under(heading: list[Cell], words: list[Cell]) -> list[Cell]:
    """For aligned columns with an empty cell, or a space in one: the word that starts where each label does."""
    starts = dict(words)
    cells = [(at, starts.get(at, b"")) for at, _ in heading]
    return cells if sum(bool(cell) for _, cell in cells) >= 2 else []


def _find_in_row(text: bytes, row: int, separator: bytes, cells: list[Cell], tops: Tops) -> Iterator[Span]:
    """Finds the secret in a row that starts with a credential-like name."""
    number = next((number for number, (_, cell) in enumerate(cells[:-1]) if _is_credential_label(cell)), None)
    if number is None:
        return
    name = cells[number][1]
    if any(shapes.is_secret_under(name, cell) for _, cell in cells[number + 1 :]):
        top = tops[row, separator] = _heading_cells(text, row, separator, len(cells), tops)
        if (column := _value_column(top, number)) is not None:
            yield from _if_secret(row, cells[column], name)


def _heading_cells(text: bytes, row: int, separator: bytes, width: int, tops: Tops) -> list[Cell]:
    """The cells of the heading above the row at offset `row`; none if this row is the first.

    That is the nearest row that names a column of values, or else the highest with `width` cells.
    """
    top: list[Cell] = []
    for _ in range(_MOST_ROWS_ABOVE):
        end = row - 1
        row = text.rfind(b"\n", 0, max(0, row - 1)) + 1
        line = text[row : max(0, end)]
        if line.strip() and _RULED_LINE.fullmatch(line):
            continue
        if len(line) > _LONGEST_LINE or len(cells := _cells(line, separator)) != width:
            break
        top = cells
        if (row, separator) in tops:
            return tops[row, separator] or top
        if any(label.lower() in _VALUE_HEADINGS for _, label in top):
            break
    return top


def _value_column(top: list[Cell], name_column: int) -> int | None:
    """The column of values.

    The one that the heading calls so, or else the next after the name, unless that holds ids.
    """
    endings = [(names.words_of(label) or [b""])[-1] for _, label in top] if _is_heading(top) else []
    for number, ending in enumerate(endings):
        if ending in _VALUE_HEADINGS and number > name_column:
            return number
    return None if endings and endings[name_column + 1] in _FACT_HEADINGS else name_column + 1
