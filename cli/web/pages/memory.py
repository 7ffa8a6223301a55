"""One memory as it is stored, and the marks that a person can put on it."""

from collections.abc import Callable

from starlette.responses import Response
from starlette.routing import Route

from membrick.cli.web.pages import rules
from membrick.cli.web.visit import Visit, get, post
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.reading import UnknownIdError

_PAGE_BYTES = 65_536


def memory(visit: Visit) -> Response:
    """The page of one memory.

    From a search, `offset` is where the match is. The page then starts earlier, so that its surroundings show.
    """
    stems = visit.text("mark").split()
    offset = visit.number("offset")
    if visit.text("line"):
        offset = max(0, offset - _PAGE_BYTES // 2)
    try:
        text = visit.service.text_page(visit.text("id"), offset=offset, limit=_PAGE_BYTES)
    except UnknownIdError:
        return visit.render("no_memory.html")
    is_rule = text.pinned and not (text.hidden or text.superseded_by)
    fits = rules.fitting(visit) if is_rule else {}
    return visit.render("memory.html", memory=text, step=_PAGE_BYTES, stems=stems, fits=fits)


def pin(visit: Visit) -> Response:
    before = rules.fitting(visit)
    visit.service.pin(visit.text("id"))
    return visit.go_back(**rules.outcome(visit, visit.service.get(visit.text("id")).id, before))


def _marking(path: str, mark: Callable[[MemoryService, str], None], done: str) -> Route:
    def action(visit: Visit) -> Response:
        mark(visit.service, visit.text("id"))
        return visit.go_back(done=done)

    return post(path, action)


ROUTES = [
    get("/memory", memory),
    post("/pin", pin),
    _marking("/unpin", MemoryService.unpin, "unpinned"),
    _marking("/hide", MemoryService.hide, "hidden"),
    _marking("/restore", MemoryService.restore, "restored"),
]
