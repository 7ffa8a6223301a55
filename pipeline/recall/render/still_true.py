"""Checking the paths in an entry against the working tree: new names, `gone` and `not in this checkout`."""

from __future__ import annotations

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.recall.render.block import OVERTAKEN
from membrick.pipeline.recall.render.excerpt import size
from membrick.pipeline.recall.render.prose import opening
from membrick.pipeline.store import sessions
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import Row, StoreReader

GONE = "gone"
NOT_HERE = "not in this checkout"
_BETWEEN_PATHS = str.maketrans(dict.fromkeys("`'\"(),:;<>*=!?|{}，。", " "))
_IN_A_NAME = "/_-"
_IN_A_PLAIN_NAME = "/_-.@+[]"
_PLAIN_CHARACTERS = 160
_MOST_PATHS = 20
_MOST_EDITS = 12
_MOST_REMARKS = 3
_REMARKS_BYTES = 240
_LINE_BYTES = len("\n> Now: ")


def check_entries(
    passages: Iterable[Passage], asker: Asker, room: int = 1 << 20, store: StoreReader | None = None
) -> None:
    """Check each passage once against the working tree: update renamed paths, and note missing files or edits.

    The passages grow by at most `room` bytes in all. With `store`, the files that a turn edited are checked too.
    """
    tree = WorkingTree(asker.checkout)
    for passage in passages if tree.top else ():
        if not passage.is_checked:
            passage.is_checked = True
            room -= _check(passage, _calls_behind(passage, store), tree, room)


def mark(call: Row, path: str, tree: WorkingTree) -> str:
    """Return the present status of a file that a tool call read or changed: "" if it is still there.

    GONE means deleted. NOT_HERE means that this checkout lacks the call's edit, or never had the file.
    """
    if tree.current_name(path) is not None:
        record = call.call
        return NOT_HERE if tree.has_lines(record.paths, record.added_lines) is False else ""
    if tree.once_had(path):
        return GONE
    is_elsewhere = tree.is_sparse() or not tree.holds_work_of(call.provenance.branch, call.created_at)
    return NOT_HERE if is_elsewhere else GONE


def _calls_behind(passage: Passage, store: StoreReader | None) -> dict[str, Row]:
    """Return {path: latest tool call} for the files that a passage's tool call named, or that its turn edited."""
    row = passage.row
    if row.kind in layout.TOOL_KINDS:
        calls = [] if row.provenance.failed else [row]
    elif row.kind == layout.TURN and store and not passage.checked_paths and passage.role != OVERTAKEN:
        calls = sessions.edits_in_turn(store, row, _MOST_EDITS)[::-1]
    else:
        calls = []
    latest = {path: call for call in calls for path in call.provenance.paths}
    return dict(list(latest.items())[-_MOST_REMARKS:])


def _check(passage: Passage, calls: dict[str, Row], tree: WorkingTree, room: int) -> int:
    """Update renamed paths in a passage, and append a "Now: ..." line about renamed or missing files and edits.

    `calls` maps paths to the tool calls that touched them. Return how many bytes the passage grew, at most `room`.
    """
    text = passage.quoted
    remarks = []
    for path in dict.fromkeys([*_paths_in(text, tree.checkout), *calls]):
        if path not in calls and (tree.exists(path) or not tree.once_had(path)):
            continue  # a word that only looks like a path may never have been a file here
        name = tree.current_name(path)
        if name and name != path and name not in passage.said + passage.answer:
            renamed = _with_new_name(text, path, name, tree.checkout)
            remarks += [f"{name} was {path}"] * (renamed != text)
            text = renamed if _is_plain(name) else text
        state = mark(calls[path], path, tree) if path in calls else "" if name else GONE
        if state and path not in passage.checked_paths:
            remarks.append(f"the change to {name} is {state}" if name else f"{path} is {state}")
    if not remarks:
        return 0
    line = opening("; ".join(remarks[:_MOST_REMARKS]), _REMARKS_BYTES)
    growth = size(text) - size(passage.quoted) + _LINE_BYTES + size(line)
    passage.quoted = text if growth <= room else _cut(text, growth - room)
    passage.add_line(f"Now: {line}")
    return min(growth, room)


def _is_plain(name: str) -> bool:
    """Return True if a file name is short and has only letters, digits and harmless punctuation.

    Any commit can choose a file's name, so only such a name may be inserted into a rule or a command.
    """
    return len(name) <= _PLAIN_CHARACTERS and all(each.isalnum() or each in _IN_A_PLAIN_NAME for each in name)


def _cut(text: str, excess: int) -> str:
    """Return a text made `excess` bytes shorter at its end, which is marked with "…"."""
    return text.encode()[: max(size(text) - excess - size(" …"), 2)].decode(errors="ignore").rstrip("\n") + " …"


def _paths_in(text: str, checkout: str) -> list[str]:
    """Return the words of a text that may be paths, relative to the top of the checkout."""
    words = (word.rstrip(".") for word in text.translate(_BETWEEN_PATHS).split() if "." in word or "/" in word)
    paths = (word.removeprefix(f"{checkout}/").removeprefix("@").removeprefix("./") for word in words)
    return list(dict.fromkeys(path for path in paths if "." in path or "/" in path))[:_MOST_PATHS]


def _with_new_name(text: str, old: str, new: str, checkout: str) -> str:
    """Return a text with `new` wherever `old` is a whole path, and not a part of another."""
    result, *rest = text.split(old)
    for after in rest:
        before = result.removesuffix(f"{checkout}/").removesuffix("./")[-1:]
        is_part = _continues_a_name(before) or before == "." or _continues_a_name(after.removeprefix(".")[:1])
        result += (old if is_part else new) + after
    return result


def _continues_a_name(character: str) -> bool:
    """Return whether a character can be part of a path, so that a match beside it is not a whole path."""
    return bool(character) and (character.isalnum() or character in _IN_A_NAME)
