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

_LONGEST_WAIT_SECONDS = 300.0


@dataclass(frozen=True, slots=True)
class Claim:
    """A queued event that a writer has taken to process: its ledger entry from before the claim, and its bytes."""

    entry: Entry
    body: bytes


class _InlineBytes(diskcache.Disk):  # type: ignore[misc]
    """A diskcache serializer that allows only text keys, and bytes kept inside the database.

    Stock diskcache unpickles what it finds, follows stored file names, and keeps large values in side files that it
    never syncs.
    """

    def put(self, key: str) -> tuple[str, bool]:
        """Return a key as diskcache should store it: unchanged, and flagged as raw so that it is not pickled."""
        return key, True

    def get(self, key: object, raw: bool) -> str:
        """Return a stored key as text, without ever unpickling it."""
        return str(key)

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, None, bytes]:
        """Return the (size, mode, file name, value) with which diskcache stores bytes raw, in no side file."""
        return len(value), diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> bytes:
        """Return a stored value if it is bytes, or else empty bytes. It never unpickles, nor opens a file."""
        return value if isinstance(value, bytes) else b""

    def remove(self, file_path: str) -> None:
        """Do nothing. There are no side files, so a stored file name can only point at someone else's file."""


class _Cache(diskcache.Cache):  # type: ignore[misc]
    """A diskcache whose SQL puts strings in single quotes.

    Stock diskcache uses double quotes, which SQLite refuses when it is built with SQLITE_DQS=0.
    """

    @property
    def _sql(self) -> Callable[..., sqlite3.Cursor]:
        """Return the function that executes diskcache's SQL, after turning its double quotes into single ones."""
        execute = self._con.execute
        return lambda statement, *values: execute(statement.replace('"', "'"), *values)

    def drop_old_triggers(self) -> None:
        """Drop the triggers with double-quoted strings, which stock diskcache made in older ledgers.

        They only keep totals that we never read.
        """
        query = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE ?"
        for (name,) in self._sql(query, ('%"%',)).fetchall():
            self._sql(f"DROP TRIGGER [{name}]")


