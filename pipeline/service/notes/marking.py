"""Pinning, hiding and restoring a memory, in whichever scope has it."""

from collections.abc import Iterator
from contextlib import contextmanager

from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.service import reading
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.store import marks
from membrick.pipeline.store.reader import Row
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages import layout


def pin(workspace: Workspace, memory_id: str) -> None:
    """Pin a note, which makes it a rule. Raise `InputError` for any memory that is not a note in force."""
    with changing(workspace, memory_id) as (store, row):
        if row.kind != layout.NOTE:
            raise InputError(f"{row.id} is a {row.kind}, and only notes are pinned", "Use `remember --pin`.")
        if not row.in_force:
            raise InputError(f"{row.id} is hidden or superseded, so no brief would show it", "See `membrick show`.")
        marks.set_pinned(store, row, True)


def unpin(workspace: Workspace, memory_id: str) -> None:
    """Unpin a note, so that it is no longer a rule."""
    with changing(workspace, memory_id) as (store, row):
        marks.set_pinned(store, row, False)


def hide(workspace: Workspace, memory_id: str) -> None:
    """Hide a memory from recall and search, and keep its text."""
    with changing(workspace, memory_id) as (store, row):
        marks.set_hidden(store, row, True)


def restore(workspace: Workspace, memory_id: str) -> None:
    """Unhide a memory. If superseded, it becomes active again only if none of the notes that corrected it is active."""
    with changing(workspace, memory_id) as (store, row):
        marks.restore(store, row)


@contextmanager
def changing(workspace: Workspace, memory_id: str) -> Iterator[tuple[StoreWriter, Row]]:
    """Yield a memory's store, open for writing, and its row. Afterwards update the index and the backup.

    Raise `InputError` for a team note, which changes only with its file.
    """
    team_notes.reject_team_note(workspace, memory_id)
    with open_for_writing(reading.workspace_of(workspace, memory_id)) as access:
        yield access.store, reading.find(access.store, memory_id)[1]
        access.publish()
        rotation.keep_recent(access, eager=True)
