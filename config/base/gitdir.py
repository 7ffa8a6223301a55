"""Reading git's own folder, without running git."""

from __future__ import annotations

import os

_BRANCHES = "refs/heads/"
_REFTABLE_HEAD = ".invalid"  # what the file HEAD names in a repository that keeps its refs in tables


def enclosing_checkout(folder: str) -> str | None:
    """The nearest folder at or above this one that has a `.git`."""
    while not os.path.lexists(f"{folder}/.git"):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def git_folder(checkout: str) -> str:
    """A checkout's git folder, which for a linked worktree or a submodule is elsewhere."""
    link = first_line(f"{checkout}/.git")
    return os.path.join(checkout, link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else ".git")


def common_folder(checkout: str) -> str:
    """The git folder that all of a repository's worktrees share."""
    own = git_folder(checkout)
    shared = first_line(f"{own}/commondir")
    return os.path.join(own, shared) if shared else own


def is_linked_worktree(folder: str) -> bool:
    return os.path.isfile(f"{git_folder(folder)}/commondir")


def branch(checkout: str) -> str:
    """The branch of the checkout whose top this is, also in a stopped rebase or a bisection; "" if it has none."""
    own = git_folder(checkout)
    name = first_line(f"{own}/HEAD").partition(f"ref: {_BRANCHES}")[2]
    if name == _REFTABLE_HEAD:
        from membrick.config.base import reftable

        name = reftable.head(f"{own}/reftable").partition(_BRANCHES)[2]
    return name or _interrupted_branch(own)


def _interrupted_branch(own: str) -> str:
    """The branch that git will return to once a rebase or a bisection ends."""
    for rebase in ("rebase-merge", "rebase-apply"):
        if name := first_line(f"{own}/{rebase}/head-name").partition(_BRANCHES)[2]:
            return name
    start = first_line(f"{own}/BISECT_START")
    is_commit = len(start) >= 40 and not start.strip("0123456789abcdef")
    return "" if is_commit else start


def default_branch(checkout: str) -> str:
    """The default branch of the repository that this one was cloned from; "" if that is not known."""
    return first_line(f"{common_folder(checkout)}/refs/remotes/origin/HEAD").partition("refs/remotes/origin/")[2]


def linked_worktrees(common: str) -> list[str]:
    """The tops of the linked worktrees of this shared git folder, as far as they are where git has recorded them."""
    records = f"{common}/worktrees"
    names = os.listdir(records) if os.path.isdir(records) else []
    links = [os.path.join(records, name, first_line(f"{records}/{name}/gitdir")) for name in names]
    return [os.path.dirname(os.path.realpath(link)) for link in links if os.path.isfile(link)]


def first_line(path: str) -> str:
    """A file's first line, or "" if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