class Ledger:
    """The writable queue: it takes events from the inbox, hands out batches, and tracks retries and dead letters."""

    def __init__(self, workspace: Workspace) -> None:
        """Open or create the workspace's ledger. Raises `DamagedError` if it holds anything that we did not write."""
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
        """Close the ledger's database."""
        self._cache.close()

    def claim(self, now: float, last: str | None = None) -> list[Claim]:
        """Return a batch of the oldest queued events that are due at `now`, loading more from the inbox if none is.

        Events queued after the inbox file named `last` are skipped. Each event's count of started attempts is raised
        first, so that one which keeps crashing the process can be retried alone and then delayed.
        """
        admitted: list[str] = []
        with self._cache.transact():
            batch = self._due_batch(now, last)
            if not batch:
                admitted = self._admit(last)
                batch = self._due_batch(now, last)
            for entry in batch:
                # If the process dies, this state stands.
                # After two crashes retry the event alone; after three, back off.
                wait = 0 if entry.started < 2 else min(2.0 ** min(entry.started - 2, 10), _LONGEST_WAIT_SECONDS)
                claimed = entry.model_copy(update={"started": entry.started + 1, "due": _due_time(now, wait)})
                self._put(PENDING, claimed)
        for name in admitted:
            disk.remove(f"{self._workspace.inbox}/{name}")
        return [Claim(entry, self.body(entry.name)) for entry in batch]

    def settle(self, claims: Sequence[Claim], failures: Mapping[str, Exception], now: float, totals: Totals) -> int:
        """Record each claimed event as done, to be retried, or a dead letter. Return how many became dead letters.

        This is the one place that records outcomes. `failures` has the errors by event name, and `totals` is added to
        the running totals.
        """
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
            new_totals = Totals.read(self._cache.get(TOTALS)).plus(totals)
            self._cache.set(TOTALS, new_totals.model_dump_json().encode())
        return deaths

    def release(self, claims: Sequence[Claim]) -> None:
        """Return a batch's events to the queue without counting the attempt, for a failure that they did not cause."""
        with self._cache.transact():
            for claim in claims:
                self._put(PENDING, claim.entry)

    def try_out(self) -> None:
        """Run each kind of statement that the ledger uses, leaving its contents unchanged.

        Raises if the schema is damaged, which merely opening the ledger does not reveal.
        """
        name = "0-0-0.v1"
        with self._cache.transact():
            self._cache.set(BODY + name, b"new")
            self._cache.set(BODY + name, b"changed")
            self.body(name)
            self.discard(name)
        self.next_due()

    def next_due(self) -> float | None:
        """Return when the next pending event may be tried, in seconds since 1970; None if none is pending."""
        return min((entry.due for entry in self.entries(PENDING)), default=None)

    def entries(self, state: str) -> Iterator[Entry]:
        """Yield the ledger's entries in one `state`, `PENDING` or `DEAD`, oldest first."""
        for key in self._cache.iterkeys():
            if key.startswith(state):
                yield Entry.read(key.removeprefix(state), self._cache.get(key))
            elif key > state:
                return

    def body(self, name: str) -> bytes:
        """Return the encoded queue item of the event with this name; empty if the ledger does not have it."""
        return bytes(self._cache.get(BODY + name, b""))

    def revive(self, name: str) -> None:
        """Requeue the named dead letter (an event that was given up on), with its failed attempts forgotten."""
        with self._cache.transact():
            self._cache.delete(DEAD + name)
            self._put(PENDING, Entry(name=name, started=1))  # it is no new arrival

    def discard(self, name: str) -> None:
        """Delete the event with this name from the ledger for good, whether it is pending or dead."""
        with self._cache.transact():
            for state in (PENDING, DEAD, BODY):
                self._cache.delete(state + name)

    def _put(self, state: str, entry: Entry) -> None:
        """Write an event's entry to the ledger under `state`, which is `PENDING` or `DEAD`."""
        self._cache.set(state + entry.name, entry.model_dump_json().encode())

    def _due_batch(self, now: float, last: str | None) -> list[Entry]:
        """Return one batch of the oldest pending entries that are due at `now`, skipping names that sort after `last`.

        An event that was being processed during two crashes gets a batch of its own.
        """
        batch: list[Entry] = []
        size = 0
        for entry in self.entries(PENDING):
            is_backing_off = now < entry.due <= now + _LONGEST_WAIT_SECONDS
            if is_backing_off or (last is not None and entry.name > last):
                continue
            if entry.started >= 2:  # it may be what kills the worker, so it must not take others with it
                return batch or [entry]
            if batch and _is_batch_full(len(batch), size + inbox.size_from_name(entry.name)):
                break
            batch.append(entry)
            size += inbox.size_from_name(entry.name)
        return batch

    def _admit(self, last: str | None) -> list[str]:
        """Copy one batch of inbox files, up to the name `last`, into the ledger as pending. Return their names.

        The backlog stays in the inbox, which keeps the ledger small.
        """
        if not self._arrivals:
            self._arrivals.extend(name for name in inbox.waiting(self._workspace) if last is None or name <= last)
        names: list[str] = []
        size = 0
        while self._arrivals and not (
            names and _is_batch_full(len(names), size + inbox.size_from_name(self._arrivals[0]))
        ):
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
            size += inbox.size_from_name(name)
        return names


def _read_arrival(path: str) -> bytes:
    """Return an inbox file's bytes. A symlink is never followed: it reads as empty, and ends as a dead letter."""
    return b"" if os.path.islink(path) else disk.read(path) or b""


def _is_batch_full(events: int, size: int) -> bool:
    """Return whether a batch of `events` events can take no more. `size` is its bytes with the next event added."""
    return events >= limits.BATCH_EVENTS or size > limits.BATCH_BYTES


def _due_time(now: float, wait: float) -> float:
    """Return the time at which to retry an event, `wait` seconds after `now`.

    Return 0, which means at once, if there is no wait, or if `now` is infinite, as in a drain that skips back-off.
    """
    return now + wait if wait and now != float("inf") else 0.0
