"""Turning hosts' transcripts into queue items that repeat nothing which is stored, and nothing that was forgotten."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from membrick.config import limits
from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.pipeline.service.transfer.matching import Matcher
from membrick.pipeline.service.transfer.sanitizing import LeftOut, Outcome, SanitizedEvent
from membrick.pipeline.store import already_stored
from membrick.stages import layout
from membrick.stages.details import LaterMessage
from membrick.stages.redact.credentials import remove_credentials

FORGOTTEN = "forgotten"  # a key in `import --json`


class HistoryImport:
    """Give each file's sanitized events to `items`, and call `finish` once all of those are stored."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._matcher = Matcher()
        self._emptied: dict[str, bool] = {}
        self._forgotten_spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.taken: Counter[str] = Counter()  # by kind
        self.left_out: Counter[str] = Counter()  # by reason

    def items(self, events: Iterable[Outcome]) -> Iterator[Item | InputError]:
        """The queue items for a file's events.

        Tool calls with the host's own id stream through. The rest wait for the end, to be matched as a whole.
        """
        held: list[SanitizedEvent] = []
        passing: list[SanitizedEvent] = []
        size = 0
        for told in events:
            if isinstance(told, InputError):
                yield told
            elif isinstance(told, LeftOut):
                self.left_out[told.reason] += 1
            elif self._may_be_forgotten(told.session) or not told.has_lasting_id:
                held.append(told)
            else:
                passing.append(told)
                size += sum(map(len, told.item.parts.values()))
            if size > limits.BATCH_BYTES or len(passing) >= limits.BATCH_EVENTS:
                yield from self._match_and_filter(passing)
                passing = []
                size = 0
        yield from self._match_and_filter(passing + held)

    def finish(self) -> int:
        """Removes the memories of earlier imports whose words are now in others, and returns how many."""
        if outdated := self._matcher.outdated:
            with open_for_writing(self._workspace) as access:
                access.store.delete(filter(None, map(access.store.get, outdated)))
                access.publish()
        return len(outdated)

    def _may_be_forgotten(self, session: str) -> bool:
        """Whether something was forgotten, and nothing of this session was stored when the import came to it."""
        if session not in self._emptied:
            with reading.stored(self._workspace) as store:
                self._emptied[session] = bool(store and already_stored.may_be_wholly_forgotten(store, session))
        return self._emptied[session]

    def _match_and_filter(self, told: list[SanitizedEvent]) -> Iterator[Item]:
        """The items of these events, less those that were forgotten."""
        with reading.stored(self._workspace) as store:
            if store:
                self._matcher.match(store, told)
        self._note_forgotten_turns(told)
        for each in told:
            during_forgotten = any(start <= (each.at or 0) < end for start, end in self._forgotten_spans[each.session])
            if each.forgotten or (during_forgotten and not _is_persons_turn(each)):
                self.left_out[FORGOTTEN] += 1
            else:
                self.taken[each.kind] += 1
                yield from _with_additions(each)

    def _note_forgotten_turns(self, told: list[SanitizedEvent]) -> None:
        """Notes the time of each forgotten turn.

        Where a session was forgotten whole, so is whatever an earlier import missed in its turns.
        """
        turns: dict[str, list[SanitizedEvent | None]] = defaultdict(list)
        for each in told:
            if _is_persons_turn(each) and self._emptied[each.session]:
                turns[each.session].append(each)
        for session, in_order in turns.items():
            for turn, following in pairwise([*in_order, None]):
                if turn and turn.forgotten:
                    end = (following and following.at) or math.inf
                    self._forgotten_spans[session].append((turn.at or 0, end))


def _is_persons_turn(told: SanitizedEvent) -> bool:
    return told.kind == layout.TURN and not told.by_subagent


def _with_additions(told: SanitizedEvent) -> Iterator[Item]:
    """The event's item. What a hook stored is never replaced, so additions are joined to it as a hook's would be."""
    item = told.item
    added = [addition.parts["prompt"] for addition, _ in told.additions]
    if added:
        item.header["details"] = {"later_messages": _later_messages(told)}
        joined = layout.GAP.join(filter(None, [item.parts.get("prompt"), *added]))
        item.parts["prompt"] = remove_credentials(joined)  # one message may name the secret that the next one holds
    if added and told.stored and not told.stored.from_transcript and told.stored.reply_at:
        header = item.header.copy()
        header["pairing"], header["from_transcript"], header["match_key"] = "source", False, ""
        header["provenance"] = told.stored.provenance
        header["details"] = {}
        for addition, _ in told.additions:
            header["timestamp"] = str(max(told.stored.created_at, times.parse(addition.header["timestamp"]) or 0))
            yield Item(header.copy(), addition.parts)
    else:
        yield item


def _later_messages(told: SanitizedEvent) -> list[LaterMessage]:
    """Where each addition will start once it is joined to the prompt, and when it was typed."""
    messages: list[LaterMessage] = []
    earlier = told.item.parts.get("prompt", b"")
    for addition, _ in told.additions:
        if earlier:
            earlier += layout.GAP
            if at := times.parse(addition.header["timestamp"]):
                messages.append({"line": earlier.count(b"\n"), "at": at})
        earlier += addition.parts["prompt"]
    return messages
