"""Recall for one prompt: query, rank, select, render."""

from __future__ import annotations

from itertools import chain, islice, repeat

from membrick.config import limits, team
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.query.weigh import weigh
from membrick.pipeline.recall.rank.gather import gather
from membrick.pipeline.recall.render import wording
from membrick.pipeline.recall.render.changed_files import add_changed_files
from membrick.pipeline.recall.select import choice, overview
from membrick.pipeline.recall.select.conversation import Conversation
from membrick.pipeline.recall.select.judge import judge
from membrick.pipeline.recall.select.outcome import OutcomeFinder
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.recall.select.score import TASK
from membrick.pipeline.store import marks
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.gather import Source
    from membrick.pipeline.recall.rank.sessions import SessionMatch
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.recall.select.outcome import Outcome
    from membrick.pipeline.recall.select.score import Judged
    from membrick.pipeline.store.reader import Row

_MEANING = 0.35  # the model's share in a question's ranking
_CANDIDATES = 50
_TEAM_CANDIDATES = 4
_MANY_TEAM_NOTES = 200
_MAY_AMEND = 12  # of the best candidates
_PASSAGE_BYTES = 700
_WORK_BYTES = 560
_OTHER_WORK_BYTES = 320
_LEAST_ROOM_BYTES = 600
_HEADING_BYTES = 50
_SHORT_TURN_BYTES = 1200
_LATER_TURNS_FOR_A_TASK = 3
_LATER_TURNS_FOR_A_QUESTION = 2  # which leaves room for its other passages
_MOST_FILES = 3
_GIVEN_ALREADY = "this session has been given it already"


