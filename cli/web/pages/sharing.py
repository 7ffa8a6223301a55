"""The team's notes, and syncing with the person's other machines."""

from starlette.responses import Response

from membrick.cli.web.pages import rules
from membrick.cli.web.visit import Visit, get, post


def state(visit: Visit) -> Response:
    """Render the sharing page: the team's folder and notes, and the sync status of the project and the user's notes."""
    service = visit.service
    notes = service._team_note_ids()
    return visit.render(
        "sharing.html",
        team=service.team_status(),
        page=visit.page(lambda start, end: service.events(*notes[start:end])),
        fits=rules.fits_in_brief(visit) if notes else {},
        project_sync=service.sync_status(),
        user_sync=service.sync_status(user=True),
    )


def share(visit: Visit) -> Response:
    """Write the note named by `id` to the team's folder, which also switches team notes on, and redirect back."""
    was_on = visit.service.team_status()["on"]
    visit.service.share(visit.argument("id"))
    return visit.go_back(done="shared" if was_on else "shared_and_on")


def switch_team(visit: Visit) -> Response:
    """Switch the team's notes on or off, as the form's `on` says, and redirect to the sharing page."""
    on = bool(visit.argument("on"))
    visit.service.switch_team(on=on)
    return visit.go("/sharing", done="team_on" if on else "team_off")


def sync(visit: Visit) -> Response:
    """Merge the project's memories with the user's other machines, then show the outcome on the sharing page.

    If the form has `user` set, merge the user's notes for all projects instead.
    """
    report = visit.service.sync(user=bool(visit.argument("user")))
    changes = report.received + report.updated + report.forgotten
    return visit.go("/sharing", done="synced_in_part" if report.problems else "synced", count=changes)


ROUTES = [get("/sharing", state), post("/share", share), post("/team", switch_team), post("/sync", sync)]
