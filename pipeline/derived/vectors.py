"""The vectors of a workspace's memories, in an SQLite file of their own that can always be made again.

`pending` lists the memories that have none yet. A row's ticket changes with the memory's text, so a vector that was
being worked out while its memory was replaced or forgotten is never saved.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from membrick.config.base import disk
from membrick.config.workspace import Workspace
from membrick.pipeline.derived.table import Changes, DerivedTable
from membrick.pipeline.state import database
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import StoreReader

_SCHEMA = """
    CREATE TABLE model (identity TEXT NOT NULL, made TEXT NOT NULL DEFAULT (hex(randomblob(8))));
    CREATE TABLE pending (ticket INTEGER PRIMARY KEY AUTOINCREMENT, memory TEXT NOT NULL UNIQUE, talk INTEGER NOT NULL);
    CREATE INDEX pending_in_order ON pending (talk, ticket);
    CREATE TABLE signs (id INTEGER PRIMARY KEY AUTOINCREMENT, memory TEXT NOT NULL, talk INTEGER, bits BLOB);
    CREATE INDEX signs_by_memory ON signs (memory);
    CREATE TABLE codes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TRIGGER sign_removed AFTER DELETE ON signs BEGIN DELETE FROM codes WHERE id = old.id; END;
"""
_WANTED = f"""SELECT c.id, c.kind != 'tool_result' FROM captures c
    WHERE c.kind IN ('turn', 'note', 'summary', 'tool_result') AND {VISIBLE}"""
_CODES = """SELECT s.memory, c.bytes
    FROM json_each(?) j CROSS JOIN signs s ON {} = j.value CROSS JOIN codes c ON c.id = s.id"""

Entry = tuple[str, bool]  # a memory's id, and whether it is conversation
Coded = tuple[bytes, bytes]  # a vector as a bit for each number, and as a byte for each


class Vectors:
    """An open SQLite file of memories' embedding vectors, with the list of the memories that are still to be embedded.

    `identity` names the model that made the vectors. `file_id` is a random id that tells this file from any before it.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        identity, made = connection.execute("SELECT identity, made FROM model").fetchone() or ("", "")
        self.identity = str(identity)
        self.file_id = str(made)

    def next_pending(self, most: int) -> list[tuple[int, str, bool]]:
        """Return (ticket, id, is conversation) for up to `most` memories to embed: conversation first, then newest.

        The ticket is a queue number that changes with the memory's text, so that `save` can reject outdated vectors.
        """
        return self._db.execute("SELECT * FROM pending ORDER BY talk DESC, ticket DESC LIMIT ?", (most,)).fetchall()

    def counts(self) -> tuple[int, int]:
        """Return how many memories are embedded, and how many are still waiting to be."""
        query = "SELECT (SELECT count(DISTINCT memory) FROM signs), (SELECT count(*) FROM pending)"
        embedded, pending = self._db.execute(query).fetchone()
        return embedded, pending

    def signs_after(self, last_id: int, most: int) -> list[tuple[int, bool, bytes]]:
        """Return (id, is not tool output, bits) for up to `most` embedding vectors with ids above `last_id`.

        `bits` is the vector compressed to one bit per dimension: whether that number is positive or negative.
        """
        return self._db.execute(
            "SELECT id, talk, bits FROM signs WHERE id > ? ORDER BY id LIMIT ?", (last_id, most)
        ).fetchall()

    def codes(self, vector_ids: Iterable[int], memories: Iterable[str]) -> list[tuple[str, bytes]]:
        """Return (memory id, embedding at one byte per dimension) for `vector_ids` and all vectors of `memories`."""
        by_id = self._db.execute(_CODES.format("s.id"), (json.dumps(list(vector_ids)),)).fetchall()
        return by_id + self._db.execute(_CODES.format("s.memory"), (json.dumps(list(memories)),)).fetchall()

    def save(self, done: Iterable[tuple[int, str, bool, Sequence[Coded]]]) -> None:
        """Store newly computed embedding vectors, except for memories that changed while they were being embedded.

        Each item of `done` is (queue number, memory id, is not tool output) from `next_pending`, plus the vectors.
        """
        with self._transaction():
            for ticket, memory, talk, coded in done:
                if self._db.execute("DELETE FROM pending WHERE ticket = ? AND memory = ?", (ticket, memory)).rowcount:
                    for bits, codes in coded:
                        self._db.execute(
                            "INSERT INTO signs (memory, talk, bits) VALUES (?, ?, ?)", (memory, talk, bits)
                        )
                        self._db.execute("INSERT INTO codes (id, bytes) VALUES (last_insert_rowid(), ?)", (codes,))

    def invalidate(self, changed: Iterable[str], wanted: Iterable[Entry]) -> None:
        """Erase the vectors of the memories whose ids are in `changed`, and queue those in `wanted` to be embedded."""
        with self._transaction():
            for memory in changed:
                self._db.execute("DELETE FROM signs WHERE memory = ?", (memory,))
                self._db.execute("DELETE FROM pending WHERE memory = ?", (memory,))
            self._db.executemany("INSERT OR REPLACE INTO pending (memory, talk) VALUES (?, ?)", wanted)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Run a block as one write transaction on the file of vectors."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


def path(workspace: Workspace) -> str:
    """Return the path of a workspace's SQLite file of embedding vectors."""
    return f"{workspace.memory}/vectors.sqlite3"


@contextmanager
def opened(workspace: Workspace, timeout: float = 10) -> Iterator[Vectors | None]:
    """Open a workspace's file of vectors for a block, yielding None if there is none. `timeout` is in seconds.

    A damaged file is removed, which ends the block early.
    """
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
    """Replace a workspace's vector file with an empty one for the model `identity`, and queue `wanted` for embedding.

    Hold the store's write lock, so that no memory changes between listing `wanted` and creating the file.
    """
    remove(workspace)
    database.reserve(path(workspace))
    with closing(database.connect(path(workspace), timeout=10)) as connection, connection:
        connection.executescript(f"BEGIN; {_SCHEMA}")
        connection.execute("INSERT INTO model (identity) VALUES (?)", (identity,))
        connection.executemany("INSERT INTO pending (memory, talk) VALUES (?, ?)", wanted)


def remove(workspace: Workspace) -> None:
    """Delete a workspace's file of vectors and its journal, if they exist."""
    for suffix in ("-journal", ""):
        disk.remove(path(workspace) + suffix)


@contextmanager
def _removed_if_damaged(workspace: Workspace) -> Iterator[None]:
    """Run a block, and if SQLite finds the file of vectors damaged, delete the file and suppress the error."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if database.is_about_the_machine(error):
            raise
        remove(workspace)


def all_wanted(store: StoreReader) -> Iterable[Entry]:
    """Return (id, is not tool output) for every memory that should have an embedding vector, oldest first."""
    return store.sql(f"{_WANTED} ORDER BY c.created_at")


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Erase the vectors of changed memories, and queue those memories for the embedding thread."""
    with opened(changes.workspace) as vectors:
        if vectors and changes.texts:
            query = f"{_WANTED} AND c.id IN (SELECT value FROM json_each(?)) ORDER BY c.seq"
            vectors.invalidate(changes.texts, store.sql(query, json.dumps(changes.texts)).fetchall())


TABLE = DerivedTable("vectors", version=1, schema="", refresh=_refresh, reset=remove)
