"""Why a recall gave what it gave."""

from typing import Any

from membrick.config.base import times
from membrick.pipeline.recall.request import Answer
from membrick.pipeline.recall.select.score import Judged

_MOST_CANDIDATES = 10
_MOST_UNKNOWN_TERMS = 30


def explanation(answer: Answer) -> dict[str, Any]:
    """Return the JSON object that `recall --explain --json` prints: the context, terms, candidates and scores."""
    given = {memory for each in answer.reply["injections"] for memory in each["ids"]}
    reason = "; ".join(each["reason"] for each in answer.reply["injections"])
    found = answer.recall
    query = found.query if found else None
    judged = {each.candidate: each for each in found.judged} if found else {}
    unknown_terms = [term.text for term in (query.keywords if query else ()) if not term.frequency]
    return {
        "context": answer.reply["context"],
        "gate": reason if given else f"silent: {reason}",
        "read_as": query and query.read_as,
        "terms": [
            {"term": term.text, "weight": round(term.mass, 2), "telling": term.is_keyword}
            for term in (query.terms if query else ())
        ],
        "unknown_terms": unknown_terms[:_MOST_UNKNOWN_TERMS],
        "period": query and query.period and [times.iso(query.period.start), times.iso(query.period.end)],
        "sessions": [
            {
                "session_id": each.session,
                "score": round(each.cosine, 3),
                "cosine": round(each.cosine, 3),
                "shared": each.shared,
            }
            for each in (found.sessions if found else ())
            if each.session
        ],
        "candidates": [
            {
                "id": each.row.id,
                "kind": each.row.kind,
                "score": round(each.score, 3),
                "text_score": round(each.text_score, 3),
                "similarity": each.similarity and round(each.similarity, 3),
                "share": round(found.query.share(each.keywords), 3),
                "matched": [term.text for term in each.matched],
                "shown": each.row.id in given,
                "worth": round(judged[each].score, 2) if each in judged else None,
                "inputs": _score_inputs(judged[each]) if each in judged else {},
            }
            for rank, each in enumerate(dict.fromkeys([*judged, *found.ranked]))
            if rank < _MOST_CANDIDATES or each.row.id in given
        ]
        if found
        else [],
    }


def _score_inputs(judged: Judged) -> dict[str, float]:
    """Return each ranking feature's nonzero contribution to a candidate's score, by name, largest magnitude first."""
    by_size = sorted(judged.shares.items(), key=lambda share: -abs(share[1]))
    return {name: round(share, 2) for name, share in by_size if share}
