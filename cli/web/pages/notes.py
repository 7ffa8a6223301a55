"""Notes, and the memories that are hidden."""

from starlette.responses import Response

from membrick.cli.web.pages import rules
from membrick.cli.web.visit import Visit, get, post
from membrick.pipeline.service.results import ShownEvent
from membrick.stages import layout


def listing(visit: Visit) -> Response:
    """Render a page of the notes, or, as the `show` argument says, of the pinned notes or all hidden memories."""
    show = visit.argument("show")

    def events(start: int, end: int) -> list[ShownEvent]:
        """Return items `start` to `end` of the notes, pinned notes or hidden memories being listed, newest first."""
        kind = None if show == "hidden" else layout.NOTE
        found = visit.service.list(limit=end, kind=kind, hidden=show == "hidden", pinned=show == "pinned")
        return visit.service.events(*(memory.id for memory in found[start:]))

    return visit.render(
        "notes.html", page=visit.page(events), fits=rules.fits_in_brief(visit), proposals=visit.service.proposals()
    )


def remember(visit: Visit) -> Response:
    """Store the form's text as a note, or with `supersedes` as a correction, and redirect to the notes or the rules."""
    corrected = visit.choice("supersedes")
    pin = bool(visit.argument("pin"))
    user = bool(visit.argument("user"))
    before = rules.fits_in_brief(visit) if pin or corrected else {}
    note = visit.service.remember(visit.argument("text"), supersedes=corrected, pin=pin, user=user)
    outcome = rules.notice_for_new_rule(visit, note.id, before) if note.pinned else {"done": "saved"}
    if corrected and outcome["done"] in ("saved", "pinned"):
        outcome = {"done": "corrected"}
    return visit.go("/rules" if visit.argument("back") == "/rules" else "/notes", at=note.id, **outcome)


ROUTES = [get("/notes", listing), post("/remember", remember)]
