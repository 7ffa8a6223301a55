"""Reading git's own folder, without running git."""

from __future__ import annotations

import os


def enclosing_checkout(folder: str) -> str | None:
    while not os.path.lexists(f"{folder}/.git"):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def git_folder(checkout: str) -> str:
    link = first_line(f"{checkout}/.git")
    return os.path.join(checkout, link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else ".git")


def first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
