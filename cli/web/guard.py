"""Who may ask. The token travels in the address: a cookie would be sent to every other port on this machine too."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# On any port, since one may be forwarded.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_SECRET_BYTES = 24
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # under no-referrer, browsers send our own forms with `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or what is forgotten would live on in the browser's cache
}


class Keys:
    """The viewer's two random secrets: the `token` that requests must carry, and a `ticket` that is traded for it once.

    The ticket goes on a browser's command line, which other users can read.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(_SECRET_BYTES)
        self.ticket = secrets.token_urlsafe(_SECRET_BYTES)


class Guard:
    """ASGI middleware that lets only local, same-origin requests with the token through, and adds security headers."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request to the viewer, or answer with a refusal or a ticket's redirect. Add the security headers."""

        async def send_with_headers(message: Message) -> None:
            """Send an ASGI message, adding the security headers if it starts the response."""
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """Return a 403 for a request with a wrong Host, Origin or token, or None if the request may pass.

        A request with the valid `ticket`, a single-use secret, is redirected to the URL that holds the token.
        """
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        if not _LOOPBACK.fullmatch(host):
            return _refusal("the Host header does not name this machine. Use localhost or 127.0.0.1, on any port.")
        if origin is not None and origin.lower() != f"http://{host.lower()}":
            return _refusal("the Origin header names another site. Use the viewer's own pages.")
        if _has_secret(request, "ticket", self._keys.ticket):
            self._keys.ticket = secrets.token_urlsafe(_SECRET_BYTES)
            return RedirectResponse(f"/?token={self._keys.token}", 303)
        if not _has_secret(request, "token", self._keys.token):
            return _refusal(
                "the token is missing, or is an earlier run's. Open the address that `membrick ui` printed."
            )
        return None


def _has_secret(request: Request, name: str, secret: str) -> bool:
    """Return whether the request's query parameter `name` equals `secret`, comparing in constant time."""
    return secrets.compare_digest(request.query_params.get(name, "").encode(), secret.encode())


def _refusal(reason: str) -> Response:
    """Return a plain-text 403 response that gives the reason."""
    return PlainTextResponse(f"Membrick refused this request: {reason}\n", 403)
