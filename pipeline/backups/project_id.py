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
    """Return the id by which a project's backups are found, or None if it has been given none."""
    paths = _paths(workspace) if workspace.trusted() else _paths(workspace)[1:]
    return next(filter(None, map(_read, paths)), None)


def ensure(workspace: Workspace, project: str | None) -> str:
    """Save `project` as the id by which this project's backups are found, and return it; None generates a new id.

    The workspace must be trusted: made on this machine, or accepted by the user.
    """
    if project is None:
        kind = "git" if gitdir.enclosing_checkout(workspace.root) else "dir"
        project = f"{kind}{os.stat(workspace.root).st_ino:x}.{secrets.token_hex(8)}"
    for path in _paths(workspace):
        with suppress(OSError, MembrickError):  # a sandbox may keep `.git` from us
            if _read(path) != project:
                disk.make_folder(os.path.dirname(path))
                disk.write_atomically(path, [project.encode()])
    return project


def remove(workspace: Workspace) -> None:
    """Delete the files that hold a project's id, so that the next store here starts as a new project."""
    for path in filter(_read, _paths(workspace)):
        disk.remove(path)


def may_have_had(workspace: Workspace, project: str | None, since: float) -> bool:
    """Return True if backups made under the id `project` at `since` (epoch seconds) may belong to this workspace.

    An id embeds the project folder's inode, so a different inode gives False; None (no id) skips that check.
    A git repository created after `since` also gives False, as does no repository if the id was made in one.
    """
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
    """Return the paths of the files that hold a project's id: in `state/`, then in git's folder if there is one."""
    mirror = mirror_for(workspace.root)
    return [f"{workspace.state}/{PROJECT_ID}", *([mirror.path(PROJECT_ID)] if mirror else [])]


def _read(path: str) -> str | None:
    """Return the project id in the file at `path`, or None if the file is missing, unreadable or holds no valid id."""
    with suppress(OSError, MembrickError):
        if found := re.fullmatch(PATTERN, (disk.read(path) or b"").decode(errors="replace")):
            return found[0]
    return None
