"""Forgetting, in three steps: choose, look, and say yes. What goes is what was shown, whatever has come since.

Choosing is a POST, since it stores what is queued, and since the text to forget must stay out of the browser's history.
"""

import secrets

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.config.base.errors import InputError
from membrick.pipeline.service.results import as_datetime


def choose(visit: Visit) -> Response:
    """Find the memories that match the forget form, save them as a preview, and redirect to the confirmation page.

    The form's `back` is the page to return to; `after` replaces it if erasing would remove that page.
    """
    key = secrets.token_hex(8)
    visit.site.previews[key] = visit.service.preview_forget(
        *visit.argument("id").split(),
        session_id=visit.choice("session"),
        matching=visit.argument("matching").strip() or None,
        before=visit.midnight("before"),
        shown=0,  # the page reads the text afresh, so none is kept here that is forgotten elsewhere
    )
    return visit.go("/forget", choice=key, back=visit.argument("back"), after=visit.argument("after"))


def show_preview(visit: Visit) -> Response:
    """Render the memories about to be forgotten, from the saved preview whose key is the `choice` argument.

    If there is no such preview, render the form for choosing memories.
    """
    if (preview := visit.site.previews.get(visit.argument("choice"))) is None:
        return visit.render("forget_form.html")
    ids = (*preview.user_ids, *preview.ids)
    page = visit.page(lambda start, end: visit.service.events(*ids[start:end]))
    words = preview.selection.matching
    return visit.render(
        "forget.html",
        preview=preview,
        page=page,
        words=words,
        before=None if preview.selection.before is None else as_datetime(preview.selection.before),
        matches=visit.service._matches([event.id for event in page.items], words) if words else {},
        team_files=visit.service._team_files_holding(words) if words else [],
    )


def erase(visit: Visit) -> Response:
    """Forget the memories in the saved preview whose key is the `choice` argument, and redirect back with the count.

    Raise `InputError` if that preview was already carried out or cancelled.
    """
    if (preview := visit.site.previews.get(visit.argument("choice"))) is None:
        raise InputError("that choice has been carried out or cancelled", "Choose again under Forget.")
    backed_up = visit.service._roots_with_backups()
    count = visit.service.forget_previewed(preview)
    visit.site.previews.pop(visit.argument("choice"), None)
    outcome = "forgot" if count else "none_left"
    if (words := preview.selection.matching) and visit.service._team_files_holding(words):
        outcome = "forgot_but_for_the_team"
    elif backed_up - visit.service._roots_with_backups():
        outcome = "forgot_with_backups"
    return visit.go_back(visit.argument("after"), done=outcome, count=count)


def cancel(visit: Visit) -> Response:
    """Cancel a pending deletion of memories, whose key is the form's `choice`, and redirect to the previous page."""
    visit.site.previews.pop(visit.argument("choice"), None)
    return visit.go_back(done="kept")


ROUTES = [
    get("/forget", show_preview),
    post("/forget/choose", choose),
    post("/forget/erase", erase),
    post("/forget/cancel", cancel),
]
