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
from membrick.pipeline.ingest.batch import run_batch, run_unqueued
from membrick.pipeline.ingest.write_access import SetAsideError, WriteAccess, open_for_writing
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.queue.item import Item
from membrick.pipeline.state import flags
from membrick.pipeline.state.database import DamagedError
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.state.write_lock import BusyError
from membrick.pipeline.store import migrations
from membrick.stages.redact import messages

_SESSION_SECONDS = 30 * 86_400
_FROM_GIT_SECONDS = 30 * 86_400

_through_passing_faults = tenacity.retry(
    retry=tenacity.retry_if_exception_type((OSError, sqlite3.OperationalError, IndexFaultError, SetAsideError)),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(multiplier=0.05),
    reraise=True,
)


def work(workspace: Workspace, clock: Callable[[], float], enough: Callable[[], bool]) -> float | None:
    """The worker's step: batches under one lock, cut short when `enough` says so or another process wants the lock.

    Returns when there will next be work, or None if the queue is empty.
    """

    @_through_passing_faults
    def attempt() -> float | None:
        with open_for_writing(workspace, patience=0) as access:
            while run_batch(access, clock()):
                if enough() or access.lock.wanted():
                    return clock()
            retention.apply(access, clock())
            rotation.keep_recent(access, eager=False)
            return access.ledger.next_due()

    with _recording_faults(workspace):
        return attempt()


def drain(
    workspace: Workspace,
    *,
    thorough: bool = False,
    backup: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """Return once all that is queued now is searchable or dead. With `backup`, a small store is also backed up."""
    if thorough:
        inbox.take_back_readable(workspace)
    names = inbox.waiting(workspace)
    with suppress(DamagedError, sqlite3.OperationalError):
        names += [entry.name for entry in ledger_view.read(workspace).pending]

    @_through_passing_faults
    def attempt() -> None:
        with open_for_writing(workspace, thorough=thorough) as access:
            empty(access, max(names, default=None), progress)
            retention.apply(access, time.time())
            if backup:
                rotation.keep_recent(access, eager=True)

    with _recording_faults(workspace):
        attempt()
    if thorough:
        tidy(workspace)
        if inbox.newer(workspace):
            raise NewerFormatError("Part of the queue")


def store_unqueued(workspace: Workspace, items: list[Item]) -> list[Item]:
    """Stores items after all that is queued.

    Returns those that failed, which the queue knows how to retry or give up.
    """

    @_through_passing_faults
    def attempt() -> list[Item]:
        with open_for_writing(workspace) as access:
            empty(access, max(inbox.waiting(workspace), default=None))
            return run_unqueued(access, items)

    with _recording_faults(workspace):
        return attempt()


def empty(access: WriteAccess, last: str | None = None, progress: Callable[[int], None] = lambda _: None) -> None:
    """Runs batches until the queue is empty. Someone is waiting, so no back-off is waited out."""
    while claimed := run_batch(access, math.inf, last):
        progress(claimed)


def tidy(workspace: Workspace) -> None:
    """Removes old files that nothing needs, and brings the spare settings up to date."""
    with suppress(OSError, MembrickError):
        if workspace.exists():
            workspace.mirror_settings_to_git()
            inbox.remove_abandoned(workspace)
            migrations.remove_old_copies(workspace)
            disk.remove_older(f"{workspace.folder}/{from_git.FOLDER}", _FROM_GIT_SECONDS)
            disk.remove_older(workspace.sessions, _SESSION_SECONDS)


@contextmanager
def _recording_faults(workspace: Workspace) -> Iterator[None]:
    """Records a failure for `status` to tell, or that work has recovered."""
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
    before = flags.read_report(workspace, flags.FAULT)
    fault = messages.describe(error)
    failures = before.get("failures", 0) + 1
    flags.write_report(workspace, flags.FAULT, fault | {"failures": failures})
    if before.get("cause") != fault["cause"]:
        # Any other message may quote an event.
        about_machine = isinstance(error, MembrickError | OSError | sqlite3.Error)
        logger(workspace).error("paused", cause=fault["cause"] if about_machine else "unexpected", **trace(error))
