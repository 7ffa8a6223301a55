"""The worker's thread that fills in vectors, at the lowest priority."""

import os
import sys
import threading
import time
from collections.abc import Sequence

from membrick.config import scopes, team
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.derived import vectors
from membrick.pipeline.index import embedder
from membrick.pipeline.ingest.embed import embed_some
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.state.write_lock import BusyError
from membrick.pipeline.worker.watch import QueueWatch

_QUIET_SECONDS = 0.25
_LOOK_AGAIN_SECONDS = 30.0  # for a model that has been fetched meanwhile
_LOWEST_PRIORITY = 19


class Embedding:
    """A low-priority thread, started at once, that computes missing vectors for the workspaces in `watches`."""

    def __init__(self) -> None:
        self.watches: Sequence[QueueWatch] = ()
        self._done: dict[QueueWatch, tuple[float, float]] = {}  # its `active_at` then, and when that was
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the embedding thread, and wait for it to end."""
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        """Lower this thread's priority, then embed the memories of each workspace that is due, until closed."""
        if sys.platform == "linux":  # where a thread has a priority of its own
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _LOWEST_PRIORITY)
        while not self._stop.is_set():
            worked = [
                self._embed_batch(watch) for watch in self.watches if self._is_due(watch) and not self._stop.is_set()
            ]
            if not any(worked):
                self._stop.wait(_QUIET_SECONDS)

    def _is_due(self, watch: QueueWatch) -> bool:
        """Return True if a workspace was active since its last check for unembedded memories, or that check is old."""
        active_at, done_at = self._done.get(watch, (0, 0))
        again = time.monotonic() - done_at > _LOOK_AGAIN_SECONDS * (1 + len(self.watches) / 10)
        return watch.active_at != active_at or again

    def _embed_batch(self, watch: QueueWatch) -> bool:
        """Compute search vectors for a few memories that lack them, in the stores that the watched workspace reads.

        Return True if any were computed, so that more may be waiting.
        """
        workspace = watch.workspace
        active_at = watch.active_at
        try:
            model = embedder.for_workspace(workspace) if disk.size(workspace.store) else None
            if model and any(embed_some(each, model) for each in _stores_read_by(workspace) if each.exists()):
                watch.active_at = time.time()  # an on-demand worker stays until this is done
                return True
            if model:
                _preload_vectors(workspace)
        except BusyError:
            return False
        except (OSError, MembrickError):
            pass  # the drain meets the same fault, and reports it
        except Exception as error:
            logger(workspace).warning("not_embedded", **trace(error))
        self._done[watch] = active_at, time.monotonic()
        return False


def _stores_read_by(workspace: Workspace) -> list[Workspace]:
    """Return the workspace of each store that this workspace's agents read, in any of its checkouts."""
    return [*scopes.with_data(workspace), *team.mirrors(workspace)]


def _preload_vectors(workspace: Workspace) -> None:
    """Load a store's vectors into the search's cache, so that no prompt waits for a large store's to be read."""
    from membrick.pipeline.recall.rank import by_meaning

    with vectors.opened(workspace) as there:
        if there:
            by_meaning.signs_of(there)
