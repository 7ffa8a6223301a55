"""Whether a later turn goes on with a matter, or changes what was said on it. These are functions of plain text."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from membrick.pipeline.index import analysis, words

_LINKS = ("for", "of", "in", "on")
_TERSE_WORDS = 24  # a longer reply holds a word such as "now" or "not" by chance
_RESTATEMENT_WORDS = 50
_OPENING_WORDS = 8  # in which a reply shows what it refers to
_FEW_SUBJECTS = 45  # with more, a turn shares some with any other
_SAME_MATTER = 0.3  # a share of a turn's subjects
_SAME_STATEMENT = 0.4
_STILL_ASKED = 0.6
_ADVISING = frozenset("suggest recommend propose would could should option options consider".split())
_NO_NAMES = words.STOP | words.CHANGE
_EMPTY = frozenset(analysis.stems(list(words.STEERING)))


class Statement:
    """The words of a memory's prompt (`said`) and answer. Its `subjects` are the stems that can name a topic.

    `raised` are the subjects of the prompt, and `answered` those of the answer.
    """

    def __init__(self, said: str, answer: str = "") -> None:
        self.said = analysis.words_in(said)
        self.words = self.said + analysis.words_in(answer)
        self.asks = said.rstrip().endswith(("?", "？"))
        self.ends_asking = "?" in answer[-120:] or "？" in answer[-120:]
        self.advises = not _ADVISING.isdisjoint(self.words[len(self.said) :])
        self.objects = not self.asks and not words.OBJECTION.isdisjoint(self.said[:_TERSE_WORDS])
        self.is_opposed = self.objects or (not self.asks and not words.CHANGE.isdisjoint(self.said[1:]))
        self.raised = _subjects(self.said)
        self.answered = _subjects(self.words[len(self.said) :])
        self.subjects = self.raised | self.answered
        self.is_long = len(self.subjects) > _FEW_SUBJECTS

    @cached_property
    def numbers(self) -> set[str]:
        """Return the words of the prompt and the answer that start with a digit."""
        return {word for word in self.words if word[0].isdigit()}

    @cached_property
    def stems(self) -> list[str]:
        """Return each word's stem in order, with "" for a number or a word that can name nothing."""
        pairs = zip(self.words, analysis.stems(self.words), strict=True)
        return ["" if word in _NO_NAMES or word[0].isdigit() else stem for word, stem in pairs]

    def qualifiers(self) -> set[tuple[str, str]]:
        """Return (head, qualifier) stems such as (limit, upload), from "upload limit" or "limit for the uploads"."""
        stems = self.stems
        pairs = {(head, qualifier) for qualifier, head in pairwise(stems)}
        for at, word in enumerate(self.words[1:-1], 1):
            if word in _LINKS:
                pairs.add((stems[at - 1], stems[at + 1] or "".join(stems[at + 2 : at + 3])))
        return {pair for pair in pairs if all(pair)}


def disputes(reply: Statement, turn: Statement) -> bool:
    """Return True if `reply`, the turn right after `turn`, explicitly objects to it, even without naming the topic."""
    if not reply.said or reply.said[0] in words.CONSENT:
        return False
    if reply.said[0] in words.OBJECTION:
        return True
    is_invited = turn.asks or turn.advises or not words.POINTING_BACK.isdisjoint(reply.said[:_OPENING_WORDS])
    return reply.is_opposed and is_invited and len(reply.said) <= _TERSE_WORDS


def goes_on(reply: Statement, matter: set[str]) -> bool:
    """Return True if the turn `reply` stays on the topic whose word stems are `matter`.

    It must have more of those stems than new ones; a new stem counts only if both its prompt and its answer use it.
    """
    kept = reply.subjects & matter
    opened = (reply.raised & reply.answered) - matter
    return len(kept) > len(opened) and (not reply.is_long or _share(kept, reply) >= _SAME_MATTER)


