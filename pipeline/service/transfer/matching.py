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
from membrick.stages.identity import memory_id, source_id

_HOOK_DELAY = 60_000  # how far apart a hook and a transcript may date one prompt


class Matcher:
    """Lasts for one import. Each stored memory and each tombstone stands for one event at most."""

    def __init__(self) -> None:
        self._claimed: set[str] = set()
        self._replaced: set[str] = set()

    @property
    def outdated(self) -> set[str]:
        """Memories of an earlier import whose words are now in others."""
        return self._replaced - self._claimed

    def match(self, store: StoreReader, told: list[SanitizedEvent]) -> None:
        """Matches each event with what is stored or forgotten, from the surest sign to the weakest."""
        for each in told:
            self._match_by_id(store, each)
        loose = [each for each in told if not each.has_lasting_id]
        self._match_by_key(store, [each for each in loose if each.is_open])
        for step in (self._match_by_time, self._match_by_words):
            for each in loose:
                if each.is_open:
                    step(store, each)
        for each in loose:
            self._follow_earlier_forms(store, each)
            each.additions = [addition for addition in each.additions if self._is_news(store, *addition)]

    def _claim(self, told: SanitizedEvent, memory: str, row: Row | None) -> None:
        """Notes that an event is this memory; with no `row`, that it was forgotten."""
        self._claimed.add(memory)
        told.stored = row
        told.forgotten = row is None
        if row:
            told.item.header["source"] = row.source

    def _match_by_id(self, store: StoreReader, told: SanitizedEvent) -> None:
        own = told.item.header["source"]
        scope = f":{source_id(told.scope)}:"
        in_others = [memory_id(own.replace(scope, f":{source_id(session)}:", 1)) for session in told.other_sessions]
        for memory in (told.own_id, *(each for each in in_others if each not in self._claimed)):
            if (row := store.get(memory)) or store.is_forgotten(memory):
                self._claim(told, memory, row)
                return
        self._claimed.add(told.own_id)

    def _match_by_key(self, store: StoreReader, told: list[SanitizedEvent]) -> None:
        """Pairs events with equal captures by nearness in time, so that a real repeat which no hook saw is kept."""
        alike: dict[tuple[str, str], list[SanitizedEvent]] = defaultdict(list)
        for each in told:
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
                if each.is_open and memory not in self._claimed:
                    self._claim(each, memory, row)

    def _match_by_time(self, store: StoreReader, told: SanitizedEvent) -> None:
        """Matches a record that an earlier import dated by the same time, whatever words it made of it."""
        own = EarlierForm(told.kind, told.item.header["timestamp"])
        same_agent = [row for row in _imported(store, told, own) if bool(row.provenance.subagent) == told.by_subagent]
        earlier = [row for trace in told.replaces for row in _imported(store, told, trace)]
        tool = told.item.header["provenance"].tool
        for row in (*same_agent, *earlier):
            if row.id not in self._claimed and (row.kind, row.tool) == (told.kind, tool):
                self._claim(told, row.id, row)
                return
        # A tombstone names no session, so its time is trusted only where the id may well have changed.
        if told.was_cleaned and (gone := _tombstones(store, own) - self._claimed):
            self._claim(told, min(gone), None)

    def _match_by_words(self, store: StoreReader, told: SanitizedEvent) -> None:
        """Matches a turn whose prompt a hook saw inside the host's wrapping, or of which it saw only the answer."""
        if told.kind != layout.TURN:
            return
        prompt, answer = (told.item.parts.get(side, b"").strip() for side in ("prompt", "answer"))
        at = told.at or 0
        for row in already_stored.hooked_turns_near(store, told.session, at, _HOOK_DELAY):
            if row.id in self._claimed or not _may_be_same(told, row):
                continue
            seen = layout.turn_parts(b"".join(store.pieces(row)), row.reply_at)
            same = prompt and prompt in seen["prompt"] if "prompt" in seen else answer.endswith(seen["answer"].strip())
            if same:
                self._claim(told, row.id, row)
                return

    def _follow_earlier_forms(self, store: StoreReader, told: SanitizedEvent) -> None:
        """Carries over what was done to an event's earlier forms: forgetting and hiding."""
        split_from = told.split_from if told.is_open else None
        if any(_tombstones(store, trace) for trace in (*told.replaces, split_from) if trace):
            told.forgotten = True
        if told.forgotten:
            return
        for row in (row for trace in told.replaces for row in _imported(store, told, trace)):
            if row.id not in self._claimed and not row.pinned:
                self._replaced.add(row.id)
                told.item.header["hidden"] = told.item.header.get("hidden") or bool(row.hidden)

    def _is_news(self, store: StoreReader, addition: Item, also_in: EarlierForm | None) -> bool:
        """Whether words added to a prompt are new: no hook stored them as a turn, and they were not forgotten."""
        if also_in and _tombstones(store, also_in):
            return False
        for memory, _, row in already_stored.with_match_key(store, layout.TURN, addition.header["match_key"]):
            if memory not in self._claimed and not (row and row.from_transcript):
                self._claimed.add(memory)
                return False
        return True


def _may_be_same(told: SanitizedEvent, row: Row) -> bool:
    """Whether an event may be this row.

    Two ids from the host are two events. And an import dates a record by its own time or, lacking one, by later.
    """
    if told.has_hosts_id and ":~" not in row.source:
        return False
    return not row.from_transcript or row.created_at >= (told.at or 0)


def _imported(store: StoreReader, told: SanitizedEvent, trace: EarlierForm) -> Iterable[Row]:
    """What an earlier import stored at the trace's time, in any session that the event may be filed under."""
    at = times.parse(trace.timestamp)
    sessions = (told.session, *told.other_sessions)
    return [row for session in sessions for row in already_stored.imported_at(store, session, trace.kind, at)]


def _tombstones(store: StoreReader, trace: EarlierForm) -> set[str]:
    return already_stored.forgotten_at(store, trace.kind, times.parse(trace.timestamp))
