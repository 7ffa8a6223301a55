"""Turning failures into `MembrickError`, as `MemoryService` promises its callers."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from membrick.config.base.errors import InputError, MembrickError
from membrick.pipeline.index.reader import IndexFaultError, UnusableError
from membrick.stages.redact import messages


@contextmanager
def as_membrick_errors() -> Iterator[None]:
    """Re-raise faults of the disk, the store and the index as `MembrickError`, in a block or a decorated function.

    What a caller's own `progress` raises, and a wrong type of argument, pass as they are.
    """
    try:
        yield
    except UnicodeEncodeError:
        raise InputError("an argument is not valid Unicode text", "Remove the lone surrogate from it.") from None
    except (OSError, OverflowError, UnicodeError, sqlite3.Error, zlib.error, IndexFaultError, UnusableError) as error:
        described = messages.describe(error)
        raise MembrickError(described["cause"], described["remedy"]) from error
