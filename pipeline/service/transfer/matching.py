"""Recognising a transcript's events among what hooks and earlier imports stored, and what was forgotten since."""

from collections import defaultdict
from collections.abc import Iterable

from membrick.config.base import times
from membrick.pipeline.capture.past import EarlierForm
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service.transfer.sanitizing import SanitizedEvent
from membrick.pipeline.store import already_stored
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages import layout

_HOOK_DELAY_MILLISECONDS = 60_000  # how far apart a hook and a transcript may date one prompt


class Matcher:
    """Pairs transcripts' events with the memories and tombstones that they repeat, during one import.

    Each stored memory and each tombstone stands for one event at most.
    """

    def __init__(self) -> None:
        self._claimed: set[str] = set()
        self._replaced: set[str] = set()

    @property
    def outdated(self) -> set[str]:
        """Return the ids of previously imported memories that this import has replaced, and that can be deleted."""
        return self._replaced - self._claimed

    def match(self, store: StoreReader, events: list[SanitizedEvent]) -> None:
        """Find the stored or forgotten memory that each transcript event duplicates, and record it on the event.

        Try id, then content hash, then time, then text. Also drop stored or forgotten messages from `event.additions`.
        """
        known = already_stored.known_ids(store, [memory for each in events for memory in each.possible_ids])
        for each in events:
            self._match_by_id(store, each, known)
        without_lasting_id = [each for each in events if not each.has_lasting_id]
        self._match_by_key(store, [each for each in without_lasting_id if each.is_unmatched])
        for step in (self._match_by_time, self._match_by_words):
            for each in without_lasting_id:
                if each.is_unmatched:
                    step(store, each)
        for each in without_lasting_id:
            self._follow_earlier_forms(store, each)
            each.additions = [addition for addition in each.additions if self._is_new_addition(store, *addition)]

    def _claim(self, event: SanitizedEvent, memory: str, row: Row | None) -> None:
        """Record that `event` duplicates the memory with the id `memory`. A `row` of None means it was forgotten."""
        self._claimed.add(memory)
        event.stored = row
        event.forgotten = row is None
        if row:
            event.item.header["source"] = row.source

    def _match_by_id(self, store: StoreReader, event: SanitizedEvent, known: set[str]) -> None:
        """Match an event with the memory or tombstone that has its id, or the id it would have in another session.

        `known` are the ids that the store has a memory or a tombstone for.
        """
        for memory in event.possible_ids:
            if memory in known and (memory == event.own_id or memory not in self._claimed):
                self._claim(event, memory, store.get(memory))
                return
        self._claimed.add(event.own_id)

    def _match_by_key(self, store: StoreReader, events: list[SanitizedEvent]) -> None:
        """Pair events with stored or forgotten memories that have the same content hash, nearest in time first.

        Each memory is paired once, so that an event which really happened twice, but was captured once, is still
        imported.
        """
        alike: dict[tuple[str, str], list[SanitizedEvent]] = defaultdict(list)
        for each in events:
            alike[each.kind, each.item.header["match_key"]].append(each)
        for (kind, key), group in alike.items():
            known = [each for each in already_stored.with_match_key(store, kind, key) if each[0] not in self._claimed]
            pairs = [
                (abs((each.at or 0) - at), each, memory, row)
                for each in group
                for memory, at, row in known
                if row is None or _may_be_same(each, row)
            ]
            for _, each, memory, row in sorted(pairs, key=lambda pair: pair[0]):
                if each.is_unmatched and memory not in self._claimed:
                    self._claim(each, memory, row)

    def _match_by_time(self, store: StoreReader, event: SanitizedEvent) -> None:
        """Pair an event with a previously imported memory of the same kind and timestamp, ignoring the text."""
        own = EarlierForm(event.kind, event.item.header["timestamp"])
        same_agent = [row for row in _imported(store, event, own) if bool(row.provenance.subagent) == event.by_subagent]
        earlier = [row for form in event.replaces for row in _imported(store, event, form)]
        tool = event.item.header["provenance"].tool
        for row in (*same_agent, *earlier):
            if row.id not in self._claimed and (row.kind, row.tool) == (event.kind, tool):
                self._claim(event, row.id, row)
                return
        # A tombstone names no session, so its time is trusted only where the id may well have changed.
        if event.was_cleaned and (gone := _tombstones(store, own) - self._claimed):
            self._claim(event, min(gone), None)

    def _match_by_words(self, store: StoreReader, event: SanitizedEvent) -> None:
        """Pair a transcript's turn with one that a hook captured at about the same time, by comparing their text.

        The captured prompt must contain the transcript's, since a host may wrap it in extra text. If the hook saw only
        an answer, the transcript's answer must end with it.
        """
        if event.kind != layout.TURN:
            return
        prompt = event.item.parts.get("prompt", b"").strip()
        answer = event.item.parts.get("answer", b"").strip()
        at = event.at or 0
        for row in already_stored.hooked_turns_near(store, event.session, at, _HOOK_DELAY_MILLISECONDS):
            if row.id in self._claimed or not _may_be_same(event, row):
                continue
            seen = layout.turn_parts(b"".join(store.pieces(row)), row.reply_at)
            if "prompt" in seen:
                is_same = bool(prompt) and prompt in seen["prompt"]
            else:
                is_same = answer.endswith(seen["answer"].strip())
            if is_same:
                self._claim(event, row.id, row)
                return

    def _follow_earlier_forms(self, store: StoreReader, event: SanitizedEvent) -> None:
        """Mark an event as forgotten or hidden if an older release stored its text in a memory that now has that state.

        Record the unpinned old memories that the event replaces, for later deletion.
        """
        split_from = event.split_from if event.is_unmatched else None
        if any(_tombstones(store, form) for form in (*event.replaces, split_from) if form):
            event.forgotten = True
        if event.forgotten:
            return
        for row in (row for form in event.replaces for row in _imported(store, event, form)):
            if row.id not in self._claimed and not row.pinned:
                self._replaced.add(row.id)
                event.item.header["hidden"] = event.item.header.get("hidden") or bool(row.hidden)

    def _is_new_addition(self, store: StoreReader, addition: Item, also_in: EarlierForm | None) -> bool:
        """Return True if a message typed mid-turn should be imported: no hook stored it, and it was not forgotten.

        `also_in` describes another memory that quotes the message. A matching memory is reserved, so it matches only
        once.
        """
        if also_in and _tombstones(store, also_in):
            return False
        for memory, _, row in already_stored.with_match_key(store, layout.TURN, addition.header["match_key"]):
            if memory not in self._claimed and not (row and row.from_transcript):
                self._claimed.add(memory)
                return False
        return True


def _may_be_same(event: SanitizedEvent, row: Row) -> bool:
    """Return False if a transcript event and a stored row cannot be the same event, and True otherwise.

    They differ if each has its own id from the host. They also differ if the row was imported and is older than the
    event, since an import never dates a record earlier than its own time.
    """
    if event.has_hosts_id and ":~" not in row.source:
        return False
    return not row.from_transcript or row.created_at >= (event.at or 0)


def _imported(store: StoreReader, event: SanitizedEvent, form: EarlierForm) -> Iterable[Row]:
    """Return the previously imported rows with the kind and timestamp in `form`, from any of the event's sessions."""
    at = times.parse(form.timestamp)
    sessions = (event.session, *event.other_sessions)
    return [row for session in sessions for row in already_stored.imported_at(store, session, form.kind, at)]


def _tombstones(store: StoreReader, form: EarlierForm) -> set[str]:
    """Return the ids of the forgotten memories that had the kind and timestamp given in `form`."""
    return already_stored.forgotten_at(store, form.kind, times.parse(form.timestamp))
