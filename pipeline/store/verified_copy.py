"""A backup: one SQLite file with a verified copy of the store, and the workspace's settings and switches."""

import sqlite3
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing

from membrick.config.base.errors import MembrickError
from membrick.pipeline.state import database
from membrick.pipeline.store import audit
from membrick.pipeline.store.atomic_file import atomic_database_file
from membrick.pipeline.store.reader import BACKED_UP
from membrick.pipeline.store.writer import StoreWriter

_PAGES_AT_A_TIME = 4096


class UnsoundError(MembrickError):
    """A backup was refused because the store is damaged. `why` says how."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the store is damaged ({why}), so it was not backed up", database.REPAIR)
        self.why = why


def write(store: StoreWriter, settings_files: Mapping[str, bytes], path: str, heartbeat: Callable[[], None]) -> None:
    """Write a backup of the store and the settings files to `path` atomically; raise `UnsoundError` if it is damaged.

    A damaged store must never replace a good backup. `heartbeat` is called regularly to signal progress.
    """
    with atomic_database_file(path) as temporary:
        _copy(store, settings_files, temporary, heartbeat)
        if why := audit.find_damage(temporary, heartbeat):
            raise UnsoundError(why)


def is_a_backup(path: str) -> bool:
    """Return whether the file at `path` is a Membrick backup, which is known by its table of settings files."""
    try:
        with closing(database.connect(path, timeout=1)) as connection:
            return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'choices'").fetchone())
    except sqlite3.Error:
        return False


def is_redundant(path: str, store: StoreWriter) -> bool:
    """Return True if the backup at `path` adds nothing to `store`; False if it does, or cannot be read.

    Each memory in the backup must be stored or forgotten in `store`, and each one it forgot must be forgotten there.
    """
    try:
        with closing(database.connect(path, timeout=1)) as copy:
            memories = (memory for (memory,) in copy.execute("SELECT id FROM captures"))
            forgotten = (memory for (memory,) in copy.execute("SELECT id FROM tombstones"))
            has_all = all(store.get(memory) or store.is_forgotten(memory) for memory in memories)
            return has_all and all(map(store.is_forgotten, forgotten))
    except (sqlite3.Error, UnicodeDecodeError):
        return False


def _copy(store: StoreWriter, settings_files: Mapping[str, bytes], path: str, heartbeat: Callable[[], None]) -> None:
    """Copy the store to `path`, unchecked, and add the settings files and the count of memories to the copy."""
    try:
        with closing(database.connect(path, timeout=10)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
            store.connection.backup(copy, pages=_PAGES_AT_A_TIME, progress=lambda *_: heartbeat())
            copy.execute("PRAGMA journal_mode = OFF")  # the copy came in the store's own mode
            copy.execute("INSERT OR REPLACE INTO counters SELECT ?, count(*) FROM captures", (BACKED_UP,))
            copy.execute("CREATE TABLE IF NOT EXISTS choices (tag TEXT, name TEXT, body BLOB, checksum INTEGER)")
            copy.execute("DELETE FROM choices")
            rows = [(name, body, zlib.crc32(name.encode() + body)) for name, body in settings_files.items()]
            copy.executemany("INSERT INTO choices VALUES ('choice', ?, ?, ?)", rows)  # tagged, for `salvage` to know
    except sqlite3.DatabaseError as error:
        if database.is_about_the_machine(error):
            raise
        raise UnsoundError("SQLite cannot read all of it") from None
