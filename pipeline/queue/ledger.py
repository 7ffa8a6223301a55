"""The ledger: a diskcache that owns order, attempts, back-off and dead letters. Open it only under the write lock."""

import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import diskcache

from membrick.config import limits
from membrick.config.base import disk
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.queue.ledger_keys import BODY, DEAD, PENDING, TOTALS
from membrick.pipeline.queue.ledger_view import Entry, Totals
from membrick.pipeline.state.database import reserve
from membrick.stages.redact.credentials import safe_line

_LONGEST_WAIT = 300.0


@dataclass(frozen=True, slots=True)
class Claim:
    entry: Entry
    body: bytes


class _InlineBytes(diskcache.Disk):  # type: ignore[misc]
    """Text keys and inline bytes only. Stock diskcache unpickles what it finds, follows stored file names,
    and keeps large values in side files that it never syncs."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: object, raw: bool) -> str:
        return str(key)

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, None, bytes]:
        return len(value), diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> bytes:
        return value if isinstance(value, bytes) else b""

    def remove(self, file_path: str) -> None:
        """Removes nothing. There are no side files, so a stored name can only point at someone else's."""


class _Cache(diskcache.Cache):  # type: ignore[misc]
    """Stock diskcache puts strings in double quotes, which SQLite refuses when it is built with SQLITE_DQS=0."""

    @property
    def _sql(self) -> Callable[..., sqlite3.Cursor]:
        execute = self._con.execute
        return lambda statement, *values: execute(statement.replace('"', "'"), *values)

    def drop_old_triggers(self) -> None:
        """Drops the triggers that diskcache made.

        Older ledgers have such strings in their triggers. These only keep totals that we never read.
        """
        for (name,) in self._sql(
            "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE ?", ('%"%',)
        ).fetchall():
            self._sql(f"DROP TRIGGER [{name}]")


