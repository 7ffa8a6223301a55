"""Keeping a sync from bringing back, each time, what this machine's retention has dropped and another still holds."""

from collections.abc import Iterable

from membrick.config.base import disk
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace


def read(workspace: Workspace) -> set[str]:
    """What has been taken in before, and is no news even if the store lacks it. Empty without retention."""
    return set((disk.read(_path(workspace)) or b"").decode(errors="replace").split()) if _drops(workspace) else set()


def note(workspace: Workspace, states: Iterable[str]) -> None:
    """Records what has been taken in: the states of memories, and the other lines' hashes."""
    if _drops(workspace):
        disk.publish(_path(workspace), ["\n".join(states).encode()], durable=False)
    else:
        clear(workspace)


def clear(workspace: Workspace) -> None:
    disk.remove(_path(workspace))


def _drops(workspace: Workspace) -> bool:
    return any(limit is not None for limit in snapshot(workspace)["retention"].values())


def _path(workspace: Workspace) -> str:
    return f"{workspace.state}/sync-taken"
