"""The backups that we keep of a workspace, in the user's data folder. Their names say all that is needed of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from membrick.config.base import disk, times
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import folders

_NAME = re.compile(r"(\d{8}T\d{6}(?:\.\d{3})?Z)-(\d+)-memories-([0-9a-f]+)-(\w+)\.sqlite3")


@dataclass(frozen=True)
class KeptBackup:
    """A backup file in the user's data folder: its path, its time in milliseconds, and how many memories it holds.

    `identity` is its store's, and `version` differs between any two backups of that store that differ.
    """

    path: str
    at: int
    memories: int
    identity: int
    version: str


def listing(workspace: Workspace) -> list[KeptBackup]:
    """Return a workspace's backups, newest first."""
    return in_folders(folders.of(workspace))


def in_folders(paths: Iterable[str]) -> list[KeptBackup]:
    """Return the backups in the folders at `paths`, newest first, as their file names describe them."""
    backups = []
    for folder in paths:
        for name in folders.names_in(folder):
            if found := _NAME.fullmatch(name):
                stamp, memories, identity, version = found.groups()
                at = times.parse(stamp) or 0
                backups.append(KeptBackup(f"{folder}/{name}", at, int(memories), int(identity, 16), version))
    return sorted(backups, key=lambda kept: -kept.at)


def plan_backup(workspace: Workspace, at: int, memories: int, identity: int, version: str) -> KeptBackup:
    """Return a `KeptBackup` with the path for a new backup, and create its folder but not the file.

    The file name encodes `at` (milliseconds), the number of `memories`, the store's id `identity`, and `version`, a
    hash that changes with the store's contents and settings.
    """
    stamp = times.iso(at).replace("-", "").replace(":", "")
    name = f"{stamp}-{memories}-memories-{identity:x}-{version}.sqlite3"
    return KeptBackup(f"{folders.prepare_folder(workspace)}/{name}", at, memories, identity, version)


def remove_unfinished(workspace: Workspace) -> None:
    """Remove the temporary files that a killed backup left behind. The caller must hold the workspace's write lock."""
    for folder in folders.of(workspace):
        for name in folders.names_in(folder):
            if disk.TEMPORARY in name:
                disk.remove(f"{folder}/{name}")
