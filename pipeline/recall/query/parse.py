"""A prompt as a plain record: its terms, and what kind of prompt it is. Nothing here looks at a store."""

from __future__ import annotations

from functools import cached_property
from os.path import commonprefix

from membrick.config.limits import PROMPT_CHARACTERS
from membrick.pipeline.index import analysis, words
from membrick.pipeline.index.reader import EXACT, WORDS
from membrick.pipeline.recall.query.dates import Period, period_asked_about
from membrick.stages.text import encode, shorten_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_TERMS = 20_000
_LONGEST_QUESTION_WORDS = 30
_LONGEST_CHATTER_WORDS = 25
_LONGEST_ORDER_WORDS = 80
_SEARCH_WORDS = 4
_ASIDE_WEIGHT = 0.3  # of the words after a question, which mostly give a reason for it
_UNKNOWN_PAIR = 0.3  # half of the character pairs in Chinese or Thai straddle two words, so unknown ones say little
_SMALL_WEIGHT = 0.5
_SETTING_WEIGHT = 0.2
_EXACT_WEIGHT = 0.7

_STEERING = frozenset(analysis.stems(list(words.STEERING)))
_LINKS = ("https://", "http://")
_RECALLING = frozenset(["tell", "remind", "remember", "recall"])
_EMPTY = frozenset(analysis.stems(list(words.EMPTY)))


class Term:
    """One search term of a prompt: its `text` in a `field` of the index, and the `word` that it came from.

    `is_keyword` is false for a word that names no subject. `identifier` marks a spelling like `E1234` or `max_age`.
    `weigh` fills in the rest from the index.
    """

    def __init__(self, field: str, text: str, word: str, *, is_keyword: bool, identifier: bool) -> None:
        self.field = field
        self.text = text
        self.word = word
        self.is_keyword = is_keyword
        self.identifier = identifier
        self.weight = _EXACT_WEIGHT if field == EXACT else _SETTING_WEIGHT if word in words.LANGUAGES else 1.0
        self.forms: dict[str, float] = {}  # those that the index has, each with its weight
        self.frequency = 0
        self.idf = 0.0
        self.rare = False
        self.is_aside = False

    @property
    def mass(self) -> float:
        """Return how much the term counts in a match: its weight times its inverse document frequency."""
        return self.weight * self.idf

    @cached_property
    def needle(self) -> str:
        """Return the substring to search lower-case text for: the prefix that the word shares with its stem.

        For an exact spelling, or if there is no such prefix, return the whole word.
        """
        if self.field == EXACT:
            return self.word.lower()
        return commonprefix([self.text, self.word]) or self.word  # noqa: RUF071  # these are no paths


class Query:
    """A prompt parsed into search terms, and read as a question or a task.

    A question asks for a fact, which one passage holds. Anything else is a task, which a session may bear on.
    """

    def __init__(self, prompt: str, now: int) -> None:
        self.prompt = encode(shorten_middle(prompt, PROMPT_CHARACTERS)).decode().strip()
        self.now = now
        self.text = analysis.readable(self.prompt.encode())
        said = self.said = analysis.plain_words(analysis.spaced(self.text, singles=False))
        self.is_question = len(said) <= _LONGEST_QUESTION_WORDS and _is_question(self.prompt, said)
        self.phrases = _phrases(self.prompt) if len(said) <= _LONGEST_QUESTION_WORDS else []
        self.period: Period | None = (
            period_asked_about(self.prompt, now, asks=self.is_question) if len(said) <= _LONGEST_ORDER_WORDS else None
        )
        how_to = not words.QUESTION.isdisjoint(said[:1]) and words.AT_HAND.isdisjoint(said)
        unimportant = set(self.period.words if self.period else ())
        if len(said) <= _LONGEST_CHATTER_WORDS:
            unimportant |= analysis.foreign_stop_words(self.text.decode())
        if len(said) <= _LONGEST_ORDER_WORDS:
            unimportant.update(_link_prefix_words(self.prompt))
        self.every = _terms(self.text, said, _EMPTY if how_to else _STEERING, unimportant)[:_MOST_TERMS]
        self.keywords = [term for term in self.every if term.is_keyword and term.field == WORDS]  # known or not
        self.stems = {term.text for term in self.every}
        self.documents = 0  # in the index that it is weighed against
        self.terms: list[Term] = []  # those that are searched for, the weightiest first
        if self.is_question and "?" in self.prompt:
            asking = analysis.words_in(self.prompt.rpartition("?")[0])
            for term in self.keywords:
                term.is_aside = term.word in said and term.word not in asking

    @property
    def read_as(self) -> str:
        """Return "question" or "task"."""
        return "question" if self.is_question else "task"

    @property
    def is_search(self) -> bool:
        """Return True if the prompt is short enough to be a keyword search, which may then match tool output too."""
        names_code = any(term.identifier for term in self.every)
        return len(self.said) <= _SEARCH_WORDS * (3 if names_code else 1)

    def share(self, terms: Iterable[Term]) -> float:
        """Return the weight of `terms` as a fraction of that of all the prompt's keywords. Call `weigh` first."""
        return _weight(terms) / self._whole_weight

    @cached_property
    def _whole_weight(self) -> float:
        """Return the weight of all the prompt's keywords, or 1 if that is 0."""
        return _weight(self.keywords) or 1

    @property
    def without_links(self) -> str:
        """Return the prompt with its URLs removed, or unchanged if it has only URLs.

        An embedding model sees all URLs of one site as alike, so they would cause false matches.
        """
        return " ".join(word for word in self.prompt.split() if not word.startswith(_LINKS)) or self.prompt

    @property
    def is_chatter(self) -> bool:
        """Return whether the prompt has no keyword, as in "thanks" or "go on"."""
        return not any(term.is_keyword for term in self.every)


