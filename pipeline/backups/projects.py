"""All the projects that this user has a memory or a backup of, and erasing the copies of one."""

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass

from membrick.config import scopes
from membrick.config.base import disk
from membrick.config.base.settings_mirror import mirror_for
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import folders, kept_backups, project_id
from membrick.pipeline.backups.kept_backups import KeptBackup


@dataclass(frozen=True)
class KnownProject:
    """A project that has a backup folder in the user's data folder, with its `backups`, newest first.

    It `is_there` unless its root folder is gone, or now holds another project.
    """

    root: str
    backups: tuple[KeptBackup, ...]
    backup_bytes: int
    is_there: bool


def known() -> list[KnownProject]:
    """Return each project that has a backup folder, in order of root. The user's own store of notes is no project."""
    by_root = defaultdict[str, list[str]](list)
    for folder in folders.every():
        if (root := folders.root_of(folder)) and scopes.name_of(root) == scopes.PROJECT:
            by_root[root].append(folder)
    return [_describe_project(root, by_root[root]) for root in sorted(by_root)]


def erase_copies(root: str) -> int:
    """Remove a project's backups, its id and the copy of its settings in git's folder. Return the number of backups.

    Backups of an earlier project at that path are removed too. Call this before deleting `.membrick`.
    """
    workspace = Workspace(root)
    labelled = [folder for folder in folders.every() if folders.root_of(folder) == workspace.root]
    doomed = {*folders.of(workspace), *labelled}
    count = len(kept_backups.in_folders(doomed))
    for folder in doomed:
        shutil.rmtree(folder)
    project_id.remove(workspace)
    if (mirror := mirror_for(workspace.root)) and os.path.isdir(mirror.folder):
        shutil.rmtree(mirror.folder)
    return count


def _describe_project(root: str, its_folders: list[str]) -> KnownProject:
    """Summarize the project at `root`: the backups in `its_folders`, their total size, and whether it still exists."""
    backups = kept_backups.in_folders(its_folders)
    size = sum(disk.size(kept.path) for kept in backups)
    return KnownProject(root, tuple(backups), size, any(map(folders.is_in_use, its_folders)))
