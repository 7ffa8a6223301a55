"""Comparing excerpts with each other: which are the same, and which is the later word on one subject."""

from __future__ import annotations

from itertools import pairwise

from membrick.pipeline.index import analysis
from membrick.pipeline.index.reader import EXACT
from membrick.pipeline.recall.query import words
from membrick.pipeline.recall.query.parse import plain_words, stems
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank import Candidate

_LINKS = ("for", "of", "in", "on")
_LABELS = ("user", "assistant", "input", "result")


class ParsedExcerpt:
    """A candidate's excerpt, analysed once."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.words = plain_words(analysis.spaced(candidate.excerpt.encode(), singles=False))
        self.corrects = not words.CHANGE.isdisjoint(self.words)
        self.objects = not words.OBJECTION.isdisjoint(self.words[:3]) and self.words[0] == "user"
        self._subject: list[str] | None = None

    @property
    def subject(self) -> list[str]:
        """A stem for each word that can name a subject, and "" in place of each other word."""
        if self._subject is None:
            self._subject = [
                "" if word in words.STOP or word in words.CHANGE or word in _LABELS or word[0].isdigit() else stem
                for word, stem in zip(self.words, stems(self.words), strict=True)
            ]
        return self._subject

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


def is_repeat(one: ParsedExcerpt, other: ParsedExcerpt) -> bool:
    """The same words; or, for tool output, a rerun that differs in little but its numbers."""
    if one.candidate.row.kind not in layout.TOOL_KINDS or other.candidate.row.kind not in layout.TOOL_KINDS:
        return one.words == other.words
    if _exact(one) != _exact(other):
        return False
    first, second = ({word for word in reading.words if not word[0].isdigit()} for reading in (one, other))
    return len(first & second) >= 0.9 * len(first | second)


def newer_first(slots: list[ParsedExcerpt], others: list[ParsedExcerpt], query: Query) -> list[ParsedExcerpt]:
    """`slots`, each moved ahead of older ones on its subject, and those of `others` that correct one of them."""
    ordered: list[ParsedExcerpt] = []
    for reading in (*slots, *(other for other in others if other.corrects)):
        ahead = next((at for at, older in enumerate(ordered) if _follows(reading, older, query)), None)
        if ahead is not None or reading in slots:
            ordered.insert(len(ordered) if ahead is None else ahead, reading)
    return ordered


def _follows(new: ParsedExcerpt, old: ParsedExcerpt, query: Query) -> bool:
    newer, older = new.candidate.row, old.candidate.row
    if newer.order <= older.order or newer.kind not in layout.TALK_KINDS or newer.superseded_by:
        return False
    if query.period and query.period.start <= older.created_at < query.period.end:
        return False  # the prompt asks about that time
    if new.objects and new.candidate.follows and new.candidate.follows.seq == older.seq:
        return True
    if not new.corrects and (
        (older.kind == layout.NOTE and newer.kind != layout.NOTE)
        or (newer.kind == layout.TURN and newer.reply_at is None)
        or _exact(old) - _exact(new)
        or _numbers(old) - _numbers(new)  # asked about worker 1, worker 2 is another thing
    ):
        return False
    asked = {term.text for term in query.terms}
    ours, theirs = set(new.subject) - {""}, set(old.subject) - {""}
    shared = ours & theirs
    if not shared & asked:
        return False
    overlap = len(shared) / min(len(ours), len(theirs))
    covers = len(shared & asked) / len(theirs & asked)
    if new.corrects:
        alike = len(shared) >= 2 and (overlap >= 0.4 or (covers >= 0.5 and overlap >= 0.25))
        alike = alike or bool(asked & new.numbered() & old.numbered())
    else:
        alike = len(shared) >= 2 and covers >= 0.5 and overlap >= (0.4 if covers == 1 else 0.6)
    return alike and not _is_rival(new, old, asked)


def _is_rival(new: ParsedExcerpt, old: ParsedExcerpt, asked: set[str]) -> bool:
    """Asked about the "upload limit", a newer "avatar limit" is another setting, however alike they read."""
    ours, theirs = set(new.subject), set(old.subject)
    heads = {head for head, word in old.qualifiers() if word in asked and word not in ours}
    return any(head in heads and word not in theirs and word not in asked for head, word in new.qualifiers())


def _exact(reading: ParsedExcerpt) -> set[str]:
    return {term.text for term in reading.candidate.matched if term.field == EXACT or term.identifier}


def _numbers(reading: ParsedExcerpt) -> set[str]:
    return {term.text for term in reading.candidate.matched if term.text.isdigit()}
