"""Reading the newest events that are not stored yet, with no lock and nothing that recall cannot afford to import."""

from __future__ import annotations

import os

from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import is_local
from membrick.pipeline.queue import inbox
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger_keys import BODY
from membrick.pipeline.state import database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

_MOST_EVENTS = 32
_LARGEST_BYTES = 64 * 1024


def newest(workspace: Workspace) -> list[Item]:
    """Return the last few small events that are queued but not stored yet, oldest first.

    An event moves from the inbox to the ledger and then to the store. Whoever reads them in that order misses none.
    """
    items: dict[str, Item] = {}
    for read in (_in_inbox, _in_ledger):
        try:
            items |= {name: Item.decode(body) for name, body in read(workspace).items() if body}
        except (OSError, MembrickError, *database.DAMAGE_SYMPTOMS):
            continue  # the ledger is locked for a moment as it opens, and a drain reports any lasting fault
    return [items[name] for name in sorted(items)]


def _in_inbox(workspace: Workspace) -> dict[str, bytes | None]:
    """Return the bytes of the newest small inbox files, by name; None for a file that has gone meanwhile.

    Under a long backlog these are not the newest, since listing all would take too long.
    """
    names = sorted(inbox.sample(workspace, 8 * _MOST_EVENTS))[-_MOST_EVENTS:]
    paths = {name: f"{workspace.inbox}/{name}" for name in names if inbox.size_from_name(name) <= _LARGEST_BYTES}
    return {name: disk.read(path) for name, path in paths.items() if is_local(path)}


def _in_ledger(workspace: Workspace) -> dict[str, bytes]:
    """Return the bytes, by name, of the newest small events in the queue's database: the batch being stored.

    Return {} if the database has no write-ahead log, since no writer then has it open.
    """
    if not os.path.exists(f"{workspace.ledger}-wal") or not database.is_there(workspace.ledger):
        return {}
    connection = database.connect(workspace.ledger, timeout=0)
    try:
        query = "SELECT key, value FROM Cache WHERE key GLOB ? AND length(value) <= ? ORDER BY key DESC LIMIT ?"
        rows = connection.execute(query, (f"{BODY}*", _LARGEST_BYTES, _MOST_EVENTS))
        return {key.removeprefix(BODY): body for key, body in rows}
    finally:
        connection.close()
