"""The vectors of a workspace's memories, in an SQLite file of their own that can always be made again.

`pending` lists the memories that have none yet. A row's ticket changes with the memory's text, so a vector that was
being worked out while its memory was replaced or forgotten is never saved.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from membrick.config.base import disk
from membrick.config.workspace import Workspace
from membrick.pipeline.state import database

_SCHEMA = """
    CREATE TABLE model (identity TEXT NOT NULL, made TEXT NOT NULL DEFAULT (hex(randomblob(8))));
    CREATE TABLE pending (ticket INTEGER PRIMARY KEY AUTOINCREMENT, memory TEXT NOT NULL UNIQUE, talk INTEGER NOT NULL);
    CREATE INDEX pending_in_order ON pending (talk, ticket);
    CREATE TABLE signs (id INTEGER PRIMARY KEY AUTOINCREMENT, memory TEXT NOT NULL, talk INTEGER, bits BLOB);
    CREATE INDEX signs_by_memory ON signs (memory);
    CREATE TABLE codes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TRIGGER sign_removed AFTER DELETE ON signs BEGIN DELETE FROM codes WHERE id = old.id; END;
"""
Entry = tuple[str, bool]  # a memory's id, and whether it is conversation
Coded = tuple[bytes, bytes]  # a vector as a bit for each number, and as a byte for each


class Vectors:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection
        identity, made = connection.execute("SELECT identity, made FROM model").fetchone() or ("", "")
        self.identity, self.made = str(identity), str(made)  # `made` tells this file from any before it

    def next_pending(self, most: int) -> list[tuple[int, str, bool]]:
        """Conversation before tool output, and the newest first."""
        return self.db.execute("SELECT * FROM pending ORDER BY talk DESC, ticket DESC LIMIT ?", (most,)).fetchall()

    def counts(self) -> tuple[int, int]:
        """How many memories are embedded, and how many are pending."""
        query = "SELECT (SELECT count(DISTINCT memory) FROM signs), (SELECT count(*) FROM pending)"
        embedded, pending = self.db.execute(query).fetchone()
        return embedded, pending

    def save(self, done: Iterable[tuple[int, str, bool, Sequence[Coded]]]) -> None:
        with self._transaction():
            for ticket, memory, talk, coded in done:
                if self.db.execute("DELETE FROM pending WHERE ticket = ? AND memory = ?", (ticket, memory)).rowcount:
                    for bits, codes in coded:
                        self.db.execute("INSERT INTO signs (memory, talk, bits) VALUES (?, ?, ?)", (memory, talk, bits))
                        self.db.execute("INSERT INTO codes (id, bytes) VALUES (last_insert_rowid(), ?)", (codes,))

    def renew(self, changed: Iterable[str], wanted: Iterable[Entry]) -> None:
        """Erase the vectors of the memories that have changed or gone, and list those that are to get new ones."""
        with self._transaction():
            for memory in changed:
                self.db.execute("DELETE FROM signs WHERE memory = ?", (memory,))
                self.db.execute("DELETE FROM pending WHERE memory = ?", (memory,))
            self.db.executemany("INSERT OR REPLACE INTO pending (memory, talk) VALUES (?, ?)", wanted)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield


def path(workspace: Workspace) -> str:
    return f"{workspace.memory}/vectors.sqlite3"


@contextmanager
def opened(workspace: Workspace, timeout: float = 10) -> Iterator[Vectors | None]:
    """None if there is no such file. A damaged one is removed, which ends the block early."""
    if not database.is_there(path(workspace)):
        yield None
        return
    with closing(database.connect(path(workspace), timeout=timeout)) as connection:
        vectors = None
        with _removed_if_damaged(workspace):
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
            vectors = Vectors(connection)
        with _removed_if_damaged(workspace):
            yield vectors


def create(workspace: Workspace, identity: str, wanted: Iterable[Entry]) -> None:
    """In place of any that there is. Call it under the write lock, so that `wanted` misses no change."""
    remove(workspace)
    database.reserve(path(workspace))
    with closing(database.connect(path(workspace), timeout=10)) as connection, connection:
        connection.executescript(f"BEGIN; {_SCHEMA}")
        connection.execute("INSERT INTO model (identity) VALUES (?)", (identity,))
        connection.executemany("INSERT INTO pending (memory, talk) VALUES (?, ?)", wanted)


def remove(workspace: Workspace) -> None:
    for suffix in ("-journal", ""):
        disk.remove(path(workspace) + suffix)


@contextmanager
def _removed_if_damaged(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if database.is_about_the_machine(error):
            raise
        remove(workspace)
