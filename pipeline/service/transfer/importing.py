"""Bringing events in by the thousand, from an export or from transcripts."""

from collections.abc import Callable, Iterable

from membrick.config import limits
from membrick.config.base.errors import InputError
from membrick.config.snapshot import require_rules, snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.capture import intake
from membrick.pipeline.ingest.drain import drain, store_unqueued
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue import ledger_view
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service.results import ImportReport
from membrick.pipeline.store.size import memory_count

_MOST_PROBLEMS = 1000
_IMPORTED_AT_ONCE = 2000

Arrival = Item | InputError  # an event to import, or why one cannot be


def import_items(workspace: Workspace, items: Iterable[Arrival], progress: Callable[[int], None]) -> ImportReport:
    """Stores items a batch at a time, so that memory does not grow with the input."""
    workspace.create()
    settings = snapshot(workspace)
    require_rules(settings)
    drain(workspace)
    before = memory_count(workspace)
    dead = len(ledger_view.read(workspace).dead)
    problems: list[str] = []
    batch: list[Item] = []
    events = size = bad = 0

    def store_batch() -> None:
        for failed in store_unqueued(workspace, batch) if batch else ():
            intake.enqueue(workspace, failed, settings)

    for item in items:
        if isinstance(item, InputError):
            bad += 1
            if bad <= _MOST_PROBLEMS:
                problems.append(str(item))
            continue
        batch.append(item)
        events = events + 1
        size = size + sum(map(len, item.parts.values()))
        if len(batch) == _IMPORTED_AT_ONCE or size > limits.BATCH_BYTES:
            store_batch()
            progress(len(batch))
            batch = []
            size = 0
    store_batch()
    drain(workspace)
    with open_for_writing(workspace) as access:
        access.store.link_replaced_notes()
        access.publish()
        rotation.keep_recent(access, eager=True)
    if bad > _MOST_PROBLEMS:
        problems.append(f"and {bad - _MOST_PROBLEMS} more bad lines")
    if (died := len(ledger_view.read(workspace).dead) - dead) > 0:
        problems.append(f"{died} could not be stored; see `membrick queue dead`")
    added = min(events, max(0, memory_count(workspace) - before))
    return ImportReport(added=added, skipped=max(0, events - added - max(0, died)), problems=tuple(problems))
