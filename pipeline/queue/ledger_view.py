"""The ledger's contents, read without diskcache.

Opening a diskcache writes to it, and so would wait for a busy or frozen worker. These reads never do.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from membrick.config.workspace import Workspace
from membrick.pipeline.queue import inbox
from membrick.pipeline.queue.ledger_keys import BODY, DEAD, PENDING, TOTALS
from membrick.pipeline.state import database
from membrick.stages.identity import short_hash

SETTINGS: dict[str, int | str] = {
    "eviction_policy": "none",  # diskcache evicts silently by default
    "cull_limit": 0,
    "size_limit": 2**62,
    "statistics": 0,
    "tag_index": 0,
    "disk_min_file_size": 0,
    "disk_pickle_protocol": 0,
    "sqlite_auto_vacuum": 1,
    "sqlite_cache_size": -4096,
    "sqlite_journal_mode": "wal",
    "sqlite_mmap_size": 0,
    "sqlite_secure_delete": "FAST",  # enough, since auto_vacuum cuts freed pages off the file
    "sqlite_synchronous": 1,
}
_COUNTERS = ("count", "size", "hits", "misses")


class Entry(BaseModel):
    """The state of one queued event. `started` counts claims that ended in no outcome, such as by a kill."""

    model_config = ConfigDict(frozen=True)

    name: str
    attempts: int = 0
    started: int = 0
    due: float = 0
    reason: str = ""

    @property
    def is_new(self) -> bool:
        """Return True if this event was never attempted, which means that no later event has been stored before it."""
        return not (self.attempts or self.started)

    @property
    def id(self) -> str:
        """Return the short id by which logs and commands name this queued event: a hash of its file's name."""
        return short_hash(self.name)

    @classmethod
    def read(cls, name: str, stored: Any) -> Self:
        """Parse the stored JSON of the event called `name`. If that is damaged, return a fresh entry."""
        try:
            entry = cls.model_validate_json(stored)
        except ValidationError:
            return cls(name=name)
        return entry if entry.name == name else cls(name=name)


class Totals(BaseModel):
    """How many events and bytes have been processed, and the seconds spent in each step of the pipeline."""

    model_config = ConfigDict(frozen=True)

    events: int = 0
    bytes: int = 0
    seconds: dict[str, float] = {}

    @classmethod
    def read(cls, stored: Any) -> Self:
        """Parse the totals from their stored JSON. If that is missing or damaged, return zeros."""
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            return cls()

    def plus(self, other: "Totals") -> "Totals":
        """Return the sum of these totals and `other`: events, bytes, and the seconds spent in each pipeline step."""
        seconds = {
            step: self.seconds.get(step, 0) + other.seconds.get(step, 0) for step in self.seconds | other.seconds
        }
        return Totals(events=self.events + other.events, bytes=self.bytes + other.bytes, seconds=seconds)


@dataclass(frozen=True)
class View:
    """A snapshot of the ledger: its pending events, its dead letters, and the totals of what has been processed."""

    pending: list[Entry] = field(default_factory=list)
    dead: list[Entry] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)


def read(workspace: Workspace) -> View:
    """Return the ledger's pending events, dead letters and totals, without taking a lock."""
    with _reading(workspace) as connection:
        if connection is None:
            return View()
        rows = connection.execute("SELECT key, value FROM Cache WHERE key < ? OR key = ? ORDER BY key", (BODY, TOTALS))
        values = {str(key): value for key, value in rows}

    def entries(state: str) -> list[Entry]:
        """Return the parsed entries in one `state`, `PENDING` or `DEAD`, oldest first."""
        return [Entry.read(key.removeprefix(state), value) for key, value in values.items() if key.startswith(state)]

    return View(entries(PENDING), entries(DEAD), Totals.read(values.get(TOTALS)))


def head(workspace: Workspace, name: str) -> bytes:
    """Return the JSON header line of the ledger's event with this name, cut at 16 KiB; empty if there is none."""
    with _reading(workspace) as connection:
        query = "SELECT CAST(substr(value, 1, 16384) AS BLOB) FROM Cache WHERE key = ?"
        row = connection and connection.execute(query, (BODY + name,)).fetchone()
    return bytes(row[0] or b"").partition(b"\n")[0] if row else b""


def require_safe(workspace: Workspace) -> None:
    """Raise `DamagedError` unless the diskcache settings stored in the ledger are the ones that we wrote.

    diskcache turns them into PRAGMAs and attributes.
    """
    with _reading(workspace, "Settings") as connection:
        if connection is None:
            return
        for key, value in connection.execute("SELECT key, value FROM Settings"):
            if key not in _COUNTERS and (key, value) not in SETTINGS.items():
                raise database.DamagedError(workspace.ledger, "it has settings that are not ours")


@contextmanager
def _reading(workspace: Workspace, table: str = "Cache") -> Iterator[sqlite3.Connection | None]:
    """Yield an SQLite connection to the ledger, or None if the ledger or `table` does not exist yet.

    Raises `DamagedError` if the ledger cannot be read, or has tables or keys that are not ours.
    """
    if not database.is_there(workspace.ledger):
        yield None
        return
    try:
        with closing(database.connect(workspace.ledger, timeout=0.5)) as connection:
            objects = connection.execute("SELECT type, tbl_name FROM sqlite_master").fetchall()
            ours = {("table", "Cache"), ("table", "Settings"), ("index", "Cache"), ("index", "Settings")}
            if not {*ours, ("trigger", "Cache")}.issuperset(objects):
                raise database.DamagedError(workspace.ledger, "it has tables that are not ours")
            if ("table", "Cache") in objects:
                _require_our_keys(workspace, connection)
            yield connection if ("table", table) in objects else None
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if database.is_about_the_machine(error):
            raise
        raise database.DamagedError(workspace.ledger, "SQLite cannot read it") from None


def _require_our_keys(workspace: Workspace, connection: sqlite3.Connection) -> None:
    """Raise `DamagedError` unless each key in the ledger is that of the totals or of a queued event."""
    for (key,) in connection.execute("SELECT key FROM Cache"):
        if key != TOTALS and not (isinstance(key, str) and inbox.format_of(key[len(BODY) :])):
            raise database.DamagedError(workspace.ledger, "it has entries that are not ours")
