"""Opening the memory for a command or a server, which, unlike a hook, can afford to mend the index first."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from ..config import times
from ..config.errors import InputError
from ..config.snapshot import snapshot
from ..config.workspace import Workspace
from ..stages.redact.echoes import remove_echoes
from ..stages.text import encode
from . import database
from .memory import index
from .memory.catalog import Catalog, Row, open_catalog
from .recall import engine
from .recall.excerpt import excerpt
from .results import Memory, fields_of
from .worker.drain import drain

T = TypeVar("T")
_PREVIEW_BYTES = 400


@contextmanager
def stored(workspace: Workspace) -> Iterator[Catalog | None]:
    """None while nothing has been stored."""
    catalog = open_catalog(workspace) if workspace.open() else None
    if catalog is None:
        yield None
        return
    try:
        with closing(catalog):
            yield catalog
    except sqlite3.DatabaseError as error:
        if database.is_damage(error):
            raise database.DamagedError(workspace.store, error) from None
        raise


def with_index(workspace: Workspace, use: Callable[[index.Reader, Catalog], T]) -> T | None:
    def attempt() -> T | None:
        with stored(workspace) as catalog:
            return None if catalog is None else use(index.Reader(workspace.index), catalog)

    try:
        return attempt()
    except BaseException as error:
        if not index.is_fault(error):
            raise
    drain(workspace, thorough=True)
    return attempt()


def recall(workspace: Workspace, prompt: str) -> engine.Recall | None:
    """As a turn start in a new session, but with no deadline."""
    workspace.require_trust()
    text, limit = remove_echoes(encode(prompt)).decode(), snapshot(workspace)["recall"]["limit"]

    def run(reader: index.Reader, catalog: Catalog) -> engine.Recall:
        return engine.recall(text, reader, catalog, limit=limit, now=times.now(), known=engine.InContext())

    return with_index(workspace, run)


def find(catalog: Catalog | None, memory: str) -> tuple[Catalog, Row]:
    row = catalog.get(encode(memory).decode().strip().lower()) if catalog else None
    if catalog is None or row is None:
        raise InputError(f"no memory has the id {memory[:40]!r}", "Ids come from search, list and timeline.")
    return catalog, row


def previews(workspace: Workspace, catalog: Catalog, rows: Iterable[Row]) -> list[Memory]:
    return [Memory(**fields_of(row, workspace.root, excerpt(catalog, row, 0, (), _PREVIEW_BYTES))) for row in rows]
