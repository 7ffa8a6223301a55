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

_WINDOW_BYTES = 128 * 1024
_TOO_LARGE = object()


def flatten_json(document: bytes, window: int = _WINDOW_BYTES) -> bytes:
    """Return the same text as `flatten(loads(document))`, parsing only about `window` bytes at a time.

    Raises ValueError if the document is malformed.
    """
    reader = _Reader(document, window)
    reader.flatten_value("", 0)
    if reader.peek():
        raise ValueError("extra data after the value")
    reader.flush()
    return b"".join(reader.output)


class _Reader:
    """Parses a large JSON document through a sliding window, and collects its flattened text in `output`."""

    def __init__(self, document: bytes, window: int) -> None:
        self.output: list[bytes] = []
        self._document = document
        self._decoded_bytes = 0
        self._window = window
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._text = ""
        self._at = 0
        self._writer = Writer()
        self._strip_first_break = False
        self._list_scanned_at = 0

    def flatten_value(self, key: str, depth: int) -> None:
        """Parse the document's next JSON value and write it as `key: value` text, indented for nesting level `depth`.

        `key` is the JSON key that holds the value.
        """
        opening = self.peek()
        if (small := self._scan_small_value()) is not _TOO_LARGE:
            self._strip_first_break |= not depth and isinstance(small, dict | list)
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
        self._strip_first_break |= not depth
        margin = indent(depth)
        closing = "]" if opening == "[" else "}"
        while True:
            if opening == "[":
                for item in self._scan_list_items():
                    self._writer.pieces.append(f"{margin}-")
                    self._writer.write(item, key, depth + 1)
            name = key if opening == "[" else self._read_key()
            self._writer.pieces.append(f"{margin}-" if opening == "[" else f"{margin}{name}:")
            self.flatten_value(key if name == "value" and self._writer.strength(key) else name, depth + 1)
            if self._expect("," + closing) == closing:
                return

    def peek(self) -> str:
        """Skip white space and return the next character without consuming it; "" at the document's end.

        A window's worth of text is then loaded from that character on.
        """
        while True:
            if len(self._text) - self._at < self._window:
                self._load()
            char = self._text[self._at : self._at + 1]
            if not char.isspace():
                return char
            self._at += 1

    def flush(self) -> None:
        """Encode the text that has been flattened so far, and move it to `output`."""
        if text := "".join(self._writer.pieces):
            self.output.append(encode(text.removeprefix("\n") if self._strip_first_break and not self.output else text))
        self._writer.pieces.clear()

    def _load(self) -> None:
        """Decode more of the document, until a window's worth of unread text is loaded or the document ends."""
        while len(self._text) - self._at < self._window and self._decoded_bytes < len(self._document):
            self.flush()
            piece = self._document[self._decoded_bytes : self._decoded_bytes + self._window]
            self._decoded_bytes += len(piece)
            self._text = self._text[self._at :] + self._decoder.decode(
                piece, self._decoded_bytes == len(self._document)
            )
            self._at = 0

    def _scan_small_value(self) -> Any:
        """Parse and return the next JSON value; `_TOO_LARGE` if it overruns the window or is malformed."""
        try:
            value, self._at = jsontext.scan(self._text, self._at)
        except (StopIteration, ValueError, SystemError):
            return _TOO_LARGE  # or malformed, which taking it apart will show
        return value

    def _scan_list_items(self) -> list[Any]:
        """Parse and return a JSON list's next items at once, up to the last "}," in the loaded text; [] on failure.

        That "}," may lie inside an item, so this shortcut is tried only once for each window of text.
        """
        self.peek()
        if self._list_scanned_at == self._decoded_bytes:
            return []
        self._list_scanned_at = self._decoded_bytes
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
        """Consume an object's next key and its colon, and return the key. Raises ValueError if there is none."""
        name = self._scan_small_value() if self.peek() == '"' else None
        if not isinstance(name, str):
            raise ValueError("a key was expected")
        self._expect(":")
        return name

    def _expect(self, allowed: str) -> str:
        """Consume and return the next non-space character. Raises ValueError unless it is one of `allowed`."""
        char = self.peek()
        if not char or char not in allowed:
            raise ValueError(f"one of {allowed} was expected")
        self._at += 1
        return char

    def _write_long_string(self, key: str, depth: int) -> None:
        """Parse and write a JSON string that is longer than the window, piece by piece.

        If its first piece is redacted as a secret, the rest is left out.
        """
        first = True
        is_redacted = False
        while True:
            self._load()
            piece = _cut_partial_escape(self._text[self._at :], last=self._decoded_bytes == len(self._document))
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
                is_redacted = not self._writer.pieces[-1].endswith(text)
            elif not is_redacted:
                self._writer.pieces.append(text)
            self._at += min(end - 1, len(piece))
            if end - 1 <= len(piece):  # it was the string's own quote that closed it, not ours
                return


def _cut_partial_escape(piece: str, *, last: bool) -> str:
    """Return a piece of a JSON string, cut so that it ends neither inside an escape nor inside a surrogate pair.

    With `last`, the piece ends the document and is returned whole.
    """
    slash = -1 if last else piece.rfind("\\", -12)
    if slash < 0:
        return piece
    if (slash - len(piece[:slash].rstrip("\\"))) % 2:
        return piece  # that backslash was itself escaped
    piece = piece[:slash]
    ends_in_high_surrogate = piece[-6:-2].lower() in ("\\ud8", "\\ud9", "\\uda", "\\udb")
    backslashes = len(piece) - 5 - len(piece[:-5].rstrip("\\"))
    return piece[:-6] if ends_in_high_surrogate and backslashes % 2 else piece
