"""Pinning, hiding and superseding. Each mark has a time, and of two versions the later one wins.

Two invariants hold after every change: a call and its result have the same marks, and a chain of corrections has at
most one memory that is not superseded. A memory stays superseded when its correction is hidden or forgotten.
"""

from __future__ import annotations

from membrick.config.base import times
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.store.reader import Row, StoreReader
    from membrick.pipeline.store.writer import StoreWriter
    from membrick.stages.records import Event


def after(*moments: int) -> int:
    """Return the time for a new mark, in milliseconds: now, or just after the latest of `moments` if that is later.

    So the new mark wins even where some clock was ahead.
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
    """Unhide a memory. If it is superseded and none of its corrections is in force, put it in force in their place."""
    with store.transaction():
        set_hidden(store, row, False)
        members = chain(store, row.id)
        if row.superseded_by and not any(member.in_force for member in members):
            set_superseded(store, row, None, after(*(member.superseded_at for member in members)))
            resolve_corrections(store, row.id)


def merge(store: StoreWriter, event: Event) -> None:
    """Copy an event's hidden, pinned and superseded marks to its stored memory, where they are the later ones.

    This holds whether or not the event's text was new.
    """
    is_marked = event.hidden or event.pinned or event.supersedes or event.superseded_by
    if not (is_marked or event.hidden_at or event.pinned_at or event.superseded_at):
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


def inherit(store: StoreWriter, event: Event) -> None:
    """Mark a newly stored memory as superseded or hidden, if a memory that was stored before it calls for that.

    That memory is its correction, or the other half of its pair of tool call and result.
    """
    if store.sql("SELECT 1 FROM captures WHERE supersedes = ?", event.id).fetchone():
        resolve_corrections(store, event.id)
    marked = "SELECT 1 FROM captures WHERE match_key = ? AND match_key != '' AND (hidden OR superseded_by NOTNULL)"
    may_have_marked_twin = event.kind in layout.TOOL_KINDS and store.sql(marked, event.match_key).fetchone()
    if may_have_marked_twin and (row := store.get(event.id)):
        for other in store.call_and_result(row)[1:]:
            set_hidden(store, row, bool(other.hidden), other.hidden_at)
            set_superseded(store, row, other.superseded_by, other.superseded_at)


def chain(store: StoreReader, memory: str) -> list[Row]:
    """Return the memory with this id and all that it corrects or that correct it, directly or not.

    A forgotten memory is not returned, but still joins the memories on either side of it.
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
    """Return the memory that is in force in the chain of corrections around the id `memory`, or None if none is."""
    return next((row for row in chain(store, memory) if row.in_force), None)


def resolve_corrections(store: StoreWriter, memory: str) -> None:
    """Supersede all but the latest of the memories that are not yet superseded in the chain of corrections of `memory`.

    The outcome is the same in whatever order the memories arrived.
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
    """Mark a memory as superseded by the id `correction` at `at`, in milliseconds; None takes the mark off.

    A tool call and its result change together.
    """
    for half in store.call_and_result(row):
        store.sql("UPDATE captures SET superseded_by = ?, superseded_at = ? WHERE seq = ?", correction, at, half.seq)
