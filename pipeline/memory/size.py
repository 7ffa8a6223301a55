"""How large the memory is."""

from contextlib import closing

from ...config import disk
from ...config.errors import MembrickError
from ...config.workspace import Workspace
from .catalog import Where, open_catalog


def memory_count(workspace: Workspace, timeout: float = 10) -> int:
    catalog = open_catalog(workspace, timeout)
    if catalog is None:
        return 0
    with closing(catalog):
        return catalog.count(Where(hidden=None))


def memory_bytes(workspace: Workspace) -> int:
    store = disk.size(workspace.store) + disk.size(f"{workspace.store}-wal")
    try:
        return store + sum(disk.size(f"{workspace.index}/{name}") for name in disk.names(workspace.index))
    except MembrickError:  # an index that is not even a folder is about to be rebuilt
        return store
