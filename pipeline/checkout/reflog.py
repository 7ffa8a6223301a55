"""What a branch's reflog says of its earlier names, and of the branches that were merged into it."""

from __future__ import annotations

import os

from membrick.config.base import gitdir

TYPE_CHECKING = False
if TYPE_CHECKING:
    Entry = tuple[int, str]  # the end of its second in milliseconds, and its message

_TAIL_BYTES = 1 << 16
_RENAMED = "Branch: renamed refs/heads/"
_MERGED = "merge "


def read(top: str, branch: str) -> list[Entry]:
    """Return a branch's latest reflog entries, oldest first, each as its time in milliseconds and its message.

    `top` is the checkout's top folder. There are no entries under reftable, whose logs only git reads.
    """
    path = f"{gitdir.common_folder(top)}/logs/refs/heads/{branch}"
    if ".." in branch or not os.path.isfile(path):
        return []
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).decode(errors="replace").split("\n")
    except OSError:
        return []
    entries = []
    for line in lines:
        head, _, message = line.partition("\t")
        seconds = head.rpartition(" ")[0].rpartition(" ")[2]
        if seconds.isdecimal():
            entries.append((end_of_second(seconds), message))
    return entries


def end_of_second(seconds: str) -> int:
    """Convert a git timestamp to milliseconds at the end of that second, after all events in it: "5" gives 6000."""
    return (int(seconds) + 1) * 1000


def renaming(message: str) -> tuple[str, str] | None:
    """Return a branch's old and new name if this reflog message records a rename, and otherwise None."""
    if not message.startswith(_RENAMED):
        return None
    old, _, new = message.removeprefix(_RENAMED).partition(" to refs/heads/")
    return old, new


def former_names(entries: list[Entry]) -> dict[str, int]:
    """Return each earlier name of a branch in its reflog `entries`, with the time of the rename in milliseconds."""
    return {names[0]: moment for moment, message in entries if (names := renaming(message))}


def merges(entries: list[Entry]) -> dict[str, int]:
    """Map each branch merged by `git merge`, according to a branch's reflog `entries`, to the time in milliseconds.

    Merges before the last `git reset` are left out, since the reset may have undone them.
    """
    found: dict[str, int] = {}
    for moment, message in entries:
        if message.startswith("reset:"):
            found.clear()
        elif message.startswith(_MERGED):
            found[message.removeprefix(_MERGED).partition(":")[0].removeprefix("origin/")] = moment
    return found
