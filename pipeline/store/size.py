"""How large the memory is."""

from contextlib import closing

from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.store.reader import open_for_reading


def memory_count(workspace: Workspace, timeout: float = 10) -> int:
    """Return how many memories a workspace's store holds; 0 if it has no store. `timeout` is in seconds."""
    store = open_for_reading(workspace, timeout)
    if store is None:
        return 0
    with closing(store):
        return store.total()


def store_bytes(workspace: Workspace) -> int:
    """Return the size in bytes of a workspace's store on disk, with its write-ahead log."""
    return disk.size(workspace.store) + disk.size(f"{workspace.store}-wal")


def memory_bytes(workspace: Workspace) -> int:
    """Return the size in bytes of a workspace's store and search index on disk."""
    store = store_bytes(workspace)
    try:
        return store + sum(disk.size(f"{workspace.index}/{name}") for name in disk.names(workspace.index))
    except MembrickError:  # an index that is not even a folder is about to be rebuilt
        return store
