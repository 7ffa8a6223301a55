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
_NEVER_ACCEPTED = ("queue/", "state/", "team-mirrors/", "worker.log", "own-folder-only")


def planted(folder: str, checkout: Checkout, files: dict[str, bool] | None, accepted_at: float) -> list[str]:
    """Return the names of the data files in the `.membrick` at `folder` that came from git, not from Membrick.

    `files` maps tracked names to True if unmodified; None means any file may be tracked. A file counts if it is
    executable or open to other users. If git's umask makes files private too, an unmodified file also counts when it
    is newer than `accepted_at`, the epoch seconds at which the store was last trusted.
    """
    found = []
    if files is None:
        files = dict.fromkeys(_all_files(folder), False)
    for name, is_unchanged in files.items():
        path = f"{folder}/{name}"
        if not name.lower().startswith(_REVIEWABLE + _NEVER_ACCEPTED) or os.path.realpath(path) != path:
            continue  # what is behind a symlink is not ours to move, and nothing of ours follows one
        try:
            status = os.lstat(path)
        except OSError:
            continue
        may_be_gits = is_unchanged and status.st_mtime > accepted_at and not name.endswith(".lock")
        if stat.S_ISREG(status.st_mode) and (
            has_foreign_mode(status) or (may_be_gits and checkout.writes_private_files())
        ):
            found.append(name)
    return found


def has_foreign_mode(status: os.stat_result) -> bool:
    """Return whether a file is executable or open to other users, which Membrick's own data files never are."""
    return bool(status.st_mode & 0o177)


def is_reviewable(name: str) -> bool:
    """Return True if a path relative to `.membrick` is one of the store's databases or index files.

    If those come from git, the user can review and accept them, unlike other data files.
    """
    return name.startswith(_REVIEWABLE)


def has_database_with_foreign_mode(folder: str) -> bool:
    """Return True if a store or queue database file in `folder` is executable or open to other users.

    Membrick never sets such a mode, so git may have written the file. Use this when git's index cannot tell.
    """
    for path in (f"{folder}/{name}{side}" for name in (STORE, _LEDGER) for side in ("", *disk.SQLITE_SIDE_FILES)):
        try:
            if has_foreign_mode(os.lstat(path)):
                return True
        except OSError:
            pass
    return False


def set_aside(folder: str, name: str) -> None:
    """Move the file `name` of `folder`, a `.membrick`, into its `from-git` subfolder, where nothing reads it.

    A database takes its SQLite side files along, or they would be replayed into the next database.
    """
    aside = f"{folder}/{FOLDER}"
    if os.path.islink(aside) or os.path.isfile(aside):
        disk.remove(aside)
    disk.make_folder(aside)
    side_files = [name + suffix for suffix in disk.SQLITE_SIDE_FILES] if name.lower() in (STORE, _LEDGER) else []
    for each in [*side_files, name]:
        try:
            os.replace(f"{folder}/{each}", path_of(folder, each))
        except FileNotFoundError:
            pass  # another process was first
        except IsADirectoryError:
            disk.remove(f"{folder}/{each}")


def path_of(folder: str, name: str) -> str:
    """Return the path in the `from-git` subfolder that the file `name` of `folder` has once it is set aside."""
    return f"{folder}/{FOLDER}/{name.replace('/', '-')[:200]}"


def _all_files(folder: str) -> list[str]:
    """Return the path of every file in a folder and its subfolders, relative to the folder."""
    return [f"{parent}/{name}".removeprefix(f"{folder}/") for parent, _, names in os.walk(folder) for name in names]
