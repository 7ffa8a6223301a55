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
    """Pins a note that is in force."""
    with changing(workspace, memory_id) as (store, row):
        if row.kind != layout.NOTE:
            raise InputError(f"{row.id} is a {row.kind}, and only notes are pinned", "Use `remember --pin`.")
        if not row.in_force:
            raise InputError(f"{row.id} is hidden or superseded, so no brief would show it", "See `membrick show`.")
        marks.set_pinned(store, row, True)


def unpin(workspace: Workspace, memory_id: str) -> None:
    with changing(workspace, memory_id) as (store, row):
        marks.set_pinned(store, row, False)


def hide(workspace: Workspace, memory_id: str) -> None:
    with changing(workspace, memory_id) as (store, row):
        marks.set_hidden(store, row, True)


def restore(workspace: Workspace, memory_id: str) -> None:
    with changing(workspace, memory_id) as (store, row):
        marks.restore(store, row)


@contextmanager
def changing(workspace: Workspace, memory_id: str) -> Iterator[tuple[StoreWriter, Row]]:
    """Opens a memory's store for writing. Afterwards the index and the backup follow the change."""
    team_notes.require_own(workspace, memory_id)
    with open_for_writing(reading.holder(workspace, memory_id)) as access:
        yield access.store, reading.find(access.store, memory_id)[1]
        access.publish()
        rotation.keep_recent(access, eager=True)
