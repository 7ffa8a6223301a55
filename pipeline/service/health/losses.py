"""What is known to be missing or damaged, and stays so until `repair` has run. None of it reads the whole store."""

import os
import shlex
import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple

from membrick.config import user
from membrick.config.base import disk, from_git, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import CONFIG, Workspace
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.backups.kept_backups import KeptBackup
from membrick.pipeline.ingest.write_access import had_memories
from membrick.pipeline.state import store_report
from membrick.pipeline.state.database import REPAIR
from membrick.pipeline.store import other_scopes
from membrick.pipeline.store.reader import open_for_reading
from membrick.pipeline.store.size import memory_count


class Loss(NamedTuple):
    """A known loss of memories or damage to a store, with its remedy.

    `certain` is false for a mere warning, as when the memory may as well have been deleted on purpose.
    """

    cause: str
    remedy: str
    certain: bool = True


def known(workspace: Workspace) -> list[Loss]:
    """Return each loss or damage in one workspace that is known without reading the whole store."""
    losses = []
    if workspace.exists():
        if why := store_report.damage(workspace):
            losses.append(Loss(f"{workspace.store} is damaged ({why})", REPAIR))
        if not disk.size(workspace.store) and had_memories(workspace):
            losses.append(Loss(f"{workspace.store} is missing or empty, but it held memories", REPAIR))
        losses += [
            Loss(f"a damaged file was set aside as {path}", REPAIR) for path in store_report.stores_set_aside(workspace)
        ]
    may_be_gits_doing = gitdir.enclosing_checkout(workspace.root) is not None
    latest_of_each = {kept.identity: kept for kept in reversed(backups_of_lost_stores(workspace))}
    for kept in reversed(latest_of_each.values()):
        memories = "1 memory" if kept.memories == 1 else f"{kept.memories:,} memories"
        cause = f"an earlier store is gone, and its backup has {memories}: {kept.path}"
        erase = f"membrick projects erase {shlex.quote(workspace.root)}"
        remedy = f"Run `membrick repair` to bring them back, or `{erase}` to start clean."
        losses.append(Loss(cause, remedy, certain=may_be_gits_doing))
    theirs = from_git.path_of(workspace.folder, from_git.STORE)
    if losses and os.path.lexists(theirs):
        losses.insert(0, Loss(f"git replaced the store with one from a commit, which is set aside as {theirs}", REPAIR))
    return losses


def of_all_scopes(workspace: Workspace) -> list[Loss]:
    """Return the known damage and data loss in the project's store and in the user's notes.

    Also warn of data or settings files in `.membrick` that came from a git commit.
    """
    losses = known(workspace)
    if notes := user_notes_workspace(workspace):
        with suppress(MembrickError, sqlite3.Error), other_scopes.UnlessDamaged(notes, workspace):
            memory_count(notes, timeout=0.5)
        losses += [loss._replace(cause=f"your own notes are left out: {loss.cause}") for loss in known(notes)]
    aside = f"{workspace.folder}/{from_git.FOLDER}"
    if os.path.isdir(aside) and not os.path.islink(aside) and (count := len(disk.names(aside))):
        cause = f"git put {count:,} file(s) among Membrick's data, which were not used and are now in {aside}"
        remedy = "Run `git rm -r --cached .membrick` where they were committed, and delete that folder."
        losses.append(Loss(cause, remedy, certain=False))
    if from_a_commit := workspace.settings_from_git():
        what = CONFIG if CONFIG in from_a_commit else "a host's switch"
        cause = f"{what} in {workspace.folder} came with a commit, so your own settings stay in force"
        losses.append(Loss(cause, "Read it, and run `membrick enable` to accept it.", certain=False))
    return losses


def user_notes_workspace(workspace: Workspace) -> Workspace | None:
    """Return the workspace of the person's notes for all projects; None if it has no data or is `workspace`."""
    notes = user.notes_workspace()
    return notes if notes and notes.root != workspace.root and notes.has_data() else None


def require_none(workspace: Workspace) -> None:
    """Raise `MembrickError` if the workspace is known for certain to be damaged or to have lost memories."""
    for loss in known(workspace):
        if loss.certain:
            raise MembrickError(loss.cause, loss.remedy)


def backups_of_lost_stores(workspace: Workspace) -> list[KeptBackup]:
    """Return the non-empty backups of this workspace's earlier databases, which were since deleted or replaced."""
    return [kept for kept in backups_of_earlier_stores(workspace) if kept.memories]


def backups_of_earlier_stores(workspace: Workspace) -> list[KeptBackup]:
    """Return the backups of this workspace's earlier databases, which were since deleted or replaced.

    Return an empty list if the current database exists but cannot be read.
    """
    backups = kept_backups.listing(workspace)
    try:
        store = open_for_reading(workspace, timeout=0.5) if backups and workspace.exists() else None
        if store is None:
            return backups
        with closing(store):
            return [kept for kept in backups if kept.identity != store.identity()]
    except (MembrickError, sqlite3.Error, UnicodeDecodeError):
        return []  # the store is there, and what is wrong with it is told elsewhere
