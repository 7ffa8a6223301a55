"""Notes, and the memories that are hidden."""

from starlette.responses import Response

from membrick.cli.web.pages import rules
from membrick.cli.web.visit import Visit, get, post
from membrick.pipeline.service.results import ShownEvent
from membrick.stages import layout


def listing(visit: Visit) -> Response:
    show = visit.text("show")

    def events(start: int, end: int) -> list[ShownEvent]:
        kind = None if show == "hidden" else layout.NOTE
        found = visit.service.list(limit=end, kind=kind, hidden=show == "hidden", pinned=show == "pinned")
        return visit.service.events(*(memory.id for memory in found[start:]))

    return visit.render(
        "notes.html", page=visit.page(events), fits=rules.fitting(visit), proposals=visit.service.proposals()
    )


def remember(visit: Visit) -> Response:
    """A new note, or with `supersedes` a correction."""
    corrected = visit.choice("supersedes")
    pin = bool(visit.text("pin"))
    user = bool(visit.text("user"))
    before = rules.fitting(visit) if pin or corrected else {}
    note = visit.service.remember(visit.text("text"), supersedes=corrected, pin=pin, user=user)
    outcome = rules.outcome(visit, note.id, before) if note.pinned else {"done": "saved"}
    if corrected and outcome["done"] in ("saved", "pinned"):
        outcome = {"done": "corrected"}
    return visit.go("/rules" if visit.text("back") == "/rules" else "/notes", at=note.id, **outcome)


ROUTES = [get("/notes", listing), post("/remember", remember)]
