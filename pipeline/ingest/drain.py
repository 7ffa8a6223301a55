"""Running batches until the queue is empty, and keeping the record of what stopped it."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import tenacity

from membrick.config.base import disk, from_git
from membrick.config.base.errors import MembrickError, NewerFormatError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.index.reader import IndexFaultError
from membrick.pipeline.ingest import retention
from membrick.pipeline.ingest.batch import run_batch
from membrick.pipeline.ingest.write_access import SetAsideError, WriteAccess, open_for_writing
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.state import flags
from membrick.pipeline.state.database import DamagedError
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.state.write_lock import BusyError
from membrick.pipeline.store import migrations
from membrick.stages.redact import messages

_KEEP_SESSIONS_SECONDS = 30 * 86_400
_KEEP_FROM_GIT_SECONDS = 30 * 86_400

retry_transient_faults = tenacity.retry(
    retry=tenacity.retry_if_exception_type((OSError, sqlite3.OperationalError, IndexFaultError, SetAsideError)),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(multiplier=0.05),
    reraise=True,
)


def work(workspace: Workspace, clock: Callable[[], float], enough: Callable[[], bool]) -> float | None:
    """Store queued batches until none is due, `enough()` is true or another process wants the write lock.

    This is the worker's step. Once none is due, it also applies retention and makes a backup if one is needed. Return
    the time on `clock` at which there will next be work, or None if the queue is empty.
    """

    @retry_transient_faults
    def attempt() -> float | None:
        """Take the write lock and store batches. Return when work is next due; None if the queue is empty."""
        with open_for_writing(workspace, patience=0) as access:
            while run_batch(access, clock()):
                if enough() or access.lock.wanted():
                    return clock()
            retention.apply(access, clock())
            rotation.keep_recent(access, eager=False)
            return access.ledger.next_due()

    with recording_faults(workspace):
        return attempt()


def drain(
    workspace: Workspace,
    *,
    thorough: bool = False,
    backup: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """Process the queue, and return once every event that is queued now is searchable or a dead letter.

    `thorough` also retries unreadable inbox files, verifies the index and removes old files. With `backup`, a small
    store is also backed up. `progress` is called with each batch's number of events.
    """
    if thorough:
        inbox.take_back_readable(workspace)
    names = inbox.waiting(workspace)
    with suppress(DamagedError, sqlite3.OperationalError):
        names += [entry.name for entry in ledger_view.read(workspace).pending]

    @retry_transient_faults
    def attempt() -> None:
        """Take the write lock, store what was queued, apply retention, and back up if that was asked for."""
        with open_for_writing(workspace, thorough=thorough) as access:
            run_until_empty(access, max(names, default=None), progress)
            retention.apply(access, time.time())
            if backup:
                rotation.keep_recent(access, eager=True)

    with recording_faults(workspace):
        attempt()
    if thorough:
        tidy(workspace)
        if inbox.newer(workspace):
            raise NewerFormatError("Part of the queue")


def run_until_empty(
    access: WriteAccess, last: str | None = None, progress: Callable[[int], None] = lambda _: None
) -> None:
    """Store batches until the queue is empty, or is done up to the inbox file named `last`.

    Someone is waiting, so failed events are retried with no back-off. `progress` is called with each batch's number of
    events.
    """
    while claimed := run_batch(access, math.inf, last):
        progress(claimed)


def tidy(workspace: Workspace) -> None:
    """Remove a workspace's old files that nothing needs, and update the spare copy of its settings in git's folder."""
    with suppress(OSError, MembrickError):
        if workspace.exists():
            workspace.mirror_settings_to_git()
            inbox.remove_abandoned(workspace)
            migrations.remove_old_copies(workspace)
            disk.remove_older(f"{workspace.folder}/{from_git.FOLDER}", _KEEP_FROM_GIT_SECONDS)
            disk.remove_older(workspace.sessions, _KEEP_SESSIONS_SECONDS)


@contextmanager
def recording_faults(workspace: Workspace) -> Iterator[None]:
    """Save any exception from the `with` block for `status` to show, and re-raise it.

    Success resets the count of failures in a row. `BusyError` (the write lock is taken) is re-raised without being
    recorded.
    """
    try:
        yield
    except BusyError:
        raise
    except Exception as error:
        with suppress(OSError, MembrickError):
            if workspace.exists():
                _record_fault(workspace, error)
        raise
    fault = flags.read_report(workspace, flags.FAULT)
    if fault.get("failures") != 0:
        flags.write_report(workspace, flags.FAULT, {"failures": 0})  # which also reserves the block for the next one
        if fault:
            logger(workspace).info("recovered")


def _record_fault(workspace: Workspace, error: Exception) -> None:
    """Write an error to the fault report with the count of failures in a row, and log it if its cause is new."""
    before = flags.read_report(workspace, flags.FAULT)
    fault = messages.describe(error)
    failures = before.get("failures", 0) + 1
    flags.write_report(workspace, flags.FAULT, fault | {"failures": failures})
    if before.get("cause") != fault["cause"]:
        # Any other message may quote an event.
        about_machine = isinstance(error, MembrickError | OSError | sqlite3.Error)
        logger(workspace).error("paused", cause=fault["cause"] if about_machine else "unexpected", **trace(error))
