"""Looking a query's terms up in the index."""

from __future__ import annotations

import math

from membrick.pipeline.index.reader import MOST_TERMS, WORDS
from membrick.pipeline.recall.query import word_forms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader, Weighted
    from membrick.pipeline.recall.query.parse import Query, Term

_OTHER_FORM_WEIGHT = 0.4
# among a few memories every known word looks common
_FEW_DOCUMENTS = 20
_LEAST_IDF = 1.5
_MOST_POSTINGS = 120_000  # bounds a search's time however large the store
_LEAST_TERMS = 3


def weigh(query: Query, index: IndexReader) -> None:
    """Look up each of a query's terms in the index, and set `query.terms` to those found, the weightiest first."""
    query.documents = index.documents
    for term in query.every:
        _look_up(term, index, with_forms=len(query.every) <= MOST_TERMS and term.field == WORDS and not term.identifier)
    query.terms = sorted((term for term in query.every if term.frequency), key=lambda term: -term.mass)[:MOST_TERMS]


def weighted(terms: list[Term]) -> list[Weighted]:
    """Convert search terms to the (index field, {word form: weight}) pairs that `IndexReader.best` takes."""
    return [(term.field, term.forms) for term in terms]


def affordable(terms: list[Term]) -> list[Term]:
    """Return the leading terms whose combined number of index matches stays within `_MOST_POSTINGS`.

    The first `_LEAST_TERMS` always stay. The dropped ones are common: they cost most time and affect ranking least.
    """
    postings = 0
    for number, term in enumerate(terms):
        postings += term.frequency
        if number >= _LEAST_TERMS and postings > _MOST_POSTINGS:
            return terms[:number]
    return terms


def is_rare(frequency: int, documents: int) -> bool:
    """Return whether a term that `frequency` of the `documents` have is rare: in at most 3, or 1 in 100."""
    return frequency <= max(3, documents // 100)


def _look_up(term: Term, index: IndexReader, *, with_forms: bool) -> None:
    """Fill in a term's frequency, rarity and indexed forms. `with_forms` adds others, such as "bought" for "buy"."""
    term.frequency = index.frequency(term.field, term.text)
    term.forms = {term.text: term.weight} if term.frequency else {}
    others = word_forms.other_forms(term.text, index) if with_forms else []
    counts = {form: count for form in others if (count := index.frequency(WORDS, form))}
    term.frequency = term.frequency or sum(counts.values())
    term.idf = _idf(term.frequency, index.documents)
    term.rare = is_rare(term.frequency, index.documents)
    for form, count in counts.items():  # however rare another form is, it counts for less than the word itself
        term.forms[form] = term.weight * _OTHER_FORM_WEIGHT * min(1, term.idf / _idf(count, index.documents))


def _idf(frequency: int, documents: int) -> float:
    """Return a term's rarity, as in BM25. A frequency also counts deleted chunks, so it can exceed the documents."""
    idf = math.log(1 + (max(0, documents - frequency) + 0.5) / (frequency + 0.5))
    return max(idf, _LEAST_IDF) if documents < _FEW_DOCUMENTS else idf
