"""One workspace as a long-lived process sees it: whether there is work, and when to try again."""

import os
import time
from collections.abc import Callable

from membrick.config.workspace import Workspace
from membrick.pipeline.ingest import drain
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags
from membrick.pipeline.state.write_lock import BusyError

_LONGEST_PAUSE_SECONDS = 10.0
_TIDY_SECONDS = 60.0
_UPKEEP_SECONDS = 3600.0  # retention moves on even when nothing is captured


class QueueWatch:
    """Watches one workspace's queue for a worker: sees whether there is work, drains it, and backs off on failure.

    It holds no file open while idle, so hundreds of idle workspaces cost almost nothing.
    """

    def __init__(self, workspace: Workspace, clock: Callable[[], float] = time.time) -> None:
        self.workspace = workspace
        self.active_at = clock()
        self.waiting = True  # something is queued but cannot be worked on yet
        self._clock = clock
        self._due = 0.0  # the first step finds what a crash left in the ledger or the index
        self._failures = 0
        self._failing_since = 0.0
        self._inbox_mtime = 0.0
        self._tidied_at = 0.0
        self._verified_at = 0.0

    @property
    def failing(self) -> bool:
        """Return whether the latest attempt to drain the queue failed."""
        return self._failures > 0

    @property
    def seconds_failing(self) -> float:
        """Return for how many seconds every attempt to drain the queue has failed; 0 if it is not failing."""
        return time.monotonic() - self._failing_since if self._failures else 0.0

    def has_work(self, now: float) -> bool:
        """Return whether to drain now: an event waits, an index check was asked for, or a retry or upkeep is due."""
        if now >= self._due:
            return True
        if self._failures:
            return False
        try:
            stamp = os.stat(self.workspace.inbox).st_mtime
            # A file that arrives within the clock tick of our last look leaves the folder's time as it was.
            if stamp == self._inbox_mtime and not 0 <= now - stamp < 1:
                return False
            self._inbox_mtime = stamp
            return bool(inbox.sample(self.workspace, 4096)) or flags.requested(self.workspace, flags.CHECK_INDEX)
        except OSError:
            return False

    def work(self, enough: Callable[[], bool]) -> None:
        """Drain the queue until no event is due or `enough()` is true, and set when to try again.

        A failure is not raised, but makes the next attempt wait longer. Now and then it also removes old files and asks
        for an index check.
        """
        try:
            due = drain.work(self.workspace, self._clock, enough)
            self._failures = 0
            self.active_at = self._clock()
            if due is None and self._clock() - self._verified_at > _UPKEEP_SECONDS:
                # Damage inside an index file raises no error; it only makes recall silent.
                flags.request(self.workspace, flags.CHECK_INDEX)
                self._verified_at = self._clock()
        except BusyError:
            due = self._clock() + 0.05
            self.active_at = self._clock()
        except Exception:  # recorded by `drain.work`; the events stay queued
            if not self._failures:
                self._failing_since = time.monotonic()
            self._failures += 1
            due = self._clock() + min(0.25 * 2 ** min(self._failures, 10), _LONGEST_PAUSE_SECONDS)
        self.waiting = due is not None
        self._due = self._clock() + _UPKEEP_SECONDS if due is None else due
        if self._clock() - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = self._clock()
            drain.tidy(self.workspace)
