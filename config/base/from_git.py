"""Setting aside what git has put among our data, so that nothing reads it.

Git overwrites ignored files without a word, so any checkout or pull can plant an event, a store or a report. Our own
files are private, and git's are as open as the umask makes them. So a file is git's if it is tracked and not private.
"""

from __future__ import annotations

import os
import stat

from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.base.tracked import Checkout

FOLDER = "from-git"
STORE = "memory/store.sqlite3"
_LEDGER = "queue/cache.db"
_REVIEWABLE = (STORE, _LEDGER, "memory/vectors.sqlite3", "memory/index/")
_NEVER_TAKEN = ("queue/", "state/", "team-mirrors/", "worker.log", "own-folder-only")
_SIDE_FILES = ("-wal", "-shm", "-journal")


def planted(folder: str, checkout: Checkout, files: dict[str, bool] | None, accepted_at: float) -> list[str]:
    """Those of the tracked `files` that are data of ours, and that git wrote. With None, any file may be tracked.

    Where git's files are private too, they are known by being unchanged since it wrote them, after `accepted_at`.
    """
    found = []
    for name, is_unchanged in (dict.fromkeys(_all_files(folder), False) if files is None else files).items():
        path = f"{folder}/{name}"
        if not name.lower().startswith(_REVIEWABLE + _NEVER_TAKEN) or os.path.realpath(path) != path:
            continue  # what is behind a symlink is not ours to move, and nothing of ours follows one
        try:
            status = os.lstat(path)
        except OSError:
            continue
        may_be_gits = is_unchanged and status.st_mtime > accepted_at and not name.endswith(".lock")
        if stat.S_ISREG(status.st_mode) and (is_open(status) or (may_be_gits and checkout.writes_private_files())):
            found.append(name)
    return found


def is_open(status: os.stat_result) -> bool:
    """Whether a file has a mode that we never give one."""
    return bool(status.st_mode & 0o177)


def is_reviewable(name: str) -> bool:
    """Whether a file is part of a store that a person can look through and then accept."""
    return name.startswith(_REVIEWABLE)


def has_open_database(folder: str) -> bool:
    """Whether the store or the ledger has a file that we did not make. Ask when git's index cannot tell."""
    for path in (f"{folder}/{name}{side}" for name in (STORE, _LEDGER) for side in ("", *_SIDE_FILES)):
        try:
            if is_open(os.lstat(path)):
                return True
        except OSError:
            pass
    return False


def set_aside(folder: str, name: str) -> None:
    """Moves a file out of the way. A database takes its side files along, or they would be replayed into the next."""
    aside = f"{folder}/{FOLDER}"
    if os.path.islink(aside) or os.path.isfile(aside):
        disk.remove(aside)
    disk.make_folder(aside)
    for each in [*(name + side for side in _SIDE_FILES if name.lower() in (STORE, _LEDGER)), name]:
        try:
            os.replace(f"{folder}/{each}", path_of(folder, each))
        except FileNotFoundError:
            pass  # another process was first
        except IsADirectoryError:
            disk.remove(f"{folder}/{each}")


def path_of(folder: str, name: str) -> str:
    """Where a file is once it has been set aside."""
    return f"{folder}/{FOLDER}/{name.replace('/', '-')[:200]}"


def _all_files(folder: str) -> list[str]:
    return [f"{parent}/{name}".removeprefix(f"{folder}/") for parent, _, names in os.walk(folder) for name in names]
