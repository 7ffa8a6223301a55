"""The list of sessions, and one session as a conversation."""

from starlette.responses import Response

from membrick.cli.web.exchanges import arrange
from membrick.cli.web.pages.injections import ALL_ON_RECORD
from membrick.cli.web.visit import Visit, get
from membrick.config.base.errors import InputError
from membrick.pipeline.service.history.injected import FAILED, InjectionDetails
from membrick.pipeline.service.results import Conversation, Injection

_PASSAGE_BYTES = 8192
_MOST_INJECTIONS = 200  # on one page


def listing(visit: Visit) -> Response:
    """Render a page of the sessions, newest first, filtered by the request's dates, branch and host."""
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
    """Render a page of the conversation of the session `id`, including the context that Membrick gave its agent.

    The `at` argument is the id of a memory to open the page at; `offset` is a search match's position in that memory.
    """
    page = visit.number("page", least=1)
    try:
        talk = visit.service.conversation(visit.argument("id"), page=page, around=visit.choice("at"))
    except InputError:
        latest = _injections_and_failures(visit)[-_MOST_INJECTIONS:]
        return visit.render("no_session.html", given=visit.service._injection_details(latest))
    sought = next((event for event in talk.events if event.id == visit.argument("at")), None)
    stems = visit.argument("mark").split()
    passage = None
    if sought and sought.clipped and stems:
        passage = visit.service.text_page(sought.id, offset=visit.number("offset"), limit=_PASSAGE_BYTES)
    exchanges = arrange(talk, _given_on_page(visit, talk))
    return visit.render("session.html", talk=talk, exchanges=exchanges, sought=sought, stems=stems, passage=passage)


def _injections_and_failures(visit: Visit) -> list[Injection]:
    """Return the log entries of the session `id` in which recall gave the agent memories or failed, oldest first."""
    recorded = visit.service.injected(session_id=visit.argument("id"), limit=ALL_ON_RECORD)
    return [each for each in reversed(recorded) if each.ids or each.reason == FAILED]


def _given_on_page(visit: Visit, talk: Conversation) -> list[InjectionDetails]:
    """Return the log entries of recalls that gave memories or failed during `talk`, one page of a conversation.

    They come oldest first, up to a limit.
    """
    shown = {event.id for event in talk.events}

    def is_on_page(injection: Injection) -> bool:
        """Return True if a logged recall (`injection`) belongs on `talk`, the conversation page being rendered.

        It does if an event on that page triggered it, or if it happened within the page's time range.
        """
        has_begun = talk.since is None or injection.at >= talk.since
        has_ended = talk.until is not None and injection.at >= talk.until
        return injection.event_id in shown or (has_begun and not has_ended)

    on_page = [each for each in _injections_and_failures(visit) if is_on_page(each)]
    return visit.service._injection_details(on_page[:_MOST_INJECTIONS])


ROUTES = [get("/", listing), get("/session", session)]
