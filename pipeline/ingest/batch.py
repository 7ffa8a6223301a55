"""The whole pipeline, for one batch."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import ParamSpec, TypeVar

from pydantic import ValidationError

from membrick.config.base import times
from membrick.pipeline.ingest.prepared import PreparedItem
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger import Claim
from membrick.pipeline.queue.ledger_view import Totals
from membrick.pipeline.state import flags
from membrick.pipeline.state.log import trace
from membrick.stages import index, layout
from membrick.stages.chunk import chunk
from membrick.stages.dedup import dedup
from membrick.stages.events import Event, SessionMark
from membrick.stages.pair import pair
from membrick.stages.records import Version
from membrick.stages.redact.stage import redact, redact_names

P = ParamSpec("P")
T = TypeVar("T")

# These say something about the machine, not about an event. They pause the work and count against nothing.
_MACHINE_ERRORS = (OSError, MemoryError, sqlite3.DatabaseError)
_EVENT_ERRORS = (sqlite3.DataError, sqlite3.IntegrityError)


def run_batch(access: WriteAccess, now: float, last: str | None = None) -> int:
    """Claim a batch of queued events, store and index them, and record the outcomes. Return how many were claimed.

    Only events that are due at `now` (in seconds), and not queued after the inbox file named `last`, are claimed.
    The store commits, then the index, then the ledger; a crash between any two only repeats idempotent work.
    """
    timed = _Stopwatch()
    claims = timed("queue", access.ledger.claim, now, last)
    if not claims:
        return 0
    try:
        arrivals = {claim.entry.name: (claim.body, claim.entry.is_new) for claim in claims}
        failures = _store_each(access, arrivals, timed)
    except Exception:
        with suppress(*_MACHINE_ERRORS):
            access.ledger.release(claims)
        raise
    _settle(access, claims, failures, now, timed.seconds)
    return len(claims)


def run_unqueued(access: WriteAccess, items: list[Item], *, commit_index: bool = True) -> list[Item]:
    """Store and index imported items directly, bypassing the queue. Return the items that failed.

    No queue is needed, since the import's file can be read again. The items must come straight from `intake.sanitize`,
    because its redaction is not repeated on text where it found nothing. Without `commit_index`, the items may not be
    searchable until `access.publish` is called.
    """
    timed = _Stopwatch()
    failures: dict[str, Exception] = {}
    if _store_all_or_none(access, items, timed):
        timed("index", access.publish if commit_index else access.work_ahead)
    else:
        failures = _store_each(access, {str(number): (item, True) for number, item in enumerate(items)}, timed)
    size = sum(map(Item.size, items))
    totals = Totals(events=len(items) - len(failures), bytes=size, seconds=timed.seconds)
    access.ledger.settle([], {}, time.time(), totals)
    return [items[int(number)] for number in failures]


def _store_all_or_none(access: WriteAccess, items: list[Item], timed: "_Stopwatch") -> bool:
    """Store the items in one transaction. Return True on success; if any item fails, none is stored.

    This avoids the cost of a savepoint for each item. `timed` adds up the seconds spent in each step.
    """
    access.require_rules()
    try:
        events = [_clean(item, access, timed) for item in items]
        with access.store.transaction():
            for event, item in zip(events, items, strict=True):
                _store(event, item, True, access, timed)
    except Exception as error:
        if _is_system_failure(error):
            raise
        return False
    return True


def _is_system_failure(error: Exception) -> bool:
    """Return whether an error comes from the disk, the memory or the database, and not from one bad event."""
    return isinstance(error, _MACHINE_ERRORS) and not isinstance(error, _EVENT_ERRORS)


def _store_each(
    access: WriteAccess, arrivals: Mapping[str, tuple[bytes | Item, bool]], timed: "_Stopwatch"
) -> dict[str, Exception]:
    """Store and index a batch of events, each of which may fail alone. Return the error of each that failed, by name.

    `arrivals` maps a name to an item and whether this is its first attempt. All share one transaction.
    """
    access.require_rules()
    failures: dict[str, Exception] = {}
    with access.store.transaction():
        for name, (item, is_new) in arrivals.items():
            try:
                with access.store.transaction():
                    _store(_clean(item, access, timed), item, is_new, access, timed)
            except Exception as error:
                if _is_system_failure(error):
                    raise
                failures[name] = error
    timed("index", access.publish)
    return failures


def _clean(item: bytes | Item, access: WriteAccess, timed: "_Stopwatch") -> Event | SessionMark:
    """Run one event through the stages that need no store: validate and redact."""
    rules = access.settings.redact
    event = timed("queue", _validate, item)
    if isinstance(event, SessionMark):
        provenance = redact_names(event.provenance, rules.patterns, emails=rules.emails)
        return event.model_copy(update={"provenance": provenance})
    is_import = isinstance(item, Item)  # what comes from the queue may have been written by an older release
    return timed("redact", redact, event, rules.patterns, emails=rules.emails, just_sanitized=is_import)


def _store(
    event: Event | SessionMark, item: bytes | Item, is_new: bool, access: WriteAccess, timed: "_Stopwatch"
) -> None:
    """Run `event`, which is `item` cleaned, through the other stages into the store: pair, chunk, dedup and write.

    `is_new` is True on the event's first attempt. A session's start or end only updates that session's record.
    """
    store = access.store
    if isinstance(event, SessionMark):
        store.note_session(event.provenance, event.created_at, ended=event.kind == layout.SESSION_END)
        return
    if is_new:
        event = _dated_after(store.version(event.id), event)
    event = pair(event, store)
    capture = timed("chunk", chunk, event)
    change = timed("dedup", dedup, capture, store)
    if change and isinstance(item, PreparedItem):
        change = item.hand_over(change, access.index)
    timed("index", index.store, change, store)
    store.merge_marks(event)


def _dated_after(stored: Version | None, event: Event) -> Event:
    """Return `event`, with its arrival time moved after that of `stored`, the copy already in the store, if need be.

    This keeps their order when the clock is set back. The creation time moves too, unless the host dated either.
    """
    if stored is None or event.received > stored.stamp[1]:
        return event
    received = stored.stamp[1] + 1
    dated_by_us = _is_dated_by_arrival(*stored.stamp) and _is_dated_by_arrival(event.created_at, event.received)
    created_at = received // 1_000_000 if dated_by_us else event.created_at
    return event.model_copy(update={"received": received, "created_at": created_at})


def _is_dated_by_arrival(created_at: int, received: int) -> bool:
    """Return whether an event's creation time (ms) is just its arrival time (ns), as when a host gives none."""
    return created_at == received // 1_000_000


