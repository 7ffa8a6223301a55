"""Hints in mid-turn: what fixed an error before, and what a note says about a file."""

from __future__ import annotations

import os

from membrick.config import limits
from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.derived import fixes, noted_files
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.block import FRAME_BYTES, Passage
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import sides
from membrick.stages.signature import file_key, file_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.fixes import Fix
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import Row, StoreReader

_HEADING_BYTES = 150
_TEXT_BYTES = limits.HINT_BYTES - FRAME_BYTES - _HEADING_BYTES
_SHORTENING_BYTES = 60
_COUNT_BYTES = 30
_NOTES_TRIED = 10


def for_error(store: StoreReader, signature: str, asker: Asker, now: int) -> tuple[list[Passage], str]:
    """Return (passages, reason): the latest still-valid fix for the error whose hash is `signature`, or [] and why."""
    if fixes.is_harmless(store, signature):
        return [], "runs that pass print this line too"
    tree = WorkingTree(asker.checkout)
    reasons = []
    for fix in fixes.latest(store, signature):
        if asker.has_seen_live(fix.failure):
            return [], "this session made the fix itself"
        if not (reason := _reason_against(store, fix, tree)):
            return _fix_passage(store, fix, signature, tree, now), "the same error was solved before"
        reasons.append(reason)
    return [], reasons[0] if reasons else "its fix was hidden, corrected or forgotten"


def notes_on_files(stores: list[StoreReader], keys: list[str], asker: Asker, now: int) -> list[Passage]:
    """Return the latest notes that mention the files whose path hashes are `keys`, under current or former names.

    Notes that the session has already been given are left out.
    """
    renames = WorkingTree(asker.checkout).renames()
    keys = [*keys, *(key for old, new in renames.items() if file_key(new) in keys for key in file_keys(old))]
    named = {row.id: (store, row) for store in stores for key in keys for row in noted_files.notes_on(store, key)}
    due = [(store, row) for store, row in named.values() if row.id not in asker.given]
    room = limits.HINT_BYTES - (_COUNT_BYTES if len(due) > 1 else 0)
    packer = Packer(now, most_bytes=room, most_entries=limits.RECALL_ENTRIES)
    for store, row in due[:_NOTES_TRIED]:
        text = prose.opening(as_text(sides.prompt_or_input(store, row)), _TEXT_BYTES)
        packer.add([Passage(row, text, "on this file")])
    if packer.passages and (left_out := len(due) - len(packer.passages)):
        packer.passages[-1].role += f" (search finds {left_out} more)"
    return packer.passages


def _reason_against(store: StoreReader, fix: Fix, tree: WorkingTree) -> str:
    """Return why a known fix should not be offered (rejected, undone or since removed); "" if it is still valid."""
    from membrick.pipeline.derived import undoing  # it loads `re`, which a note on a file does not need

    if undoing.is_turned_down(store, fix):
        return "the person turned its fix down"
    if undoing.is_taken_back(store, fix, tree.checkout):
        return "the session that made its fix undid it"
    if any(_was_taken_out(edit, tree) for edit in fix.edits):
        return "its fix is no longer in the working tree"
    return ""


def _was_taken_out(edit: Row, tree: WorkingTree) -> bool:
    """Return True if an edit was once in this checkout, but the lines that it added have since been removed.

    False if its branch is unmerged or its file has not been written since: it was never here, and may still be needed.
    """
    is_absent = tree.has_lines(edit.call.paths, edit.call.added_lines) is False
    if not is_absent or not tree.holds_work_of(edit.provenance.branch, edit.created_at):
        return False
    return any(_has_changed_since(path, edit.created_at, tree) for path in edit.call.paths)


def _has_changed_since(path: str, moment: int, tree: WorkingTree) -> bool:
    """Return whether a file was deleted, or was written at or after `moment` (milliseconds), under any new name."""
    name = tree.current_name(path)
    if name is None:
        return tree.once_had(path)
    return os.lstat(f"{tree.checkout}/{name}").st_mtime * 1000 >= moment


def _fix_passage(store: StoreReader, fix: Fix, signature: str, tree: WorkingTree, now: int) -> list[Passage]:
    """Return a one-passage list that tells how an error was fixed before; [] if it cannot fit `limits.HINT_BYTES`.

    `signature` is the hash that identifies the error.
    """
    from membrick.pipeline.recall.render.known_fix import Wording

    wording = Wording(store, fix, signature, tree)
    packer = Packer(now, most_bytes=limits.HINT_BYTES, most_entries=1)
    for most_bytes in range(_TEXT_BYTES, 0, -_SHORTENING_BYTES):
        if packer.add([Passage(fix.failure, wording.within(most_bytes), "this error was solved then")]):
            break
    return packer.passages
