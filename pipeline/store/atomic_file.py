"""Writing a database file that appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from membrick.config.base import disk, system
from membrick.pipeline.state import database


@contextmanager
def atomic_database_file(path: str) -> Iterator[str]:
    """Yield the path of an empty file to fill, then flush it to disk and rename it to `path`; on error, delete it."""
    temporary = path + disk.TEMPORARY
    disk.remove(temporary)
    fd = disk.open_file(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    try:
        yield temporary
        system.sync(fd)
        os.rename(temporary, path)
    finally:
        os.close(fd)
        database.remove(temporary)
    disk.sync_folder(os.path.dirname(path))
