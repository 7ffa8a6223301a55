"""Records and their fields, read alike from JSON, YAML, HCL, TOML, XML and flattened text.

Tools' output is cut short and mixed with other text, so this takes what it can and never fails.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_QUOTED = rb""""(?:[^"\\\n]|\\.){0,16384}+"|'[^'\n]{0,16384}+'"""
_TOKEN = re.compile(
    rb"""(?mx)
      (?P<end>(?:\n|\A)(?:---|\[\[?[\w.-]{1,99}\]\]?)[ \r]*$)
    | (?:\n|\A(?=[ ]|-\s))(?P<margin>[ \t]*+)(?=\S)(?P<dash>-(?:[ ]++|\r*$))?
    | <(?P<tag>[\w:]{1,40})>(?P<inside>[^<\n]{0,4096}+)</(?P=tag)>
    | (?P<open>[{\[]|<[A-Za-z][\w:]{0,40}+(?=\ [\w:-]{1,40}="|>\s*<))
    | (?P<close>[}\]]|/>|</[\w:]{1,40}>)
    | (?<=")>(?P<text>[^<\n]{1,4096}+)(?=</)
    | (?P<key>"[^"\\\n]{1,200}+"(?=\ *[:=])|'[^'\n]{1,200}+'(?=\ *[:=])|[\w./-]{1,200}+(?=\ *(?:=(?!=)|:\s)))
      \ *+(?:=>|[:=])[ \t]*+(?P<value>%s|\[REDACTED:[\w-]+\]|[^\s{\["'][^\s,]*+)?
    | (?P<item>%s)
    | [\w./-]++
    """
    % (_QUOTED, _QUOTED)
)
_REST_OF_LINE = re.compile(rb"(?:(?! #)[^\r\n])*+")
_LONE_ITEM = re.compile(rb"""[^\s"'{\[]\S*+(?<!:)(?=\r*$)""", re.MULTILINE)
_BLOCK_BYTES = 16384
_MOST_OPEN_RECORDS = 64


class Field:
    """A key and its value, or a list's item, in JSON, YAML or the like. `start` and `end` are the value's offsets.

    `key` is in lower case, without punctuation, and is empty for a list's item.
    """

    def __init__(self, name: bytes, text: bytes, start: int, end: int) -> None:
        """Make the field `name` whose value is `text[start:end]`, less any quotes around that."""
        self.quoted = end - start >= 2 and text[start] in b"\"'" and text[end - 1] == text[start]
        self.key = plain(name)
        self.start = start + self.quoted
        self.end = end - self.quoted
        self.value = text[self.start : self.end]


class Record:
    """A mapping or a list in JSON, YAML or the like. `name` and `key` are those of the field which holds it."""

    def __init__(self, name: bytes, floor: int, *, bracketed: bool) -> None:
        """Start an empty record (an object or list) under the key `name`. A line indented less than `floor` ends it."""
        self.name = name
        self.key = plain(name)
        self.floor = floor  # a line that is indented less is outside it
        self.bracketed = bracketed
        self.fields: list[Field] = []
        self.children: list[Record] = []

    def walk(self) -> Iterator[Record]:
        """Yield this record and every record nested in it."""
        waiting = [self]
        while waiting:
            record = waiting.pop()
            waiting += record.children
            yield record

    def all_fields(self) -> Iterator[Field]:
        """Yield the fields of this record and of every record nested in it."""
        return (field for record in self.walk() for field in record.fields)


def plain(name: bytes) -> bytes:
    """Return a name in lower case, without quotes, spaces, dots, dashes or underscores."""
    return name.lower().translate(None, b"\"'_-. ")


def parse(text: bytes) -> Record:
    """Parse any JSON, YAML, HCL, TOML or XML in a text, and return a root record whose children are its records."""
    return _Parser(text).run()


