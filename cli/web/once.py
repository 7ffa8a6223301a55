"""Doing what a form asks only once, however often it arrives."""

import hashlib
import threading
from collections.abc import Callable

from starlette.responses import Response

_MOST_REMEMBERED_FORMS = 1000


class SentForms:
    """Remembers the responses to the latest forms, so that a form which is sent twice is acted on once.

    Each page gives its forms a new `once` field, so only repeats match.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[bytes, Response] = {}

    def answer(self, request: bytes, act: Callable[[], Response]) -> Response:
        """Return the response of `act`, calling it only if this `request` (its address and body) is new.

        A repeat waits for the first request to finish, and gets its response.
        """
        key = hashlib.sha256(request).digest()
        with self._lock:
            if key not in self._answers:
                self._answers[key] = act()
                if len(self._answers) > _MOST_REMEMBERED_FORMS:
                    del self._answers[next(iter(self._answers))]
            return self._answers[key]
