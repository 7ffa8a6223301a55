"""Reading git's own folder, without running git."""

from __future__ import annotations

import os

_BRANCHES = "refs/heads/"
_REFTABLE_HEAD = ".invalid"  # what the file HEAD names in a repository that keeps its refs in tables


def enclosing_checkout(folder: str) -> str | None:
    """Return the nearest folder at or above `folder` that has a `.git`, or None if there is none."""
    while not os.path.lexists(f"{folder}/.git"):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def git_folder(checkout: str) -> str:
    """Return the path of a checkout's git folder: its `.git`, or the folder that a `.git` file points to.

    Linked worktrees and submodules have such a file.
    """
    link = first_line(f"{checkout}/.git")
    return os.path.join(checkout, link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else ".git")


def common_folder(checkout: str) -> str:
    """Return the path of the git folder that a checkout shares with all other worktrees of its repository."""
    git_dir = git_folder(checkout)
    shared = first_line(f"{git_dir}/commondir")
    return os.path.join(git_dir, shared) if shared else git_dir


def is_linked_worktree(folder: str) -> bool:
    """Return whether `folder` is the top of a checkout that `git worktree add` made."""
    return os.path.isfile(f"{git_folder(folder)}/commondir")


def branch(checkout: str) -> str:
    """Return the current branch of the checkout whose top folder is given, or "" if it is on none.

    During a stopped rebase or a bisection, this is the branch that git will return to.
    """
    git_dir = git_folder(checkout)
    name = first_line(f"{git_dir}/HEAD").partition(f"ref: {_BRANCHES}")[2]
    if name == _REFTABLE_HEAD:
        from membrick.config.base import reftable

        name = reftable.head(f"{git_dir}/reftable").partition(_BRANCHES)[2]
    return name or _interrupted_branch(git_dir)


def _interrupted_branch(git_dir: str) -> str:
    """Return the branch that git will return to once a rebase or a bisection ends, or "" if there is none."""
    for rebase in ("rebase-merge", "rebase-apply"):
        if name := first_line(f"{git_dir}/{rebase}/head-name").partition(_BRANCHES)[2]:
            return name
    start = first_line(f"{git_dir}/BISECT_START")
    is_commit = len(start) >= 40 and not start.strip("0123456789abcdef")
    return "" if is_commit else start


def default_branch(checkout: str) -> str:
    """Return the name of the default branch of the checkout's remote `origin`, or "" if that is not known."""
    return first_line(f"{common_folder(checkout)}/refs/remotes/origin/HEAD").partition("refs/remotes/origin/")[2]


def linked_worktrees(common: str) -> list[str]:
    """Return the top folders of a repository's linked worktrees that are still where git recorded them.

    `common` is the git folder that the worktrees share.
    """
    records = f"{common}/worktrees"
    names = os.listdir(records) if os.path.isdir(records) else []
    links = [os.path.join(records, name, first_line(f"{records}/{name}/gitdir")) for name in names]
    return [os.path.dirname(os.path.realpath(link)) for link in links if os.path.isfile(link)]


def first_line(path: str) -> str:
    """Return a file's first line without the white space around it, or "" if the file cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
