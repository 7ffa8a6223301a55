"""The worker's thread that watches its checkouts, and asks git whenever one has moved."""

import threading
import time
from collections.abc import Sequence

from membrick.pipeline.ingest import surveying
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.worker.watch import QueueWatch

_QUIET_SECONDS = 0.5
_SECONDS_FOR_EACH_WORKSPACE = 0.05
_THOROUGH_SECONDS = 30.0  # between two looks at every file, and only while an agent works
_REST_FOR_EACH_SECOND = 4.0  # so that a slow repository takes a fifth of a core at most


class Surveyor:
    """A thread, started at once, that keeps the git survey of each checkout of the workspaces in `watches` current."""

    def __init__(self) -> None:
        self.watches: Sequence[QueueWatch] = ()
        self._thorough_at: dict[QueueWatch, float] = {}
        self._stop = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        """Tell the thread to stop, without waiting for it: a running git only reads, and exits when its pipe closes."""
        self._stop.set()

    def _run(self) -> None:
        """Refresh each workspace's cached git renames and branches until closed, pausing longer when git is slow."""
        pause = _SECONDS_FOR_EACH_WORKSPACE
        while not self._stop.wait(pause):
            started = time.monotonic()
            for watch in self.watches:
                self._survey_workspace(watch)
            rest = _REST_FOR_EACH_SECOND * (time.monotonic() - started)
            pause = _QUIET_SECONDS + _SECONDS_FOR_EACH_WORKSPACE * len(self.watches) + rest

    def _survey_workspace(self, watch: QueueWatch) -> None:
        """Refresh the cached git renames and branches of one workspace's checkouts, and log any error.

        Occasionally this also looks for files that were moved or deleted without git.
        """
        last = self._thorough_at.get(watch, 0.0)
        thorough = watch.active_at > last and time.time() - last > _THOROUGH_SECONDS
        if thorough:
            self._thorough_at[watch] = time.time()
        try:
            surveying.catch_up(watch.workspace, thorough=thorough)
        except Exception as error:
            logger(watch.workspace).warning("not_surveyed", **trace(error))
