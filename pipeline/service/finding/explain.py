"""Why a recall gave what it gave."""

from typing import Any

from membrick.config.base import times
from membrick.pipeline.recall.request import Answer
from membrick.pipeline.recall.select import gate

_SHOWN = 10
_MOST_UNKNOWN = 30


def explanation(answer: Answer) -> dict[str, Any]:
    """What `recall --explain --json` prints."""
    given = {memory for each in answer.reply["injections"] for memory in each["ids"]}
    reason = "; ".join(each["reason"] for each in answer.reply["injections"])
    found = answer.recall
    query = found.query if found else None
    return {
        "context": answer.reply["context"],
        "gate": reason if given else f"silent: {reason}",
        "read_as": query and ("question" if query.is_question else "task"),
        "terms": [
            {"term": term.text, "weight": round(term.mass, 2), "telling": term.is_keyword}
            for term in (query.terms if query else ())
        ],
        "unknown_terms": [term.text for term in (query.keywords if query else ()) if not term.frequency][
            :_MOST_UNKNOWN
        ],
        "period": query and query.period and [times.iso(query.period.start), times.iso(query.period.end)],
        "sessions": [
            {
                "session_id": each.session,
                "score": round(each.score, 3),
                "cosine": round(each.cosine, 3),
                "shared": each.shared,
            }
            for each in (found.sessions if found else ())
        ],
        "candidates": [
            {
                "id": each.row.id,
                "kind": each.row.kind,
                "score": round(each.score, 3),
                "text_score": round(each.text_score, 3),
                "similarity": each.similarity and round(each.similarity, 3),
                "share": round(gate.share(found.query, each), 3),
                "matched": [term.text for term in each.matched],
                "shown": each.row.id in given,
            }
            for place, each in enumerate(found.ranked)
            if place < _SHOWN or each.row.id in given
        ]
        if found
        else [],
    }
