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
_MOST_NESTED_QUOTES = 2
_LONGEST_CLUSTER_BYTES = 4


class Word:
    """One word of a shell command. `text` is without the quotes around it, and `start` is the offset of that text."""

    def __init__(self, start: int, text: bytes) -> None:
        """Make a word of the text as it was typed at offset `start`, taking off any quotes around it."""
        quoted = len(text) >= 2 and text[0] in b"\"'" and text[-1] == text[0]
        self.start = start + quoted
        self.text = text[1:-1] if quoted else text
        self.quoted = quoted

    def after(self, length: int) -> Word:
        """Return the word without its first `length` bytes, such as the value in `-pVALUE` or `NAME=VALUE`."""
        return Word(self.start + length, self.text[length:])


class Command:
    """One shell command: its words, and what feeds its input: a pipe, a here-string, a here-document or a file."""

    def __init__(self, piped_from: Command | None = None) -> None:
        """Start a command with no words. `piped_from` is the command before it in a pipeline."""
        self.words: list[Word] = []
        self.piped_from = piped_from
        self.here_string: Word | None = None
        self.here_document = b""  # its delimiter
        self.reads_file = False

    def options(self) -> Iterator[tuple[bytes, Word]]:
        """Yield (option, possible value) pairs, as for `--key=x`, `-p x` and `-pVALUE`. An option may yield several."""
        for word, following in zip(self.words, [*self.words[1:], None], strict=False):
            if not word.text.startswith(b"-"):
                continue
            name, equals, _ = word.text.partition(b"=")
            if equals and (name.startswith(b"--") or len(name) == 2 or name[1:].isalpha()):
                yield name, word.after(len(name) + 1)
            elif following and (following.quoted or not following.text.startswith(b"-")):
                yield word.text, following
                if 2 < len(name) <= _LONGEST_CLUSTER_BYTES and name[1:].isalpha():  # the last of -rP takes the value
                    yield b"-" + name[-1:], following
            if len(word.text) > _LONGEST_CLUSTER_BYTES and not word.text.startswith(b"--") and name != word.text[:2]:
                yield word.text[:2], word.after(2)


def in_one_line(text: bytes) -> bytes:
    """Put each multi-line or list-style command on one line by blanking its line breaks and list punctuation.

    The text keeps its length, so offsets stay valid.
    """
    return _GAPS.sub(lambda gap: b" " * len(gap[0]), text)


def commands(text: bytes, start: int, end: int, depth: int = 0) -> Iterator[Command]:
    """Yield the shell commands in `text[start:end]`, including quoted ones. `depth` is the current quote nesting."""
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
            if word.quoted and b" " in word.text and depth < _MOST_NESTED_QUOTES:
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
