"""Finding what was said about a memory afterwards, without which it would mislead."""

from __future__ import annotations

from membrick.pipeline.index.reader import WORDS
from membrick.pipeline.recall.query.weigh import is_rare
from membrick.pipeline.recall.render import wording
from membrick.pipeline.recall.render.block import Passage
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.select import corrections, gate
from membrick.pipeline.recall.select.corrections import Statement
from membrick.pipeline.store import sides
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.gather import Source
    from membrick.pipeline.store.reader import Row, StoreReader

_CORRECTION_BYTES = 400
_REPLY_BYTES = 180
_LONGEST_STATEMENT = 400  # bytes; a longer text holds a word such as "now" or "not" by chance
_LOOKED_AT = 12
_MOST_CORRECTIONS = 2
_OVERTAKEN = "said before the above"


class CorrectionFinder:
    """Finds later turns that correct or reject a memory."""

    def __init__(self, store: StoreReader) -> None:
        self._store = store
        self._statements: dict[int, Statement] = {}

    def with_next_turn(self, shown: Passage) -> list[Passage]:
        """An objection goes before what it objects to, and any other reply after."""
        row = shown.row
        store = self._store
        if row.kind != layout.TURN or not row.session or row.reply_at is None:
            return [shown]
        following = store.beside(
            row, Where(session=row.session, kind=layout.TURN, standing=VISIBLE), later=True, limit=3
        )
        after = next((each for each in following if each.reply_at != 0 and not each.provenance.subagent), None)
        if after is None or not after.in_force:
            return [shown]
        reply = self._statement(after)
        turn = Statement(shown.said, shown.answer)
        if corrections.contradicts(reply, turn):
            shown.role = _OVERTAKEN
            return [wording.of_work(store, after, (), _CORRECTION_BYTES, prompt_share=0.6), shown]
        if corrections.replies(reply, turn, after_work=row.size > gate.LONG_TURN):
            said = wording.request(store, after, _REPLY_BYTES)
            return [shown, Passage(after, f"User: {said}", "next", partial=True)]
        return [shown]

    def with_corrections(self, shown: Passage, query: Query, source: Source, ranked: list[Candidate]) -> list[Passage]:
        """The passage with all that has to be read beside it, corrections first."""
        group = self.with_next_turn(shown)
        row = shown.row
        in_period = query.period and query.period.start <= row.created_at < query.period.end
        if row.kind not in layout.CONVERSATION_KINDS or in_period:
            return group
        earlier = Statement(shown.said, shown.answer)
        asked = {term.text for term in query.terms}
        later = [each.row for each in ranked[:_LOOKED_AT] if self._may_correct(each.row, row)]
        if row.size > gate.LONG_TURN:  # two stretches of work differ in their numbers, such as their tickets', anyway
            later = [each for each in later if each.size <= gate.LONG_TURN or self._statement(each).changes(asked)]
        found = [each for each in later if corrections.restates(self._statement(each), earlier, asked)]
        found += self._withdrawals(row, earlier, source) if earlier.advises else []
        newest = sorted({each.order: each for each in found}.values(), key=lambda each: each.order, reverse=True)
        fresh = [each for each in newest if each.seq not in [passage.row.seq for passage in group[:1]]]
        if fresh:
            shown.role = _OVERTAKEN
        shown_first = fresh[:_MOST_CORRECTIONS]
        return [
            *(wording.of_memory(self._store, each, 0, query.terms, _CORRECTION_BYTES) for each in shown_first),
            *group,
        ]

    def _withdrawals(self, row: Row, advice: Statement, source: Source) -> list[Row]:
        """The prompt may not name what was advised, so its rejection is searched for by the advice's own words."""
        index = source.index
        rare = {stem for stem in advice.proposed if is_rare(index.frequency(WORDS, stem) // 2, index.documents)}
        chunks = index.best([(WORDS, {stem: 1.0}) for stem in rare], _LOOKED_AT, talk_only=True) if rare else {}
        later = (other for _, _, other in self._store.owners(chunks, Where()) if self._may_correct(other, row))
        return [other for other in later if corrections.withdraws(self._statement(other), advice, rare)]

    def _may_correct(self, later: Row, earlier: Row) -> bool:
        said = later.size if later.reply_at is None else later.reply_at
        is_statement = later.kind in (layout.TURN, layout.NOTE) and 0 < said <= _LONGEST_STATEMENT
        return is_statement and later.order > earlier.order

    def _statement(self, row: Row) -> Statement:
        if row.seq not in self._statements:
            brief_answer = row.size - (row.reply_at or 0) <= _LONGEST_STATEMENT // 2
            answer = as_text(sides.answer_or_output(self._store, row)) if brief_answer else ""
            self._statements[row.seq] = Statement(
                as_text(sides.prompt_or_input(self._store, row))[:_LONGEST_STATEMENT], answer
            )
        return self._statements[row.seq]
