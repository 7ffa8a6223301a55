"""What the gate has to know of a memory's text, beyond which of the prompt's terms it has somewhere."""

from __future__ import annotations

from membrick.pipeline.index import analysis
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.render.prose import closing_message
from membrick.pipeline.recall.render.wording import is_bare_reply
from membrick.pipeline.recall.select import gate
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout
from membrick.stages.printable import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.store.reader import Row, StoreReader

_SHORT_MEMORY = 400  # bytes
_LONGEST_STEERING = 8  # words
_SHORTEST_PASTE = 50
_ASKING_BACK = (b"?", b"would you", b"do you")


def standing_together(terms: list[Term], subject: str, text: str) -> list[Term]:
    """Those of `terms` that are in `subject`, or in the one sentence of `text` that adds the most to them."""
    subject = fold(subject)
    given = [term for term in terms if term.needle in subject]
    wanted = [term for term in terms if term not in given]
    sentences = fold(text).replace(". ", "\n").splitlines() if wanted else []
    together = ([term for term in wanted if term.needle in sentence] for sentence in sentences)
    return given + max(together, key=lambda some: sum(term.mass for term in some if term.is_keyword), default=[])


def for_question(store: StoreReader, query: Query, each: Candidate) -> Candidate | None:
    """A long turn has a question's few words somewhere by chance, so only those count that stand together."""
    if _lacks_phrase(store, query, each):
        return None
    narrowed = _narrowed(store, each) if gate.is_long(each) else each
    return None if gate.is_coincidence(query, narrowed) else narrowed


def for_order(store: StoreReader, query: Query, each: Candidate) -> str | None:
    """Why a passage bears on an order or a short task, if it does."""
    reason = _bears_on(store, query, each) or _is_quoted(store, query, each)
    if not reason or _lacks_phrase(store, query, each) or _is_echo(store, query, each):
        return None
    return None if _only_asks_back(store, each.row) else reason


def concludes(store: StoreReader, row: Row) -> bool:
    """False for a turn that was cut off while the agent was still saying what it would do, or that only asks back."""
    return bool(closing_message(as_text(sides.answer_or_output(store, row)))) and not _only_asks_back(store, row)


def _only_asks_back(store: StoreReader, row: Row) -> bool:
    """A bare "yes" that is answered by a short question tells neither what was asked nor what was concluded."""
    if row.kind != layout.TURN or not row.reply_at or row.size > gate.LONG_TURN:
        return False
    answer = sides.answer_or_output(store, row).lower()
    return any(sign in answer for sign in _ASKING_BACK) and is_bare_reply(as_text(sides.prompt_or_input(store, row)))


def _bears_on(store: StoreReader, query: Query, each: Candidate) -> str | None:
    """Of a long turn, only the start of its request counts."""
    reason = gate.bears_on(query, each)
    if not reason or _is_statement(each) or len(query.said) <= 1:
        return reason
    if not gate.is_long(each):
        return gate.bears_on(query, _narrowed(store, each))
    request = analysis.term_counts(sides.prompt_or_input(store, each.row, _SHORT_MEMORY))
    return gate.bears_on(query, _with_only(each, [t for t in each.matched if t.text in request or t.identifier]))


def _is_quoted(store: StoreReader, query: Query, each: Candidate) -> str | None:
    if each.row.size > _SHORT_MEMORY or len(query.said) < _SHORTEST_PASTE:
        return None
    terms = analysis.term_counts(
        sides.prompt_or_input(store, each.row) + b" " + sides.answer_or_output(store, each.row)
    )
    quoted = gate.is_quoted(query, each, {term for term in terms if term[0] != "="})
    return "the prompt holds most of a short memory" if quoted else None


def _is_echo(store: StoreReader, query: Query, each: Candidate) -> bool:
    """Words that only the person uses, and that no answer takes up, steer the work in whatever language."""
    row = each.row
    if row.kind != layout.TURN or len(query.said) > _LONGEST_STEERING or any(term.identifier for term in each.matched):
        return False
    in_answer = analysis.term_counts(sides.answer_or_output(store, row))
    if any(term.is_keyword and term.text in in_answer for term in each.matched):
        return False
    session = Where(session=row.session, kind=layout.TURN)
    follows_another = bool(row.session and store.beside(row, session, later=False, limit=1))
    return follows_another and len(sides.prompt_or_input(store, row)) <= 2 * len(query.text)


def _lacks_phrase(store: StoreReader, query: Query, each: Candidate) -> bool:
    """A prompt that quotes a phrase is about that phrase, and not about its words."""
    if not query.phrases or _is_statement(each):
        return False
    text = " ".join(analysis.words_in(_best_chunk(store, each)))
    return not any(phrase in text for phrase in query.phrases)


def _is_statement(each: Candidate) -> bool:
    return each.row.size <= _SHORT_MEMORY or each.row.kind == layout.NOTE


def _best_chunk(store: StoreReader, each: Candidate) -> str:
    """Spelled as the index and the terms have it."""
    return as_text(analysis.readable(store.chunk_at(each.row, each.offset)[1]))


def _narrowed(store: StoreReader, each: Candidate) -> Candidate:
    request = as_text(analysis.readable(sides.prompt_or_input(store, each.row, _SHORT_MEMORY)))
    return _with_only(each, standing_together(each.matched, request, _best_chunk(store, each)))


def _with_only(each: Candidate, terms: list[Term]) -> Candidate:
    """Its score shrinks with the weight of the terms that it loses."""
    narrowed = Candidate(each.row, each.offset, each.text_score, each.chunk)
    narrowed.matched = terms
    narrowed.similarity = each.similarity
    narrowed.score = each.score * sum(term.mass for term in terms) / (sum(term.mass for term in each.matched) or 1)
    return narrowed
