"""What is known to be missing or damaged, and stays so until `repair` has run. None of it reads the whole store."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.backups.kept_backups import KeptBackup
from membrick.pipeline.ingest.write_access import had_memories
from membrick.pipeline.state import store_report
from membrick.pipeline.state.database import REPAIR
from membrick.pipeline.store.reader import open_for_reading


class Loss(NamedTuple):
    """It is not `certain` if the memory may as well have been deleted on purpose."""

    cause: str
    remedy: str
    certain: bool = True


def known(workspace: Workspace) -> list[Loss]:
    """Each loss or damage that is known without reading the store."""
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
    for kept in backups_of_lost_stores(workspace):
        cause = f"an earlier store is gone, and its backup has {kept.memories:,} memories: {kept.path}"
        remedy = "Run `membrick repair` to bring them back, or delete that file to do without."
        losses.append(Loss(cause, remedy, certain=may_be_gits_doing))
    return losses


def require_none(workspace: Workspace) -> None:
    """Raises if something is certain to be lost."""
    for loss in known(workspace):
        if loss.certain:
            raise MembrickError(loss.cause, loss.remedy)


def backups_of_lost_stores(workspace: Workspace) -> list[KeptBackup]:
    """The backups of stores that were here before the present one."""
    backups = [kept for kept in kept_backups.listing(workspace) if kept.memories]
    try:
        store = open_for_reading(workspace, timeout=0.5) if backups and workspace.exists() else None
        if store is None:
            return backups
        with closing(store):
            return [kept for kept in backups if kept.identity != store.identity()]
    except (MembrickError, sqlite3.Error, UnicodeDecodeError):
        return []  # the store is there, and what is wrong with it is told elsewhere
