"""Storing one batch of events: its transactions, what fails alone, and the record of how it ended."""

import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress

from membrick.pipeline.ingest import steps
from membrick.pipeline.ingest.steps import Stopwatch
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger import Claim
from membrick.pipeline.queue.ledger_view import Totals
from membrick.pipeline.state import flags
from membrick.pipeline.state.log import trace

# These say something about the machine, not about an event. They pause the work and count against nothing.
_MACHINE_ERRORS = (OSError, MemoryError, sqlite3.DatabaseError)
_EVENT_ERRORS = (sqlite3.DataError, sqlite3.IntegrityError)


def run_batch(access: WriteAccess, now: float, last: str | None = None) -> int:
    """Claim a batch of queued events, store and index them, and record the outcomes. Return how many were claimed.

    Only events that are due at `now` (in seconds), and not queued after the inbox file named `last`, are claimed.
    The store commits, then the index, then the ledger; a crash between any two only repeats idempotent work.
    """
    timed = Stopwatch()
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
    timed = Stopwatch()
    failures: dict[str, Exception] = {}
    if _store_all_or_none(access, items, timed):
        timed("index", access.publish if commit_index else access.work_ahead)
    else:
        failures = _store_each(access, {str(number): (item, True) for number, item in enumerate(items)}, timed)
    size = sum(map(Item.size, items))
    totals = Totals(events=len(items) - len(failures), bytes=size, seconds=timed.seconds)
    access.ledger.settle([], {}, time.time(), totals)
    return [items[int(number)] for number in failures]


def _store_all_or_none(access: WriteAccess, items: list[Item], timed: Stopwatch) -> bool:
    """Store the items in one transaction. Return True on success; if any item fails, none is stored.

    This avoids the cost of a savepoint for each item. `timed` adds up the seconds spent in each step.
    """
    access.require_rules()
    try:
        arrivals = [steps.clean(item, True, access, timed) for item in items]
        with access.store.transaction():
            steps.store(arrivals, access, timed)
    except Exception as error:
        if _is_system_failure(error):
            raise
        return False
    return True


def _is_system_failure(error: Exception) -> bool:
    """Return whether an error comes from the disk, the memory or the database, and not from one bad event."""
    return isinstance(error, _MACHINE_ERRORS) and not isinstance(error, _EVENT_ERRORS)


def _store_each(
    access: WriteAccess, arrivals: Mapping[str, tuple[bytes | Item, bool]], timed: Stopwatch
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
                    steps.store([steps.clean(item, is_new, access, timed)], access, timed)
            except Exception as error:
                if _is_system_failure(error):
                    raise
                failures[name] = error
    timed("index", access.publish)
    return failures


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
