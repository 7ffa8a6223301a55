"""Looking memories up by id or by time, in every scope."""

from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.results import Memory, memory_fields
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.other_scopes import UnlessDamaged
from membrick.pipeline.store.reader import Where


def latest(workspace: Workspace, where: Where, limit: int) -> list[Memory]:
    """Return excerpts of the latest memories of all scopes that meet the condition, newest first."""
    found: list[Memory] = []
    for scope in scopes_of(workspace):
        with UnlessDamaged(scope.workspace, workspace), reading.open_store(scope.workspace) as store:
            if store:
                found += reading.previews(scope.workspace, store, store.select(where, newest_first=True, limit=limit))
    return sorted(found, key=lambda memory: memory.created_at, reverse=True)[:limit]


def whole(workspace: Workspace, memory_id: str) -> Memory:
    """Return the memory that has this id or id prefix, with all of its text. Raise if no scope has it."""
    holder = reading.workspace_of(workspace, memory_id)
    with reading.open_store(holder) as store:
        store, row = reading.find(store, memory_id)
        return Memory(**memory_fields(row, holder.root, b"".join(store.pieces(row)).decode()))


def timeline(workspace: Workspace, memory_id: str, around: int) -> list[Memory]:
    """Return excerpts of a memory and of up to `around` on each side of it in its session, oldest first."""
    holder = reading.workspace_of(workspace, memory_id)
    with reading.open_store(holder) as store:
        store, row = reading.find(store, memory_id)
        where = Where(session=row.session or None, standing=VISIBLE)
        earlier = store.beside(row, where, later=False, limit=around)
        later = store.beside(row, where, later=True, limit=around)
        return reading.previews(holder, store, [*reversed(earlier), row, *later])
