"""Doing what a form asks only once, however often it arrives."""

import hashlib
import threading
from collections.abc import Callable

from starlette.responses import Response

_MOST_REMEMBERED = 1000


class SentForms:
    """The answers to the latest forms. Each page gives its forms a new `once` field, so only repeats match."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[bytes, Response] = {}

    def answer(self, request: bytes, act: Callable[[], Response]) -> Response:
        """Acts, unless this very request has been acted on. A repeat waits for the first, and gets its answer."""
        key = hashlib.sha256(request).digest()
        with self._lock:
            if key not in self._answers:
                self._answers[key] = act()
                if len(self._answers) > _MOST_REMEMBERED:
                    del self._answers[next(iter(self._answers))]
            return self._answers[key]
