"""Checking the paths in an entry against the working tree: new names, `gone` and `not in this checkout`."""

from __future__ import annotations

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.recall.render.excerpt import size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import Row

GONE = "gone"
NOT_HERE = "not in this checkout"
_BETWEEN_PATHS = str.maketrans(dict.fromkeys("`'\"(),:;<>*=!?|{}，。", " "))
_IN_A_NAME = "/_-"
_MOST_PATHS = 20
_MOST_REMARKS = 3
_LINE_BYTES = len("\n> Now: ")


def check_entries(passages: Iterable[Passage], asker: Asker, room: int = 1 << 20) -> None:
    """Gives renamed files their new names, and adds a line on what is no longer so. Each passage is checked once.

    The passages grow by at most `room` bytes in all.
    """
    tree = WorkingTree(asker.checkout)
    for passage in passages if tree.top else ():
        if not passage.is_checked:
            passage.is_checked = True
            room -= _check(passage, tree, room)


def mark_for_missing(row: Row, tree: WorkingTree, path: str) -> str:
    """What to say of a memory's file that the working tree does not have under any name."""
    if tree.once_had(path):
        return GONE
    is_elsewhere = tree.is_sparse() or not tree.holds_work_of(row.provenance.branch, row.created_at)
    return NOT_HERE if is_elsewhere else GONE


def _check(passage: Passage, tree: WorkingTree, room: int) -> int:
    """Checks one passage, and returns the bytes that it grew by."""
    row = passage.row
    text = passage.quoted
    own_paths = [] if row.provenance.failed else row.provenance.paths
    remarks = []
    for path in _paths_in(text, tree, own_paths):
        if path in passage.checked_paths:
            continue
        if tree.exists(path):
            name: str | None = path
        elif path in own_paths or tree.once_had(path):
            name = tree.current_name(path)
        else:
            continue  # it may never have been a file of this project
        if name is None:
            remarks.append(f"{path} is {mark_for_missing(row, tree, path)}")
        elif path in own_paths and tree.has_lines(own_paths, row.call.added_lines) is False:
            remarks.append(f"the change to {name} is {NOT_HERE}")
        if name and name != path and name not in passage.quoted.partition("\n> Changed")[0]:
            text = _with_new_name(text, path, name, tree.checkout)
            remarks.append(f"{name} was {path}")
    if not remarks:
        return 0
    line = "; ".join(remarks[:_MOST_REMARKS])
    growth = size(text) - size(passage.quoted) + _LINE_BYTES + size(line)
    passage.quoted = text if growth <= room else _cut(text, growth - room)
    passage.add_line(f"Now: {line}")
    return min(growth, room)


def _cut(text: str, excess: int) -> str:
    """A text that is `excess` bytes shorter, at its end."""
    return text.encode()[: max(size(text) - excess - size(" …"), 2)].decode(errors="ignore").rstrip("\n") + " …"


def _paths_in(text: str, tree: WorkingTree, own_paths: list[str]) -> list[str]:
    """The words of a text that may be paths, from the top of the checkout."""
    words = (word.rstrip(".") for word in text.translate(_BETWEEN_PATHS).split() if "." in word or "/" in word)
    paths = (word.removeprefix(f"{tree.checkout}/").removeprefix("@").removeprefix("./") for word in words)
    named = [path for path in own_paths if path in text]
    return list(dict.fromkeys([*named, *(path for path in paths if "." in path or "/" in path)]))[:_MOST_PATHS]


def _with_new_name(text: str, old: str, new: str, checkout: str) -> str:
    """A text with `new` wherever `old` is a whole path, and not a part of another."""
    result, *rest = text.split(old)
    for after in rest:
        before = result.removesuffix(f"{checkout}/").removesuffix("./")[-1:]
        is_part = _continues_a_name(before) or before == "." or _continues_a_name(after.removeprefix(".")[:1])
        result += (old if is_part else new) + after
    return result


def _continues_a_name(character: str) -> bool:
    return bool(character) and (character.isalnum() or character in _IN_A_NAME)