class Recall:
    """The recall for one prompt from one store: its candidates, their scores, and the `reason` for the result."""

    def __init__(self, query: Query, source: Source, asker: Asker) -> None:
        self.query = query
        self.reason = "the prompt names no subject"
        self.ranked: list[Candidate] = []
        self.judged: list[Judged] = []
        self.sessions: list[SessionMatch] = []
        self._source = source
        self._store = source.store
        self._asker = asker
        self._is_team = team.is_mirror(source.workspace.root)  # only notes, whose dates are their files'

    def score_candidates(self, conversation: Conversation) -> None:
        """Rank the store's memories for the prompt and score the best, filling in `ranked`, `judged` and `reason`."""
        query = self.query
        if query.is_chatter:
            return
        weigh(query, self._source.index)
        if self._is_team and query.documents > _MANY_TEAM_NOTES and conversation.is_only_continued_by(query):
            return  # among so many notes, hardly one would score
        meaning = _MEANING if query.is_question else 0
        for_task = not (query.is_question or query.is_search)
        pool = _TEAM_CANDIDATES if self._is_team else _CANDIDATES
        found = gather(query, self._source, Where(standing=VISIBLE), pool=pool, meaning=meaning, for_task=for_task)
        self.ranked = [each for each in found if self._may_recall(each.row)]
        self.judged, self.sessions = judge(query, self.ranked, self._store, self._asker, conversation)
        self.reason = choice.reason(self.judged)

    def groups(self, packer: Packer, conversation: Conversation) -> Iterator[list[Passage]]:
        """Yield a list of passages for each chosen memory and its follow-up turns, best memory first.

        Each list is rendered lazily. A memory is skipped if `packer` already holds it or has no room for it.
        """
        sessions = None if self._is_team else overview.sessions_asked_about(self.query, self._store, self._may_recall)
        if sessions is None:
            self.score_candidates(conversation)
        else:
            self.reason = "the prompt asks about a period or a branch" if sessions else "nothing was said then"
            yield from (wording.of_session(self._store, turns) for turns in sessions)
        finder = OutcomeFinder(self._store, {term.text for term in self.query.terms})
        chosen = choice.chosen(self.judged)
        for each in chosen:
            row = each.row if each.row.in_force else marks.live_end(self._store, each.row.id)
            if row and row.kind == layout.TOOL_CALL:
                row = self._store.matching_call_or_result(row) or row
            if row is None or packer.has(row.id) or packer.room < min(row.size, _LEAST_ROOM_BYTES) + _HEADING_BYTES:
                continue
            is_best = each is chosen[0]
            is_quick = not is_best and row.size > _SHORT_TURN_BYTES
            outcome = finder.in_session(row) if is_quick else self._outcome(finder, row)
            if note := choice.note_on(outcome, each, self.ranked):
                outcome = self._outcome(finder, note)
            if not is_best:
                finder.drop_loose_ends(outcome)
            offset = each.offset if outcome.row is each.row else 0
            if group := self._worded(outcome, offset, is_best=is_best):
                yield group
            else:
                self.reason = _GIVEN_ALREADY

    def _outcome(self, finder: OutcomeFinder, row: Row) -> Outcome:
        """Return a memory with its follow-ups: later turns of its session and any correction from a later session.

        Later sessions are not searched for team notes, tool calls, or memories from the period that the prompt asks
        about.
        """
        period = self.query.period
        if self._is_team or row.kind in layout.TOOL_KINDS or (period and period.start <= row.created_at < period.end):
            return finder.in_session(row)
        return finder.anywhere(row, self._source.index, self.ranked[:_MAY_AMEND])

    def _worded(self, outcome: Outcome, offset: int, *, is_best: bool) -> list[Passage]:
        """Render a memory and its follow-up turns as passages, shorter unless it is the top hit (`is_best`).

        `offset` is the byte position of the search match in the memory.
        Return [] if the prompt asks for work, not a fact, and the session was already given the last follow-up.
        """
        row = outcome.row
        terms = self.query.terms
        is_short = row.size <= _SHORT_TURN_BYTES  # what follows a long turn is less sure to be on its matter
        is_task = self.judged[0].read_as == TASK
        most_for_the_best = _LATER_TURNS_FOR_A_TASK if is_task else _LATER_TURNS_FOR_A_QUESTION
        most = most_for_the_best if is_best and is_short else 1
        later = [each for each in outcome.later if self._may_recall(each)][-most:]
        replies = outcome.replies[-most:]
        if not is_task or row.kind != layout.TURN:
            shown = wording.of_memory(self._store, row, offset, terms, _PASSAGE_BYTES)
            return wording.with_sequel(
                self._store, shown, later, replies, terms, _WORK_BYTES if is_short else _OTHER_WORK_BYTES
            )
        budget = _WORK_BYTES if is_best else _OTHER_WORK_BYTES
        shown = wording.of_work(self._store, row, terms, budget // 2 if later else budget)
        group = wording.with_sequel(self._store, shown, later, replies, terms, budget)
        if group[0].row.id in self._asker.given:
            return []  # the session has the outcome, and what led to it would only mislead
        if is_best:
            latest = next(each for each in group if each.row.session == row.session)
            add_changed_files(latest, self._store, self._asker, _MOST_FILES, since=row.created_at)
        return group

    def _may_recall(self, row: Row) -> bool:
        """Return True if a memory may be shown to the agent.

        It may not if it is an end-of-run record, the current prompt, or still in the agent's context window.
        """
        is_this_prompt = row.session == self._asker.session and row.kind == layout.TURN and row.reply_at is None
        return not (row.kind == layout.RUN or is_this_prompt or self._asker.has_seen_live(row))


def recall(prompt: str, sources: list[Source], asker: Asker, *, limit: int, now: int) -> tuple[list[Passage], Recall]:
    """Search all stores for a prompt. Return up to `limit` entries' passages, and a `Recall` explaining the choice.

    That `Recall` belongs to the first store that contributed a passage, or else to the first store.
    """
    packer = Packer(now, most_bytes=limits.RECALL_BYTES, most_entries=min(limit, limits.RECALL_ENTRIES))
    recalls = [Recall(Query(prompt, now), source, asker) for source in sources]
    conversation = Conversation(sources[0].store, sources[0].index, asker)
    seen: set[str] = set()
    spoke = []
    offers = [zip(repeat(each), each.groups(packer, conversation)) for each in recalls]
    for each, group in chain(*(islice(offer, 1) for offer in offers), *offers):  # no store crowds out another's best
        if group[-1].quoted not in seen and packer.add(group):
            spoke.append(each)
        seen.add(group[-1].quoted)
    # Filtered last: asking again must not dig up ever weaker memories.
    new = wording.without(packer.passages, asker.given)
    if spoke and not new:
        spoke[0].reason = _GIVEN_ALREADY
    return new, (spoke or recalls)[0]
