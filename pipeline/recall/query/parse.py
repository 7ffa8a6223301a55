"""A prompt as weighted terms."""

from __future__ import annotations

import math
from functools import cache

from membrick.pipeline.index import analysis
from membrick.pipeline.index.reader import EXACT, MOST_TERMS, WORDS
from membrick.pipeline.recall.query import word_forms, words
from membrick.pipeline.recall.query.dates import find_period
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader, Weighted

_LONGEST_PROMPT = 400_000
_MOST_LOOKUPS = 20_000
_OTHER_FORM_WEIGHT = 0.4
_SMALL_WEIGHT = 0.5
_SETTING_WEIGHT = 0.2
_EXACT_WEIGHT = 0.7

_FOLD, _STEM = analysis.folding_analyzer(), analysis.words_analyzer()
_CHATTER_STEMS = frozenset(_STEM.analyze(" ".join(words.CHATTER)))
_ROUTINE_STEMS = frozenset(_STEM.analyze(" ".join(words.ROUTINE)))


@cache
def _families() -> dict[str, list[str]]:
    """Each stem's family, from one call of the stemmer."""
    found = iter(_STEM.analyze(" ".join(map(" ".join, word_forms.FAMILIES))))
    return {
        form: family for family in [[next(found) for _ in forms] for forms in word_forms.FAMILIES] for form in family
    }


def plain_words(text: str) -> list[str]:
    """Lower case and no accents, but not stemmed."""
    return _FOLD.analyze(text)


def stems(plain: list[str]) -> list[str]:
    found = _STEM.analyze(" ".join(plain))
    if len(found) == len(plain):
        return found
    return ["".join(_STEM.analyze(word)) for word in plain]  # folding made punctuation out of some letter


class Term:
    """`telling` is false for chatter. `identifier` marks a spelling that only code has, like `E1234` or `max_age`."""

    __slots__ = ("field", "forms", "frequency", "identifier", "idf", "telling", "text", "weight", "word")

    def __init__(self, field: str, text: str, word: str, *, telling: bool, identifier: bool) -> None:
        self.field, self.text, self.word, self.telling, self.identifier = field, text, word, telling, identifier
        self.weight = _EXACT_WEIGHT if field == EXACT else _SETTING_WEIGHT if word in words.LANGUAGES else 1.0
        self.forms: dict[str, float] = {}  # those that the index has, each with its weight
        self.frequency = 0
        self.idf = 0.0

    @property
    def mass(self) -> float:
        return self.weight * self.idf

    @property
    def needle(self) -> str:
        """What to look for in lower-case text: as much of the word as its other forms share."""
        if self.field == EXACT:
            return self.word.lower()
        return next(
            (self.text[:n] for n in range(len(self.text), 0, -1) if self.word.startswith(self.text[:n])), self.word
        )


class Query:
    """`terms` are those searched for: the most telling that the index knows. `unknown` are those it has never seen."""

    def __init__(self, prompt: str, reader: IndexReader, now: int) -> None:
        if len(prompt) > _LONGEST_PROMPT:
            prompt = f"{prompt[: _LONGEST_PROMPT // 2]} {prompt[-_LONGEST_PROMPT // 2 :]}"
        text = analysis.readable(encode(prompt))
        said = plain_words(analysis.spaced(text, singles=False))
        self.now = now
        self.documents = reader.documents
        self.length = len(said)
        self.period = find_period(said, now) if len(said) <= 80 else None  # a date in a pasted log is not a request
        self.asks = prompt.rstrip().endswith(("?", "？")) or not words.QUESTION.isdisjoint(said[:3])
        self.about_us = not words.SHARED_PAST.isdisjoint(said)
        self.looks_back = not words.RECAP.isdisjoint(said) or (self.asks and not words.PAST_WORK.isdisjoint(said))
        how_to = not words.QUESTION.isdisjoint(said[:1]) and words.AT_HAND.isdisjoint(said)
        chatter = _CHATTER_STEMS - _ROUTINE_STEMS if how_to else _CHATTER_STEMS
        every = _terms(text, said, chatter, self.period.words if self.period else [])[:_MOST_LOOKUPS]
        for term in every:
            self._look_up(
                term, reader, with_forms=len(every) <= MOST_TERMS and term.field == WORDS and not term.identifier
            )
        known = [term for term in every if term.frequency]
        self.terms = sorted(known, key=lambda term: -term.mass)[:MOST_TERMS]
        self.unknown = [term for term in every if not term.frequency and term.field == WORDS]

    def _look_up(self, term: Term, reader: IndexReader, *, with_forms: bool) -> None:
        term.frequency = reader.frequency(term.field, term.text)
        if term.frequency:
            term.forms[term.text] = term.weight
        others = [*_families().get(term.text, ()), *word_forms.by_spelling(term.text, reader)] if with_forms else []
        counts = {form: count for form in others if form != term.text and (count := reader.frequency(WORDS, form))}
        term.frequency = term.frequency or sum(counts.values())
        term.idf = self._idf(term.frequency)
        for form, count in counts.items():  # however rare another form is, it counts for less than the word itself
            term.forms[form] = term.weight * _OTHER_FORM_WEIGHT * min(1, term.idf / self._idf(count))

    def _idf(self, frequency: int) -> float:
        """As BM25 has it. A frequency also counts deleted chunks, so it can exceed the number of documents."""
        return math.log(1 + (max(0, self.documents - frequency) + 0.5) / (frequency + 0.5))

    def weighted(self) -> list[Weighted]:
        return [(term.field, term.forms) for term in self.terms]

    def among(self, bits: int) -> list[Term]:
        return [term for n, term in enumerate(self.terms) if bits >> n & 1]


def _terms(text: bytes, said: list[str], chatter: frozenset[str], dated: list[str]) -> list[Term]:
    exact: dict[str, None] = {}
    inner: list[bytes] = []
    coded: set[str] = set()
    for token in analysis.tokens(text):
        parts, spellings = analysis.shape(token)
        inner.append(parts)
        exact |= dict.fromkeys(spellings.decode().split())
        if len(token) >= 4 and token.isalnum():
            coded.add(token.decode().lower())
    distinct = list(dict.fromkeys(said + plain_words(b" ".join(inner).decode())))
    meant = [
        word for word in distinct if word not in words.STOP and (len(word) > 1 or not word.isascii() or word.isdigit())
    ]
    terms: dict[str, Term] = {}
    for word, stem in zip(meant or distinct, stems(meant or distinct), strict=True):
        telling = bool(meant) and stem not in chatter and word not in dated and not (word.isdigit() and len(word) < 3)
        terms.setdefault(stem, Term(WORDS, stem, word, telling=telling, identifier=telling and word in coded))
    small = sorted(words.SMALL.intersection(said)) if meant else []
    for word, stem in zip(small, stems(small), strict=True):
        terms.setdefault(stem, Term(WORDS, stem, word, telling=False, identifier=False)).weight = _SMALL_WEIGHT
    spelled = [Term(EXACT, word, word, telling=_is_code(word), identifier=_is_code(word)) for word in exact]
    return [*terms.values(), *spelled]


def _is_code(spelling: str) -> bool:
    """Not `double-check`, `and/or`, `e.g` or `README.md`, which are how people write."""
    pieces = plain_words(spelling)
    everyday = all(piece in words.STOP or piece in words.CHATTER or len(piece) < 3 for piece in pieces)
    return "_" in spelling or spelling.startswith("--") or spelling.count(".") > 1 or not everyday
