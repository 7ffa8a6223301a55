"""The pipeline's health, and its dead letters."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.results import Day

_RECENT = timedelta(days=1)


def health(visit: Visit) -> Response:
    """Render the health page: status, daily activity, hosts, unstorable events and any recently rejected capture."""
    report = visit.service.status()
    letters = visit.service.dead_letters()[::-1] if report["dead"] else []
    days: list[Day] = []
    with suppress(MembrickError):  # this page is needed most when the store cannot be read, and the report says why
        days = visit.service.activity()
    rejection = visit.service._last_rejection()
    if rejection and not rejection.is_ongoing and datetime.now(UTC) - rejection.at > _RECENT:
        rejection = None
    try:
        hosts = visit.site.switched_on()
    except MembrickError as error:  # hooks stop at a switch that cannot be read
        hosts = dict.fromkeys(visit.site.hosts(), True)
        report["problems"].append(str(error))
    page = visit.page(lambda start, end: letters[start:end])
    return visit.render("health.html", report=report, page=page, days=days, hosts=hosts, rejection=rejection)


def retry(visit: Visit) -> Response:
    """Retry the dead letters (events that could not be stored) listed in the form's `id`, or all if it is empty.

    Redirect to the health page with the outcome.
    """
    dead = {letter["id"] for letter in visit.service.dead_letters()}
    chosen = dead.intersection(visit.argument("id").split()) if visit.argument("id") else dead
    if not chosen:
        return visit.go("/health", done="nothing_to_retry")
    visit.service.retry_dead_letters(*chosen)
    still_dead = chosen.intersection(letter["id"] for letter in visit.service.dead_letters())
    return visit.go("/health", done="failed" if still_dead else "retried")


def store_backlog(visit: Visit) -> Response:
    """Store the events that are queued, and redirect to the health page."""
    visit.service._store_backlog()
    return visit.go("/health", done="drained")


ROUTES = [get("/health", health), post("/retry", retry), post("/drain", store_backlog)]
