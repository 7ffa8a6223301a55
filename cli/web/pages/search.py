"""Search, ranked as the command ranks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from starlette.responses import Response

from membrick.cli.web.visit import PAGE_SIZE, Visit, get
from membrick.config.base.errors import InputError
from membrick.pipeline.service.results import Hit, ShownEvent
from membrick.stages import layout

# Every page is cut from one ranking, since a search for more hits weighs more candidates and orders them anew.
_MOST_HITS = 3 * PAGE_SIZE
_WORD = re.compile(r"[a-z]+")


def search(visit: Visit) -> Response:
    """Render the search page, with a page of the hits for the query `q` under the request's filters."""
    service = visit.service
    query = visit.argument("q").strip()
    labels = service._search_labels()
    tool = visit.choice("tool")
    if tool and tool not in labels["tool"]:
        tool = next((name for name in labels["tool"] if name.casefold() == tool.casefold()), tool)
    hits: list[Hit] = []
    if query:
        hits = service.search(
            query,
            limit=_MOST_HITS,
            session_id=visit.choice("session"),
            tool=tool,
            provider=visit.choice("host"),
            kind=visit.choice("kind"),
            since=visit.midnight("since"),
        )
    return visit.render(
        "search.html",
        query=query,
        page=visit.page(lambda start, end: hits[start:end]),
        has_weaker=len(hits) == _MOST_HITS,
        with_id=_memory_with_id(visit, query),
        similar_words=_similar_words(service._unknown_words(query), hits) if query else {},
        kinds=layout.KINDS,
        labels=labels,
        tool=tool or "",
        is_empty=not hits and not service.list(limit=1),
    )


def _memory_with_id(visit: Visit, query: str) -> list[ShownEvent]:
    """Return a list of the one memory whose id is the query or starts with it, or [] if there is no such memory."""
    with suppress(InputError):
        if query.isalnum():
            return visit.service.events(visit.service.text_page(query, limit=1).id)
    return []


def _similar_words(unknown: Sequence[str], hits: Sequence[Hit]) -> dict[str, str]:
    """Return, for each query word that no memory has, the most similar word of the best hits; "" if none is close."""
    words = {word for hit in hits[:PAGE_SIZE] for word in _WORD.findall(hit.content.lower())} if unknown else set()
    missing = [word for word in unknown if word not in words]
    return {word: next(iter(get_close_matches(word, words, n=1, cutoff=0.8)), "") for word in missing}


ROUTES = [get("/search", search)]
