"""What a command may know of a workspace's worker, and ask of it."""

from membrick.config.workspace import Workspace
from membrick.pipeline.state import flags, worker_lock


def is_running(workspace: Workspace) -> bool:
    return worker_lock.holder(workspace) is not None


def ask_to_leave(workspace: Workspace) -> None:
    """Only an on-demand worker does so."""
    flags.request(workspace, flags.LEAVE)
