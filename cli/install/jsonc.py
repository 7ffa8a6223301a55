"""Editing JSON, with or without comments and trailing commas, as text, so that layout and comments survive."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

KeyPath = tuple[str | int, ...]  # the keys and list indexes that lead to a value

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT_OR_STRING = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA_OR_STRING = re.compile(rf"{_STRING}|[\[{{]\s*,|,(?=\s*[\]}}])", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:]+", re.DOTALL)


@dataclass
class _Node:
    """The offsets at which one JSON value starts and ends in the text, with its children by key or index."""

    lead: int  # where its key starts, or else its value
    start: int
    end: int = 0
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def _blank_comment(found: re.Match[str]) -> str:
    """Return spaces in place of a matched comment, keeping its line breaks, or a matched string unchanged.

    Strings are matched too so that a // inside one starts no comment.
    """
    return found[0] if found[0].startswith('"') else re.sub(r"[^\n]", " ", found[0])


def _blank_comma(found: re.Match[str]) -> str:
    """Return a space in place of a matched trailing comma, and any other match unchanged.

    The other matches are strings, and commas that follow no value.
    """
    return " " if found[0] == "," else found[0]


class EditableJson:
    """A JSON document, perhaps with comments and trailing commas, whose edits keep the rest of its text as it is.

    `text` is the current text, and `data` is its parsed value.
    """

    def __init__(self, text: str) -> None:
        """Parse the text, and note its indentation and line ends. Raise ValueError if it is malformed."""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indent = re.search(r'\n([ \t]+)"', text)
        self._indent = indent[1] if indent else "  "
        self._load(text)

    def _load(self, text: str) -> None:
        """Make `text` the document's text, and parse it into `data`, ignoring comments and trailing commas."""
        self.text = text
        self._uncommented = _COMMENT_OR_STRING.sub(_blank_comment, text)  # each position in it is the same in `text`
        self.data: Any = json.loads(_TRAILING_COMMA_OR_STRING.sub(_blank_comma, self._uncommented))

    def set(self, key_path: KeyPath, value: object) -> None:
        """Set the value at a path of keys and indexes, adding any objects and lists that lead to it.

        An index past the end of a list appends.
        """
        node, depth = self._nearest(key_path)
        if depth == len(key_path):
            margin = self._margin(node.lead)
            self._splice(node.start, node.end, self._format(value, margin))
            return
        for step in reversed(key_path[depth + 1 :]):
            value = {step: value} if isinstance(step, str) else [value]
        label = f"{json.dumps(key_path[depth])}: " if isinstance(key_path[depth], str) else ""
        closer = node.end - 1
        last = max(node.children.values(), key=lambda child: child.start, default=None)
        after = len(self.text[:closer].rstrip())  # past any comment that ends the container
        if last and self.text[: last.lead].rpartition("\n")[2].strip():  # its items do not have a line each
            self._splice(last.end, last.end, f", {label}{json.dumps(value, ensure_ascii=False)}")
            return
        margin = self._margin(last.lead) if last else self._margin(node.start) + self._indent
        added = f"{self._newline}{margin}{label}{self._format(value, margin)}"
        if last and "," in self._uncommented[last.end : closer]:
            self._splice(after, after, f"{added},")
        elif last:
            self._splice(last.end, after, f",{self.text[last.end : after]}{added}")
        else:
            self._splice(after, closer, added + self._newline + self._margin(node.start))

    def remove(self, key_path: KeyPath) -> None:
        """Remove the value at a path of keys and indexes from the text, with its key and its comma."""
        parent = self._nearest(key_path[:-1])[0]
        node = self._nearest(key_path)[0]
        before = len(self._uncommented[: node.lead].rstrip()) - 1
        following = len(self._uncommented) - len(self._uncommented[node.end :].lstrip())
        comma = next((at for at in (following, before) if self._uncommented[at] == ","), None)
        # A NUL, which JSON cannot hold, stands for the comma that goes, so that positions do not move yet.
        text = self.text if comma is None else f"{self.text[:comma]}\0{self.text[comma + 1 :]}"
        head = text[: node.lead]
        tail = text[node.end :]
        # The line break before it may be what ends a comment, so it goes only if another follows.
        if "\n" not in head[len(head.rstrip()) :] or tail.lstrip("\0 \t").startswith(("\r", "\n")):
            head = head.rstrip()
        ends_at_opener = len(parent.children) == 1 and len(head) == parent.start + 1
        if ends_at_opener and tail.lstrip().startswith(("]", "}")):  # nothing is left, not even a comment
            tail = tail.lstrip()
        self._load((head + tail).replace("\0", ""))

    def _splice(self, start: int, end: int, new: str) -> None:
        """Replace the text between the offsets `start` and `end` with `new`, and parse the document again."""
        self._load(self.text[:start] + new + self.text[end:])

    def _format(self, value: object, margin: str) -> str:
        """Return a value as JSON in the file's own indentation and line ends, with `margin` before each later line."""
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        """Return the white space that starts the line which holds the offset `at`."""
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _nearest(self, key_path: KeyPath) -> tuple[_Node, int]:
        """Follow a path of keys and indexes as far as it exists, and return that node and the number of steps taken."""
        node = self._tree()
        for depth, step in enumerate(key_path):
            if step not in node.children:
                return node, depth
            node = node.children[step]
        return node, len(key_path)

    def _tree(self) -> _Node:
        """Scan the text into a tree of nodes that say where each value starts and ends, and return its root."""
        top = _Node(0, 0)
        stack = [top]
        key = None
        for token in _TOKEN.finditer(self._uncommented):
            word = token[0]
            parent = stack[-1]
            if word in "]}":
                stack.pop().end = token.end()
            elif key is None and word[0] == '"' and parent is not top and self._uncommented[parent.start] == "{":
                key = token
            elif word not in ",:":
                node = _Node((key or token).start(), token.start(), token.end())
                parent.children[json.loads(key[0]) if key else len(parent.children)] = node
                key = None
                if word in "[{":
                    stack.append(node)
        return top.children[0]