def _weight(terms: Iterable[Term]) -> float:
    """Return the total weight of search terms: the sum of their inverse document frequencies.

    Words after the question itself count less, as do character pairs (Chinese, Thai) that are not in the index.
    """
    return sum(
        term.idf
        * (_ASIDE_WEIGHT if term.is_aside else 1)
        * (_UNKNOWN_PAIR if not term.frequency and term.text >= "\u0e00" else 1)
        for term in terms
    )


def _is_question(prompt: str, said: list[str]) -> bool:
    """Return True if a prompt, whose words are `said`, is a question.

    A request for work such as "can you check?" is not one, whether it opens the prompt or ends it.
    """
    opening = [word for word in said[:4] if word not in words.SOCIAL]
    if _is_request(opening):
        return not words.QUESTION.isdisjoint(said[2:5]) and not _RECALLING.isdisjoint(said[2:3])
    sets_the_scene = opening[:1] == ["when"] and words.AUXILIARY.isdisjoint(opening[1:2])
    if not words.QUESTION.isdisjoint(opening[:2]) and not sets_the_scene:
        return True
    requests = [said[at:] for at in range(len(said)) if _is_request(said[at : at + 2])]
    asks_for_work = bool(requests) and _RECALLING.isdisjoint(requests[-1])
    return any(mark in f"{prompt} " for mark in ("? ", "?\n", "？", "؟")) and not asks_for_work


def _is_request(clause: list[str]) -> bool:
    """Return whether a list of words starts like a request for work, such as "can you"."""
    return clause[1:2] in (["you"], ["we"]) and clause[0] in words.ASKING_FOR_WORK


def _phrases(prompt: str) -> list[str]:
    """Return each phrase of several words that a prompt has in double quotes, as plain lower-case words."""
    quoted = map(analysis.words_in, prompt.replace("“", '"').replace("”", '"').split('"')[1:-1:2])
    return [" ".join(phrase) for phrase in quoted if len(phrase) > 1]


def _link_prefix_words(prompt: str) -> list[str]:
    """Return the words of a prompt's URLs except each last path segment, the only part that tells such URLs apart."""
    links = (word.rstrip("/").rpartition("/")[0] for word in prompt.split() if word.startswith(_LINKS))
    return analysis.plain_words(" ".join(link for link in links if link.count("/") > 2))


def _terms(text: bytes, said: list[str], steering: frozenset[str], unimportant: set[str]) -> list[Term]:
    """Return a prompt's search terms: the stems of its words (`said`), then exact spellings of its identifiers.

    Stems in `steering` (words that direct the agent but name no topic) and `unimportant` words are not keywords.
    """
    exact: dict[str, None] = {}
    inner: list[bytes] = []
    coded: set[str] = set()
    for token in analysis.tokens(text):
        parts, spellings = analysis.inner_words_and_spellings(token)
        inner.append(parts)
        exact |= dict.fromkeys(spellings.decode().split())
        if len(token) >= 4 and token.isalnum():
            coded.add(token.decode().lower())
    distinct = list(dict.fromkeys(said + analysis.plain_words(b" ".join(inner).decode())))
    meant = [
        word for word in distinct if word not in words.STOP and (len(word) > 1 or not word.isascii() or word.isdigit())
    ]
    terms: dict[str, Term] = {}
    for word, stem in zip(meant or distinct, analysis.stems(meant or distinct), strict=True):
        is_keyword = (
            bool(meant) and stem not in steering and word not in unimportant and not (word.isdigit() and len(word) < 2)
        )
        terms.setdefault(stem, Term(WORDS, stem, word, is_keyword=is_keyword, identifier=is_keyword and word in coded))
    small = sorted(words.SMALL.intersection(said)) if meant else []
    for word, stem in zip(small, analysis.stems(small), strict=True):
        terms.setdefault(stem, Term(WORDS, stem, word, is_keyword=False, identifier=False)).weight = _SMALL_WEIGHT
    spelled = [Term(EXACT, word, word, is_keyword=_is_code(word), identifier=_is_code(word)) for word in exact]
    return [*terms.values(), *spelled]


def _is_code(spelling: str) -> bool:
    """Return True if a compound token looks like code, such as `max_age` or `--force`.

    Return False for everyday spellings such as `double-check`, `and/or`, `e.g` and `README.md`.
    """
    pieces = analysis.plain_words(spelling)
    everyday = all(piece in words.STOP or piece in words.STEERING or len(piece) < 3 for piece in pieces)
    return "_" in spelling or spelling.startswith("--") or spelling.count(".") > 1 or not everyday
