"""What agents were given, and what a prompt would be."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from membrick.cli.web.visit import Page, Visit, get
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.results import Injection, ShownEvent

ALL_ON_RECORD = 1_000_000  # the record keeps far fewer


@dataclass(frozen=True)
class Given:
    """An injection, with the prompt or call that it answered, and those of its memories that are still kept."""

    injection: Injection
    occasion: ShownEvent | None
    memories: list[ShownEvent]


def explained(service: MemoryService, injections: Sequence[Injection]) -> list[Given]:
    kept = {event.id: event for event in service.events(*{memory for each in injections for memory in each.ids})}
    return [
        Given(injection, occasion, [kept[memory] for memory in injection.ids if memory in kept])
        for injection, occasion in zip(injections, service.occasions(injections), strict=True)
    ]


def listing(visit: Visit) -> Response:
    recorded = visit.service.injected(session_id=visit.choice("session"), limit=ALL_ON_RECORD)
    views = {
        "": recorded,
        "given": [each for each in recorded if each.ids],
        "silent": [each for each in recorded if not each.ids],
    }
    found = visit.page(lambda start, end: views.get(visit.text("show"), recorded)[start:end])
    page = Page(explained(visit.service, found.items), found.number, found.has_next)
    return visit.render("injections.html", page=page, counts={name: len(view) for name, view in views.items()})


def trial(visit: Visit) -> Response:
    """With no prompt, what a session start would get."""
    if not (prompt := visit.text("prompt").strip()):
        return visit.render("trial.html", context=visit.service.brief(), why=None)
    why = visit.service.explain(prompt)
    candidates = {event.id: event for event in visit.service.events(*(each["id"] for each in why["candidates"]))}
    return visit.render("trial.html", context=why["context"], why=why, candidates=candidates)


ROUTES = [get("/injections", listing), get("/try", trial)]
