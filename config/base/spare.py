"""A spare copy of a workspace's settings and switches, inside `.git`.

`git clean` and `git stash -a` take ignored files, and would switch capture on again with no privacy rules.
They leave `.git` alone, and a hook with no HOME can find it.
"""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir

_SLASH = "%2F"


def folder_for(root: str) -> str | None:
    """None outside a repository, and in one that belongs to someone else."""
    checkout = gitdir.enclosing_checkout(root)
    if checkout is None or "/.membrick/" in root:  # a scratch workspace inside another
        return None
    git = gitdir.git_folder(checkout)
    try:
        is_owners = os.stat(f"{git}/HEAD").st_uid == os.stat(root).st_uid
    except OSError:
        return None
    return f"{git}/membrick{_flat(root.removeprefix(checkout))}" if is_owners else None


def path(folder: str, name: str) -> str:
    return f"{folder}/{_flat(name)}"


def read(folder: str) -> dict[str, bytes]:
    names = [name for name in disk.names(folder) if not name.endswith(disk.TEMPORARY)]
    return {name.replace(_SLASH, "/"): disk.read(f"{folder}/{name}") or b"" for name in names}


def write(folder: str, files: dict[str, bytes]) -> None:
    before = read(folder)
    for name, body in files.items():
        if before.get(name) != body:
            disk.make_folder(folder)
            disk.publish(path(folder, name), [body])
    for name in before.keys() - files.keys():
        disk.remove(path(folder, name))


def _flat(name: str) -> str:
    return name.replace("/", _SLASH)
