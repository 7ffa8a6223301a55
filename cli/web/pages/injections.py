"""What agents were given, and what a prompt would be."""

from starlette.responses import Response

from membrick.cli.web.visit import Page, Visit, get
from membrick.pipeline.service.history.injected import FAILED

ALL_ON_RECORD = 1_000_000  # the record keeps far fewer


def listing(visit: Visit) -> Response:
    """Render a page of the log of context given to agents, newest first.

    The `session` argument filters by session, and `show` by outcome: "given", "silent" or "failed".
    """
    recorded = visit.service.injected(session_id=visit.choice("session"), limit=ALL_ON_RECORD)
    views = {
        "": recorded,
        "given": [each for each in recorded if each.ids],
        "silent": [each for each in recorded if not each.ids and each.reason != FAILED],
        "failed": [each for each in recorded if each.reason == FAILED],
    }
    found = visit.page(lambda start, end: views.get(visit.argument("show"), recorded)[start:end])
    return visit.render(
        "injections.html",
        page=Page(visit.service._injection_details(found.items), found.number, found.has_next),
        counts={name: len(view) for name, view in views.items()},
        oldest=recorded[-1] if recorded else None,
    )


def trial(visit: Visit) -> Response:
    """Render the context an agent would get for the `prompt` argument and why; with none, the session-start context.

    A prompt recently sent to an agent is evaluated in that agent's session, unless `anew` asks for a new session.
    """
    service = visit.service
    hosts = visit.site.switched_on()
    if not (prompt := visit.argument("prompt").strip()):
        gives_brief = service._gives_brief()
        brief = service.brief() if gives_brief else ""
        return visit.render("trial.html", context=brief, why=None, hosts=hosts, gives_brief=gives_brief)
    why, sent = (service.explain(prompt), None) if visit.argument("anew") else service._explain_as_sent(prompt)
    candidates = {event.id: event for event in service.events(*(each["id"] for each in why["candidates"]))}
    return visit.render("trial.html", context=why["context"], why=why, sent=sent, candidates=candidates, hosts=hosts)


ROUTES = [get("/injections", listing), get("/try", trial)]
