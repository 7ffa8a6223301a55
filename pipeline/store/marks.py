"""Pinning, hiding and superseding. Each mark has a time, and of two versions the later one wins.

Two invariants hold after every change: a call and its result have the same marks, and a chain of corrections has at
most one memory that is not superseded. A memory stays superseded when its correction is hidden or forgotten.
"""

from __future__ import annotations

from membrick.config.base import jsontext, times
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.store.reader import Row, StoreReader
    from membrick.pipeline.store.writer import StoreWriter
    from membrick.stages.events import Event


def after(*moments: int) -> int:
    """Return the current time in milliseconds, or 1 ms after the latest of `moments` if that is later.

    Of two changes to a memory's state the later wins, so a new one must beat any that was dated by a fast clock.
    """
    return max(times.now(), max(moments, default=0) + 1)


def set_hidden(store: StoreWriter, row: Row, hidden: bool, at: int | None = None) -> None:
    """Hide or show a memory as of `at`, in milliseconds, or now. A tool call and its result change together."""
    at = after(row.hidden_at) if at is None else at
    with store.transaction():
        for half in store.call_and_result(row):
            store.sql("UPDATE captures SET hidden = ?, hidden_at = ? WHERE seq = ?", hidden, at, half.seq)
            store.mark_unindexed(half.seq)


def set_pinned(store: StoreWriter, row: Row, pinned: bool, at: int | None = None) -> None:
    """Pin or unpin a note as of `at`, in milliseconds, or now."""
    at = after(row.pinned_at) if at is None else at
    store.sql("UPDATE captures SET pinned = ?, pinned_at = ? WHERE seq = ?", pinned, at, row.seq)


def restore(store: StoreWriter, row: Row) -> None:
    """Unhide a memory. If it was superseded, and all its other versions are hidden or superseded, make it current."""
    with store.transaction():
        set_hidden(store, row, False)
        members = chain(store, row.id)
        if row.superseded_by and not any(member.in_force for member in members):
            set_superseded(store, row, None, after(*(member.superseded_at for member in members)))
            resolve_corrections(store, row.id)


def merge(store: StoreWriter, event: Event) -> None:
    """Copy an event's hidden, pinned and superseded states to the stored memory with its id; the newer state wins.

    The states are merged even if the event's text is already stored.
    """
    if not event.has_marks:
        return
    if (row := store.get(event.id)) is None:
        return
    if (event.hidden_at, event.hidden) > (row.hidden_at, row.hidden):
        set_hidden(store, row, event.hidden, event.hidden_at)
    if (event.pinned_at, event.pinned) > (row.pinned_at, row.pinned):
        set_pinned(store, row, event.pinned, event.pinned_at)
    if event.pairing and row.created_at < event.created_at:
        return  # a rule that was typed in the middle of a turn does not take the place of that turn
    is_later = (event.superseded_at, event.superseded_by or "") > (row.superseded_at, row.superseded_by or "")
    if is_later:
        set_superseded(store, row, event.superseded_by, event.superseded_at)
    if event.supersedes not in (None, row.supersedes) and (is_later or row.supersedes is None):
        store.sql("UPDATE captures SET supersedes = ? WHERE seq = ?", event.supersedes, row.seq)
    if is_later or event.supersedes:
        resolve_corrections(store, row.id)


def inherit(store: StoreWriter, events: list[Event]) -> None:
    """Mark each newly stored memory as superseded if its correction was stored first.

    A new tool call or result also takes the hidden and superseded states of its stored counterpart.
    """
    for memory in _corrected(store, events):
        resolve_corrections(store, memory)
    for event in _with_marked_twin(store, events):
        if row := store.get(event.id):
            for other in store.call_and_result(row)[1:]:
                set_hidden(store, row, bool(other.hidden), other.hidden_at)
                set_superseded(store, row, other.superseded_by, other.superseded_at)


def may_inherit(store: StoreReader, events: list[Event]) -> bool:
    """Return whether `inherit` might mark any of these events, were they stored now."""
    return bool(_corrected(store, events) or _with_marked_twin(store, events))


def _corrected(store: StoreReader, events: list[Event]) -> list[str]:
    """Return the ids of those events that a stored memory corrects."""
    query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM captures WHERE supersedes = value)"
    return [memory for (memory,) in store.sql(query, jsontext.dumps([event.id for event in events]))]


def _with_marked_twin(store: StoreReader, events: list[Event]) -> list[Event]:
    """Return the tool calls and results that share their match key with a hidden or superseded memory."""
    calls = [event for event in events if event.kind in layout.TOOL_KINDS]
    query = """SELECT value FROM json_each(?) WHERE EXISTS (
        SELECT 1 FROM captures WHERE match_key = value AND match_key != '' AND (hidden OR superseded_by NOTNULL))"""
    marked = {key for (key,) in store.sql(query, jsontext.dumps([event.match_key for event in calls]))}
    return [event for event in calls if event.match_key in marked]


def chain(store: StoreReader, memory: str) -> list[Row]:
    """Return all versions of a memory: itself, the memories it corrects and those that correct it, transitively.

    A forgotten version is left out, but the links through it are still followed.
    """
    members: dict[str, Row] = {}
    seen = {memory}
    waiting = [memory]
    while waiting:
        for row in store.rows("c.id = ?1 OR c.supersedes = ?1 OR c.superseded_by = ?1", waiting.pop()):
            members[row.id] = row
            linked = set(filter(None, [row.id, row.supersedes, row.superseded_by]))
            waiting += linked - seen
            seen |= linked
    return list(members.values())


def live_end(store: StoreReader, memory: str) -> Row | None:
    """Return the current version of a memory that may have been corrected; None if all are hidden or superseded."""
    return next((row for row in chain(store, memory) if row.in_force), None)


def resolve_corrections(store: StoreWriter, memory: str) -> None:
    """Leave at most one current version among a memory and its corrections: the latest supersedes any others.

    The outcome does not depend on the order in which the memories arrived.
    """
    members = chain(store, memory)
    ends = _one_per_tool_call(store, [row for row in members if row.superseded_by is None])
    if len(ends) < 2:
        return
    corrections = {row.supersedes: row.id for row in sorted(members, key=lambda row: (row.created_at, row.id))}
    winner = max(ends, key=lambda row: (row.superseded_at, row.id not in corrections, row.created_at, row.id))
    for row in ends:
        if row is not winner:
            is_first_time = not row.superseded_at or corrections.get(row.id) == winner.id
            successor = corrections.get(row.id, winner.id) if is_first_time else winner.id
            set_superseded(store, row, successor, winner.superseded_at)


def _one_per_tool_call(store: StoreReader, rows: Iterable[Row]) -> list[Row]:
    """Return the rows, keeping only one of the two wherever both a tool call and its result are among them."""
    return list({min(half.seq for half in store.call_and_result(row)): row for row in rows}.values())


def set_superseded(store: StoreWriter, row: Row, correction: str | None, at: int) -> None:
    """Mark a memory as replaced by the memory with the id `correction` at `at` (milliseconds); None clears the mark.

    A tool call and its result change together.
    """
    for half in store.call_and_result(row):
        store.sql("UPDATE captures SET superseded_by = ?, superseded_at = ? WHERE seq = ?", correction, at, half.seq)
