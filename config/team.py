"""A team's folder in a checkout: where it is, whether the person has switched it on, and where it is mirrored."""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir
from membrick.config.roots import checkout_of
from membrick.config.workspace import FOLDER, LOCAL_MODE, Workspace, is_local

TEAM_FOLDER = ".membrick-team"
NOTES = "notes"
CONFIG = "config.toml"
PROVIDER = "team"  # of every note that is mirrored from there
_MIRRORS = "team-mirrors"


def is_on(workspace: Workspace) -> bool:
    """Return True if the user has run `team on` in this workspace. A marker file from a git clone is ignored."""
    return any(map(is_local, _markers(workspace)))


def switch(workspace: Workspace, *, on: bool) -> None:
    """Switch the use of the team's notes and settings on or off, in a workspace that is already set up."""
    for marker in _markers(workspace):
        if not os.path.isdir(os.path.dirname(marker)):
            continue
        if on:
            disk.write_atomically(marker, [b"`membrick team off` removes this file.\n"], mode=LOCAL_MODE)
        else:
            disk.remove(marker)


def _markers(workspace: Workspace) -> tuple[str, str]:
    """Return the paths of the two marker files that `team on` writes, in `.membrick` and in `.git`.

    The second one outlives `git clean`, which must not take the team's privacy rules away.
    """
    return f"{workspace.folder}/team-on", f"{workspace.root}/.git/membrick-team-on"


def checkout_in_use(workspace: Workspace) -> str:
    """Return the top of the workspace's linked worktree that this process is in, or else the workspace's root."""
    try:
        return checkout_of(os.getcwd(), workspace.root)
    except OSError:  # the folder has been deleted
        return workspace.root


def folder_in(checkout: str) -> str:
    """Return the path of `.membrick-team` at the top of the git checkout that holds `checkout`. It need not exist.

    Outside a repository, or if that top is the home folder, the path is in `checkout` itself.
    """
    top = gitdir.enclosing_checkout(checkout)
    if top is None or (top != checkout and top == os.path.realpath(os.path.expanduser("~"))):
        top = checkout
    return f"{top}/{TEAM_FOLDER}"


def config_files(workspace: Workspace) -> list[str]:
    """Return the paths of the team's shared `config.toml` in every checkout; [] unless `team on` was run.

    These files can only add privacy rules, so all of them apply at once.
    """
    if not is_on(workspace):
        return []
    paths = [f"{folder_in(checkout)}/{CONFIG}" for checkout in checkouts(workspace)]
    return [path for path in paths if os.path.lexists(path) and not os.path.islink(os.path.dirname(path))]


def checkouts(workspace: Workspace) -> list[str]:
    """Return the workspace's root, followed by the top folder of each of its linked worktrees."""
    found = [workspace.root]
    for links in (f"{workspace.root}/{git}/worktrees" for git in (".git", ".bare", ".")):
        try:
            names = sorted(os.listdir(links))
        except OSError:
            continue
        for name in names:
            link = os.path.join(links, name, gitdir.first_line(f"{links}/{name}/gitdir"))
            found.append(checkout_of(os.path.dirname(link), workspace.root))
    return list(dict.fromkeys(found))


def mirrors_folder(workspace: Workspace) -> str:
    """Return the path of the folder in `.membrick` that holds each checkout's searchable copy of the team's notes."""
    return f"{workspace.folder}/{_MIRRORS}"


def mirror_of(workspace: Workspace, checkout: str) -> Workspace:
    """Return the internal workspace that holds an indexed copy of one checkout's team notes. It need not exist yet."""
    name = "main" if checkout == workspace.root else f"worktree-{os.stat(checkout).st_ino}"
    return Workspace(f"{mirrors_folder(workspace)}/{name}")


def mirrors(workspace: Workspace) -> list[Workspace]:
    """Return the existing internal workspaces that hold copies of team notes, one per checkout; [] if `team` is off."""
    folder = mirrors_folder(workspace)
    return [Workspace(f"{folder}/{name}") for name in disk.names(folder)] if is_on(workspace) else []


def is_mirror(root: str) -> bool:
    """Return True if `root`, judged by its path alone, is an internal workspace that holds a copy of team notes."""
    return os.path.dirname(root).endswith(f"/{FOLDER}/{_MIRRORS}")
