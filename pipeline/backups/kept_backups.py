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
    """`identity` is its store's, and `version` differs between any two backups of it that differ."""

    path: str
    at: int
    memories: int
    identity: int
    version: str


def listing(workspace: Workspace) -> list[KeptBackup]:
    """The workspace's backups, newest first."""
    return in_folders(folders.of(workspace))


def in_folders(paths: Iterable[str]) -> list[KeptBackup]:
    """The backups in some folders, newest first."""
    backups = [
        KeptBackup(f"{folder}/{found[0]}", times.parse(found[1]) or 0, int(found[2]), int(found[3], 16), found[4])
        for folder in paths
        for found in map(_NAME.fullmatch, folders.names_in(folder))
        if found
    ]
    return sorted(backups, key=lambda kept: -kept.at)


def place(workspace: Workspace, at: int, memories: int, identity: int, version: str) -> KeptBackup:
    """Where the next backup goes. Its folder is made ready."""
    stamp = times.iso(at).replace("-", "").replace(":", "")
    name = f"{stamp}-{memories}-memories-{identity:x}-{version}.sqlite3"
    return KeptBackup(f"{folders.settle(workspace)}/{name}", at, memories, identity, version)


def remove_unfinished(workspace: Workspace) -> None:
    """Removes what a killed backup left. Call it under the write lock."""
    for folder in folders.of(workspace):
        for name in folders.names_in(folder):
            if disk.TEMPORARY in name:
                disk.remove(f"{folder}/{name}")
