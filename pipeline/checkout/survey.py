"""What git last said of a checkout, kept so that no hook has to ask.

The file lies in the checkout's own git folder. It holds only names that git has there already, goes with its
worktree, and no commit can bring one.
"""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
FOR_EVER = 2**62
_MOST_CACHED_SURVEYS = 64
_cache: dict[str, tuple[str, Survey]] = {}  # by file, each with the stamp that it had


class Survey:
    """What git last reported of a checkout: its branch, the branches merged into it, and renamed and deleted files.

    Paths are given from the top of the checkout, and times in milliseconds. `former_names`, `merged` and `taken_in`
    give the time up to which a branch's work is `branch`'s too. `merged` has all that its history holds, and `taken_in`
    leaves out what it only inherited from the trunk.
    """

    def __init__(self, saved: dict[str, Any]) -> None:
        """Load a checkout's cached branch names, merges and renames from JSON; all are empty if its format differs."""
        self.saved = saved if saved.get("format") == FORMAT else {}
        history = self.saved.get("history", {})
        uncommitted = self.saved.get("uncommitted", {})
        self.branch: str | None = history.get("branch")
        self.former_names: dict[str, int] = history.get("former_names", {})
        self.merged: dict[str, int] = history.get("merged", {})
        self.taken_in: dict[str, int] = history.get("taken_in", {})
        self.renames: dict[str, str] = history.get("renames", {}) | uncommitted.get("renames", {})
        self.deleted: set[str] = {*history.get("deleted", ()), *uncommitted.get("deleted", ())}


def path(top: str) -> str:
    """Return the path of the file that caches what git last reported of the checkout at `top`."""
    return f"{gitdir.git_folder(top)}/membrick-survey.json"


def read(top: str) -> Survey:
    """Return what git last reported of the checkout at `top`, from its survey file; empty if there is none."""
    file = path(top)
    stamp = _stamp(file)
    cached_stamp, found = _cache.get(file, ("", None))
    if found is None or cached_stamp != stamp:
        try:
            found = Survey(disk.read_state(file))
        except (OSError, MembrickError, AttributeError, TypeError):
            found = Survey({})
        if len(_cache) >= _MOST_CACHED_SURVEYS:
            _cache.clear()
        _cache[file] = stamp, found
    return found


def head_stamp(top: str) -> str:
    """Return a fingerprint that changes whenever HEAD moves in the checkout at `top`."""
    own = gitdir.git_folder(top)
    common = gitdir.common_folder(top)
    files = [f"{own}/HEAD", f"{own}/logs/HEAD", f"{own}/reftable/tables.list", f"{common}/reftable/tables.list"]
    return " ".join(map(_stamp, [*files, f"{common}/refs/heads/{gitdir.branch(top)}"]))


def index_stamp(top: str) -> str:
    """Return a fingerprint that changes whenever something is staged in the checkout at `top`."""
    return _stamp(f"{gitdir.git_folder(top)}/index")


def _stamp(file: str) -> str:
    """Return a fingerprint of a file's modification time, size and inode, or "-" if it cannot be found."""
    try:
        status = os.stat(file)
    except OSError:
        return "-"
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"
