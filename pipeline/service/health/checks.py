"""`doctor`'s look at the store and at the modes of our files."""

import os
from collections.abc import Callable
from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.derived import upkeep
from membrick.pipeline.index import health as index_health
from membrick.pipeline.queue import rescue
from membrick.pipeline.service import reading
from membrick.pipeline.service.health import losses
from membrick.pipeline.state import database, store_report
from membrick.pipeline.state.write_lock import write_lock


def check_store(workspace: Workspace) -> int | None:
    """Check the store, queue and index, and the store of the user's notes. Raise if anything is damaged or missing.

    Return how many text chunks the index holds, or None if nothing is stored.
    """
    if notes := losses.user_notes_workspace(workspace):
        with write_lock(notes, patience=5) as lock:
            examine_store(notes, lock.beat)
        losses.require_none(notes)
    with write_lock(workspace, patience=5) as lock:
        examine_store(workspace, lock.beat)
        losses.require_none(workspace)
        for fault in rescue.faults(workspace):
            raise MembrickError(fault, database.REPAIR)
        with reading.open_store(workspace) as store:
            if store is None:
                return None
            chunks = store.count_visible_chunks()
            if not store.is_migrated:  # the first writer after an upgrade sees to the index
                return chunks
        if flaw := index_health.flaw(workspace, chunks, thorough=True):
            raise MembrickError(flaw, "Run `membrick reindex`.")
        return chunks


def examine_store(workspace: Workspace, heartbeat: Callable[[], None]) -> None:
    """Read all of the store for damage, and write or clear the damage report that `losses` reads.

    The caller holds the write lock, and `heartbeat` is called to show that its holder is alive.
    """
    why = None
    if database.is_there(workspace.store):
        why = upkeep.find_damage(workspace.store, heartbeat)
        why = why or ("its header is wrong" if database.refuses_writes(workspace.store) else None)
    if why:
        store_report.note_damage(workspace, why)
    else:
        store_report.clear_damage(workspace)


def require_private(workspace: Workspace) -> None:
    """Raise unless the workspace is trusted, and only its owner can read it."""
    workspace.require_trust()
    paths = [workspace.folder, workspace.queue, workspace.inbox, workspace.state, workspace.store, workspace.ledger]
    for path in filter(os.path.exists, paths):
        if not os.access(path, os.R_OK | os.W_OK):
            raise MembrickError(f"{path} cannot be read and written by this user", "Check its owner and mode.")
        if (mode := os.stat(path).st_mode & 0o777) & 0o077:
            raise MembrickError(f"{path} has mode {mode:o}, so others may read it", "Run `membrick enable`.")


def make_private(workspace: Workspace) -> None:
    """Change the modes of the store, queue, state and index so that only their owner has access."""
    for folder, _, files in os.walk(workspace.folder):  # a clone arrives readable by all
        if folder.startswith((workspace.queue, workspace.state, workspace.index)) or folder == workspace.memory:
            os.chmod(folder, 0o700)
            for path in (f"{folder}/{name}" for name in files):
                if (folder != workspace.memory or path.startswith(workspace.store)) and not os.path.islink(path):
                    with suppress(FileNotFoundError):
                        os.chmod(path, os.stat(path).st_mode & 0o600)
