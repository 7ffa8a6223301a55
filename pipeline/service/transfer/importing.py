"""Bringing events in by the thousand, from an export or from transcripts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from membrick.config.base.errors import InputError
from membrick.config.snapshot import require_rules, snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.capture import intake
from membrick.pipeline.ingest.bulk import BulkWriter
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue import ledger_view
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service.results import ImportReport
from membrick.pipeline.service.transfer.batching import batches
from membrick.pipeline.store.size import memory_count

_MOST_PROBLEMS = 1000
_MOST_BATCH_EVENTS = 2000
_HOLD_SECONDS = 1

ItemOrError = Item | InputError  # an event to import, or why one cannot be


def import_items(workspace: Workspace, items: Iterable[ItemOrError], progress: Callable[[int], None]) -> ImportReport:
    """Store events as `import_batches` does. They may come from a pipe, so they are read without the lock."""
    in_batches = batches(items, _size_of, _MOST_BATCH_EVENTS)
    return import_batches(workspace, in_batches, progress, may_stall=True)


def import_batches(
    workspace: Workspace, arrivals: Iterable[list[ItemOrError]], progress: Callable[[int], None], *, may_stall: bool
) -> ImportReport:
    """Store imported events a batch at a time, and return how many were added and skipped, and the problems.

    Each item must come straight from `intake.sanitize`. `progress` is called with each batch's number of events.
    Unless the source `may_stall`, the write lock is kept while the next batch is awaited, so a source that is busy
    must yield batches even if they are empty.
    """
    workspace.create()
    settings = snapshot(workspace)
    require_rules(settings)
    drain(workspace)
    before = memory_count(workspace)
    dead = len(ledger_view.read(workspace).dead)
    problems = _Problems()
    events = 0
    with closing(BulkWriter(workspace, 0 if may_stall else _HOLD_SECONDS)) as writer:
        for batch in arrivals:
            items = list(problems.without_errors(batch))
            for failed in writer.store(items):
                intake.enqueue(workspace, failed, settings)
            events += len(items)
            progress(len(items))
            items.clear()  # or they would be held while the next batch fills
        writer.store([], is_last=True)
    drain(workspace)
    with open_for_writing(workspace) as access:
        access.store.link_replaced_notes()
        access.publish()
        rotation.keep_recent(access, eager=True)
    new_dead_letters = max(0, len(ledger_view.read(workspace).dead) - dead)
    added = min(events, max(0, memory_count(workspace) - before))
    return ImportReport(
        added=added, skipped=max(0, events - added - new_dead_letters), problems=tuple(problems.lines(new_dead_letters))
    )


def _size_of(arrival: ItemOrError) -> int:
    """Return the size of an item's texts in bytes, and 0 for an error."""
    return arrival.size() if isinstance(arrival, Item) else 0


class _Problems:
    """Collects the messages of an import's first errors, and counts the rest."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._more = 0

    def without_errors(self, arrivals: Iterable[ItemOrError]) -> Iterator[Item]:
        """Yield the queue items among the arrivals, and record each error among them as a problem."""
        for arrival in arrivals:
            if isinstance(arrival, Item):
                yield arrival
            elif len(self._first) < _MOST_PROBLEMS:
                self._first.append(str(arrival))
            else:
                self._more += 1

    def lines(self, new_dead_letters: int) -> Iterator[str]:
        """Yield the recorded problems, then a line for those beyond the limit and one for the new dead letters."""
        yield from self._first
        if self._more:
            yield f"and {self._more} more bad lines"
        if new_dead_letters:
            yield f"{new_dead_letters} could not be stored; see `membrick queue dead`"
