"""Bringing an older store to today's format, one numbered step at a time, under the write lock."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from membrick.pipeline.store.reader import FORMAT, StoreReader
from membrick.stages import layout
from membrick.stages.identity import replaced_note_source, source_id


def create(connection: sqlite3.Connection) -> None:
    connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    _in_one_transaction(connection, "schema.sql", FORMAT, lambda _: None)


def migrate(connection: sqlite3.Connection, current: int) -> None:
    """A step and its number commit together, so a kill or a full disk leaves the store as the last step left it."""
    for number in range(current + 1, FORMAT + 1):
        _in_one_transaction(connection, f"to_format_{number}.sql", number, _BACKFILLS[number])


def link_replaced_notes(connection: sqlite3.Connection) -> None:
    """Format 1 and exports do not say which note a hidden earlier text belongs to, but its source is a hash of both."""
    store = StoreReader(connection)
    copies = [row for row in store.with_source(source_id(layout.NOTE, "replaced", "")) if not row.derived_from]
    notes = [row.id for row in store.with_source(source_id(layout.NOTE, "request", ""))] if copies else []
    for copy in copies:
        text = store.text(copy.id)
        if note := next((note for note in notes if replaced_note_source(note, text) == copy.source), None):
            connection.execute("UPDATE captures SET derived_from = ? WHERE seq = ?", (note, copy.seq))


_BACKFILLS = {2: link_replaced_notes}


def _in_one_transaction(
    connection: sqlite3.Connection, script: str, number: int, backfill: Callable[[sqlite3.Connection], None]
) -> None:
    """After a failure, closing the connection rolls it back."""
    connection.executescript(f"BEGIN IMMEDIATE; {Path(__file__).with_name(script).read_text()}")
    backfill(connection)
    connection.execute(f"PRAGMA user_version = {number}")
    connection.execute("COMMIT")
