"""The commands in a text, word by word: as typed, inside `sh -c "..."`, or as a JSON or YAML list."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_TOKEN = re.compile(
    rb"""(?P<pipe>\|(?!\|))|(?P<end>\|\||&&|[;\n`]|\$\(|(?<=\s)[&#](?=\s))|\d?(?P<redirect><<<|[<>]+&?)"""
    rb"""|(?P<word>(?:"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|\\.|&(?![&\s])|\$(?!\()|[^\s|;&<>`\\$])++)"""
)
# What parts the words of one command, other than a space: a continued line, and the punctuation of a list.
_GAPS = re.compile(
    rb"""(?m)\\\r?\n|\r?\n {0,20}- (?=\S+\r?$)"""
    rb"""|(?<=["']),\s{0,40}(?=["'])|\[\s{0,40}(?=["'])|(?<=["'])\s{0,40}[\]}]"""
)
_DEEPEST = 2
_LONGEST_CLUSTER = 4


class Word:
    """`text` is without the quotes around it, and `start` is where that begins."""

    def __init__(self, start: int, text: bytes) -> None:
        quoted = len(text) >= 2 and text[0] in b"\"'" and text[-1] == text[0]
        self.start = start + quoted
        self.text = text[1:-1] if quoted else text
        self.quoted = quoted

    def after(self, length: int) -> Word:
        """The rest of it, as the value of `-pVALUE` or `NAME=VALUE`."""
        return Word(self.start + length, self.text[length:])


class Command:
    def __init__(self, piped_from: Command | None = None) -> None:
        self.words: list[Word] = []
        self.piped_from = piped_from
        self.here_string: Word | None = None
        self.here_document = b""  # its delimiter
        self.reads_file = False

    def options(self) -> Iterator[tuple[bytes, Word]]:
        """Each option, with the value that it would have if it takes one."""
        for word, following in zip(self.words, [*self.words[1:], None], strict=False):
            if not word.text.startswith(b"-"):
                continue
            name, equals, _ = word.text.partition(b"=")
            if equals and (name.startswith(b"--") or len(name) == 2 or name[1:].isalpha()):
                yield name, word.after(len(name) + 1)
            elif following and (following.quoted or not following.text.startswith(b"-")):
                yield word.text, following
                if 2 < len(name) <= _LONGEST_CLUSTER and name[1:].isalpha():  # the last of -rP takes the value
                    yield b"-" + name[-1:], following
            if len(word.text) > _LONGEST_CLUSTER and not word.text.startswith(b"--") and name != word.text[:2]:
                yield word.text[:2], word.after(2)


def in_one_line(text: bytes) -> bytes:
    """A text of the same length, with each command on one line."""
    return _GAPS.sub(lambda gap: b" " * len(gap[0]), text)


def commands(text: bytes, start: int, end: int, depth: int = 0) -> Iterator[Command]:
    """The commands between two offsets, each as its words."""
    command = Command()
    redirect = b""
    for token in _TOKEN.finditer(text, start, end):
        if token["redirect"]:
            redirect = token["redirect"]
        elif token["word"]:
            typed = token["word"]
            if typed.startswith(b'"'):  # an item of a JSON list may have a comma after it
                typed = typed.removesuffix(b",")
            word = Word(token.start(), typed)
            if word.quoted and b" " in word.text and depth < _DEEPEST:
                yield from commands(text, word.start, word.start + len(word.text), depth + 1)
            if redirect == b"<<<":
                command.here_string = word
            elif redirect == b"<<":
                command.here_document = word.text.lstrip(b"-")
            elif not redirect:
                command.words.append(word)
            command.reads_file |= redirect == b"<"
            redirect = b""
        else:
            yield command
            command = Command(command if token["pipe"] else None)
            redirect = b""
    yield command
