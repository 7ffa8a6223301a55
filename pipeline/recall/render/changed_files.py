"""The line under a turn that names the files which its session changed, as they stand in the working tree."""

from __future__ import annotations

import os

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.recall.render.excerpt import size
from membrick.pipeline.recall.render.prose import opening
from membrick.pipeline.recall.render.still_true import mark
from membrick.pipeline.store import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import StoreReader

_LONG_LIST_BYTES = 60
_NAME_BYTES = 110


def add_changed_files(shown: Passage, store: StoreReader, asker: Asker, most: int, since: int) -> None:
    """Append a line such as "Changed: a.py, b.py" to the passage `shown`, with up to `most` files its session edited.

    Files edited at or after `since` (milliseconds) come first, then the most recently edited.
    """
    session = shown.row.session
    paths = sessions.changed_files(store, session, most + 1, since) if session else []
    if not paths:
        return
    tree = WorkingTree(asker.checkout)
    marks: dict[str, str] = {}
    for path in paths[:most]:
        last_edit = sessions.edits(store, session, path, 1) if tree.top else []
        marks.setdefault(tree.current_name(path) or path, mark(last_edit[0], path, tree) if last_edit else "")
        shown.checked_paths.add(path)
    shown.add_line(_changed_line(marks) + (", and more" if len(paths) > most else ""))


def _changed_line(marks: dict[str, str]) -> str:
    """Format {path: status} as a line such as "Changed: a.py, b.py (gone)".

    A status that all the files share is written once, and so is the common folder of a long list.
    """
    is_long = len(marks) > 1 and size("".join(marks)) > _LONG_LIST_BYTES
    folders = [os.path.dirname(path).lstrip("/") for path in marks]
    folder = os.path.commonpath(folders) if is_long else ""
    names = {opening(path.removeprefix(f"{folder}/"), _NAME_BYTES): state for path, state in marks.items()}
    first_mark, *other_marks = marks.values()
    if first_mark and set(other_marks) == {first_mark}:
        listed = f"{', '.join(names)} (each {first_mark})"
    else:
        listed = ", ".join(f"{name} ({state})" if state else name for name, state in names.items())
    return f"Changed in {folder}/: {listed}" if folder else f"Changed: {listed}"
