"""What the store and the ledger share as SQLite files: opening safely, and being set aside when damaged."""

from __future__ import annotations

import os
import time
import zlib

from membrick.config.base import disk
from membrick.config.base.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from membrick.config.workspace import Workspace
else:
    try:
        import _sqlite3 as sqlite3  # the package around it would load datetime, which recall cannot afford
    except ImportError:
        import sqlite3

_SET_ASIDE = ".damaged-"
REPAIR = "Run `membrick repair`."


# A changed bit can make a value anything, so these are how damage may first show.
DAMAGE_SYMPTOMS = (
    sqlite3.DatabaseError,
    zlib.error,
    ValueError,
    TypeError,
    AttributeError,
    LookupError,
    ArithmeticError,
)


class DamagedError(MembrickError):
    """A database file, the store or the ledger, is too damaged to use. A writer sets it aside."""

    def __init__(self, path: str, why: object) -> None:
        super().__init__(f"{path} is damaged ({why})", REPAIR)
        self.path = path
        self.why = why


class DamagedRowError(MembrickError):
    """Part of the store is damaged. The store stays in use, since the rest of it may be whole."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the store is damaged ({why})", REPAIR)
        self.why = why


def is_damage(error: BaseException) -> bool:
    """Return whether an error is SQLite saying that a file is corrupt, or is no database."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_about_the_machine(error: BaseException) -> bool:
    """Return whether an SQLite error comes from the machine, as a full disk or a lock does, and not from damage."""
    names = ("FULL", "IOERR", "BUSY", "LOCKED", "CANTOPEN", "PERM", "NOMEM", "READONLY", "PROTOCOL", "INTERRUPT")
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(names)


def is_there(path: str) -> bool:
    """Return whether a database file exists. Raises if it or a side file is no plain file, such as a symlink."""
    for suffix in disk.SQLITE_SIDE_FILES:
        disk.has_file(path + suffix)
    return disk.has_file(path)


def reserve(path: str) -> None:
    """Create an empty database file that only its owner can read, unless the file exists.

    SQLite would create it world-readable. The `-wal` and `-shm` files inherit its permissions.
    """
    if not is_there(path):
        os.close(disk.open_file(path, os.O_WRONLY | os.O_CREAT))
        disk.sync_folder(os.path.dirname(path))


def connect(path: str, *, timeout: float) -> sqlite3.Connection:
    """Open an existing SQLite database in autocommit mode, never creating it. `timeout` is the lock wait in seconds."""
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    connection = sqlite3.connect(f"file:{escaped}?{_mode(path)}", uri=True, timeout=timeout, isolation_level=None)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def _mode(path: str) -> str:
    """Return the SQLite URI parameters to open a database with: read-write if its folder is writable, else read-only.

    Even a reader must create `-wal` and `-shm` files. So in a read-only folder with no `-wal` file, which means no
    writer, the database is opened as immutable.
    """
    if os.access(os.path.dirname(path), os.W_OK):
        return "mode=rw"
    return "mode=ro" if os.path.lexists(f"{path}-wal") else "mode=ro&immutable=1"


def remove(path: str) -> None:
    """Delete an SQLite database and its side files, such as the write-ahead log."""
    for suffix in (*disk.SQLITE_SIDE_FILES, ""):
        disk.remove(path + suffix)


def set_aside(path: str) -> str:
    """Rename a damaged database and its side files out of the way, and return its new path."""
    aside = f"{path}{_SET_ASIDE}{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{time.time_ns() % 10**9:09}"
    # Side files first: a write-ahead log left behind would be replayed into the fresh database.
    for suffix in (*disk.SQLITE_SIDE_FILES, ""):
        if os.path.lexists(path + suffix):
            os.rename(path + suffix, aside + suffix)
    disk.sync_folder(os.path.dirname(path))
    return aside


def files_set_aside(workspace: Workspace) -> list[str]:
    """Return the paths of the workspace's ledgers and stores that were renamed because they were damaged."""
    return [
        f"{folder}/{name}"
        for folder in (workspace.queue, workspace.memory)
        for name in sorted(disk.names(folder))
        if _SET_ASIDE in name and not name.endswith(disk.SQLITE_SIDE_FILES)
    ]


def is_sound(path: str) -> bool:
    """Return whether a database passes SQLite's integrity check, which reads all of it."""
    connection = None
    try:
        connection = connect(path, timeout=5)
        return bool(connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if is_about_the_machine(error):
            raise
        return False
    finally:
        if connection:
            connection.close()


def refuses_writes(path: str) -> bool:
    """Return whether SQLite takes a writable database for read-only, as one wrong byte can make it do.

    Call this under the write lock.
    """
    if not all(os.access(each, os.W_OK) for each in (path, os.path.dirname(path))):
        return False
    connection = connect(path, timeout=5)
    try:
        connection.executescript("BEGIN; PRAGMA application_id = 0; ROLLBACK")
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") != "SQLITE_READONLY":
            raise
        return True
    finally:
        connection.close()
    return False
