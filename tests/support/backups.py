"""What is in the backups that Membrick keeps in a temporary home."""

import sqlite3
import zlib
from contextlib import closing


def kept(project):
    """Return the paths of the backups in the project's home, of every project there, sorted by path."""
    return sorted(project.home.rglob("backups/*/*.sqlite3"))


def in_backups(project):
    """Return every byte of the backups in the project's home, and their chunks decompressed, to search for a text."""
    data = [path.read_bytes() for path in project.home.rglob("backups/*/*")]
    for path in kept(project):
        with closing(sqlite3.connect(path)) as copy:
            data += [zlib.decompress(body) for (body,) in copy.execute("SELECT body FROM chunks")]
    return b"\n".join(data)
