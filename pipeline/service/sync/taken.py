"""Keeping a sync from bringing back, each time, what this machine's retention has dropped and another still holds."""

from collections.abc import Iterable

from membrick.config.base import disk
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace


def read(workspace: Workspace) -> set[str]:
    """Return the keys of the sync lines merged before, which are not merged again even if retention dropped them.

    The set is empty if no retention limit is set.
    """
    return (
        set((disk.read(_path(workspace)) or b"").decode(errors="replace").split())
        if _has_retention_limit(workspace)
        else set()
    )


def note(workspace: Workspace, states: Iterable[str]) -> None:
    """Record the keys of the sync lines merged so far: memories' state hashes, and the other lines' hashes.

    With no retention limit the record is needless, and is removed instead.
    """
    if _has_retention_limit(workspace):
        disk.write_atomically(_path(workspace), ["\n".join(states).encode()], durable=False)
    else:
        clear(workspace)


def clear(workspace: Workspace) -> None:
    """Remove the record of which sync lines were merged, so that any which the store lacks are merged again."""
    disk.remove(_path(workspace))


def _has_retention_limit(workspace: Workspace) -> bool:
    """Return whether the settings have any retention limit, by which memories may be dropped."""
    return any(limit is not None for limit in snapshot(workspace)["retention"].values())


def _path(workspace: Workspace) -> str:
    """Return the path of the file that lists the keys of the sync lines merged so far."""
    return f"{workspace.state}/sync-taken"
