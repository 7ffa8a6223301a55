"""What is in the backups that Membrick keeps in a temporary home."""

import sqlite3
import zlib
from contextlib import closing


def kept(project):
    return sorted(project.home.rglob("backups/*/*.sqlite3"))


def in_backups(project):
    data = [path.read_bytes() for path in project.home.rglob("backups/*/*")]
    for path in kept(project):
        with closing(sqlite3.connect(path)) as copy:
            data += [zlib.decompress(body) for (body,) in copy.execute("SELECT body FROM chunks")]
    return b"\n".join(data)