class _Parser:
    """A forgiving parser that builds a tree of records from a text's brackets, tags and indentation."""

    def __init__(self, text: bytes) -> None:
        """Prepare to parse `text`, with only the root record open."""
        self._text = text
        self._open = [Record(b"", -1, bracketed=False)]
        self._pending_key = b""  # the last key, if its value is yet to come
        self._pending_key_indent = 0
        self._indent = 0
        self._line_starts_at = 0

    def run(self) -> Record:
        """Parse the whole text, and return the root record."""
        at = 0
        while token := _TOKEN.search(self._text, at):
            at = token.end()
            if token["margin"] is not None:
                self._start_line(token)
            else:
                at = self._handle_token(token, at)
        return self._open[0]

    def _handle_token(self, token: re.Match[bytes], at: int) -> int:
        """Add a field, or open or close a record, for a token that ends at `at`; return the offset to parse on from."""
        if token["key"]:
            return self._read_field(token)
        if token["end"]:
            del self._open[1:]
        elif token["open"]:
            self._open_record(self._indent, bracketed=True)
        elif token["close"]:
            self._close_bracket()
        elif token["tag"]:
            self._add_field(token["tag"], *token.span("inside"))
        elif token["text"]:
            self._add_field(b"value", *token.span("text"))
        elif token["item"]:
            self._add_field(b"", *token.span("item"))
        return at

    def _start_line(self, token: re.Match[bytes]) -> None:
        """Note a new line's indentation and, if the line starts with a YAML dash, open a record for that list item."""
        self._indent = len(token["margin"])
        self._line_starts_at = token.end()
        if token["dash"]:
            follows_an_item = self._open[-1].floor == self._indent + 1
            pending_key = self._pending_key or (self._open[-1].name if follows_an_item else b"")
            self._close_deeper_records(self._indent)
            self._pending_key = pending_key  # each item of a list stands under the list's key
            self._open_record(self._indent + 1, bracketed=False)
            self._indent += len(token["dash"].rstrip(b"\r"))
            if item := _LONE_ITEM.match(self._text, token.end()):
                self._add_field(b"", *item.span())

    def _read_field(self, token: re.Match[bytes]) -> int:
        """Add a key's value to the open record, or hold the key if its value comes later; return the next offset."""
        starts_line = token.start() == self._line_starts_at
        if starts_line:
            self._close_deeper_records(self._indent)
            if self._pending_key and self._indent > self._pending_key_indent:
                self._open_record(self._indent, bracketed=False)
        if token["value"] is None:
            self._pending_key = token["key"].strip(b"\"'")
            self._pending_key_indent = self._indent
            return token.end()
        start, end = token.span("value")
        resume = end
        if token["value"].rstrip(b"+-") in (b"|", b">"):
            start, end = self._block_value_span(end)  # read on inside it, since it may hold records of its own
        elif token["value"][:1] not in b"\"'[":
            is_yaml = starts_line and not self._open[-1].bracketed and b":" in self._text[token.end("key") : start]
            if is_yaml and (rest := _REST_OF_LINE.match(self._text, start)):
                end = resume = start + len(rest[0].rstrip())
            elif self._open[-1].bracketed:
                end = resume = start + len(token["value"].rstrip(b"}]);"))
        self._add_field(token["key"].strip(b"\"'"), start, end)
        return resume

    def _block_value_span(self, after: int) -> tuple[int, int]:
        """Return the span of the YAML block scalar whose `|` or `>` ends at offset `after`; empty if it has no text."""
        lines = re.compile(rb"\s*\n {%d,}+(\S[^\n]*+(?:\n {%d}[^\n]*+)*+)" % (self._indent + 1, self._indent + 1))
        block = lines.match(self._text, after, after + _BLOCK_BYTES)
        return (block.start(1), block.start(1) + len(block[1].rstrip())) if block else (after, after)

    def _add_field(self, name: bytes, start: int, end: int) -> None:
        """Add the field `name`, whose value lies between two offsets, to the innermost open record."""
        if len(self._open) == 1:
            self._open_record(0, bracketed=False)
        self._open[-1].fields.append(Field(name, self._text, start, end))
        self._pending_key = b""

    def _open_record(self, floor: int, *, bracketed: bool) -> None:
        """Open a nested record under the last key read, if that has no value yet. `floor` is its least indentation."""
        if self._pending_key and len(self._open) == 1:  # the key belongs to a record that has had no field yet
            pending_key = self._pending_key
            self._pending_key = b""
            self._open_record(0, bracketed=False)
            self._pending_key = pending_key
        del self._open[_MOST_OPEN_RECORDS:]
        record = Record(self._pending_key, floor, bracketed=bracketed)
        self._open[-1].children.append(record)
        self._open.append(record)
        self._pending_key = b""

    def _close_deeper_records(self, indent: int) -> None:
        """Close the open records that a line indented by `indent` columns lies outside of."""
        while self._open[-1].floor > indent:
            self._open.pop()
            self._pending_key = b""

    def _close_bracket(self) -> None:
        """Handle a closing bracket or tag: close the innermost bracketed record and all records nested in it.

        If no bracketed record is open, close every record except the root.
        """
        inner = [depth for depth, record in enumerate(self._open) if record.bracketed]
        del self._open[inner[-1] if inner else 1 :]
        self._pending_key = b""
