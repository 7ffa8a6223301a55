"""Why a recall gave what it gave."""

from typing import Any

from membrick.config.base import times
from membrick.config.workspace import Workspace
from membrick.pipeline.recall.engine import Recall
from membrick.pipeline.service import reading


def explained(workspace: Workspace, prompt: str) -> tuple[str, dict[str, Any]]:
    """The block, and what `recall --explain --json` adds to it."""
    found = reading.recall(workspace, prompt)
    return found.context if found else "", _explanation(found)


def _explanation(found: Recall | None) -> dict[str, Any]:
    if found is None:
        return {
            "gate": "silent: nothing is stored yet",
            "terms": [],
            "unknown_terms": [],
            "period": None,
            "candidates": [],
        }
    query = found.query
    return {
        "gate": found.reason,
        "terms": [{"term": term.text, "weight": round(term.mass, 2), "telling": term.telling} for term in query.terms],
        "unknown_terms": [term.text for term in query.unknown[:30]],
        "period": query.period and [times.iso(query.period.start), times.iso(query.period.end)],
        "candidates": [
            {
                "id": each.row.id,
                "kind": each.row.kind,
                "score": round(each.score, 3),
                "text_score": round(each.text_score, 3),
                "matched": [term.text for term in each.matched],
                "shown": each in found.shown,
            }
            for place, each in enumerate(found.ranked)
            if place < 10 or each in found.shown
        ],
    }
