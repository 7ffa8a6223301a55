"""A spare copy of a workspace's settings and switches, inside `.git`.

`git clean` and `git stash -a` take ignored files, and would switch capture on again with no privacy rules.
They leave `.git` alone, and a hook with no HOME can find it. So does a commit that brings settings of its own.
"""

from __future__ import annotations

import os
import time

from membrick.config.base import disk, gitdir, tracked
from membrick.config.base.errors import MembrickError

PROJECT_ID = "project-id"  # a file that is kept beside the settings
_SLASH = "%2F"
_JUST_WRITTEN_SECONDS = 60
# A cache by path: the state of the file and of git's index when last checked, and whether git had written the file.
_verdicts: dict[str, tuple[object, bool]] = {}


class SettingsMirror:
    """The spare copies of a workspace's settings files, which are kept in `folder`, inside `.git`.

    A file's `name` is its path relative to `.membrick`.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        """Return the path of the spare copy of the settings file `name`, which need not exist."""
        return f"{self.folder}/{_escape_slashes(name)}"

    def names(self) -> list[str]:
        """Return the names, relative to `.membrick`, of the settings files that have a spare copy."""
        files = [name for name in disk.names(self.folder) if name != PROJECT_ID and not name.endswith(disk.TEMPORARY)]
        return [name.replace(_SLASH, "/") for name in files]

    def read(self) -> dict[str, bytes]:
        """Return the bytes of every spare copy, by the settings file's path relative to `.membrick`."""
        return {name: disk.read(self.path(name)) or b"" for name in self.names()}

    def put(self, name: str, body: bytes) -> None:
        """Write `body` as the spare copy of the settings file `name`."""
        disk.make_folder(self.folder)
        disk.write_atomically(self.path(name), [body])

    def write(self, files: dict[str, bytes]) -> None:
        """Make the spare copies match `files`, which maps names to contents, and remove all other spare copies."""
        before = self.read()
        for name, body in files.items():
            if before.get(name) != body:
                self.put(name, body)
        for name in before.keys() - files.keys():
            disk.remove(self.path(name))

    def stands_in_for(self, folder: str, name: str) -> bool:
        """Return True if the `.git` backup of the settings file `name` should be read instead of the one in `folder`.

        That is when git, not the user, changed or removed the file. A file that git removed is also restored.
        """
        own_path = f"{folder}/{name}"
        try:
            if disk.read(own_path) == disk.read(self.path(name)):
                return False
        except PermissionError:
            return False  # a sandbox keeps `.git` from us, and with it the spare copy
        except (OSError, MembrickError):
            pass  # such as a symlink, which git can bring too
        if (checkout := tracked.checkout_of(folder)) is None:
            return False
        try:
            status = os.lstat(own_path)
        except OSError:
            return os.path.isfile(self.path(name)) and self._was_removed_by(checkout, own_path, name)
        if checkout.is_being_written() and time.time() - status.st_mtime < _JUST_WRITTEN_SECONDS:
            return True
        state = checkout.stamp(), status.st_ino, status.st_size, status.st_ctime_ns
        if _verdicts.get(own_path, [None])[0] != state:
            try:
                files = checkout.files()
            except PermissionError:
                return False
            is_gits = files is None or any(each.lower() == name and files[each] for each in files)
            _verdicts[own_path] = state, is_gits
        return _verdicts[own_path][1]

    def _was_removed_by(self, checkout: tracked.Checkout, own_path: str, name: str) -> bool:
        """Return True if git may have deleted the missing settings file `name`, as it does on a branch switch.

        If so, restore the file at `own_path` from its backup in `.git`, unless git is still writing the checkout.
        """
        if checkout.is_being_written():
            return True
        if not checkout.was_checked_out(name, since=os.stat(self.path(name)).st_mtime):
            return False
        try:
            disk.make_folder(os.path.dirname(own_path))
            disk.write_atomically(own_path, [disk.read(self.path(name)) or b""])
            os.utime(self.path(name))  # so that the same commit does not count again
        except (OSError, MembrickError):
            pass  # the spare copy goes on standing in
        return True


def mirror_for(root: str) -> SettingsMirror | None:
    """Return the `SettingsMirror` that keeps backups, inside `.git`, of the settings of the workspace at `root`.

    Return None outside a repository, in another user's repository, and inside another `.membrick`.
    """
    checkout = gitdir.enclosing_checkout(root)
    if checkout is None or "/.membrick/" in root:  # a scratch workspace inside another
        return None
    git = gitdir.git_folder(checkout)
    try:
        is_owners = os.stat(f"{git}/HEAD").st_uid == os.stat(root).st_uid
    except OSError:
        return None
    return SettingsMirror(f"{git}/membrick{_escape_slashes(root.removeprefix(checkout))}") if is_owners else None


def _escape_slashes(name: str) -> str:
    """Return a path with `%2F` for each slash, so that it can serve as one file name."""
    return name.replace("/", _SLASH)
