"""The last step of every erasure: making text that the store no longer has vanish from all our files."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing

from membrick.config import scopes
from membrick.config.base import disk, from_git
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups, rotation
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import database, store_report
from membrick.pipeline.store import migrations


def scrub(access: WriteAccess, may_hold: Callable[[str], bool] = lambda _: True) -> list[str]:
    """Purge erased text from the index, logs and backups, and return the files that may hold it until `repair` runs.

    Call after committing the erasure. Index and backups are rebuilt only if text was deleted or replaced since their
    last rebuild. `may_hold(path)` says whether a backup of an earlier store may contain the text.
    """
    workspace = access.workspace
    store = access.store
    has_old_text = not store.is_scrubbed()
    if has_old_text:
        store.ask_for_rebuild()
    access.publish()
    store.give_back_space()
    with closing(database.connect(workspace.ledger, timeout=10)) as ledger:
        if ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("the ledger's write-ahead log is busy; run this again")
    disk.remove(damaged_copy_path(workspace))
    migrations.remove_copies(workspace)
    inbox.remove_half_written(workspace)
    shutil.rmtree(repair_scratch_path(workspace), ignore_errors=True)
    shutil.rmtree(f"{workspace.folder}/{from_git.FOLDER}", ignore_errors=True)  # it may hold our write-ahead log
    if has_old_text and not store_report.damage(workspace):
        rotation.renew(access)
    unreached = [*database.files_set_aside(workspace), *inbox.unreadable(workspace)]
    if store_report.damage(workspace):  # then its backups are needed as they are
        return [workspace.store, *unreached, *(kept.path for kept in kept_backups.listing(workspace))]
    store.mark_scrubbed()
    earlier = [kept for kept in kept_backups.listing(workspace) if kept.identity != store.identity()]
    return unreached + [kept.path for kept in earlier if kept.memories and may_hold(kept.path)]


def backed_up(workspace: Workspace) -> set[str]:
    """Return the root folder of each store (the project's, the user's notes') that has a backup.

    An erasure may leave a store without any backup.
    """
    return {each.root for each in scopes.with_data(workspace) if kept_backups.listing(each)}


def damaged_copy_path(workspace: Workspace) -> str:
    """Return the path at which `repair` keeps a damaged store of which it could not save everything."""
    return f"{workspace.store}.before-repair"


def repair_scratch_path(workspace: Workspace) -> str:
    """Return the folder in which `repair` builds a new store, and leaves a copy of the text if it is killed."""
    return f"{workspace.memory}/repairing"
