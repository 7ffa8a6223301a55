"""Notes, and the memories that are hidden."""

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.pipeline.service.results import ShownEvent
from membrick.stages import layout


def listing(visit: Visit) -> Response:
    show = visit.text("show")

    def events(start: int, end: int) -> list[ShownEvent]:
        kind = None if show == "hidden" else layout.NOTE
        found = visit.service.list(limit=end, kind=kind, hidden=show == "hidden", pinned=show == "pinned")
        return visit.service.events(*(memory.id for memory in found[start:]))

    return visit.render("notes.html", page=visit.page(events))


def remember(visit: Visit) -> Response:
    """A new note, or with `supersedes` a correction."""
    corrected = visit.choice("supersedes")
    pin = bool(visit.text("pin"))
    user = bool(visit.text("user"))
    note = visit.service.remember(visit.text("text"), supersedes=corrected, pin=pin, user=user)
    return visit.go("/notes", done="corrected" if corrected else "saved", at=note.id)


ROUTES = [get("/notes", listing), post("/remember", remember)]