class Ledger:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._arrivals: deque[str] = deque()
        ledger_view.require_safe(workspace)
        reserve(workspace.ledger)
        os.environ["MEMBRICK_DOLLAR"] = "$"  # diskcache expands $NAME in its path, once
        folder = workspace.queue.replace("$", "${MEMBRICK_DOLLAR}")
        self._cache = _Cache(folder, timeout=10, disk=_InlineBytes, **ledger_view.SETTINGS)
        self._cache.drop_old_triggers()
        # Opening makes dozens of commits, so full syncing starts only now. An inbox file may go only after one.
        self._cache.reset("sqlite_synchronous", 2, update=False)

    def close(self) -> None:
        self._cache.close()

    def claim(self, now: float, last: str | None = None) -> list[Claim]:
        """The oldest due events, up to `last` if given. Each is marked as started before any work on it."""
        admitted: list[str] = []
        with self._cache.transact():
            batch = self._due_batch(now, last)
            if not batch:
                admitted = self._admit(last)
                batch = self._due_batch(now, last)
            for entry in batch:
                # If the process dies, this state stands.
                # After two crashes retry the event alone; after three, back off.
                wait = 0 if entry.started < 2 else min(2.0 ** min(entry.started - 2, 10), _LONGEST_WAIT)
                self._put(PENDING, entry.model_copy(update={"started": entry.started + 1, "due": _due_time(now, wait)}))
        for name in admitted:
            disk.remove(f"{self._workspace.inbox}/{name}")
        return [Claim(entry, self.body(entry.name)) for entry in batch]

    def settle(self, claims: Sequence[Claim], failures: Mapping[str, Exception], now: float, totals: Totals) -> int:
        """The one place that records outcomes: acknowledged, to be tried again, or dead. Returns how many died."""
        deaths = 0
        with self._cache.transact():
            for claim in claims:
                entry = claim.entry
                self._cache.delete(PENDING + entry.name)
                if (error := failures.get(entry.name)) is None:
                    self._cache.delete(BODY + entry.name)
                    continue
                attempts = entry.attempts + 1
                dead = attempts >= limits.ATTEMPTS or isinstance(error, InputError)
                due = _due_time(now, 0.5 * 4 ** (attempts - 1))
                failed = Entry(name=entry.name, attempts=attempts, due=due, reason=safe_line(error))
                self._put(DEAD if dead else PENDING, failed)
                deaths += dead
            self._cache.set(TOTALS, Totals.read(self._cache.get(TOTALS)).plus(totals).model_dump_json().encode())
        return deaths

    def release(self, claims: Sequence[Claim]) -> None:
        """Undo a claim that failed through no fault of its events."""
        with self._cache.transact():
            for claim in claims:
                self._put(PENDING, claim.entry)

    def try_out(self) -> None:
        """Run each kind of statement that we use, changing nothing. A damaged schema shows no sooner."""
        name = "0-0-0.v1"
        with self._cache.transact():
            self._cache.set(BODY + name, b"new")
            self._cache.set(BODY + name, b"changed")
            self.body(name)
            self.discard(name)
        self.next_due()

    def next_due(self) -> float | None:
        """When the next pending event may be tried; None if there is none."""
        return min((entry.due for entry in self.entries(PENDING)), default=None)

    def entries(self, state: str) -> Iterator[Entry]:
        """The pending or the dead entries, oldest first."""
        for key in self._cache.iterkeys():
            if key.startswith(state):
                yield Entry.read(key.removeprefix(state), self._cache.get(key))
            elif key > state:
                return

    def body(self, name: str) -> bytes:
        return bytes(self._cache.get(BODY + name, b""))

    def revive(self, name: str) -> None:
        """Makes a dead letter pending again."""
        with self._cache.transact():
            self._cache.delete(DEAD + name)
            self._put(PENDING, Entry(name=name, started=1))  # it is no new arrival

    def discard(self, name: str) -> None:
        """Removes an event for good."""
        with self._cache.transact():
            for state in (PENDING, DEAD, BODY):
                self._cache.delete(state + name)

    def _put(self, state: str, entry: Entry) -> None:
        self._cache.set(state + entry.name, entry.model_dump_json().encode())

    def _due_batch(self, now: float, last: str | None) -> list[Entry]:
        """The oldest entries that may be tried now, up to a batch's limits."""
        batch: list[Entry] = []
        size = 0
        for entry in self.entries(PENDING):
            if now < entry.due <= now + _LONGEST_WAIT or (last is not None and entry.name > last):
                continue
            if entry.started >= 2:  # it may be what kills the worker, so it must not take others with it
                return batch or [entry]
            if batch and _is_batch_full(len(batch), size + inbox.size_of(entry.name)):
                break
            batch.append(entry)
            size += inbox.size_of(entry.name)
        return batch

    def _admit(self, last: str | None) -> list[str]:
        """Take in one batch. The backlog stays in the inbox, which keeps the ledger small."""
        if not self._arrivals:
            self._arrivals.extend(name for name in inbox.waiting(self._workspace) if last is None or name <= last)
        names: list[str] = []
        size = 0
        while self._arrivals and not (names and _is_batch_full(len(names), size + inbox.size_of(self._arrivals[0]))):
            name = self._arrivals.popleft()
            if not inbox.may_be_taken(self._workspace, name):
                continue
            try:
                body = _read_arrival(f"{self._workspace.inbox}/{name}")
            except PermissionError:  # another user's, which must not hold up the rest
                inbox.set_aside(self._workspace, name)
                continue
            self._cache.set(BODY + name, body)
            self._put(PENDING, Entry(name=name))
            names.append(name)
            size += inbox.size_of(name)
        return names


def _read_arrival(path: str) -> bytes:
    """An inbox file's bytes. A symlink is never followed: it reads as empty, and ends as a dead letter."""
    return b"" if os.path.islink(path) else disk.read(path) or b""


def _is_batch_full(events: int, size: int) -> bool:
    return events >= limits.BATCH_EVENTS or size > limits.BATCH_BYTES


def _due_time(now: float, wait: float) -> float:
    return now + wait if wait and now != float("inf") else 0.0
