"""Events that could not be stored: listing them, and giving them another go or giving them up."""

from collections.abc import Sequence
from typing import Any

from membrick.config.base import jsontext, times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.queue.ledger_keys import DEAD
from membrick.pipeline.queue.ledger_view import Entry
from membrick.pipeline.service.reading import SHORTEST_PREFIX


def listing(workspace: Workspace) -> list[dict[str, Any]]:
    """Return a JSON object for each dead letter (an event that could not be stored).

    The event's text is omitted, because the worker has not redacted it.
    """
    return [_as_json(workspace, entry) for entry in ledger_view.read(workspace).dead] if workspace.open() else []


def retry(workspace: Workspace, ids: Sequence[str]) -> int:
    """Try again to store the failed events with these ids, or all if `ids` is empty. Return how many were tried."""
    workspace.create()
    with open_for_writing(workspace) as access:
        entries = _entries_with_ids(access, ids)
        for entry in entries:
            access.ledger.revive(entry.name)
    drain(workspace)
    return len(entries)


def discard(workspace: Workspace, ids: Sequence[str]) -> int:
    """Delete the failed events with these ids, or all if `ids` is empty, and return how many were deleted."""
    workspace.create()
    with open_for_writing(workspace) as access:
        entries = _entries_with_ids(access, ids)
        for entry in entries:
            access.ledger.discard(entry.name)
    return len(entries)


def _entries_with_ids(access: WriteAccess, ids: Sequence[str]) -> list[Entry]:
    """Return the queue entries of the failed events with these ids or id prefixes, or of all if `ids` is empty."""
    dead = list(access.ledger.entries(DEAD))
    return list(dict.fromkeys(_with_prefix(dead, letter) for letter in ids)) if ids else dead


def _with_prefix(dead: Sequence[Entry], prefix: str) -> Entry:
    """Return the one dead letter whose id starts with `prefix`. Raise `InputError` if none or several do."""
    found = [entry for entry in dead if len(prefix) >= SHORTEST_PREFIX and entry.id.startswith(prefix.lower())]
    if len(found) != 1:
        cause = f"several ids start with {prefix}" if found else f"no dead letter has the id {prefix}"
        raise InputError(cause, "See `membrick queue dead`.")
    return found[0]


def _as_json(workspace: Workspace, entry: Entry) -> dict[str, Any]:
    """Return a dead letter's id, time, source, size, attempts and reason. An unreadable source is None."""
    try:
        source = str(jsontext.loads(ledger_view.head(workspace, entry.name))["source"])
    except (ValueError, KeyError, TypeError):
        source = None
    return {
        "id": entry.id,
        "queued_at": times.iso(int(inbox.arrival(entry.name)) * 1000),
        "source": source,
        "bytes": inbox.size_from_name(entry.name),
        "attempts": entry.attempts,
        "reason": entry.reason,
    }
