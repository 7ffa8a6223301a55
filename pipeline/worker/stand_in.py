"""Draining from inside the MCP server, since some hosts kill a hook's children and with them the on-demand worker."""

from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock
from membrick.pipeline.worker.watch import QueueWatch

_QUIET_SECONDS = 0.25


class ServerWorkerPolicy:
    """Serves each workspace only while no worker does. The server may add to `roots`."""

    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self._watches: list[QueueWatch] = []

    def watches(self) -> list[QueueWatch]:
        self._watches += [QueueWatch(Workspace(root)) for root in self._roots[len(self._watches) :]]
        return [watch for watch in self._watches if _lacks_worker(watch.workspace)]

    def must_stop(self) -> bool:
        return False

    def is_over(self) -> bool:
        return False

    def quiet_seconds(self) -> float:
        return _QUIET_SECONDS


def _lacks_worker(workspace: Workspace) -> bool:
    with suppress(OSError, MembrickError):
        return workspace.exists() and worker_lock.holder(workspace) is None
    return False
