"""Mending the ledger: the events in a damaged one go back into the inbox. Use it only under the write lock."""

import os
import sqlite3
from contextlib import closing

from membrick.config.base import disk
from membrick.config.workspace import LOCAL_MODE, Workspace
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.queue.ledger import Ledger
from membrick.pipeline.queue.ledger_keys import BODY
from membrick.pipeline.state import database
from membrick.pipeline.state.pages import Pages


def faults(workspace: Workspace) -> list[str]:
    """Return a message if the queue's database is corrupt, and one for each corrupt copy that was renamed earlier."""
    found = [f"a damaged file was set aside as {path}" for path in ledgers_set_aside(workspace)]
    return found if _is_sound(workspace) else [f"{workspace.ledger} is damaged", *found]


def ledgers_set_aside(workspace: Workspace) -> list[str]:
    """Return the paths of the damaged ledgers that were set aside earlier."""
    return [path for path in database.files_set_aside(workspace) if os.path.dirname(path) == workspace.queue]


def requeue(workspace: Workspace) -> None:
    """Recover the readable events from each corrupt queue database into the inbox folder, then delete that database.

    Requeuing an event that was already stored is harmless. A garbled one fails later and is given up on.
    """
    if not _is_sound(workspace):
        database.set_aside(workspace.ledger)
    for path in ledgers_set_aside(workspace):
        with closing(Pages(path)) as pages:
            for record in pages.records():
                match record.values:
                    case [None, str(key), *_, bytes(body)] if key.startswith(BODY):
                        if inbox.format_of(name := key.removeprefix(BODY)):
                            disk.write_atomically(f"{workspace.inbox}/{name}", [body], mode=LOCAL_MODE)
        database.remove(path)


def _is_sound(workspace: Workspace) -> bool:
    """Return whether the ledger is absent, or else passes SQLite's integrity check and a trial read and write."""
    if not database.is_there(workspace.ledger):
        return True
    try:
        if not database.is_sound(workspace.ledger) or database.refuses_writes(workspace.ledger):
            return False
        ledger_view.read(workspace)
        with closing(Ledger(workspace)) as ledger:
            ledger.try_out()
    except (database.DamagedError, UnicodeDecodeError):
        return False
    except sqlite3.Error as error:
        if database.is_about_the_machine(error):
            raise
        return False
    return True
