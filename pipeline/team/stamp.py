"""Telling quickly whether a mirror still matches its files. A hook runs this on every turn."""

from __future__ import annotations

import os

from membrick.config import team
from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace

STALE = 0  # it may hold what has been withdrawn
USABLE = 1  # it has every rule and nothing withdrawn, but may lack other notes
CURRENT = 2
NO_NOTES = 0


def of_files(checkout: str) -> int:
    """Return a number that changes when any of a checkout's team notes does; `NO_NOTES` if it has no such folder."""
    folder = team.folder_in(checkout)
    try:
        if os.path.islink(folder):
            return NO_NOTES
        fd = os.open(f"{folder}/{team.NOTES}", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return NO_NOTES
    try:
        # Every write and every rename moves a change time, which no program can set back.
        changes = [os.lstat(name, dir_fd=fd).st_ctime_ns for name in os.listdir(fd)]
    except FileNotFoundError:  # a pull is under way, which has moved the folder's own time
        changes = []
    finally:
        folder_changed = os.fstat(fd).st_ctime_ns
        os.close(fd)
    return hash((folder_changed, *changes))


def standing(mirror: Workspace, files: int, settings: Snapshot) -> int:
    """Return how up to date `mirror`, the local store of team notes, is. `files` is the note files' fingerprint.

    STALE: the files changed or redaction rules were added. USABLE: some unpinned notes may be missing. Else CURRENT.
    """
    if files == NO_NOTES:
        return STALE if os.path.lexists(mirror.root) else CURRENT
    noted = disk.read_state(path(mirror))
    rules = settings["redact"]
    if noted.get("files") != files or not set(rules["patterns"]) <= set(noted["patterns"]):
        return STALE
    if rules["emails"] and not noted["emails"]:
        return STALE
    return CURRENT if noted.get("whole") == _of_mirror(mirror) else USABLE


def record(mirror: Workspace, files: int, patterns: list[str], *, emails: bool, is_whole: bool) -> None:
    """Save what `mirror`, the local store of team notes, was built from: the `files` fingerprint and redaction rules.

    `is_whole` is True once every note has been stored.
    """
    whole = _of_mirror(mirror) if is_whole else None
    disk.write_state(path(mirror), {"files": files, "patterns": patterns, "emails": emails, "whole": whole})


def discard(mirror: Workspace) -> None:
    """Delete the record of what `mirror`, the local store of team notes, was built from, so that it counts as stale."""
    disk.remove(path(mirror))


def _of_mirror(mirror: Workspace) -> list[int]:
    """Return the modification times, in nanoseconds, of the team notes' local store and index; 0 if missing.

    They change when anything else writes to or deletes these files, so that damage is soon noticed and repaired.
    """
    return [os.stat(file).st_mtime_ns if os.path.exists(file) else 0 for file in _data_files(mirror)]


def _data_files(mirror: Workspace) -> tuple[str, str]:
    """Return the paths of the database and the index metadata file of `mirror`, the local copy of team notes."""
    return mirror.store, f"{mirror.index}/meta.json"


def path(mirror: Workspace) -> str:
    """Return the path of the file that records what `mirror`, the local store of team notes, was built from."""
    return f"{mirror.state}/mirrored.json"
