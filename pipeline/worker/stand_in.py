"""Draining from inside the MCP server, since some hosts kill a hook's children and with them the on-demand worker."""

from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock
from membrick.pipeline.worker.watch import Watch

_QUIET_SECONDS = 0.25


class StandIn:
    """Serves its workspace only while no worker does."""

    def __init__(self, workspace: Workspace) -> None:
        self._watch = Watch(workspace)

    def watches(self) -> list[Watch]:
        workspace = self._watch.workspace
        with suppress(OSError, MembrickError):
            if workspace.exists() and worker_lock.holder(workspace) is None:
                return [self._watch]
        return []

    def must_stop(self) -> bool:
        return False

    def is_over(self) -> bool:
        return False

    def quiet_seconds(self) -> float:
        return _QUIET_SECONDS
