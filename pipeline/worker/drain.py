"""Working a shift until the queue is empty, and keeping the record of what stopped it."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import tenacity

from ...config import disk
from ...config.errors import MembrickError, NewerFormatError
from ...config.workspace import Workspace
from .. import signals
from ..database import DamagedError
from ..memory.index_writer import IndexFaultError
from ..queue import inbox, ledger_view
from . import retention
from .batch import run_batch
from .log import logger
from .shift import SetAsideError, Shift, open_shift
from .write_lock import BusyError

_SESSION_SECONDS = 30 * 86_400

_through_passing_faults = tenacity.retry(
    retry=tenacity.retry_if_exception_type((OSError, sqlite3.OperationalError, IndexFaultError, SetAsideError)),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(multiplier=0.05),
    reraise=True,
)


def work(workspace: Workspace, clock: Callable[[], float], enough: Callable[[], bool]) -> float | None:
    """The worker's step: one shift, cut short when `enough` says so or another process wants the lock.

    Returns when there will next be work, or None if the queue is empty.
    """

    @_through_passing_faults
    def attempt() -> float | None:
        with open_shift(workspace, patience=0) as shift:
            while run_batch(shift, clock()):
                if enough() or shift.lock.wanted():
                    return clock()
            retention.apply(shift, clock())
            return shift.ledger.next_due()

    with _recording_faults(workspace):
        return attempt()


def drain(workspace: Workspace, *, thorough: bool = False, progress: Callable[[int], None] = lambda _: None) -> None:
    """Return once all that is queued now is searchable or dead."""
    names = inbox.waiting(workspace)
    with suppress(DamagedError, sqlite3.OperationalError):
        names += [entry.name for entry in ledger_view.read(workspace).pending]

    @_through_passing_faults
    def attempt() -> None:
        with open_shift(workspace, thorough=thorough) as shift:
            empty(shift, max(names, default=None), progress)
            retention.apply(shift, time.time())

    with _recording_faults(workspace):
        attempt()
    if thorough:
        tidy(workspace)
        if inbox.newer(workspace):
            raise NewerFormatError("Part of the queue")


def empty(shift: Shift, last: str | None = None, progress: Callable[[int], None] = lambda _: None) -> None:
    """Someone is waiting, so no back-off is waited out."""
    while claimed := run_batch(shift, math.inf, last):
        progress(claimed)


def tidy(workspace: Workspace) -> None:
    with suppress(OSError, MembrickError):
        if workspace.exists():
            inbox.remove_abandoned(workspace)
            disk.remove_older(workspace.sessions, _SESSION_SECONDS)


@contextmanager
def _recording_faults(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except BusyError:
        raise
    except Exception as error:
        with suppress(OSError, MembrickError):
            if workspace.exists():
                _record(workspace, error)
        raise
    fault = signals.note(workspace, signals.FAULT)
    if fault.get("failures") != 0:
        signals.leave_note(workspace, signals.FAULT, {"failures": 0})  # which also reserves the block for the next one
        if fault:
            logger(workspace).info("recovered")


def _record(workspace: Workspace, error: Exception) -> None:
    before, fault = signals.note(workspace, signals.FAULT), signals.describe(error)
    failures = before.get("failures", 0) + 1
    signals.leave_note(workspace, signals.FAULT, fault | {"failures": failures})
    if before.get("cause") != fault["cause"]:
        logger(workspace).error("paused", cause=fault["cause"])
