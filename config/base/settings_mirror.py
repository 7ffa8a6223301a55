"""A spare copy of a workspace's settings and switches, inside `.git`.

`git clean` and `git stash -a` take ignored files, and would switch capture on again with no privacy rules.
They leave `.git` alone, and a hook with no HOME can find it.
"""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir

PROJECT_ID = "project-id"  # a file that is kept beside the settings
_SLASH = "%2F"


class SettingsMirror:
    """Files go by their paths in `.membrick`."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return f"{self.folder}/{_escape_slashes(name)}"

    def read(self) -> dict[str, bytes]:
        files = [name for name in disk.names(self.folder) if name != PROJECT_ID and not name.endswith(disk.TEMPORARY)]
        names = [name.replace(_SLASH, "/") for name in files]
        return {name: disk.read(self.path(name)) or b"" for name in names}

    def write(self, files: dict[str, bytes]) -> None:
        """Makes the spare copy hold just these files."""
        before = self.read()
        for name, body in files.items():
            if before.get(name) != body:
                disk.make_folder(self.folder)
                disk.publish(self.path(name), [body])
        for name in before.keys() - files.keys():
            disk.remove(self.path(name))


def mirror_for(root: str) -> SettingsMirror | None:
    """The spare copy of a workspace's settings. None outside a repository, and in one that belongs to someone else."""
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
    return name.replace("/", _SLASH)
