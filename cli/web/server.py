"""Listening on loopback, and serving the pages behind the guard."""

import os
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from membrick.cli.web.guard import Guard, Keys
from membrick.cli.web.pages import forget, health, injections, memory, notes, rules, search, sessions, sharing
from membrick.cli.web.visit import Site, Visit
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.api import MemoryService

_ADDRESS = "127.0.0.1"
_LONGEST_REQUEST_HEAD_BYTES = 2**20  # a prompt that is tried travels in the address
_PAGES = (sessions, search, injections, notes, rules, sharing, memory, forget, health)
ROUTES = [route for page in _PAGES for route in page.ROUTES]


class Viewer:
    """The web server of `membrick ui`, which shows one workspace's memory on loopback.

    It has its port from the start, so its address can be opened before `serve` is under way.
    """

    def __init__(self, root: str, hosts: Callable[[], list[str]], port: int = 0) -> None:
        """Listen on `port`, or with 0 on any free one. `hosts` returns the names of the hosts that are connected."""
        self._keys = Keys()
        site = Site(service=MemoryService(root), name=os.path.basename(root), hosts=hosts, token=self._keys.token)
        config = uvicorn.Config(
            Guard(_application(site), self._keys),
            log_level="error",
            access_log=False,  # addresses hold the token, and what was searched for
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            http="h11",
            h11_max_incomplete_event_size=_LONGEST_REQUEST_HEAD_BYTES,
        )
        self._server = uvicorn.Server(config)
        try:
            self._socket = socket.create_server((_ADDRESS, port))
        except OSError as error:
            cause = f"the viewer cannot listen on port {port}: {os.strerror(error.errno or 0)}"
            raise MembrickError(cause, "Give another --port, or leave it out to get a free one.") from None
        self._origin = f"http://{_ADDRESS}:{self._socket.getsockname()[1]}"

    @property
    def address(self) -> str:
        """Return the viewer's URL with the secret token, which is valid for this whole run."""
        return f"{self._origin}/?token={self._keys.token}"

    @property
    def address_for_one_use(self) -> str:
        """Return a URL that opens the viewer only once, and so may go on a browser's command line."""
        return f"{self._origin}/?ticket={self._keys.ticket}"

    def serve(self) -> None:
        """Answer requests until a signal comes or `stop` is called."""
        self._server.run([self._socket])

    def stop(self) -> None:
        """Ask the server to shut down, so that `serve` returns. This does not wait."""
        self._server.should_exit = True


def _application(site: Site) -> Starlette:
    """Return the Starlette app with the viewer's pages and static files. It checks no token: `Guard` does that."""
    assets = Mount("/static", StaticFiles(packages=[(__package__, "static")]))
    application = Starlette(routes=[*ROUTES, assets], exception_handlers={HTTPException: _no_such_page})
    application.router.redirect_slashes = False
    application.state.site = site
    return application


def _no_such_page(request: Request, error: Exception) -> Response:
    """Return the "no such page" page for an HTTP error such as 404 or 405, with that error's status and headers."""
    assert isinstance(error, HTTPException)
    page = Visit(request).failure("There is no such page", "Choose one from the menu.", error.status_code)
    page.headers.update(error.headers or {})
    return page
