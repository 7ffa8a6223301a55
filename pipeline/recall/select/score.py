"""Whether a memory is worth the agent's attention: one fitted score, as a function of plain records.

The score is a weighted sum of inputs, and a memory is given if it is above 0. `make fit` writes `weights.json`.
"""

from __future__ import annotations

import math
import os

from membrick.config.base import jsontext
from membrick.pipeline.index import words
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.sessions import SessionMatch

TASK = "task"
QUESTION = "question"
WITH_MODEL = "question, with the model"
LIKENESS = "session like the conversation"
WEIGHTS_FILE = os.path.join(os.path.dirname(__file__), "weights.json")
with open(WEIGHTS_FILE, "rb") as _file:
    WEIGHTS: dict[str, dict[str, float]] = jsontext.loads(_file.read())

# The weights were fitted on stores between these sizes.
_SMALL_STORE_CHUNKS = 5
_LARGE_STORE_CHUNKS = 5000
_STANDS_ALONE = 0.3  # with more of its weight in the conversation, a question is about the work at hand
_LONG_PROMPT_KEYWORDS = 60
_STATEMENT_BYTES = 400  # a memory up to this size says one thing
_SPREAD = 4  # brings a difference of cosines to about the range of the other inputs


class Judged:
    """A candidate with its score, and each input's share in it. The weights depend on how the prompt is `read_as`."""

    def __init__(self, query: Query, candidate: Candidate, inputs: dict[str, float]) -> None:
        self.candidate = candidate
        self.inputs = inputs
        self.read_as = TASK
        stands_alone = inputs["in the conversation already"] < _STANDS_ALONE or inputs["points at the past"]
        if query.is_question and stands_alone:
            self.read_as = QUESTION if candidate.similarity is None else WITH_MODEL
        self.shares = {name: weight * inputs[name] for name, weight in WEIGHTS[self.read_as].items()}
        self.score = sum(self.shares.values())


def of_prompt(query: Query, known: set[Term]) -> dict[str, float]:
    """Return the scoring features, by name, that depend only on the prompt and the store's size.

    `known` holds the prompt's keywords that have already come up in the session.
    """
    return {
        "base": 1,
        "in the conversation already": query.share(known),
        "points at the past": not words.LOOKING_BACK.isdisjoint(query.said),
        "long prompt": min(1, len(query.keywords) / _LONG_PROMPT_KEYWORDS),
        "store size": math.log(min(max(query.documents, _SMALL_STORE_CHUNKS), _LARGE_STORE_CHUNKS)),
    }


def of_memory(
    query: Query, each: Candidate, match: SessionMatch, opening: set[str], known: set[Term], usual_meaning: float
) -> dict[str, float]:
    """Return {feature name: value} for scoring the candidate memory `each` and its session `match`.

    `opening` has its prompt's first word stems; `known` has the query terms already seen in this conversation.
    Embedding similarity gets a bonus if query words are not indexed, but only above the median `usual_meaning`,
    since all texts of one project are somewhat alike.
    """
    brevity = min(1, _STATEMENT_BYTES / (each.row.size or 1))
    together = query.share(each.together)
    unknown = query.share(term for term in query.keywords if not term.frequency)
    meaning = each.similarity or 0
    return {
        "words together": together,
        "two words": len(each.together) >= 2,
        "words far apart": len(each.together) < 2 < len(each.keywords),
        "BM25": min(each.text_score / (sum(term.idf for term in query.keywords[:100]) or 1), 1.5),
        "unknown words": unknown,
        "identifier among unknown words": each.has_identifier * brevity * unknown,
        "identifier with the other words": each.has_identifier * together * query.is_search,
        "opening in the prompt": len(opening & query.stems) / (len(opening) + 2),
        "session size": math.log(1 + len(match.vector.strengths)),
        "words in the session": math.log(1 + match.shared),
        "note": each.row.kind == layout.NOTE,
        "tool output": each.row.kind in layout.TOOL_KINDS,
        "short memory": brevity * (len(each.together) >= 2),
        "short memory with no new word": brevity * (bool(each.together) and known.issuperset(each.together)),
        "meaning": meaning,
        "stands out by meaning": _SPREAD * max(0, meaning - usual_meaning) * brevity * unknown,
    }
