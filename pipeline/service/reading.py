"""Opening the memory for a command or a server, which, unlike a hook, can afford to mend the index first."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from membrick.config.base.errors import InputError
from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.index import reader as index
from membrick.pipeline.recall.render.excerpt import excerpt
from membrick.pipeline.service.results import Memory, memory_fields
from membrick.pipeline.state import database
from membrick.pipeline.store.reader import Row, StoreReader, open_for_reading
from membrick.stages.text import encode

T = TypeVar("T")
_PREVIEW_BYTES = 400
SHORTEST_PREFIX = 4


class UnknownIdError(InputError):
    """No memory of this store has the id."""


@contextmanager
def open_store(workspace: Workspace) -> Iterator[StoreReader | None]:
    """Yield the workspace's store, open for reading, or None while nothing has been stored.

    An error in the block that comes from a damaged store is raised as `DamagedError`.
    """
    try:
        store = open_for_reading(workspace) if workspace.open() else None
        if store is None:
            yield None
            return
        with closing(store):
            yield store
    except database.DAMAGE_SYMPTOMS as error:
        if database.is_damage(error):
            raise database.DamagedError(workspace.store, error) from None
        from membrick.pipeline.ingest.write_access import raise_if_store_is_damaged

        raise_if_store_is_damaged(workspace, error)
        raise


def with_index(workspace: Workspace, use: Callable[[index.IndexReader, StoreReader], T]) -> T | None:
    """Return `use(index, store)`, or None if nothing is stored. A damaged index is mended and `use` tried again."""

    def attempt() -> T | None:
        """Open the store and the index and return what `use` makes of them; None if nothing is stored."""
        with open_store(workspace) as store:
            return None if store is None else use(index.IndexReader(workspace.index), store)

    try:
        return attempt()
    except BaseException as error:
        if not index.is_fault(error):
            raise
    from membrick.pipeline.ingest.drain import drain

    drain(workspace, thorough=True)
    return attempt()


def find(store: StoreReader | None, memory: str) -> tuple[StoreReader, Row]:
    """Return the store and the row of the memory that has the id or id prefix `memory`.

    Raise `UnknownIdError` if no memory has it or `store` is None, and `InputError` if several have it.
    """
    prefix = encode(memory).decode().strip().lower()
    rows = store.with_id_prefix(prefix) if store and len(prefix) >= SHORTEST_PREFIX else []
    if store is None or not rows:
        raise UnknownIdError(f"no memory has the id {memory[:40]!r}", "Ids come from search, list and timeline.")
    if len(rows) > 1:
        raise InputError(f"several ids start with {prefix!r}", "Give more of it.")
    return store, rows[0]


def previews(workspace: Workspace, store: StoreReader, rows: Iterable[Row]) -> list[Memory]:
    """Return a `Memory` for each row, with a short excerpt as its content."""
    return [Memory(**memory_fields(row, workspace.root, excerpt(store, row, 0, (), _PREVIEW_BYTES))) for row in rows]


def workspace_of(workspace: Workspace, memory: str) -> Workspace:
    """Return the workspace of the first scope (project, user or team) that has the id or id prefix `memory`.

    Raise `UnknownIdError` if no scope has it.
    """
    for scope in scopes_of(workspace):
        try:
            with open_store(scope.workspace) as store:
                find(store, memory)
            return scope.workspace
        except UnknownIdError as error:
            unknown = error
    raise unknown


def migrate(workspace: Workspace) -> None:
    """Bring a store from an older release up to the present format, for queries that the old one cannot answer."""
    with open_store(workspace) as store:
        if store is None or store.is_migrated:
            return
    from membrick.pipeline.ingest.drain import drain

    drain(workspace)
