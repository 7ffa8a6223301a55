"""Following a memory's matter to its last word, in its own session and in later ones."""

from __future__ import annotations

from membrick.pipeline.index.reader import WORDS
from membrick.pipeline.recall.query.weigh import is_rare
from membrick.pipeline.recall.select import corrections
from membrick.pipeline.recall.select.corrections import Statement
from membrick.pipeline.store import marks, sides
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.store.reader import Row, StoreReader

_PROMPT_BYTES = 600  # a longer prompt is a task or a paste, and no amendment
_ANSWER_BYTES = 1200
_REPORT_BYTES = 800  # a longer turn is a report of work
_STILL_ON_THE_PROMPT = 1 / 3
_TURNS_AHEAD = 12
_DIGRESSION_TURNS = 2
_SUBJECTS_AFTER_A_DIGRESSION = 3
_CHUNKS_SEARCHED = 8


class Outcome:
    """A memory and the turns after it, oldest first: `later` are surely on its subject, and `replies` may be."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.later: list[Row] = []
        self.replies: list[Row] = []


class OutcomeFinder:
    """Finds the later turns that continue, correct or reject a memory. `asked` are the stems of the prompt."""

    def __init__(self, store: StoreReader, asked: set[str]) -> None:
        self._store = store
        self._asked = asked
        self._statements: dict[int, Statement] = {}

    def in_session(self, row: Row) -> Outcome:
        """Return a memory with the later turns of its session that keep to its subject, even after a digression."""
        outcome = Outcome(row)
        first = previous = self._statement(row)
        matter = set(first.subjects)
        skipped = 0
        turns = self._turns_after(row)
        for turn in turns:
            reply = self._statement(turn)
            is_rival = corrections.is_rival(reply, first, self._asked)
            is_disputed = not (skipped or outcome.replies) and corrections.disputes(reply, previous)
            if is_disputed or (not is_rival and self._keeps_to(matter, reply, first, is_next=not skipped)):
                outcome.later += [*(() if skipped else outcome.replies), turn]
                outcome.replies = []
                matter = first.subjects | previous.subjects | reply.subjects
            elif not (skipped or is_rival) and self._may_follow(reply, previous, outcome):
                outcome.replies.append(turn)
            elif (skipped := skipped + 1) > _DIGRESSION_TURNS:
                break
            else:
                continue
            previous = reply
            skipped = 0
        kept = [turn for turn in outcome.later if turn is turns[0] or not self._strays(turn, row)]
        if kept[-1:] != outcome.later[-1:]:
            outcome.replies = []  # they answer a turn that is left out
        outcome.later = kept
        if len(kept) == 1 and self._is_next_job(kept[0], row):
            outcome.later = []
            outcome.replies = kept
        return outcome

    def anywhere(self, row: Row, index: IndexReader, found: list[Candidate]) -> Outcome:
        """Return a memory with its follow-ups in its session, plus the latest memory of any session that revises it.

        Revisions are sought among the search results `found`, and by searching for rare words of the memory's advice.
        """
        outcome = self.in_session(row)
        earlier = self._statement(row)
        last = [row, *outcome.later][-1]
        matter = earlier.subjects | self._statement(last).subjects
        proposed = earlier.answered if earlier.advises and not earlier.is_long else set()
        rare = {stem for stem in proposed if is_rare(index.frequency(WORDS, stem) // 2, index.documents)}
        chunks = index.best([(WORDS, {stem: 1.0}) for stem in rare], _CHUNKS_SEARCHED, talk_only=True) if rare else {}
        rows = [each for *_, each in self._store.owners(chunks, Where())]
        for each in found:
            # The index has told which words it has, which spares reading most of them.
            if not (earlier.is_long and corrections.leaves({term.text for term in each.matched}, earlier, self._asked)):
                rows.append(each.row)
        others = {each.order: each for each in rows}
        for _, other in sorted(others.items(), reverse=True):
            if other.order > last.order and self._amends(other, earlier, matter, rare):
                outcome.later += [
                    other,
                    *(turn for turn in self.in_session(other).later if not self._strays(turn, row)),
                ]
                break
        return outcome

    def drop_loose_ends(self, outcome: Outcome) -> None:
        """Remove follow-ups from `outcome`: any after the first that neither states a change nor has query words.

        Replies that only start other work go too. A lower-ranked memory has room for only its last follow-up, and a
        long exchange often ends on no decision.
        """
        outcome.later[1:] = [
            turn
            for turn in outcome.later[1:]
            if self._statement(turn).is_opposed or self._has_the_prompts_words(turn, outcome.row)
        ]
        outcome.replies = [turn for turn in outcome.replies if not self._is_next_job(turn, outcome.row)]

    def _strays(self, turn: Row, found: Row) -> bool:
        """Return True if the memory `found` is long and the later `turn` lacks too many query words that it matched.

        Only the query's words are compared: work moves from job to job, and each step shares words with the last.
        """
        return found.size > _REPORT_BYTES and not self._has_the_prompts_words(turn, found)

    def _is_next_job(self, turn: Row, found: Row) -> bool:
        """Return True if `turn` starts other work after the long turn `found`, rather than responding to it.

        Always False if `found` gave advice or ended with a question, or if `turn` objects.
        """
        report = self._statement(found)
        is_verdict = report.advises or report.ends_asking or self._statement(turn).is_opposed
        return not is_verdict and self._strays(turn, found)

    def _has_the_prompts_words(self, turn: Row, found: Row) -> bool:
        """Return True if `turn` contains enough of the query words that the memory `found` matched."""
        wanted = self._statement(found).subjects & self._asked
        kept = self._statement(turn).subjects & wanted
        return len(kept) > _STILL_ON_THE_PROMPT * len(wanted)

    def _keeps_to(self, matter: set[str], reply: Statement, first: Statement, *, is_next: bool) -> bool:
        """Return True if the turn `reply` stays on the topic (word stems `matter`) that the turn `first` opened.

        If other turns came between (`is_next` is False), it must share several of those stems.
        """
        is_linked = is_next or len(reply.subjects & matter) >= _SUBJECTS_AFTER_A_DIGRESSION
        return is_linked and corrections.goes_on(reply, matter) and not corrections.drifts(reply, first, self._asked)

    def _may_follow(self, reply: Statement, previous: Statement, outcome: Outcome) -> bool:
        """Return True if `reply` may accept or reject the turn `previous`, or continues one of `outcome.replies`."""
        if outcome.replies:
            return not reply.asks and corrections.goes_on(reply, previous.subjects)
        return corrections.may_reply(reply, previous)

    def _amends(self, other: Row, earlier: Statement, matter: set[str], rare: set[str]) -> bool:
        """Return True if `other`, a short note or a turn with a short user prompt, rejects or revises `earlier`.

        `matter` holds the word stems of the earlier memory's topic, and `rare` those of its advice that few memories
        have.
        """
        said = other.size if other.reply_at is None else other.reply_at
        if other.kind not in (layout.TURN, layout.NOTE) or not 0 < said <= _PROMPT_BYTES or not other.in_force:
            return False
        later = self._statement(other)
        if other.provenance.subagent or corrections.is_rival(later, earlier, self._asked):
            return False
        return corrections.withdraws(later, earlier, rare) or corrections.amends(later, earlier, matter, self._asked)

    def _turns_after(self, row: Row) -> list[Row]:
        """Return the next few user turns in the session of `row`, each superseded one replaced by its correction."""
        if row.kind != layout.TURN or not row.session or row.reply_at is None:
            return []
        session = Where(session=row.session, kind=layout.TURN, standing=VISIBLE)
        turns = self._store.beside(row, session, later=True, limit=_TURNS_AHEAD)
        typed = (turn for turn in turns if turn.reply_at != 0 and not turn.provenance.subagent)
        return list(filter(None, (turn if turn.in_force else marks.live_end(self._store, turn.id) for turn in typed)))

    def _statement(self, row: Row) -> Statement:
        """Return the start of a memory's prompt and answer as a `Statement`, reading each memory only once."""
        if row.seq not in self._statements:
            said = sides.prompt_or_input(self._store, row, _PROMPT_BYTES)
            answer = sides.answer_or_output(self._store, row, _ANSWER_BYTES)
            self._statements[row.seq] = Statement(said.decode(errors="ignore"), answer.decode(errors="ignore"))
        return self._statements[row.seq]
