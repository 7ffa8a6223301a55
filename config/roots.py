"""Finding the project and the branch that a folder belongs to, without running git."""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import FOLDER, OWN_FOLDER_ONLY

_MAIN_CHECKOUT = "membrick-checkout"
_WRITTEN_TOGETHER_SECONDS = 2


def find_root(start: str) -> str:
    """Return the root folder of the workspace that the folder `start` belongs to.

    That is the nearest folder with a `.membrick`, from `start` up to the git root; else the git root; else `start`.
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
    """Return True if the subfolder `below` should use the `.membrick` folder at `store` in one of its ancestors.

    Return False if a hook created that `.membrick` automatically outside a repository, or another user owns it. When
    run as root, the owner of `below` counts as the user.
    """
    user = os.geteuid() or _owner_uid(below)
    return _owner_uid(store) == user and not os.path.lexists(f"{store}/{OWN_FOLDER_ONLY}")


def _owner_uid(path: str) -> int:
    """Return the user id of a path's owner, or this process's own if the path cannot be examined."""
    try:
        return os.lstat(path).st_uid
    except OSError:
        return os.geteuid()


def main_checkout(folder: str) -> str:
    """Return the main checkout if `folder` is the top of a submodule or a linked worktree, and otherwise `folder`."""
    link = gitdir.first_line(f"{folder}/.git")
    if not link.startswith("gitdir:"):
        return folder
    git = os.path.realpath(os.path.join(folder, link.removeprefix("gitdir:").strip()))
    if common := gitdir.first_line(f"{git}/commondir"):
        return (
            _workspace_root_of(os.path.realpath(os.path.join(git, common))) if _is_worktree_of(git, folder) else folder
        )
    if "/.git/" in git and "/modules/" in git:
        parent = find_root(os.path.dirname(folder))
        if git.startswith(f"{parent}/.git/"):
            return parent
    return folder


def _is_worktree_of(git: str, folder: str) -> bool:
    """Return True if `folder` is the linked worktree that the git folder `git` records in its `gitdir` file.

    This stops a stray `.git` file from claiming another project. After a plain `mv` the recorded path is gone, so a
    `.git` file with the same owner and nearly the same mtime as `gitdir` also passes.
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


def _workspace_root_of(shared: str) -> str:
    """Return the folder that holds the `.membrick` of the repository whose worktrees share the git folder `shared`.

    That is the main checkout. A bare repository has none, so it is the git folder itself, or the parent of a dot-named
    one such as `.bare`.
    """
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
    """Return whether the git folder of `checkout` is `git`, which must be given with its symlinks resolved."""
    return os.path.realpath(gitdir.git_folder(checkout)) == git


def _is_only_repository(parent: str, name: str) -> bool:
    """Return whether `name` is the only git folder among the entries of `parent` whose names start with a dot."""
    try:
        others = [each for each in os.listdir(parent) if each.startswith(".") and each != name]
    except OSError:
        return False
    return not any(each == ".git" or os.path.isfile(f"{parent}/{each}/HEAD") for each in others)


def note_main_checkout(root: str) -> None:
    """Record `root` in its git folder, if it is a checkout that was made with `--separate-git-dir`.

    Git keeps no record of such a checkout, and linked worktrees need one to find it.
    """
    if not os.path.isfile(f"{root}/.git"):
        return
    git = gitdir.git_folder(root)
    noted = gitdir.first_line(f"{git}/{_MAIN_CHECKOUT}")
    is_noted = bool(noted) and _points_to(noted, os.path.realpath(git))
    if is_noted or os.path.lexists(f"{git}/commondir") or os.path.basename(os.path.realpath(git)) == ".git":
        return
    try:
        if os.path.isfile(f"{git}/HEAD"):
            disk.write_atomically(f"{git}/{_MAIN_CHECKOUT}", [os.fsencode(root)], durable=False)
    except (OSError, MembrickError):
        pass  # a sandbox may keep the git folder from us, and the next worker outside it catches up


def checkouts_of(root: str) -> list[str]:
    """Return the top folders of the git working trees whose agents use the workspace at `root`."""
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
    """Return the top of the linked worktree of `root` that holds `folder`, or `root` if none does."""
    folder = os.path.realpath(folder) if folder.startswith("/") and folder != root and "\0" not in folder else root
    while folder not in (root, "/"):
        if gitdir.is_linked_worktree(folder) and main_checkout(folder) == root:
            return folder
        folder = os.path.dirname(folder)
    return root


def branch_of(checkout: str) -> str:
    """Return the current branch of the checkout that holds a folder; "" outside a repository or on a detached HEAD."""
    top = gitdir.enclosing_checkout(checkout)
    return gitdir.branch(top) if top else ""
