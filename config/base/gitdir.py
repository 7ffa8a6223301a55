"""Reading git's own folder, without running git."""

from __future__ import annotations

import os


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


def first_line(path: str) -> str:
    """A file's first line, or "" if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
