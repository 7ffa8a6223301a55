"""Turning hosts' transcripts into queue items that repeat nothing which is stored, and nothing that was forgotten.

This module loads without pydantic and the store's writer, so that the process that reads the transcripts starts sooner.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.pipeline.service.transfer import batching
from membrick.pipeline.service.transfer.matching import Matcher
from membrick.pipeline.service.transfer.sanitizing import LeftOut, SanitizedEvent, SanitizeResult
from membrick.pipeline.store import already_stored
from membrick.pipeline.store.reader import StoreReader
from membrick.stages import layout
from membrick.stages.redact.credentials import remove_credentials

if TYPE_CHECKING:
    from membrick.stages.details import LaterMessage

FORGOTTEN = "forgotten"  # a key in `import --json`
_MATCHED_AT_ONCE = 500
_MOST_ITEMS = 1000


@dataclass(frozen=True)
class EndOfFile:
    """The marker that follows each transcript file's events in the stream of an import."""

    problem: str = ""  # why it could not be read to its end


class HistoryImport:
    """One import of hosts' transcripts, which turns their events into queue items and counts them.

    Give `batches` the sanitized events, with an `EndOfFile` after each file's. Call `finish` once all are stored.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._matcher = Matcher()
        self._held: list[SanitizedEvent] = []  # until their file ends
        self._maybe_forgotten_sessions: dict[str, bool] = {}
        self._forgotten_spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.taken: Counter[str] = Counter()  # by kind
        self.left_out: Counter[str] = Counter()  # by reason

    def batches(self, arrivals: Iterable[SanitizeResult | EndOfFile]) -> Iterator[list[Item | InputError]]:
        """Yield the transcripts' events as lists of queue items, without forgotten events and with the errors.

        A list may be empty. The store is opened once for each.
        """
        for batch in batching.batches(arrivals, _size_of, _MATCHED_AT_ONCE):
            with reading.open_store(self._workspace) as store:
                items = list(self._match_batch(store, batch))
            if not items:
                yield []
            yield from batching.batches(items, _size_of, _MOST_ITEMS, _MOST_ITEMS)  # a file's end may release many
            items.clear()  # or they would be held while the next batch fills

    def finish(self) -> int:
        """Delete the previously imported memories that this import has replaced, and return how many."""
        from membrick.pipeline.ingest.write_access import open_for_writing

        if outdated := self._matcher.outdated:
            with open_for_writing(self._workspace) as access:
                access.store.delete(filter(None, map(access.store.get, outdated)))
                access.publish()
        return len(outdated)

    def _match_batch(
        self, store: StoreReader | None, arrivals: list[SanitizeResult | EndOfFile]
    ) -> Iterator[Item | InputError]:
        """Yield the errors among the arrivals, and the queue items of the events that can be matched by now.

        A tool call with a host-assigned id can be matched alone. Other events are held until their file ends, to be
        deduplicated together, and are dropped if it cannot be read to its end.
        """
        ready: list[SanitizedEvent] = []
        for arrival in arrivals:
            if isinstance(arrival, SanitizedEvent):
                must_wait = self._may_be_forgotten(store, arrival.session) or not arrival.has_lasting_id
                (self._held if must_wait else ready).append(arrival)
            elif isinstance(arrival, LeftOut):
                self.left_out[arrival.reason] += 1
            elif isinstance(arrival, InputError):
                yield arrival
            elif arrival.problem:
                self._held = []
                yield InputError(arrival.problem)
            else:
                yield from self._match_and_filter(store, ready + self._held)
                ready = []
                self._held = []
        yield from self._match_and_filter(store, ready)

    def _may_be_forgotten(self, store: StoreReader | None, session: str) -> bool:
        """Return True if this session may have been erased: it has no stored memories, and some memory was forgotten.

        The first answer for each session is cached, so that events stored by this import do not change it.
        """
        if session not in self._maybe_forgotten_sessions:
            answer = bool(store and already_stored.may_be_wholly_forgotten(store, session))
            self._maybe_forgotten_sessions[session] = answer
        return self._maybe_forgotten_sessions[session]

    def _match_and_filter(self, store: StoreReader | None, events: list[SanitizedEvent]) -> Iterator[Item]:
        """Match events against the store, count them, and yield the queue items of those that were not forgotten."""
        if store:
            self._matcher.match(store, events)
        self._note_forgotten_turns(events)
        for each in events:
            during_forgotten = any(start <= (each.at or 0) < end for start, end in self._forgotten_spans[each.session])
            if each.forgotten or (during_forgotten and not _is_persons_turn(each)):
                self.left_out[FORGOTTEN] += 1
            else:
                self.taken[each.kind] += 1
                yield from _with_additions(each)

    def _note_forgotten_turns(self, events: list[SanitizedEvent]) -> None:
        """Record the time span of each forgotten turn, in sessions that the user may have erased entirely.

        Events in these spans count as forgotten too, even if an earlier import missed them.
        """
        turns: dict[str, list[SanitizedEvent | None]] = defaultdict(list)
        for each in events:
            if _is_persons_turn(each) and self._maybe_forgotten_sessions[each.session]:
                turns[each.session].append(each)
        for session, in_order in turns.items():
            for turn, following in pairwise([*in_order, None]):
                if turn and turn.forgotten:
                    end = (following and following.at) or math.inf
                    self._forgotten_spans[session].append((turn.at or 0, end))


def _size_of(arrival: SanitizeResult | EndOfFile | Item) -> int:
    """Return the size of an event's or an item's texts in bytes, and 0 for any other arrival."""
    item = arrival.item if isinstance(arrival, SanitizedEvent) else arrival
    return item.size() if isinstance(item, Item) else 0


def _is_persons_turn(event: SanitizedEvent) -> bool:
    """Return whether an event is a turn of the person's own conversation, and not a subagent's."""
    return event.kind == layout.TURN and not event.by_subagent


def _with_additions(event: SanitizedEvent) -> Iterator[Item]:
    """Yield the event's queue item, with any messages that the user typed mid-turn appended to its prompt.

    An answered turn that a hook stored is never replaced, so in that case yield one item per message, to be appended.
    """
    item = event.item
    added = [addition.parts["prompt"] for addition, _ in event.additions]
    if added:
        item.header["details"] = {"later_messages": _later_messages(event)}
        joined = layout.GAP.join(filter(None, [item.parts.get("prompt"), *added]))
        item.parts["prompt"] = remove_credentials(joined)  # one message may name the secret that the next one holds
    if added and event.stored and not event.stored.from_transcript and event.stored.reply_at:
        header = item.header.copy()
        header["pairing"] = "source"
        header["from_transcript"] = False
        header["match_key"] = ""
        header["provenance"] = event.stored.provenance
        header["details"] = {}
        for addition, _ in event.additions:
            header["timestamp"] = str(max(event.stored.created_at, times.parse(addition.header["timestamp"]) or 0))
            yield Item(header.copy(), addition.parts)
    else:
        yield item


def _later_messages(event: SanitizedEvent) -> list[LaterMessage]:
    """Return the line at which each message typed during a turn starts in the joined prompt, and its time."""
    messages: list[LaterMessage] = []
    earlier = event.item.parts.get("prompt", b"")
    for addition, _ in event.additions:
        if earlier:
            earlier += layout.GAP
            if at := times.parse(addition.header["timestamp"]):
                messages.append({"line": earlier.count(b"\n"), "at": at})
        earlier += addition.parts["prompt"]
    return messages
