"""Looking memories up by id or by time, in every scope."""

from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.results import Memory, fields_of
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.other_scopes import UnlessDamaged
from membrick.pipeline.store.reader import Where


def latest(workspace: Workspace, where: Where, limit: int) -> list[Memory]:
    """Excerpts of the latest memories that meet the condition, newest first."""
    found: list[Memory] = []
    for scope in scopes_of(workspace):
        with UnlessDamaged(scope.workspace, workspace), reading.stored(scope.workspace) as store:
            if store:
                found += reading.previews(scope.workspace, store, store.select(where, newest_first=True, limit=limit))
    return sorted(found, key=lambda memory: memory.created_at, reverse=True)[:limit]


def whole(workspace: Workspace, memory_id: str) -> Memory:
    """One memory with all of its text."""
    holder = reading.holder(workspace, memory_id)
    with reading.stored(holder) as store:
        store, row = reading.find(store, memory_id)
        return Memory(**fields_of(row, holder.root, b"".join(store.pieces(row)).decode()))


def timeline(workspace: Workspace, memory_id: str, around: int) -> list[Memory]:
    """Excerpts of a memory and of its neighbours in its session, oldest first."""
    holder = reading.holder(workspace, memory_id)
    with reading.stored(holder) as store:
        store, row = reading.find(store, memory_id)
        where = Where(session=row.session or None, standing=VISIBLE)
        earlier = store.beside(row, where, later=False, limit=around)
        later = store.beside(row, where, later=True, limit=around)
        return reading.previews(holder, store, [*reversed(earlier), row, *later])
