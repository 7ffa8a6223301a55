"""Keeping every derived table in line with the store. It finds them in this folder, so there is no list to edit."""

import importlib
import os
import pkgutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache

from membrick.config import roots
from membrick.config.workspace import Workspace
from membrick.pipeline import derived
from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.derived import stale
from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.state import hint_keys
from membrick.pipeline.store import audit, migrations
from membrick.pipeline.store.reader import StoreReader
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages.signature import file_key, file_keys

_CHANGES_AT_ONCE = 1000


@cache
def tables() -> list[DerivedTable]:
    """Return the definitions of all tables computed from the memories: each `TABLE` in this package's modules."""
    modules = [
        importlib.import_module(f"{derived.__name__}.{each.name}") for each in pkgutil.iter_modules(derived.__path__)
    ]
    return [module.TABLE for module in modules if hasattr(module, "TABLE")]


def are_ready(store: StoreReader) -> bool:
    """Return True if every table computed from the memories exists in the store at this release's version."""
    return all(table.is_ready(store) for table in tables())


def refresh(workspace: Workspace, store: StoreWriter, *, tidy: bool = True) -> None:
    """Update all tables computed from the memories, which also erases their data about deleted memories.

    Without `tidy`, work that can wait is left to the next refresh.
    """
    if not are_ready(store):
        _reset_outdated(workspace, store)
    is_done = not stale.exists(store) and os.path.exists(hint_keys.path(workspace))
    while not is_done:
        with store.transaction():
            changes = stale.take(store, workspace, _CHANGES_AT_ONCE)
            for table in tables():
                table.refresh(store, changes)
            if is_done := not stale.exists(store):
                # Before the commit, so that a crash leaves a key too many at worst.
                publish_hint_keys(workspace, store)
    for table in tables():
        if tidy and table.needs_tidying(store):
            with store.transaction():
                table.tidy(store)


def publish_hint_keys(workspace: Workspace, store: StoreReader) -> None:
    """Write the file of hashes by which tool hooks know which errors have a stored fix and which files have notes.

    If a noted file was renamed in any checkout, the hash of its new path is included too.
    """
    keys = {key for table in tables() for key in table.hint_keys(store)}
    if keys:
        for checkout in {workspace.root, *roots.checkouts_of(workspace.root)}:
            renames = WorkingTree(checkout).renames()
            keys.update([file_key(new) for old, new in renames.items() if not keys.isdisjoint(file_keys(old))])
    hint_keys.publish(workspace, keys)


def discard(store: StoreWriter) -> None:
    """Mark all tables computed from the memories as outdated, so that the next refresh drops and refills them."""
    for table in tables():
        store.set_counter(table.counter, 0)


def find_damage(path: str, heartbeat: Callable[[], None] = lambda: None) -> str | None:
    """Check the store at `path` and the tables computed from it; return a phrase describing any damage, or None.

    `heartbeat` is called regularly to signal progress.
    """
    return audit.find_damage(path, heartbeat, also=_flaw_in_tables)


def _flaw_in_tables(store: StoreReader) -> str | None:
    """Check the derived tables' schemas and contents, and return a phrase that says what is damaged, or None."""
    ready = [table for table in tables() if table.is_ready(store)]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        migrations.create(fresh)
        of_store = audit.shape(fresh)
        for table in ready:
            fresh.executescript(table.schema)
        if not audit.shape(store.connection) >= audit.shape(fresh) - of_store:
            return "its schema is not ours"
    return None if all(table.is_sound(store) for table in ready) else "what was derived from it cannot be read"


def _reset_outdated(workspace: Workspace, store: StoreWriter) -> None:
    """Create anew, empty, each derived table that is missing or of another version, and mark everything as stale."""
    with store.transaction():
        for table in tables():
            if table.is_ready(store):
                continue
            table.reset(workspace)
            statements = list(_statements(table.schema))
            for _, kind, name, *_ in map(str.split, reversed(statements)):
                store.sql(f"DROP {kind} IF EXISTS {name}")
            for statement in statements:
                store.sql(statement)
            store.set_counter(table.counter, table.version)
        stale.mark_everything(store)


def _statements(script: str) -> Iterator[str]:
    """Yield an SQL script's statements one by one, without its comment lines.

    They are run singly because `executescript` would commit the open transaction.
    """
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += "" if line.startswith("--") else line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
