"""Which of our files git has a hand in. Git is run only where its index or its log gives a reason to."""

from __future__ import annotations

import os
import time

from membrick.config.base import gitdir

_PLAIN_INDEX = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # the versions that spell out each path
_LONGEST_CHECKOUT_SECONDS = 60  # an older lock was left by a git that died
_PATIENCE_SECONDS = 5
_LAST_MOVES = 200


class Checkout:
    """The checkout that holds `folder`. Files go by their paths in that folder."""

    def __init__(self, top: str, folder: str) -> None:
        self._top = top
        self._git = gitdir.git_folder(top)
        self._prefix = f"{folder}/".removeprefix(top).lstrip("/")

    def stamp(self) -> bytes:
        """A text that changes whenever git writes tracked files, and that no commit can foresee."""
        try:
            index = os.stat(f"{self._git}/index")
        except OSError:
            return b""
        return b"%d %d %d" % (index.st_ino, index.st_size, index.st_ctime_ns)

    def is_being_written(self) -> bool:
        """Whether git may have written files that its index does not list yet."""
        try:
            return time.time() - os.stat(f"{self._git}/index.lock").st_mtime < _LONGEST_CHECKOUT_SECONDS
        except OSError:
            return False

    def writes_private_files(self) -> bool:
        """Whether git runs under a umask that gives its files the same mode as ours."""
        return not os.stat(f"{self._git}/index").st_mode & 0o077

    def files(self) -> dict[str, bool] | None:
        """Each tracked file, and whether it is still as git has it. None if there may be some, but git cannot say.

        Raises `PermissionError` where a sandbox keeps git's folder from us.
        """
        try:
            with open(f"{self._git}/index", "rb") as file:
                index = file.read()
            is_split = any(name.startswith("sharedindex.") for name in os.listdir(self._git))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        is_named = os.fsencode(self._prefix).lower() in index.lower()
        if not is_named and index.startswith(_PLAIN_INDEX) and not is_split:
            return {}
        listing = self._run(["ls-files", "-z", "-t", "--cached", "--modified", f":(icase,literal){self._prefix}"])
        if listing is None:
            return None if is_named else {}
        entries = [(entry[0], entry[2 + len(self._prefix) :]) for entry in os.fsdecode(listing).split("\0") if entry]
        edited = {name for tag, name in entries if tag == "C"} - {name for tag, name in entries if tag == "M"}
        return {name: name not in edited for _, name in entries}

    def has_had(self, name: str, since: float) -> bool:
        """Whether a commit with this file has been checked out since a time, in seconds since 1970."""
        commits = []
        try:
            with open(f"{self._git}/logs/HEAD", "rb") as log:
                for move in log.readlines()[-_LAST_MOVES:]:
                    before, after, *_, at, _ = move.partition(b"\t")[0].split()
                    commits += [before, after] if int(at) >= int(since) else []
        except (OSError, ValueError):
            return False
        asked = b"".join(b"%s:%s\n" % (commit, os.fsencode(self._prefix + name)) for commit in set(commits))
        return bool(asked) and b"blob" in (self._run(["cat-file", "--batch-check=%(objecttype)"], asked) or b"").split()

    def _run(self, arguments: list[str], given: bytes = b"") -> bytes | None:
        """What git prints; None if it fails."""
        import subprocess

        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env["GIT_NO_LAZY_FETCH"] = "1"
        command = ["git", f"--git-dir={self._git}", f"--work-tree={self._top}", "-c", "core.fsmonitor=", *arguments]
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, cwd=self._top, env=env, timeout=_PATIENCE_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if done.returncode else done.stdout


def checkout_of(folder: str) -> Checkout | None:
    """The checkout that holds a folder, which is the folder itself if it came as a submodule."""
    top = gitdir.enclosing_checkout(folder)
    return Checkout(top, folder) if top else None
