"""A project's id, by which its backups are found. A rename and `git clean` keep it, and a new repository has another.

It is kept in `state/`, which moves with the store, and beside the spare settings, which `git clean` leaves alone.
It names the inode of the project's folder, which is the one trace of it where both of those are deleted.
"""

import os
import re
import secrets
from contextlib import suppress

from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.base.settings_mirror import PROJECT_ID, mirror_for
from membrick.config.workspace import Workspace

PATTERN = r"(?:git|dir)[0-9a-f]+\.[0-9a-f]{16}"


def read(workspace: Workspace) -> str | None:
    """The project's id; None if it has been given none."""
    paths = _paths(workspace) if workspace.trusted() else _paths(workspace)[1:]
    return next(filter(None, map(_read, paths)), None)


def ensure(workspace: Workspace, project: str | None) -> str:
    """Writes a trusted workspace's id wherever it is missing, and returns it. With None, it gets a new one."""
    if project is None:
        kind = "git" if gitdir.enclosing_checkout(workspace.root) else "dir"
        project = f"{kind}{os.stat(workspace.root).st_ino:x}.{secrets.token_hex(8)}"
    for path in _paths(workspace):
        with suppress(OSError, MembrickError):  # a sandbox may keep `.git` from us
            if _read(path) != project:
                disk.make_folder(os.path.dirname(path))
                disk.publish(path, [project.encode()])
    return project


def remove(workspace: Workspace) -> None:
    """Takes the id away, so that the next store here starts as a new project."""
    for path in filter(_read, _paths(workspace)):
        disk.remove(path)


def may_have_had(workspace: Workspace, project: str | None, since: float) -> bool:
    """Whether the project at this path may be the one that had an id, or none, at a time in seconds since 1970."""
    try:
        inode = os.stat(workspace.root).st_ino
    except OSError:
        return False
    if project and not project.startswith((f"git{inode:x}.", f"dir{inode:x}.")):
        return False
    if checkout := gitdir.enclosing_checkout(workspace.root):
        with suppress(OSError):  # git writes this file once, as it makes a repository
            return os.stat(f"{gitdir.git_folder(checkout)}/description").st_ctime <= since
    return not (project and project.startswith("git"))


def _paths(workspace: Workspace) -> list[str]:
    """Where the id is kept: in `state/`, and in git's folder if there is one."""
    mirror = mirror_for(workspace.root)
    return [f"{workspace.state}/{PROJECT_ID}", *([mirror.path(PROJECT_ID)] if mirror else [])]


def _read(path: str) -> str | None:
    with suppress(OSError, MembrickError):
        if found := re.fullmatch(PATTERN, (disk.read(path) or b"").decode(errors="replace")):
            return found[0]
    return None
