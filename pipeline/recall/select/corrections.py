"""Whether a later memory corrects an earlier one, or turns its advice down. These are functions of plain text."""

from __future__ import annotations

from itertools import pairwise

from membrick.pipeline.index import analysis, words

_LINKS = ("for", "of", "in", "on")
_TERSE = 24  # words; a longer reply holds one such as "now" or "not" by chance
_LONGEST_RESTATEMENT = 50
_OPENING = 8  # words, in which a reply shows what it refers to
_NEAR = 8  # words
_ADVISING = frozenset("suggest recommend propose would could should option options consider".split())
_STEERING = frozenset(analysis.stems(list(words.STEERING)))


class Statement:
    """What the person said in a memory, and what was answered."""

    def __init__(self, said: str, answer: str = "") -> None:
        self.said = analysis.words_in(said)
        self.words = self.said + analysis.words_in(answer)
        self.asks = said.rstrip().endswith(("?", "？"))
        self.ends_asking = "?" in answer[-120:] or "？" in answer[-120:]
        self.advises = not _ADVISING.isdisjoint(self.words[len(self.said) :])
        # A stem for each word that can name a subject, and "" in place of each other word.
        self.subject = [
            "" if word in words.STOP or word in words.CHANGE or word[0].isdigit() else stem
            for word, stem in zip(self.words, analysis.stems(self.words), strict=True)
        ]
        self.subjects = set(self.subject) - {""}
        self.proposed = set(self.subject[len(self.said) :]) - _STEERING - {""}

    @property
    def objects(self) -> bool:
        return not self.asks and not words.OBJECTION.isdisjoint(self.said)

    def changes(self, subjects: set[str]) -> bool:
        """Whether a word of change or of objection stands near one of these."""
        objections = len(self.said) if self.objects else 0
        return any(
            not subjects.isdisjoint(self.subject[max(0, at - _NEAR) : at + _NEAR + 1])
            for at, word in enumerate(self.words)
            if word in words.CHANGE or (word in words.OBJECTION and at < objections)
        )

    def numbers(self) -> set[str]:
        return {word for word in self.words if word[0].isdigit()}

    def numbered(self) -> set[str]:
        """The subjects that a number follows, as in "port 8080" or "Python 3.12"."""
        return {stem for stem, after in zip(self.subject, self.words[1:], strict=False) if after[0].isdigit()}

    def qualifiers(self) -> set[tuple[str, str]]:
        """Pairs such as (limit, upload), from "upload limit" or "limit for the uploads"."""
        subject = self.subject
        pairs = {(head, qualifier) for qualifier, head in pairwise(subject)}
        for at, word in enumerate(self.words[1:-1], 1):
            if word in _LINKS:
                pairs.add((subject[at - 1], subject[at + 1] or "".join(subject[at + 2 : at + 3])))
        return {pair for pair in pairs if all(pair)}


def contradicts(reply: Statement, turn: Statement) -> bool:
    """Whether the very next turn objects to this one, which it need not name."""
    if not reply.said or reply.said[0] in words.CONSENT:
        return False
    if reply.said[0] in words.OBJECTION:
        return True
    invites_it = len(reply.said) <= _TERSE and (turn.asks or turn.advises)
    disputes = not words.OBJECTION.isdisjoint(reply.said) or not words.CHANGE.isdisjoint(reply.said[1:])
    return (
        disputes
        and not reply.asks
        and (invites_it or (reply.said[0] in words.POINTING_BACK and len(reply.said) <= _TERSE))
    )


def replies(reply: Statement, turn: Statement, *, after_work: bool = False) -> bool:
    """Whether the very next turn belongs with this one. `after_work`, a long turn, it is mostly just the next job."""
    if not reply.said or words.SOCIAL.issuperset(reply.said):
        return bool(reply.said) and (turn.ends_asking or (turn.advises and not after_work))
    if after_work:
        return not reply.asks and (turn.ends_asking or turn.advises) and len(reply.said) <= _TERSE
    if turn.ends_asking:
        return True
    points_back = not words.POINTING_BACK.isdisjoint(reply.said[:_OPENING])
    return not reply.asks and (turn.advises or (points_back and (turn.asks or len(reply.said) <= _OPENING)))


def withdraws(later: Statement, advice: Statement, rare: set[str]) -> bool:
    """As in "drop the Redis idea", any time afterwards. `rare` are the advice's stems that few memories have."""
    named = set(later.subject[: len(later.said)]) & advice.proposed & rare
    return advice.advises and later.objects and len(later.said) <= _TERSE and bool(named)


def restates(later: Statement, earlier: Statement, asked: set[str]) -> bool:
    """Whether `later` gives a new value for what `earlier` says of the stems `asked`."""
    shared = later.subjects & earlier.subjects
    if len(later.words) > _LONGEST_RESTATEMENT:
        return False
    if not shared & asked or (later.asks and later.words == later.said) or _is_rival(later, earlier, asked):
        return False
    overlap = len(shared) / min(len(later.subjects), len(earlier.subjects))
    covers = len(shared & asked) / len(earlier.subjects & asked)
    if not later.changes(shared & asked):
        other_value = later.numbers() and earlier.numbers() and later.numbers().isdisjoint(earlier.numbers())
        return bool(other_value) and len(shared) >= 2 and covers >= 0.5 and overlap >= 0.6
    same_measure = bool(asked & later.numbered() & earlier.numbered())
    same_subject = len(shared) >= 2 and (overlap >= 0.4 or (covers >= 0.5 and overlap >= 0.25))
    return same_measure or same_subject


def _is_rival(later: Statement, earlier: Statement, asked: set[str]) -> bool:
    """Asked about the "upload limit", a newer "avatar limit" is another thing, as worker 2 is to worker 1."""
    if (earlier.numbers() & asked) - later.numbers():
        return True
    heads = {head for head, word in earlier.qualifiers() if word in asked and word not in later.subjects}
    return any(head in heads and word not in earlier.subjects | asked for head, word in later.qualifiers())
