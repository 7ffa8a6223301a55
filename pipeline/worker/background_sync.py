"""Syncing from a worker. It runs in a process of its own, so that a folder which does not answer stalls nothing."""

import math
import subprocess
import sys
import time
from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.state import sync_link

SECONDS_AFTER_A_SIGNAL = 8  # for a last sync; supervisors kill after 10 or more
_MODULE = "membrick.pipeline.service.sync"


class BackgroundSync:
    """Runs a workspace's sync in a child process, at most one at a time.

    How it went is in the workspace's link, for `status` to tell.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = -math.inf

    def start(self) -> None:
        """Start a child process that merges memories with the user's other machines through a shared folder.

        Do nothing if no such folder is set, or if the previous child is still running.
        """
        if self.is_running():
            return
        self._started_at = time.monotonic()
        with suppress(OSError, MembrickError):
            if any(sync_link.active(each.workspace) for each in scopes_of(self._workspace)):
                # Its input is not ours, which may be the worker lock.
                command = [sys.executable, "-EP", "-m", _MODULE, self._workspace.root]
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE)

    def is_running(self) -> bool:
        """Return True if the child process that merges memories with other machines is still running."""
        return self._process is not None and self._process.poll() is None

    def seconds_since_start(self) -> float:
        """Return the seconds since the last attempt to start merging memories with other machines; infinity if none."""
        return time.monotonic() - self._started_at

    def finish(self, deadline: float) -> None:
        """Merge memories with the user's other machines one last time, after waiting for any merge in progress.

        Stop waiting at `deadline`, a `time.monotonic()` value.
        """
        if self._wait(deadline) and time.monotonic() < deadline:
            self.start()
            self._wait(deadline)

    def _wait(self, deadline: float) -> bool:
        """Wait for the child process until `deadline` on the monotonic clock. Return True if none is running then."""
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, deadline - time.monotonic()))
        return not self.is_running()

    def close(self) -> None:
        """Kill the child process that merges memories with other machines, if any. The next merge finishes its work."""
        if self._process is not None:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=1)
