"""`flatten` for a JSON document too large to parse whole.

Parsed at once, 128 MiB with one emoji in it takes over a gigabyte. So a window slides over the bytes:
a value that fits in it is parsed by the C scanner, and a larger one is taken apart here.
"""

from __future__ import annotations

import codecs

from membrick.config.base import jsontext
from membrick.config.limits import NESTING
from membrick.pipeline.capture.flatten import Writer, indent, too_deep
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WINDOW = 128 * 1024
_TOO_LARGE = object()


def flatten_json(document: bytes, window: int = WINDOW) -> bytes:
    """The same text as `flatten(loads(document))`. Raises ValueError if the document is malformed."""
    reader = _Reader(document, window)
    reader.value("", 0)
    if reader.peek():
        raise ValueError("extra data after the value")
    reader.flush()
    return b"".join(reader.output)


class _Reader:
    def __init__(self, document: bytes, window: int) -> None:
        self.output: list[bytes] = []
        self._document = document
        self._taken = 0
        self._window = window
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._text = ""
        self._at = 0
        self._writer = Writer()
        self._skip_break = False
        self._tried = 0

    def value(self, key: str, depth: int) -> None:
        """Flattens the next value, which stands under `key`."""
        opening = self.peek()
        if (small := self._scan_small_value()) is not _TOO_LARGE:
            self._skip_break |= not depth and isinstance(small, dict | list)
            self._writer.write(small, key, depth)
            return
        self._at += 1
        if opening == '"':
            self._write_long_string(key, depth)
            return
        if opening not in ("[", "{"):
            raise ValueError("a value was expected")
        if depth >= NESTING:
            raise too_deep()
        self._skip_break |= not depth
        margin = indent(depth)
        closing = "]" if opening == "[" else "}"
        while True:
            if opening == "[":
                for item in self._run_of_items():
                    self._writer.pieces.append(f"{margin}-")
                    self._writer.write(item, key, depth + 1)
            name = key if opening == "[" else self._read_key()
            self._writer.pieces.append(f"{margin}-" if opening == "[" else f"{margin}{name}:")
            self.value(key if name == "value" and self._writer.strength(key) else name, depth + 1)
            if self._expect("," + closing) == closing:
                return

    def peek(self) -> str:
        """The next character that is not white space, with a window's worth of text loaded behind it."""
        while True:
            if len(self._text) - self._at < self._window:
                self._load()
            char = self._text[self._at : self._at + 1]
            if not char.isspace():
                return char
            self._at += 1

    def flush(self) -> None:
        """Moves what has been written to the output."""
        if text := "".join(self._writer.pieces):
            self.output.append(encode(text.removeprefix("\n") if self._skip_break and not self.output else text))
        self._writer.pieces.clear()

    def _load(self) -> None:
        """Decodes more of the document, until a window's worth is ahead."""
        while len(self._text) - self._at < self._window and self._taken < len(self._document):
            self.flush()
            piece = self._document[self._taken : self._taken + self._window]
            self._taken += len(piece)
            self._text = self._text[self._at :] + self._decoder.decode(piece, self._taken == len(self._document))
            self._at = 0

    def _scan_small_value(self) -> Any:
        """The next value if it fits in the window; else `_TOO_LARGE`."""
        try:
            value, self._at = jsontext.scan(self._text, self._at)
        except (StopIteration, ValueError, SystemError):
            return _TOO_LARGE  # or malformed, which taking it apart will show
        return value

    def _run_of_items(self) -> list[Any]:
        """A list's next items in one scan, up to the last "}," in sight. That may end no item, so once a window."""
        self.peek()
        if self._tried == self._taken:
            return []
        self._tried = self._taken
        cut = self._text.rfind("},", self._at)
        run = f"[{self._text[self._at : cut + 1]}]"
        try:
            items, end = jsontext.scan(run, 0)
        except (StopIteration, ValueError, SystemError):
            return []
        if cut < 0 or end < len(run):
            return []
        self._at = cut + 2
        return list(items)

    def _read_key(self) -> str:
        name = self._scan_small_value() if self.peek() == '"' else None
        if not isinstance(name, str):
            raise ValueError("a key was expected")
        self._expect(":")
        return name

    def _expect(self, allowed: str) -> str:
        """Takes the next character, which must be one of `allowed`."""
        char = self.peek()
        if not char or char not in allowed:
            raise ValueError(f"one of {allowed} was expected")
        self._at += 1
        return char

    def _write_long_string(self, key: str, depth: int) -> None:
        first = True
        hidden = False
        while True:
            self._load()
            piece = _whole_escapes(self._text[self._at :], last=self._taken == len(self._document))
            try:
                text, end = jsontext.scan(f'"{piece}"', 0)
            except (StopIteration, SystemError):
                text = ""
                piece = ""
            if not piece:
                raise ValueError("a string is malformed or never ends")
            if first:
                self._writer.write(text, key, depth)
                first = False
                hidden = not self._writer.pieces[-1].endswith(text)
            elif not hidden:
                self._writer.pieces.append(text)
            self._at += min(end - 1, len(piece))
            if end - 1 <= len(piece):  # it was the string's own quote that closed it, not ours
                return


def _whole_escapes(piece: str, *, last: bool) -> str:
    """`piece`, shortened so that it ends neither inside an escape nor between the halves of a surrogate pair."""
    slash = -1 if last else piece.rfind("\\", -12)
    if slash < 0:
        return piece
    if (slash - len(piece[:slash].rstrip("\\"))) % 2:
        return piece  # that backslash was itself escaped
    piece = piece[:slash]
    high = piece[-6:-2].lower() in ("\\ud8", "\\ud9", "\\uda", "\\udb")
    return piece[:-6] if high and (len(piece) - 5 - len(piece[:-5].rstrip("\\"))) % 2 else piece
