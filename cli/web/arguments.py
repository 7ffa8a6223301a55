"""A call's input, which is stored as `name: value` lines, taken apart into its arguments again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

OLD = "old"
NEW = "new"
_NAME = re.compile(r" *(?:([A-Za-z_-][\w-]*):|-)(?: |$)")
_EDIT_SIDES = {"oldstring": OLD, "oldtext": OLD, "oldstr": OLD, "newstring": NEW, "newtext": NEW, "newstr": NEW}
# Where no lines were recorded: the arguments that hold a file's text, and the only ones that can follow them.
_FILE_TEXTS = {*_EDIT_SIDES, "content", "contents", "filetext", "patch", "diff"}
_AFTER_FILE_TEXT = {*_EDIT_SIDES, "filepath", "replaceall", "instruction", "expectedreplacements"}


@dataclass(frozen=True)
class Argument:
    """One argument of a stored tool call: its name, and the `lines` of its value.

    `opening` is the name as it is stored, with the indent and the colon. An input that is plain text has none.
    """

    opening: str
    lines: list[str]

    @property
    def name(self) -> str:
        """Return the tool argument's normalized name ("old_string: " becomes "oldstring"), or "" if it has no name."""
        return _normalize_name(self.opening)

    @property
    def side(self) -> str:
        """Return OLD if the argument is the text that an edit replaces, NEW if it is the replacement, and else ""."""
        return _EDIT_SIDES.get(self.name, "")


def split(text: str, line_counts: Sequence[int] = ()) -> list[Argument]:
    """Split a tool call's input, stored as `name: value` lines, into its arguments, in order.

    `line_counts` says how many lines each argument spans. If it is empty or does not fit, the boundaries are guessed.
    """
    lines = text.split("\n")
    starts = {start for start in accumulate(line_counts, initial=0) if start < len(lines)}
    if not line_counts or not all(_NAME.match(lines[start]) for start in starts):
        starts = _guessed_starts(lines)
    arguments: list[Argument] = []
    for number, line in enumerate(lines):
        name = _NAME.match(line) if number in starts else None
        if name or not arguments:
            arguments.append(Argument(name[0] if name else "", []))
        arguments[-1].lines.append(line[name.end() if name else 0 :])
    return arguments


def _guessed_starts(lines: list[str]) -> set[int]:
    """Return the indexes of the lines that seem to start a `name: value` argument of a tool call.

    Inside an argument that holds a file's text, only names known to follow such text (`file_path`, say) count.
    """
    starts = set()
    is_in_file_text = False
    for number, line in enumerate(lines):
        if not (name := _NAME.match(line)):
            continue
        opens_list_item = line.strip() == "-" and number + 1 < len(lines)
        following = _NAME.match(lines[number + 1]) if opens_list_item else None
        if not is_in_file_text or _normalize_name((following or name)[0]) in _AFTER_FILE_TEXT:
            starts.add(number)
            is_in_file_text = _normalize_name(name[0]) in _FILE_TEXTS
    return starts


def _normalize_name(opening: str) -> str:
    """Turn a tool argument's label into a name that is the same for all hosts: " File_Path: " becomes "filepath"."""
    return opening.strip(" :").replace("_", "").lower()
