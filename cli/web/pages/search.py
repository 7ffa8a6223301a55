"""Search, ranked as the command ranks."""

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get
from membrick.pipeline.service.results import Hit
from membrick.stages import layout


def search(visit: Visit) -> Response:
    def hits(start: int, end: int) -> list[Hit]:
        return visit.service.search(
            visit.text("q"),
            limit=end,
            session_id=visit.choice("session"),
            tool=visit.choice("tool"),
            provider=visit.choice("host"),
            kind=visit.choice("kind"),
            since=visit.midnight("since"),
        )[start:]

    page = visit.page(hits) if visit.text("q").strip() else None
    return visit.render("search.html", page=page, kinds=layout.KINDS, labels=visit.service.session_labels())


ROUTES = [get("/search", search)]
