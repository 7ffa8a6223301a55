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
    def __init__(self) -> None:
        self.watches: Sequence[QueueWatch] = ()
        self._done: dict[QueueWatch, tuple[float, float]] = {}  # its `active_at` then, and when that was
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        if sys.platform == "linux":  # where a thread has a priority of its own
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _LOWEST_PRIORITY)
        while not self._stop.is_set():
            worked = [self._step(watch) for watch in self.watches if self._is_due(watch) and not self._stop.is_set()]
            if not any(worked):
                self._stop.wait(_QUIET_SECONDS)

    def _is_due(self, watch: QueueWatch) -> bool:
        """Whether a workspace has had work, or has not been looked at for a while."""
        active_at, done_at = self._done.get(watch, (0, 0))
        again = time.monotonic() - done_at > _LOOK_AGAIN_SECONDS * (1 + len(self.watches) / 10)
        return watch.active_at != active_at or again

    def _step(self, watch: QueueWatch) -> bool:
        """Embeds a few of a workspace's memories, and returns whether there were any."""
        workspace = watch.workspace
        active_at = watch.active_at
        try:
            model = embedder.for_workspace(workspace) if disk.size(workspace.store) else None
            if model and any(embed_some(each, model) for each in _served(workspace) if each.exists()):
                watch.active_at = time.time()  # an on-demand worker stays until this is done
                return True
            if model:
                _read_ahead(workspace)
        except BusyError:
            return False
        except (OSError, MembrickError):
            pass  # the drain meets the same fault, and reports it
        except Exception as error:
            logger(workspace).warning("not_embedded", **trace(error))
        self._done[watch] = active_at, time.monotonic()
        return False


def _served(workspace: Workspace) -> list[Workspace]:
    """Each store that the workspace's agents read, in any of its checkouts."""
    return [*scopes.with_data(workspace), *team.mirrors(workspace)]


def _read_ahead(workspace: Workspace) -> None:
    """Loads a store's vectors, so that no prompt waits for a large one's to be read."""
    from membrick.pipeline.recall.rank import by_meaning

    with vectors.opened(workspace) as there:
        if there:
            by_meaning.signs_of(there)
