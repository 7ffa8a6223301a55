"""Recall for one prompt: passages for a question, and sessions for a task."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.query.weigh import weigh
from membrick.pipeline.recall.rank import sessions as session_rank
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.recall.rank.gather import gather
from membrick.pipeline.recall.render import wording
from membrick.pipeline.recall.render.changed_files import add_changed_files
from membrick.pipeline.recall.select import evidence, gate
from membrick.pipeline.recall.select.correction_finder import CorrectionFinder
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import sessions
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.rank.gather import Source
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import Row

_MEANING = 0.35
_SHORT_TASK = 6  # telling words; a longer one says enough in its own
_GATED = 10
_READ = 24
_MOST_PASSAGES = 14
_MOST_FOR_AN_ORDER = 3
_MOST_OTHER_LONG_TURNS = 1
_FLOOR = 0.3  # of the best score: below it a memory only shares a word with the prompt
_NEAR_THE_BEST = 0.8
_HALF_AN_ANSWER = 0.5  # a share of the question
_BEST_BYTES = 900
_PASSAGE_BYTES = 600
_WORK_BYTES = 480
_OUTPUT_BYTES = 600
_LEAST_ROOM = 150
_KEYWORDS = 4  # a prompt of so few words, with no verb of ours in it, is a search
_MOST_FILES = 3


class Recall:
    """The passages to show from one store, and how that came about."""

    def __init__(self, query: Query, source: Source, asker: Asker) -> None:
        self.query = query
        self._source = source
        self._store = source.store
        self._asker = asker
        self.reason = "the prompt has no telling term"
        self.ranked: list[Candidate] = []
        self.sessions: list[session_rank.SessionMatch] = []
        self._later = CorrectionFinder(source.store)

    def groups(self, packer: Packer) -> Iterator[list[Passage]]:
        """Best first. They are worded only as they are taken."""
        query = self.query
        if not query.is_chatter:
            self.reason = "no memory covers enough of the prompt"
            weigh(query, self._source.index)
            is_search = len(query.said) <= _KEYWORDS or any(term.identifier for term in query.every[:_KEYWORDS])
            for_task = not query.is_question and not (is_search and len(query.said) <= 3 * _KEYWORDS)
            meaning = _MEANING if query.is_question or len(query.keywords) <= _SHORT_TASK else 0
            found = gather(query, self._source, Where(), wanted=5, meaning=meaning, for_task=for_task)
            self.ranked = [each for each in found if self._may_recall(each.row)]
        talk = [each for each in self.ranked if each.row.kind in layout.CONVERSATION_KINDS]
        chosen = self._for_question(talk) if query.is_question else self._for_order(talk)
        if not chosen and query.period and query.is_chatter:
            chosen = self._from_period(query.period.start, query.period.end)
        for number, each in enumerate(chosen[:_MOST_PASSAGES]):
            if packer.room > _LEAST_ROOM and not packer.has(each.row.id):
                yield self._with_corrections(self._worded(each, _PASSAGE_BYTES if number else _BEST_BYTES))
        if not query.is_question and not chosen:
            yield from self._for_task()

    def _for_question(self, talk: list[Candidate]) -> list[Candidate]:
        query = self.query
        narrowed = (evidence.for_question(self._store, query, each) for each in talk[:_READ])
        talk = sorted(filter(None, narrowed), key=lambda each: -each.score)
        reasons = (gate.answers(query, each) for each in talk[:_GATED])
        reason = next(filter(None, reasons), None)
        output = self._output(talk)
        if reason is None or (output and talk[0].similarity is None and gate.share(query, talk[0]) < _HALF_AN_ANSWER):
            return output
        self.reason = reason
        strong = [each for each in talk if each.score >= _FLOOR * talk[0].score and (each.matched or each.similarity)]
        others = [each for each in strong[1:] if not gate.is_padding(query, each, strong[0])]
        surplus = [each for each in others if gate.is_long(each)][_MOST_OTHER_LONG_TURNS:]
        return [*strong[:1], *output, *(each for each in others if each not in surplus)]

    def _for_order(self, talk: list[Candidate]) -> list[Candidate]:
        passing: list[Candidate] = []
        for each in talk[:_GATED]:
            if len(passing) == _MOST_FOR_AN_ORDER or (passing and each.score < _NEAR_THE_BEST * passing[0].score):
                break
            if reason := evidence.for_order(self._store, self.query, each):
                self.reason = self.reason if passing else reason
                passing.append(each)
        return passing or self._output(talk)

    def _for_task(self) -> Iterator[list[Passage]]:
        asker = self._asker
        store = self._store
        self.sessions = session_rank.ranked(self.query, self.ranked, store, branch=asker.branch, current=asker.session)
        related = gate.related(self.query, self.sessions)
        for match in related:
            own = [each.row for each in match.turns if each.row.reply_at and not each.row.provenance.subagent]
            row = next((row for row in own if evidence.concludes(store, row)), None) if own else match.turns[0].row
            if row:
                best = related[0]
                self.reason = f"a session shares {best.shared} telling terms, with a cosine of {best.cosine:.2f}"
                shown = wording.of_work(store, row, self.query.terms, _WORK_BYTES)
                yield self._with_corrections(self._with_files(shown))

    def _output(self, talk: list[Candidate]) -> list[Candidate]:
        """At most one piece of tool output, and only when conversation does not hold what is asked for."""
        passes = gate.answers if self.query.is_question else gate.bears_on
        for each in self.ranked[:_GATED]:
            row = (self._store.twin(each.row) or each.row) if each.row.kind == layout.TOOL_CALL else each.row
            if (
                row.kind not in layout.TOOL_KINDS
                or not row.in_force
                or row.provenance.changed
                or layout.is_to_do(row.tool)
            ):
                continue
            if passes(self.query, each) and gate.only_output_holds(self.query, each, talk[:_GATED]):
                self.reason = "only tool output holds what is asked for"
                each.row = row
                return [each]
        return []

    def _from_period(self, start: int, end: int) -> list[Candidate]:
        """As in "what did we do yesterday?", which has no word to search for."""
        rows = sessions.answered_turns(self._store, start, end, self._asker.session, self._asker.since)
        found = [Candidate(row) for row in rows if self._may_recall(row)]
        self.reason = "the prompt asks about a period" if found else "nothing was said in that period"
        return found

    def _worded(self, each: Candidate, budget: int) -> Passage:
        if each.row.kind in layout.TOOL_KINDS:
            budget = _OUTPUT_BYTES
        elif each.row.kind == layout.TURN and not (self.query.is_question and self.query.terms):
            return self._with_files(wording.of_work(self._store, each.row, self.query.terms, _WORK_BYTES))
        return wording.of_memory(self._store, each.row, each.offset, self.query.terms, budget)

    def _with_files(self, shown: Passage) -> Passage:
        add_changed_files(shown, self._store, self._asker, _MOST_FILES, since=shown.row.created_at)
        return shown

    def _with_corrections(self, shown: Passage) -> list[Passage]:
        return self._later.with_corrections(shown, self.query, self._source, self.ranked)

    def _may_recall(self, row: Row) -> bool:
        is_this_prompt = row.session == self._asker.session and row.kind == layout.TURN and row.reply_at is None
        return not (row.kind == layout.RUN or is_this_prompt or self._asker.has_seen_live(row))


def recall(prompt: str, sources: list[Source], asker: Asker, *, limit: int, now: int) -> tuple[list[Passage], Recall]:
    """What to show, and the account of the first store that had something, or else of the first."""
    packer = Packer(now, most_bytes=limits.RECALL_BYTES, most_entries=min(limit, limits.RECALL_ENTRIES))
    recalls = [Recall(Query(prompt, now), source, asker) for source in sources]
    seen: set[str] = set()
    spoke = []
    for each in recalls:
        for group in each.groups(packer):
            is_repeat = group[-1].quoted in seen
            seen.add(group[-1].quoted)
            if not is_repeat and packer.add(group):
                spoke.append(each)
    # Filtered last: asking again must not dig up ever weaker memories.
    new = [shown for shown in packer.passages if shown.row.id not in asker.given and not asker.has_seen_live(shown.row)]
    if spoke and not new:
        spoke[0].reason = "this session has been given it already"
    return new, (spoke or recalls)[0]
