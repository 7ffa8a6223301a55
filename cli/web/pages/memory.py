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
    """Render a page of the stored text of the memory named by `id`, from the byte `offset`.

    From a search, `offset` is where the match is. The page then starts earlier, so that its surroundings show.
    """
    stems = visit.argument("mark").split()
    offset = visit.number("offset")
    if visit.argument("line"):
        offset = max(0, offset - _PAGE_BYTES // 2)
    try:
        text = visit.service.text_page(visit.argument("id"), offset=offset, limit=_PAGE_BYTES)
    except UnknownIdError:
        return visit.render("no_memory.html")
    is_rule = text.pinned and not (text.hidden or text.superseded_by)
    fits = rules.fits_in_brief(visit) if is_rule else {}
    return visit.render("memory.html", memory=text, step=_PAGE_BYTES, stems=stems, fits=fits)


def pin(visit: Visit) -> Response:
    """Pin the note `id` as a rule, and redirect back with a notice of whether it fits in the session-start context."""
    before = rules.fits_in_brief(visit)
    visit.service.pin(visit.argument("id"))
    return visit.go_back(**rules.notice_for_new_rule(visit, visit.service.get(visit.argument("id")).id, before))


def _mark_route(path: str, mark: Callable[[MemoryService, str], None], done: str) -> Route:
    """Return a POST route at `path` that changes one memory, for example by hiding it, and then redirects back.

    `mark(service, id)` makes the change, and `done` names the confirmation message to show afterwards.
    """

    def action(visit: Visit) -> Response:
        """Apply the route's change (`mark`), such as hiding, to the memory with the form's `id`, and redirect back."""
        mark(visit.service, visit.argument("id"))
        return visit.go_back(done=done)

    return post(path, action)


ROUTES = [
    get("/memory", memory),
    post("/pin", pin),
    _mark_route("/unpin", MemoryService.unpin, "unpinned"),
    _mark_route("/hide", MemoryService.hide, "hidden"),
    _mark_route("/restore", MemoryService.restore, "restored"),
]
