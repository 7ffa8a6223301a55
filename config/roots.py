"""Finding the project and the branch that a folder belongs to, without running git."""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import FOLDER, OWN_FOLDER_ONLY

_MAIN_CHECKOUT = "membrick-checkout"
_WRITTEN_TOGETHER_SECONDS = 2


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
        return _home_of(os.path.realpath(os.path.join(git, common))) if _is_worktree_of(git, folder) else folder
    if "/.git/" in git and "/modules/" in git:
        parent = find_root(os.path.dirname(folder))
        if git.startswith(f"{parent}/.git/"):
            return parent
    return folder


def _is_worktree_of(git: str, folder: str) -> bool:
    """Whether git made this worktree. A `.git` file that nothing points back to claims no other project.

    After a plain `mv` the record points nowhere, but it and the `.git` file still show that they were written together.
    """
    recorded = os.path.realpath(os.path.join(git, gitdir.first_line(f"{git}/gitdir")))
    if recorded == f"{folder}/.git":
        return True
    try:
        record = os.stat(f"{git}/gitdir")
        link = os.stat(f"{folder}/.git")
    except OSError:
        return False
    are_a_pair = record.st_uid == link.st_uid and abs(record.st_mtime - link.st_mtime) <= _WRITTEN_TOGETHER_SECONDS
    return are_a_pair and not os.path.lexists(recorded)


def _home_of(shared: str) -> str:
    """The folder that keeps the memory of the repository with this git folder."""
    if "/.git/" in shared:
        return shared.partition("/.git/")[0]
    parent, name = os.path.split(shared)
    if name == ".git" or _points_to(parent, shared):
        return parent
    if os.path.lexists(f"{shared}/{FOLDER}"):
        return shared
    noted = gitdir.first_line(f"{shared}/{_MAIN_CHECKOUT}")
    if noted and _points_to(noted, shared):
        return noted
    return parent if name.startswith(".") and _is_only_repository(parent, name) else shared


def _points_to(checkout: str, git: str) -> bool:
    return os.path.realpath(gitdir.git_folder(checkout)) == git


def _is_only_repository(parent: str, name: str) -> bool:
    """Whether a folder has no other dot-named repository than this one."""
    try:
        others = [each for each in os.listdir(parent) if each.startswith(".") and each != name]
    except OSError:
        return False
    return not any(each == ".git" or os.path.isfile(f"{parent}/{each}/HEAD") for each in others)


def note_main_checkout(root: str) -> None:
    """Lets linked worktrees find a checkout that was made with `--separate-git-dir`, of which git keeps no record."""
    if not os.path.isfile(f"{root}/.git"):
        return
    git = gitdir.git_folder(root)
    noted = gitdir.first_line(f"{git}/{_MAIN_CHECKOUT}")
    is_noted = bool(noted) and _points_to(noted, os.path.realpath(git))
    if is_noted or os.path.lexists(f"{git}/commondir") or os.path.basename(os.path.realpath(git)) == ".git":
        return
    try:
        if os.path.isfile(f"{git}/HEAD"):
            disk.publish(f"{git}/{_MAIN_CHECKOUT}", [os.fsencode(root)], durable=False)
    except (OSError, MembrickError):
        pass  # a sandbox may keep the git folder from us, and the next worker outside it catches up


def checkouts_of(root: str) -> list[str]:
    """The tops of the working trees whose agents use the workspace at `root`."""
    top = gitdir.enclosing_checkout(root)
    is_bare = os.path.isdir(f"{root}/worktrees") and os.path.isfile(f"{root}/HEAD")
    if is_bare or top == root:
        repositories = [root if is_bare else gitdir.common_folder(root)]
    elif top is None:
        repositories = [f"{root}/{name}" for name in disk.names(root) if name.startswith(".")]
    else:
        repositories = []
    linked = [each for git in repositories for each in gitdir.linked_worktrees(git) if main_checkout(each) == root]
    return [top, *linked] if top and not is_bare else linked


def checkout_of(folder: str, root: str) -> str:
    """The linked worktree of `root` that holds `folder`, if one does; else `root`."""
    folder = os.path.realpath(folder) if folder.startswith("/") and folder != root and "\0" not in folder else root
    while folder not in (root, "/"):
        if gitdir.is_linked_worktree(folder) and main_checkout(folder) == root:
            return folder
        folder = os.path.dirname(folder)
    return root


def branch_of(checkout: str) -> str:
    """A checkout's branch. It is empty outside a repository, and on a detached HEAD."""
    top = gitdir.enclosing_checkout(checkout)
    return gitdir.branch(top) if top else ""
