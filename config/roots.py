"""Finding the project and the branch that a folder belongs to, without running git."""

from __future__ import annotations

import os

from membrick.config.base import gitdir
from membrick.config.workspace import FOLDER, OWN_FOLDER_ONLY


def find_root(start: str) -> str:
    """The nearest `.membrick` at or below the git root, else the git root, else `start`.

    Submodules and linked worktrees count as part of their main checkout.
    The home folder is never adopted as an ancestor, or every project in it would share one store.
    """
    start = folder = os.path.realpath(start)
    home = os.path.realpath(os.path.expanduser("~"))
    while folder == start or folder not in (home, "/"):
        if os.path.lexists(f"{folder}/{FOLDER}") and (folder == start or _is_shared_with(f"{folder}/{FOLDER}", start)):
            return folder
        if os.path.lexists(f"{folder}/.git"):
            main = main_checkout(folder)
            return folder if main == home else main
        if folder in (home, "/"):
            break
        folder = os.path.dirname(folder)
    return start


def _is_shared_with(store: str, below: str) -> bool:
    """Whether a `.membrick` also serves a folder below it.

    It does not if a hook made it unasked, or if it is someone else's. Root acts for the owner of the folder it is in.
    """
    user = os.geteuid() or _owner(below)
    return _owner(store) == user and not os.path.lexists(f"{store}/{OWN_FOLDER_ONLY}")


def _owner(path: str) -> int:
    try:
        return os.lstat(path).st_uid
    except OSError:
        return os.geteuid()


def main_checkout(folder: str) -> str:
    """The main checkout of a submodule or a linked worktree; otherwise `folder` itself."""
    link = gitdir.first_line(f"{folder}/.git")
    if not link.startswith("gitdir:"):
        return folder
    git = os.path.realpath(os.path.join(folder, link.removeprefix("gitdir:").strip()))
    if common := gitdir.first_line(f"{git}/commondir"):
        # Git records the link at both ends. A `.git` file that nothing points back to claims no other project.
        if os.path.realpath(os.path.join(git, gitdir.first_line(f"{git}/gitdir"))) != f"{folder}/.git":
            return folder
        shared = os.path.realpath(os.path.join(git, common))
        if "/.git/" in shared:
            return shared.partition("/.git/")[0]
        return os.path.dirname(shared) if os.path.basename(shared).startswith(".") else shared
    if "/.git/" in git and "/modules/" in git:
        parent = find_root(os.path.dirname(folder))
        if git.startswith(f"{parent}/.git/"):
            return parent
    return folder


def checkout_of(folder: str, root: str) -> str:
    """The linked worktree of `root` that holds `folder`, if one does; else `root`."""
    folder = os.path.realpath(folder) if folder.startswith("/") and folder != root and "\0" not in folder else root
    while folder not in (root, "/"):
        if os.path.isfile(f"{gitdir.git_folder(folder)}/commondir") and main_checkout(folder) == root:
            return folder
        folder = os.path.dirname(folder)
    return root


def branch_of(checkout: str) -> str:
    """A checkout's branch. It is empty outside a repository, and on a detached HEAD."""
    top = gitdir.enclosing_checkout(checkout)
    return gitdir.branch(top) if top else ""
