"""Finding the project and the branch that a folder belongs to, without running git."""

from __future__ import annotations

import os

from membrick.config.workspace import FOLDER


def find_root(start: str) -> str:
    """The nearest `.membrick` at or below the git root, else the git root, else `start`.

    Submodules and linked worktrees count as part of their main checkout.
    The home folder is never adopted as an ancestor, or every project in it would share one store.
    """
    start = folder = os.path.realpath(start)
    home = os.path.realpath(os.path.expanduser("~"))
    while folder == start or folder not in (home, "/"):
        if os.path.lexists(f"{folder}/{FOLDER}"):
            return folder
        if os.path.lexists(f"{folder}/.git"):
            main = main_checkout(folder)
            return folder if main == home else main
        if folder in (home, "/"):
            break
        folder = os.path.dirname(folder)
    return start


def main_checkout(folder: str) -> str:
    """`folder` itself, unless it is a submodule or a linked worktree."""
    link = _first_line(f"{folder}/.git")
    if not link.startswith("gitdir:"):
        return folder
    git = os.path.realpath(os.path.join(folder, link.removeprefix("gitdir:").strip()))
    if common := _first_line(f"{git}/commondir"):
        # Git records the link at both ends. A `.git` file that nothing points back to claims no other project.
        if os.path.realpath(os.path.join(git, _first_line(f"{git}/gitdir"))) != f"{folder}/.git":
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
        if os.path.isfile(f"{_git_folder(folder)}/commondir") and main_checkout(folder) == root:
            return folder
        folder = os.path.dirname(folder)
    return root


def branch_of(checkout: str) -> str:
    """Empty outside a repository, and on a detached HEAD."""
    while not os.path.lexists(f"{checkout}/.git"):
        if checkout == "/":
            return ""
        checkout = os.path.dirname(checkout)
    branch = _first_line(f"{_git_folder(checkout)}/HEAD").partition("ref: refs/heads/")[2]
    return "" if branch == ".invalid" else branch  # a repository of the reftable format keeps its HEAD elsewhere


def _git_folder(checkout: str) -> str:
    link = _first_line(f"{checkout}/.git")
    return os.path.join(checkout, link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else ".git")


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
