"""One memory as it is stored, and the marks that a person can put on it."""

from collections.abc import Callable

from starlette.responses import Response
from starlette.routing import Route

from membrick.cli.web.visit import Visit, get, post
from membrick.pipeline.service.api import MemoryService

_PAGE_BYTES = 65_536


def memory(visit: Visit) -> Response:
    text = visit.service.text_page(visit.text("id"), offset=visit.number("offset"), limit=_PAGE_BYTES)
    return visit.render("memory.html", memory=text, step=_PAGE_BYTES, stems=visit.text("mark").split())


def _marking(path: str, mark: Callable[[MemoryService, str], None], done: str) -> Route:
    def action(visit: Visit) -> Response:
        mark(visit.service, visit.text("id"))
        return visit.go_back(done=done)

    return post(path, action)


ROUTES = [
    get("/memory", memory),
    _marking("/pin", MemoryService.pin, "pinned"),
    _marking("/unpin", MemoryService.unpin, "unpinned"),
    _marking("/hide", MemoryService.hide, "hidden"),
    _marking("/restore", MemoryService.restore, "restored"),
]
