"""The pipeline's health, and its dead letters."""

from contextlib import suppress

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.results import Day


def health(visit: Visit) -> Response:
    report = visit.service.status()
    letters = visit.service.dead_letters()[::-1] if report["dead"] else []
    days: list[Day] = []
    with suppress(MembrickError):  # this page is needed most when the store cannot be read, and the report says why
        days = visit.service.activity()
    page = visit.page(lambda start, end: letters[start:end])
    return visit.render("health.html", report=report, page=page, days=days, hosts=visit.site.hosts())


def retry(visit: Visit) -> Response:
    """One dead letter, or with no `id` all of them."""
    before = {letter["id"] for letter in visit.service.dead_letters()}
    tried = visit.service.retry_dead_letters(*visit.text("id").split())
    stored = before - {letter["id"] for letter in visit.service.dead_letters()}
    return visit.go("/health", done="retried" if len(stored) == tried else "failed")


ROUTES = [get("/health", health), post("/retry", retry)]
