"""Bringing an older store to today's format, one numbered step at a time, under the write lock."""

from __future__ import annotations

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from membrick.config.base import disk
from membrick.pipeline.state import database
from membrick.pipeline.store import checksums, marks, older_tools, sides
from membrick.pipeline.store.atomic_file import atomic_database_file
from membrick.pipeline.store.reader import FORMAT
from membrick.stages import layout
from membrick.stages.identity import replaced_note_source, source_id

if TYPE_CHECKING:
    from membrick.config.workspace import Workspace
    from membrick.pipeline.store.writer import StoreWriter

_COPY_MARKER = ".before-format-"
_KEEP_COPY_SECONDS = 30 * 86_400


def create(connection: sqlite3.Connection) -> None:
    """Create the tables of this release's store format in an empty database."""
    connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    _begin_with_script(connection, "schema.sql")
    _commit_as_format(connection, FORMAT)


def migrate(store: StoreWriter, current: int, workspace: Workspace) -> None:
    """Back up a store of format `current`, then migrate it to this release's format. Do nothing if it is up to date.

    Each step commits with its format number, so a kill or a full disk leaves the store at the last finished step.
    """
    if current < FORMAT:
        _copy_aside(store.connection, f"{workspace.store}{_COPY_MARKER}{FORMAT}")
    for number in range(current + 1, FORMAT + 1):
        _begin_with_script(store.connection, f"to_format_{number}.sql")
        _BACKFILLS[number](store)
        _commit_as_format(store.connection, number)


def remove_copies(workspace: Workspace) -> None:
    """Remove the copies of the store that were saved before migrations, since they hold text that was erased later."""
    for name in disk.names(workspace.memory):
        if _COPY_MARKER in name:
            disk.remove(f"{workspace.memory}/{name}")


def remove_old_copies(workspace: Workspace) -> None:
    """Delete the backup made before migrating the store to this release's format, once the backup is a month old."""
    disk.remove_older(workspace.memory, _KEEP_COPY_SECONDS, f"{_COPY_MARKER}{FORMAT}")


def link_replaced_notes(store: StoreWriter) -> None:
    """Set `derived_from` on each hidden old version of an edited note to the note's id, so both are forgotten together.

    Format 1 and exports lack this link. It is recovered from `source`, a hash of the note's id and the old text.
    """
    copies = [row for row in store.with_source(source_id(layout.NOTE, "replaced", "")) if not row.derived_from]
    notes = [row.id for row in store.with_source(source_id(layout.NOTE, "request", ""))] if copies else []
    for copy in copies:
        text = store.text(copy.id)
        if note := next((note for note in notes if replaced_note_source(note, text) == copy.source), None):
            store.sql("UPDATE captures SET derived_from = ? WHERE seq = ?", note, copy.seq)


def add_records_and_marks(store: StoreWriter) -> None:
    """Backfill rows from before format 3: parse tool calls' details, hide calls with their results, apply corrections.

    Damaged rows are not parsed, since updating one would renew its checksum and conceal the damage.
    """
    damaged = checksums.mismatched_rows(store.connection)
    unparsed = "SELECT seq FROM captures WHERE kind IN ('tool_call', 'tool_result') AND details = ''"
    for (seq,) in store.sql(unparsed).fetchall():
        if seq not in damaged and (row := store.at_seq(seq)):
            output = sides.answer_or_output(store, row) if layout.is_to_do(row.tool) else b""
            tool = older_tools.details_from_text(row.tool, sides.prompt_or_input(store, row), output)
            store.sql("UPDATE captures SET details = ? WHERE seq = ?", json.dumps({"tool": tool}), seq)
    for row in list(store.rows("c.hidden AND c.kind IN ('tool_call', 'tool_result')")):
        marks.set_hidden(store, row, True, row.hidden_at)
    for row in list(store.rows("c.supersedes NOTNULL")):
        marks.resolve_corrections(store, row.id)


_BACKFILLS = {2: link_replaced_notes, 3: add_records_and_marks}


def _copy_aside(connection: sqlite3.Connection, path: str) -> None:
    """Write a copy of the whole store to `path`, atomically, unless an earlier attempt has."""
    if disk.has_file(path):
        return
    with atomic_database_file(path) as temporary, closing(database.connect(temporary, timeout=10)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        connection.backup(copy)


def _begin_with_script(connection: sqlite3.Connection, script: str) -> None:
    """Open a transaction, run the SQL file named `script` from this folder, and leave the transaction open.

    After a failure, closing the connection rolls it back.
    """
    connection.executescript(f"BEGIN IMMEDIATE; {Path(__file__).with_name(script).read_text()}")


def _commit_as_format(connection: sqlite3.Connection, number: int) -> None:
    """Set the store's format number, and commit the open transaction."""
    connection.execute(f"PRAGMA user_version = {number}")
    connection.execute("COMMIT")
