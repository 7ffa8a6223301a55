"""Which of our files git has a hand in. Git is run only where its index or its log gives a reason to."""

from __future__ import annotations

import os
import time

from membrick.config.base import gitdir

_PLAIN_INDEX = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # the versions that spell out each path
_LONGEST_CHECKOUT_SECONDS = 60  # an older lock was left by a git that died
_GIT_TIMEOUT_SECONDS = 5
_REFLOG_LINES_READ = 200


class Checkout:
    """What git tracks in `folder`, a `.membrick`, within the checkout whose top folder is `top`.

    Files are named by their paths relative to `folder`.
    """

    def __init__(self, top: str, folder: str) -> None:
        self._top = top
        self._git = gitdir.git_folder(top)
        self._prefix = f"{folder}/".removeprefix(top).lstrip("/")

    def stamp(self) -> bytes:
        """Return the inode, size and ctime of git's index file as a fingerprint, or b"" if there is no index.

        The value changes whenever git writes tracked files, and a commit's author cannot predict it.
        """
        try:
            index = os.stat(f"{self._git}/index")
        except OSError:
            return b""
        return b"%d %d %d" % (index.st_ino, index.st_size, index.st_ctime_ns)

    def is_being_written(self) -> bool:
        """Return whether git holds a recent lock on its index, and so may have written files not listed yet."""
        try:
            return time.time() - os.stat(f"{self._git}/index.lock").st_mtime < _LONGEST_CHECKOUT_SECONDS
        except OSError:
            return False

    def writes_private_files(self) -> bool:
        """Return whether git's umask closes its files to other users, so that they have the same mode as Membrick's."""
        return not os.stat(f"{self._git}/index").st_mode & 0o077

    def files(self) -> dict[str, bool] | None:
        """Map the name of each file that git tracks in the folder to whether it is still as git has it.

        Return None if there may be tracked files but git cannot say.
        Raise `PermissionError` where a sandbox denies access to git's folder.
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
        listing = self._run_git(["ls-files", "-z", "-t", "--cached", "--modified", f":(icase,literal){self._prefix}"])
        if listing is None:
            return None if is_named else {}
        entries = [(entry[0], entry[2 + len(self._prefix) :]) for entry in os.fsdecode(listing).split("\0") if entry]
        edited = {name for tag, name in entries if tag == "C"} - {name for tag, name in entries if tag == "M"}
        return {name: name not in edited for _, name in entries}

    def was_checked_out(self, name: str, since: float) -> bool:
        """Return whether a commit that has the file `name` was checked out at or after `since` (seconds since 1970)."""
        commits = []
        try:
            with open(f"{self._git}/logs/HEAD", "rb") as log:
                for move in log.readlines()[-_REFLOG_LINES_READ:]:
                    before, after, *_, at, _ = move.partition(b"\t")[0].split()
                    commits += [before, after] if int(at) >= int(since) else []
        except (OSError, ValueError):
            return False
        asked = b"".join(b"%s:%s\n" % (commit, os.fsencode(self._prefix + name)) for commit in set(commits))
        if not asked:
            return False
        object_types = self._run_git(["cat-file", "--batch-check=%(objecttype)"], asked) or b""
        return b"blob" in object_types.split()

    def _run_git(self, arguments: list[str], stdin: bytes = b"") -> bytes | None:
        """Run git on this checkout with `arguments`, and return its output, or None if it fails or times out."""
        import subprocess

        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env["GIT_NO_LAZY_FETCH"] = "1"
        command = ["git", f"--git-dir={self._git}", f"--work-tree={self._top}", "-c", "core.fsmonitor=", *arguments]
        try:
            done = subprocess.run(
                command, input=stdin, capture_output=True, cwd=self._top, env=env, timeout=_GIT_TIMEOUT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if done.returncode else done.stdout


def checkout_of(folder: str) -> Checkout | None:
    """Return a `Checkout` for asking which files git tracks in `folder`, or None outside a repository.

    If `folder` is itself a submodule, that submodule is the checkout.
    """
    top = gitdir.enclosing_checkout(folder)
    return Checkout(top, folder) if top else None
