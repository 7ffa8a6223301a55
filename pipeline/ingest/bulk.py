"""Storing an import's batches, which bypass the queue."""

import time
from contextlib import ExitStack

from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.batch import run_unqueued
from membrick.pipeline.ingest.drain import recording_faults, retry_transient_faults, run_until_empty
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.queue import inbox
from membrick.pipeline.queue.item import Item


class BulkWriter:
    """Stores batch after batch, and keeps the write lock from one to the next for up to `hold_seconds`.

    The index is committed when the lock is given up, so it gets few segments to merge however small the batches are.
    That is done after the first batch, and after any during which another process asked for the lock.
    """

    def __init__(self, workspace: Workspace, hold_seconds: float) -> None:
        self._workspace = workspace
        self._hold_seconds = hold_seconds
        self._held = ExitStack()
        self._access: WriteAccess | None = None
        self._due = 0.0  # when to give the lock up, on the monotonic clock

    def store(self, items: list[Item], *, is_last: bool = False) -> list[Item]:
        """Store the queued events, and then the items. After the batch that `is_last`, all are searchable.

        Return the items that failed, for the caller to queue: the queue handles retries and giving up.
        """
        if not (items or self._access):
            return []
        with recording_faults(self._workspace):
            return self._attempt(items, is_last)

    def close(self) -> None:
        """Give the write lock up. The next writer indexes whatever is stored and not yet searchable."""
        self._access = None
        self._held.close()

    @retry_transient_faults
    def _attempt(self, items: list[Item], is_last: bool) -> list[Item]:
        """Do the work of `store` once. An error gives the write lock up, so that the next attempt starts afresh."""
        with self._held.pop_all() as held:
            access = self._access or held.enter_context(open_for_writing(self._workspace))
            self._access = None
            run_until_empty(access, max(inbox.waiting(self._workspace), default=None))
            failed = run_unqueued(access, items, commit_index=False)
            if is_last or time.monotonic() >= self._due or access.lock.wanted():
                access.publish()
                self._due = time.monotonic() + self._hold_seconds
            else:
                self._access = access
                self._held = held.pop_all()
        return failed