def _validate(given: bytes | Item) -> Event | SessionMark:
    """Parse a queue item into an `Event`, or a `SessionMark` (a session's start or end). Raises ValueError if bad."""
    item = Item.decode(given) if isinstance(given, bytes) else given
    created_at = times.parse(item.header.get("timestamp"))
    if created_at is None:
        created_at = item.header.get("received", 0) // 1_000_000
    record = SessionMark if item.header.get("kind") in layout.SESSION_MARKS else Event
    try:
        return record.model_validate({**item.header, "created_at": created_at, "parts": item.parts})
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"invalid event: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def _settle(
    access: WriteAccess, claims: list[Claim], failures: dict[str, Exception], now: float, seconds: dict[str, float]
) -> None:
    """Mark each event of a batch as done, to be retried or given up on in the queue's database, and log the batch.

    Also update the count of events given up on in a row. `seconds` is the time spent in each pipeline step.
    """
    done = [claim for claim in claims if claim.entry.name not in failures]
    totals = Totals(events=len(done), bytes=sum(len(claim.body) for claim in done), seconds=seconds)
    dead_letters = access.ledger.settle(claims, failures, now, totals)
    for _ in range(dead_letters):
        flags.count(access.workspace, flags.DEAD_LETTERS_IN_A_ROW)
    if done:
        flags.reset(access.workspace, flags.DEAD_LETTERS_IN_A_ROW)
    access.log.info("batch", events=totals.events, bytes=totals.bytes, seconds=round(sum(seconds.values()), 4))
    for claim in claims:
        if error := failures.get(claim.entry.name):
            access.log.warning("event_failed", id=claim.entry.id, **trace(error))


class _Stopwatch:
    """Times calls, and adds up their `seconds` under the name of each pipeline step."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def __call__(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `step` with the arguments and return its result, adding the time it took to `seconds[name]`."""
        started = time.perf_counter()
        try:
            return step(*args, **kwargs)
        finally:
            self.seconds[name] += time.perf_counter() - started
