"""Bringing events in by the thousand, from an export or from transcripts."""

from collections.abc import Callable, Iterable, Iterator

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
from membrick.pipeline.service.transfer.batching import batches
from membrick.pipeline.store.size import memory_count

_MOST_PROBLEMS = 1000
_FIRST_BATCH_EVENTS = 250  # each batch is twice the last, so that the first are soon searchable
_MOST_BATCH_EVENTS = 2000  # smaller ones leave the index more to merge, and the writer idles while a larger is read

ItemOrError = Item | InputError  # an event to import, or why one cannot be


def import_items(workspace: Workspace, items: Iterable[ItemOrError], progress: Callable[[int], None]) -> ImportReport:
    """Store imported events, and return how many were added and skipped, and the problems.

    Each item must come straight from `intake.sanitize`. They are stored a batch at a time, so that memory use does not
    grow with the input, and `progress` is called with each batch's number of events.
    """
    workspace.create()
    settings = snapshot(workspace)
    require_rules(settings)
    drain(workspace)
    before = memory_count(workspace)
    dead = len(ledger_view.read(workspace).dead)
    problems = _Problems()
    events = 0
    for batch in batches(problems.without_errors(items), Item.size, _FIRST_BATCH_EVENTS, _MOST_BATCH_EVENTS):
        for failed in store_unqueued(workspace, batch):
            intake.enqueue(workspace, failed, settings)
        events += len(batch)
        progress(len(batch))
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
