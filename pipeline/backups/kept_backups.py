"""The backups that we keep of a workspace, in the user's data folder. Their names say all that is needed of them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from membrick.config import user
from membrick.config.base import disk, times
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import flags
from membrick.stages.identity import short_hash

_NAME = re.compile(r"(\d{8}T\d{6}(?:\.\d{3})?Z)-(\d+)-memories-([0-9a-f]+)-(\w+)\.sqlite3")
_LABEL = "workspace"  # a file that holds the workspace's root
_ORPHAN_DAYS = 90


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
    return sorted((kept for folder in _folders(workspace) for kept in _backups_in(folder)), key=lambda kept: -kept.at)


def place(workspace: Workspace, at: int, memories: int, identity: int, version: str) -> KeptBackup:
    """Where the next backup goes. Its folder is made ready."""
    folders = _folders(workspace)
    if not folders:
        raise MembrickError("this process has no HOME of the workspace's owner", "Run `membrick backup` now and then.")
    os.makedirs(os.path.dirname(os.path.dirname(folders[0])), 0o700, exist_ok=True)
    disk.make_folder(os.path.dirname(folders[0]))
    disk.make_folder(folders[0])
    if _root_of(folders[0]) is None:
        disk.publish(f"{folders[0]}/{_LABEL}", [os.fsencode(workspace.root)])
    # So that they are still found with another HOME or none, and after the workspace has moved.
    in_use = [folders[0], *filter(_backups_in, folders[1:])]
    flags.write_report(workspace, flags.BACKUP_FOLDERS, {"folders": in_use})
    stamp = times.iso(at).replace("-", "").replace(":", "")
    return KeptBackup(
        f"{folders[0]}/{stamp}-{memories}-memories-{identity:x}-{version}.sqlite3", at, memories, identity, version
    )


def remove_unfinished(workspace: Workspace) -> None:
    """Removes what a killed backup left. Call it under the write lock."""
    for folder in _folders(workspace):
        for name in _names(folder):
            if disk.TEMPORARY in name:
                disk.remove(f"{folder}/{name}")


def remove_orphans(beside: KeptBackup) -> None:
    """Removes the backups of projects that have been gone for months."""
    parent = os.path.dirname(os.path.dirname(beside.path))
    for folder in (f"{parent}/{name}" for name in _names(parent)):
        backups = _backups_in(folder)
        if _is_gone(_root_of(folder)) and all(beside.at - kept.at > _ORPHAN_DAYS * times.DAY for kept in backups):
            with suppress(OSError):
                for path in (*(kept.path for kept in backups), f"{folder}/{_LABEL}"):
                    os.unlink(path)
                os.rmdir(folder)


def _folders(workspace: Workspace) -> list[str]:
    """The folders that may hold a workspace's backups, the one for new backups first."""
    folders = []
    if (data := user.data_folder()) and _is_the_owner(workspace):
        readable = re.sub(r"\W", "_", os.path.basename(workspace.root))[:40]
        folders.append(f"{data}/backups/{readable}-{short_hash(workspace.root)}")
    noted = flags.read_report(workspace, flags.BACKUP_FOLDERS).get("folders") if workspace.trusted() else None
    for folder in map(str, noted if isinstance(noted, list) else []):
        # A copy of the workspace carries the same note, and must leave the original's backups alone.
        if folder not in folders and ((root := _root_of(folder)) == workspace.root or _is_gone(root)):
            folders.append(folder)
    return folders


def _is_the_owner(workspace: Workspace) -> bool:
    """Whether we act as the workspace's owner. A backup in root's home would be out of reach of their `forget`."""
    return os.geteuid() != 0 or _is_gone(workspace.root) or os.stat(workspace.root).st_uid == 0


def _is_gone(root: str | None) -> bool:
    return root is not None and not os.path.lexists(root)


def _root_of(folder: str) -> str | None:
    """The root of the workspace that a folder of backups belongs to."""
    try:
        return os.fsdecode(disk.read(f"{folder}/{_LABEL}") or b"") or None
    except (OSError, ValueError, MembrickError):
        return None


def _names(folder: str) -> list[str]:
    try:
        return disk.names(folder)
    except (OSError, MembrickError):
        return []


def _backups_in(folder: str) -> list[KeptBackup]:
    return [
        KeptBackup(f"{folder}/{found[0]}", times.parse(found[1]) or 0, int(found[2]), int(found[3], 16), found[4])
        for found in map(_NAME.fullmatch, _names(folder))
        if found
    ]
