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
    Headings = dict[tuple[int, bytes], list[Cell]]  # for a row and its separator, the first row of its table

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
_LONGEST_LINE_BYTES = 4096
_MOST_ROWS_ABOVE = 200


def find_in_tables(text: bytes, *, asked: bool) -> Iterator[Span]:
    """Yield the span of each table cell that the name of its column or its row shows to be a secret.

    With `asked`, the text is the output of a command that asked for a secret, so a column of values counts too.
    """
    text = _CELL_TAG.sub(lambda tag: (b"|" if tag[1] else b"").ljust(len(tag[0])), text)
    lower = text.lower()
    wanted = (*signs.NAME_TRIGGERS, b"value") if asked else signs.NAME_TRIGGERS
    done = -1  # rows up to here stand under a heading that was read
    headings: Headings = {}
    for start, end in sorted(signs.lines_with_any(lower, wanted)):
        line = text[start:end]
        if len(line) > _LONGEST_LINE_BYTES:
            continue
        for separator in [each for each in _SEPARATORS if re.search(each, line)][:2]:
            cells = _cells(line, separator)
            if start > done and (columns := _secret_columns(cells, asked)):
                for row, row_cells in _rows_below(text, end + 1, separator, cells):
                    done = row
                    for number, name in columns.items():
                        yield from _if_secret(row, row_cells[number], name)
            if separator in _PLAIN_GAPS or (separator in _CSV and not _CODE.search(line)):
                yield from _find_in_row(text, start, separator, cells, headings)


def _cells(line: bytes, separator: bytes) -> list[Cell]:
    """Split a line at the pattern `separator`, and return each cell's offset and its text without quotes."""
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
    """Return whether a row's cells could all be column labels, with none that is prose or a random value."""
    labels = [label for _, label in cells]
    is_value = any(label in values.GRAMMAR or shapes.is_random(label, 10) for label in labels)
    return all(map(_HEADING.fullmatch, labels)) and not is_value


def _secret_columns(cells: list[Cell], asked: bool) -> dict[int, bytes]:
    """Return {column index: label} for the columns that a heading row marks as secret; {} if `cells` is no heading.

    With `asked` (the table is output of a command that asked for a secret), a column such as "value" counts too.
    """
    if len(cells) < 2 or not _is_heading(cells):
        return {}
    labels = [b"secret" if asked and label.lower() in _VALUE_HEADINGS else label for _, label in cells]
    return {number: label for number, label in enumerate(labels) if _is_credential_label(label)}


def _is_credential_label(label: bytes) -> bool:
    """Return whether a cell's text is a short label that names a credential, as `API key` does."""
    return bool(_HEADING.fullmatch(label)) and label.count(b" ") <= 3 and bool(names.strength(label))


def _if_secret(row: int, cell: Cell, name: bytes) -> Iterator[Span]:
    """Yield the span of a cell, in the row at offset `row`, if its value is a secret under the label `name`."""
    at, value = cell
    if shapes.is_secret_under(name, value):
        yield row + at, row + at + len(value), names.kind_of(name)


def _rows_below(text: bytes, start: int, separator: bytes, heading: list[Cell]) -> Iterator[tuple[int, list[Cell]]]:
    """Yield (offset, cells) for each table row from offset `start` on, splitting at the pattern `separator`.

    Stop at a blank line, or at one whose cells do not match the columns of `heading`.
    """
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
    """Return the offset at which the line at `start` ends; -1 if it is too long to be a table's row."""
    end = text.find(b"\n", start, start + _LONGEST_LINE_BYTES)
    return len(text) if end < 0 and len(text) - start < _LONGEST_LINE_BYTES else end


def _cells_under(heading: list[Cell], words: list[Cell]) -> list[Cell]:
    """Match a row's words to the heading's labels by start column, and return one cell per label.

    Return [] if fewer than two line up. This handles aligned tables in which a cell is empty or contains a space.
    """
    starts = dict(words)
    cells = [(at, starts.get(at, b"")) for at, _ in heading]
    return cells if sum(bool(cell) for _, cell in cells) >= 2 else []


def _find_in_row(text: bytes, row: int, separator: bytes, cells: list[Cell], headings: Headings) -> Iterator[Span]:
    """Yield the span of the secret in the row at offset `row`, if an earlier cell of it is a credential-like name.

    `headings` caches the heading that was found above each row.
    """
    number = next((number for number, (_, cell) in enumerate(cells[:-1]) if _is_credential_label(cell)), None)
    if number is None:
        return
    name = cells[number][1]
    if any(shapes.is_secret_under(name, cell) for _, cell in cells[number + 1 :]):
        heading = headings[row, separator] = _heading_cells(text, row, separator, len(cells), headings)
        if (column := _value_column(heading, number)) is not None:
            yield from _if_secret(row, cells[column], name)


def _heading_cells(text: bytes, row: int, separator: bytes, width: int, headings: Headings) -> list[Cell]:
    """Return the cells of the table heading above the row at offset `row`; [] if there is none.

    The heading is the nearest row with a label such as "value", or else the topmost with `width` cells. `separator` is
    the pattern between cells, and `headings` caches the results for earlier rows.
    """
    heading: list[Cell] = []
    for _ in range(_MOST_ROWS_ABOVE):
        end = row - 1
        row = text.rfind(b"\n", 0, max(0, row - 1)) + 1
        line = text[row : max(0, end)]
        if line.strip() and _RULED_LINE.fullmatch(line):
            continue
        if len(line) > _LONGEST_LINE_BYTES or len(cells := _cells(line, separator)) != width:
            break
        heading = cells
        if (row, separator) in headings:
            return headings[row, separator] or heading
        if any(label.lower() in _VALUE_HEADINGS for _, label in heading):
            break
    return heading


def _value_column(heading: list[Cell], name_column: int) -> int | None:
    """Return the index of the column that holds the values for the names in `name_column`, or None.

    Prefer a later column headed "value" or the like. Otherwise take the next one, unless it holds metadata such as ids.
    """
    endings = [(names.words_of(label) or [b""])[-1] for _, label in heading] if _is_heading(heading) else []
    for number, ending in enumerate(endings):
        if ending in _VALUE_HEADINGS and number > name_column:
            return number
    return None if endings and endings[name_column + 1] in _FACT_HEADINGS else name_column + 1
