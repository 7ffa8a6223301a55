"""One request, as a page sees it: its arguments, and the ways to answer."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Generic, TypeVar
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from membrick.cli import hosts
from membrick.cli.web.once import SentForms
from membrick.cli.web.templating import TEMPLATES
from membrick.config.base.errors import InputError
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.erasing.forget import ForgetPreview
from membrick.stages.redact import messages
from membrick.stages.text import encode

T = TypeVar("T")
PAGE_SIZE = 30
_MOST_DIGITS = 15
_TRANSIENT_ARGUMENTS = ("token", "done", "count")  # arguments that are no part of a view's address


@dataclass(frozen=True, kw_only=True)
class Site:
    """The state that all the viewer's requests share. `previews` are those of `forget` that wait for a yes."""

    service: MemoryService
    name: str
    hosts: Callable[[], list[str]]
    token: str
    previews: dict[str, ForgetPreview] = field(default_factory=dict)
    sent_forms: SentForms = field(default_factory=SentForms)

    def switched_on(self) -> dict[str, bool]:
        """Return, by the name of each connected host, whether memory is switched on for it in this workspace."""
        return {name: self.service._is_enabled(hosts.load(name).provider) for name in self.hosts()}


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a long list: its items, its number counted from 1, and whether another page follows."""

    items: Sequence[T]
    number: int
    has_next: bool


class Visit:
    """One request to the viewer, with methods that read its query and form arguments and build links and responses."""

    def __init__(self, request: Request, form: bytes = b"") -> None:
        """Read the arguments of a request. `form` is its URL-encoded body, whose fields override the query's."""
        self.site: Site = request.app.state.site
        self.service: MemoryService = self.site.service
        self.path: str = request.scope["path"]
        self.once = secrets.token_hex(8)  # for the forms of the page that answers it
        self._query = dict(request.query_params)
        self._arguments = self._query | dict(parse_qsl(form.decode(errors="replace")))

    def argument(self, name: str) -> str:
        """Return the query or form argument `name` with its CRLFs as newlines, or "" if it is missing."""
        return self._arguments.get(name, "").replace("\r\n", "\n")

    def choice(self, name: str) -> str | None:
        """Return the query or form argument `name`, or None if it is missing or empty, as an unset filter is."""
        return self.argument(name) or None

    def number(self, name: str, least: int = 0) -> int:
        """Return the argument `name` as an integer, or `least` if smaller or missing. Raise if it is no number."""
        given = self.argument(name) or "0"
        if not given.isdecimal() or len(given) > _MOST_DIGITS:
            raise InputError(f"{given[:40]!r} is not a number that {name} can be", "Check the address.")
        return max(least, int(given))

    def midnight(self, name: str, days_later: int = 0) -> datetime | None:
        """Return the local midnight that starts the date in the argument `name`, plus `days_later`; None if empty."""
        if not (given := self.argument(name)):
            return None
        try:
            return datetime.combine(date.fromisoformat(given) + timedelta(days_later), time()).astimezone()
        except (ValueError, OverflowError):
            raise InputError(f"{given[:40]!r} is not a date", "Write it as 2026-03-01.") from None

    def page(self, fetch: Callable[[int, int], Sequence[T]]) -> Page[T]:
        """Return the page of a list that the `page` argument asks for. `fetch(start, end)` returns the list's slice."""
        number = self.number("page", least=1)
        found = fetch((number - 1) * PAGE_SIZE, number * PAGE_SIZE + 1)
        return Page(found[:PAGE_SIZE], number, has_next=len(found) > PAGE_SIZE)

    def link(self, path: str, anchor: str = "", /, **arguments: object) -> str:
        """Return the URL of one of the viewer's pages, with the token, the non-empty `arguments` and any `anchor`."""
        return _address(path, anchor, arguments | {"token": self.site.token})

    def current_url(self, /, **changes: object) -> str:
        """Return the current page's URL, with the query arguments in `changes` set, or removed if they are empty."""
        return self.link(self.path, **self._lasting_arguments() | changes)

    def back_url(self, anchor: str = "") -> str:
        """Return the current page's URL without the token, which a form sends as `back` to return here."""
        return _address(self.path, anchor, self._lasting_arguments())

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        """Return an HTML response made from the named template, which is given `values` and this request as `visit`."""
        return HTMLResponse(encode(TEMPLATES.get_template(template).render(visit=self, **values)), status)

    def go(self, path: str, anchor: str = "", /, **arguments: object) -> Response:
        """Return a 303 redirect to one of the viewer's pages, with the token and `arguments` in its query."""
        return RedirectResponse(self.link(path, anchor, **arguments), 303)

    def go_back(self, instead: str = "", /, **outcome: object) -> Response:
        """Return a redirect to the URL in the form's `back` field, or to `instead` if given; never to another site.

        `outcome`, such as `done="kept"`, is added to the query so that the page can show what happened.
        """
        back = urlsplit(f"/{(instead or self.argument('back')).lstrip('/')}")
        path = back.path if back.path[1:].isalpha() else "/"
        return self.go(path, back.fragment, **dict(parse_qsl(back.query)) | outcome)

    def failure(self, cause: str, remedy: str, status: int) -> Response:
        """Return the error page that shows a cause and its remedy, with the HTTP `status`."""
        return self.render("failure.html", status, cause=cause, remedy=remedy)

    def _lasting_arguments(self) -> dict[str, object]:
        """Return the request's query arguments without `token`, and without `done` and `count` (a one-time notice)."""
        return {name: value for name, value in self._query.items() if name not in _TRANSIENT_ARGUMENTS}


def get(path: str, page: Callable[[Visit], Response]) -> Route:
    """Return a route that answers GET requests for `path` with the function `page`."""
    return _route(path, page, "GET")


def post(path: str, action: Callable[[Visit], Response]) -> Route:
    """Return a route that answers POST requests for `path` with the function `action`."""
    return _route(path, action, "POST")


def _route(path: str, answer: Callable[[Visit], Response], method: str) -> Route:
    """Return a route for `method` requests to `path` that runs `answer` in a thread and shows errors as a page.

    If the same form is submitted twice, `answer` runs only once.
    """

    async def endpoint(request: Request) -> Response:
        """Return the route's response to a request, or an error page: 400 for bad input and 500 for anything else."""
        form = await request.body()
        visit = Visit(request, form)
        try:
            if method == "POST" and visit.argument("once"):
                sent = str(request.url).encode() + form
                return await run_in_threadpool(visit.site.sent_forms.answer, sent, lambda: answer(visit))
            return await run_in_threadpool(answer, visit)
        except Exception as error:
            described = messages.describe(error)
            return visit.failure(described["cause"], described["remedy"], 400 if isinstance(error, InputError) else 500)

    return Route(path, endpoint, methods=[method])


def _address(path: str, anchor: str, arguments: dict[str, object]) -> str:
    """Return the URL `path?query#anchor`, quoted, leaving out an empty anchor and the arguments with empty values."""
    query = urlencode({name: value for name, value in arguments.items() if value})
    return quote(path) + (f"?{query}" if query else "") + (f"#{quote(anchor)}" if anchor else "")
