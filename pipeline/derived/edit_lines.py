"""The lines that a stored edit took out and brought in, whichever host's tool made it."""

import re
from dataclasses import dataclass

from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.tool_record import CHECKED_BYTES, EDIT, lines_added

# Where the old text, the new text or another argument starts.
_SECTION = re.compile(
    r"""^[ \t-]*(?:(?P<old>old_?(?:str|string|text):|(?:diff:\ )?[-<]+\ SEARCH$)
    |(?P<new>new_?(?:str|string|text):|={7}$)
    |(?:\w*path|replace_?all|instruction|expected_replacements|allow_multiple):|[+>]+\ REPLACE$)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_PATCH = re.compile(r"\*\*\* Begin Patch|^(diff: )?@@", re.MULTILINE)
_DIFF_LINE = re.compile(r"^(?!--- |\+\+\+ )([-+])(.*)", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)(//|#(?=\s|$)|/\*).*|^\*(\s.*|/)?$")


@dataclass(frozen=True)
class EditLines:
    """The lines that an edit removed and added, stripped and in order. Nothing is known of what a write replaced."""

    removed: list[str]
    added: list[str]

    @property
    def new_code(self) -> list[str]:
        """Return the added lines of code that differ from every removed line by more than a comment."""
        old = set(map(_without_comment, self.removed))
        return [line for line in self.added if _is_code(line) and _without_comment(line) not in old]

    @property
    def lost_code(self) -> list[str]:
        """Return the removed lines of code that differ from every added line by more than a comment."""
        new = set(map(_without_comment, self.added))
        return [line for line in self.removed if _is_code(line) and _without_comment(line) not in new]

    @property
    def adds_only_comments(self) -> bool:
        """Return whether the edit adds comments and no code.

        An edit that also removes code counts only if it put a comment on a line that was there already.
        """
        if not self.added or self.new_code:
            return False
        return not self.lost_code or any(map(self._is_annotated, self.added))

    def _is_annotated(self, line: str) -> bool:
        """Return whether an added line is one of the removed lines of code with a comment appended."""
        return _is_code(line) and _without_comment(line) in self.removed


def lines_of(store: StoreReader, edit: Row) -> EditLines:
    """Return the lines that a stored file edit removed and added.

    For a whole-file write, or an edit in an unknown format, only the first added lines are available.
    """
    text = sides.prompt_or_input(store, edit, CHECKED_BYTES).decode(errors="ignore") if edit.call.action == EDIT else ""
    old, new = _old_and_new(text)
    if not (old or new):
        return EditLines([], edit.call.added_lines)
    return EditLines(removed=_only_in(old, new), added=_only_in(new, old))


def _old_and_new(text: str) -> tuple[str, str]:
    """Return all the text that an edit call's input replaces, and all the text that it puts there; "" where unknown."""
    marks = list(_SECTION.finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    parts = [(mark.lastgroup, text[mark.end() : end]) for mark, end in zip(marks, ends, strict=False) if mark.lastgroup]
    if not parts and _PATCH.search(text):
        parts = [("old" if sign == "-" else "new", line) for sign, line in _DIFF_LINE.findall(text)]
    old = "\n".join(part for side, part in parts if side == "old")
    new = "\n".join(part for side, part in parts if side == "new")
    return old, new


def _only_in(text: str, other: str) -> list[str]:
    """Return the lines of `text` that `other` lacks, stripped, and without blank ones."""
    return [line.strip() for line in lines_added(other, text) if line.strip()]


def _without_comment(line: str) -> str:
    """Return a line of source code without its comment, stripped."""
    return _COMMENT.sub("", line).strip()


def _is_code(line: str) -> bool:
    """Return whether a line holds more than a comment and whitespace."""
    return bool(_without_comment(line))
