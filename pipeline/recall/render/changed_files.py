"""The line under a turn that names the files which its session changed."""

from __future__ import annotations

import os

from membrick.pipeline.recall.render.excerpt import size
from membrick.pipeline.recall.render.prose import opening
from membrick.pipeline.store import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import StoreReader

_LONG_LIST = 110  # bytes


def add_changed_files(shown: Passage, store: StoreReader, asker: Asker, most: int, since: int) -> None:
    """Adds up to `most` files to a turn's passage: first those edited from `since` on, then the latest."""
    if shown.row.session:
        shown.add_line(_changed_line(sessions.changed_files(store, shown.row.session, most + 1, since), most))


def _changed_line(files: list[str], most: int) -> str:
    """`files` may hold one more than `most`, to show that there are others."""
    shown = files[:most]
    more = ", and more" if len(files) > most else ""
    folder = os.path.commonpath([os.path.dirname(path) for path in shown]) if size("".join(shown)) > _LONG_LIST else ""
    names = ", ".join(path.removeprefix(f"{folder}/") for path in shown)
    return f"Changed{f' in {folder}/' if folder else ''}: {opening(names, 2 * _LONG_LIST)}{more}" if files else ""
