"""Draining from inside the MCP server, since some hosts kill a hook's children and with them the on-demand worker."""

from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock
from membrick.pipeline.worker.watch import QueueWatch

_QUIET_SECONDS = 0.25


class ServerWorkerPolicy:
    """The `WorkerPolicy` of the MCP server, which drains a workspace's queue only while no worker does.

    The server may add workspaces to `roots` at any time.
    """

    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self._watches: list[QueueWatch] = []

    def watches(self) -> list[QueueWatch]:
        """Return a `QueueWatch` for each of the server's workspaces that has no running worker."""
        self._watches += [QueueWatch(Workspace(root)) for root in self._roots[len(self._watches) :]]
        return [watch for watch in self._watches if _lacks_worker(watch.workspace)]

    def must_stop(self) -> bool:
        """Return False, since only the server's own end stops its draining."""
        return False

    def is_over(self) -> bool:
        """Return False, since the server drains queues for as long as it runs."""
        return False

    def quiet_seconds(self) -> float:
        """Return the seconds to sleep between looks at the queues while they are idle."""
        return _QUIET_SECONDS


def _lacks_worker(workspace: Workspace) -> bool:
    """Return whether a workspace exists and has no running worker; False if that cannot be found out."""
    with suppress(OSError, MembrickError):
        return workspace.exists() and worker_lock.holder(workspace) is None
    return False
