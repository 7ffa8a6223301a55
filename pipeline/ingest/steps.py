"""Running events through the stages, in order: validate, redact, pair, chunk, dedup and write."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, ParamSpec, TypeVar

from pydantic import ValidationError

from membrick.config.base import times
from membrick.pipeline.ingest.prepared import PreparedItem
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.queue.item import Item
from membrick.pipeline.store import marks
from membrick.pipeline.store.lookups import GroupLookups
from membrick.stages import index, layout
from membrick.stages.chunk import chunk
from membrick.stages.dedup import dedup
from membrick.stages.events import Event, SessionMark
from membrick.stages.pair import pair
from membrick.stages.records import Version
from membrick.stages.redact.stage import redact, redact_names

P = ParamSpec("P")
T = TypeVar("T")
_MOST_IN_A_GROUP = 100


class Arrival(NamedTuple):
    """A redacted event. `is_new` is True on its first attempt, and `prepared` has any work that was done ahead."""

    event: Event
    is_new: bool
    prepared: PreparedItem | None


class Stopwatch:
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


def clean(item: bytes | Item, is_new: bool, access: WriteAccess, timed: Stopwatch) -> Arrival | SessionMark:
    """Run one event through the stages that need no store: validate and redact."""
    rules = access.settings.redact
    event = timed("queue", _validate, item)
    if isinstance(event, SessionMark):
        provenance = redact_names(event.provenance, rules.patterns, emails=rules.emails)
        return event.model_copy(update={"provenance": provenance})
    is_import = isinstance(item, Item)  # what comes from the queue may have been written by an older release
    event = timed("redact", redact, event, rules.patterns, emails=rules.emails, just_sanitized=is_import)
    return Arrival(event, is_new, item if isinstance(item, PreparedItem) else None)


def store(arrivals: list[Arrival | SessionMark], access: WriteAccess, timed: Stopwatch) -> None:
    """Run cleaned events through the other stages, into the store. A session's start or end only updates its record."""
    for group in _independent_groups(arrivals):
        if isinstance(group, SessionMark):
            access.store.note_session(group.provenance, group.created_at, ended=group.kind == layout.SESSION_END)
        elif len(group) > 1 and marks.may_inherit(access.store, [arrival.event for arrival in group]):
            for arrival in group:  # what one inherits depends on those before it
                _store_group([arrival], access, timed)
        elif group:
            _store_group(group, access, timed)


def _independent_groups(arrivals: list[Arrival | SessionMark]) -> Iterator[list[Arrival] | SessionMark]:
    """Yield the events, in order, in groups within which none depends on another. A group may be empty.

    An event that is paired with a stored turn, or that marks a memory, is a group by itself.
    """
    group: dict[str, Arrival] = {}
    for arrival in arrivals:
        if isinstance(arrival, SessionMark) or arrival.event.pairing or arrival.event.has_marks:
            yield list(group.values())
            yield arrival if isinstance(arrival, SessionMark) else [arrival]
            group = {}
            continue
        if arrival.event.id in group or len(group) == _MOST_IN_A_GROUP:
            yield list(group.values())
            group = {}
        group[arrival.event.id] = arrival
    yield list(group.values())


def _store_group(arrivals: list[Arrival], access: WriteAccess, timed: Stopwatch) -> None:
    """Pair, chunk, dedup and write independent events. Each stage takes all of them in turn, which is faster."""
    known = GroupLookups(access.store, [arrival.event.id for arrival in arrivals])
    events = [_dated_after(known.version(event.id), event) if is_new else event for event, is_new, _ in arrivals]
    events = [pair(event, access.store) for event in events]
    captures = timed("chunk", lambda: [chunk(event) for event in events])
    changes = timed("dedup", lambda: [dedup(capture, known) for capture in captures])
    changes = [
        arrival.prepared.hand_over(change, access.index) if change and arrival.prepared else change
        for arrival, change in zip(arrivals, changes, strict=True)
    ]
    timed("index", index.store, changes, access.store)
    for event in events:
        access.store.merge_marks(event)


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
