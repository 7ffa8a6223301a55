"""The list of sessions, and one session as a conversation."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from membrick.cli.web.pages.injections import ALL_ON_RECORD, Given, explained
from membrick.cli.web.visit import Visit, get
from membrick.pipeline.service.results import Conversation, ShownEvent
from membrick.stages import layout

_PASSAGE_BYTES = 8192
_LONGEST_PAUSE = timedelta(hours=2)  # after which a session is no longer followed live
_MOST_INJECTIONS = 200  # on one page


@dataclass
class Exchange:
    """A prompt with all that happened before the next. At either end of a page, steps may have no prompt."""

    turn: ShownEvent | None = None
    steps: list[ShownEvent] = field(default_factory=list)
    given: list[Given] = field(default_factory=list)


def listing(visit: Visit) -> Response:
    page = visit.page(
        lambda start, end: visit.service.sessions(
            since=visit.midnight("since"),
            before=visit.midnight("until", days_later=1),
            branch=visit.choice("branch"),
            provider=visit.choice("host"),
            offset=start,
            limit=end - start,
        )
    )
    labels = visit.service.session_labels()
    return visit.render("sessions.html", page=page, labels=labels, hosts=[] if page.items else visit.site.hosts())


def session(visit: Visit) -> Response:
    """`at` is a memory to open it at. From a search, `offset` is where in that memory the match is."""
    talk = visit.service.conversation(visit.text("id"), page=visit.number("page", least=1), around=visit.choice("at"))
    exchanges = _exchanges(talk)
    for given in _given_during(visit, talk):
        _exchange_of(given, exchanges, talk).given.append(given)
    sought = next((event for event in talk.events if event.id == visit.text("at")), None)
    stems = visit.text("mark").split()
    passage = None
    if sought and sought.clipped and stems:
        passage = visit.service.text_page(sought.id, offset=visit.number("offset"), limit=_PASSAGE_BYTES)
    return visit.render(
        "session.html",
        talk=talk,
        exchanges=exchanges,
        sought=sought,
        stems=stems,
        passage=passage,
        is_running=talk.until is None and datetime.now(UTC) - talk.events[-1].created_at < _LONGEST_PAUSE,
    )


def _exchanges(talk: Conversation) -> list[Exchange]:
    exchanges = [Exchange()]
    for event in talk.events:
        if event.kind != layout.TURN or event.provenance.get("subagent"):
            exchanges[-1].steps.append(event)
        elif talk.turns_come_last:
            exchanges[-1].turn = event
            exchanges.append(Exchange())
        else:
            exchanges.append(Exchange(event))
    return exchanges


def _given_during(visit: Visit, talk: Conversation) -> list[Given]:
    """The injections in this page's span of time, oldest first, and without the silences."""
    during = [
        each
        for each in reversed(visit.service.injected(session_id=talk.session.session_id, limit=ALL_ON_RECORD))
        if each.ids
        if talk.since is None or each.at >= talk.since
        if talk.until is None or each.at < talk.until
    ]
    return explained(visit.service, during[:_MOST_INJECTIONS])


def _exchange_of(given: Given, exchanges: list[Exchange], talk: Conversation) -> Exchange:
    at = given.occasion.created_at if given.occasion else given.injection.at
    if talk.turns_come_last:
        return next(each for each in exchanges if each.turn is None or each.turn.created_at >= at)
    return next(each for each in reversed(exchanges) if each.turn is None or each.turn.created_at <= at)


ROUTES = [get("/", listing), get("/session", session)]