def drifts(reply: Statement, first: Statement, asked: set[str]) -> bool:
    """Return True if the later turn `reply` has left the query's topic, and it or the earlier turn `first` is long.

    That is, it lacks too many of the query's word stems (`asked`) that `first` has. Other words are not compared, since
    any two long turns of one job have words in common.
    """
    return (first.is_long or reply.is_long) and leaves(reply.subjects, first, asked)


def leaves(stems: set[str], first: Statement, asked: set[str]) -> bool:
    """Return True if a later turn, given as its word `stems`, has moved off the topic of the turn `first`.

    That is, it repeats too few of the query's word stems (`asked`) that occur in `first`.
    """
    wanted = first.subjects & asked
    return len(stems & wanted) <= _STILL_ASKED * len(wanted)


def may_reply(reply: Statement, turn: Statement) -> bool:
    """Return True if `reply`, the next turn, may accept or reject `turn`. Thanks and questions do not count."""
    if not reply.said or reply.said[0] in words.CONSENT:
        return bool(reply.said) and (turn.ends_asking or turn.advises)
    if reply.asks or reply.said[0] in words.SOCIAL or not turn.answered:
        return False
    follows_work = not turn.asks and reply.raised.isdisjoint(reply.answered)  # and opens no matter of its own
    return turn.ends_asking or turn.advises or follows_work or not reply.subjects.isdisjoint(turn.subjects)


def withdraws(later: Statement, advice: Statement, rare: set[str]) -> bool:
    """Return True if the turn `later` briefly rejects the earlier turn's `advice`, as in "drop the Redis idea".

    It may come at any later time, but must use one of `rare`: the advice's word stems that few memories have.
    """
    return advice.advises and later.objects and len(later.said) <= _TERSE_WORDS and bool(later.raised & rare)


def amends(later: Statement, earlier: Statement, matter: set[str], asked: set[str]) -> bool:
    """Return True if the memory `later` revises a statement in `earlier` on the query's topic (word stems `asked`).

    `matter` holds the topic stems of `earlier` and of its latest follow-up.
    """
    if not later.subjects & matter & asked or (later.asks and later.words == later.said):
        return False
    shared = later.subjects & matter
    if len(shared) >= 4 and not later.asks and _share(shared, later) >= _SAME_STATEMENT:
        return later.raised != earlier.raised and not drifts(later, earlier, asked)  # a retry amends nothing
    if len(later.words) > _RESTATEMENT_WORDS or earlier.is_long:
        return False
    overlap = len(shared) / (min(len(later.subjects), len(earlier.subjects)) or 1)
    has_other_value = bool(later.numbers - earlier.numbers and earlier.numbers - later.numbers)
    if not later.objects and words.CHANGE.isdisjoint(later.words):
        return has_other_value and len(shared) >= 2 and overlap >= 2 * _SAME_MATTER
    return (len(shared) >= 2 or has_other_value) and overlap >= _SAME_MATTER


def is_rival(later: Statement, earlier: Statement, asked: set[str]) -> bool:
    """Return True if `later` is about a similar but different thing than `earlier`, given the query's stems `asked`.

    Examples: "avatar limit" versus "upload limit", or "worker 2" versus "worker 1".
    """
    if len(later.words) > _RESTATEMENT_WORDS or len(earlier.words) > _RESTATEMENT_WORDS:
        return False
    if later.numbers and (earlier.numbers & asked) - later.numbers:
        return True
    heads = {head for head, word in earlier.qualifiers() if word in asked and word not in later.stems}
    return any(head in heads and word not in {*earlier.stems, *asked} for head, word in later.qualifiers())


def _subjects(said: list[str]) -> set[str]:
    """Return the stems of those words that can name a topic: no numbers, stop words or steering words."""
    return set(analysis.stems([word for word in set(said) - _NO_NAMES if not word[0].isdigit()])) - _EMPTY - {""}


def _share(some: set[str], statement: Statement) -> float:
    """Return `len(some)` divided by the number of topic words in `statement`, or by 1 if it has none."""
    return len(some) / (len(statement.subjects) or 1)
