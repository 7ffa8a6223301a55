"""The order in which an import reads transcripts: the newest first, as far as that changes nothing that is stored.

Files depend on each other where they tell of one session, as a subagent's does, or repeat records, as a fork's does.
Both show in the bytes of any host's files, so none is parsed here.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from membrick.config.base import times

_TIMESTAMP = re.compile(rb'"timestamp": ?"?([\d:.TZ+-]{10,40})')
_SESSION = re.compile(rb'"sessionId": ?"([^"]{1,200})"')
_GLANCE_BYTES = 32 * 1024  # at each end of a file
_FILES_REMEMBERED = 32


@dataclass(eq=False)
class _File:
    path: Path
    place: int  # in the order that its host gave
    last_at: int = 0
    sessions: set[bytes] = field(default_factory=set)


def newest_first(paths: list[Path]) -> Iterator[Path]:
    """The files by their last record, from the newest. Those that depend on each other keep the order of `paths`."""
    files = [_glance(path, place) for place, path in enumerate(paths)]
    unread = _Unread(files)
    for file in list(unread.files):
        if file in unread.files:
            yield from (each.path for each in unread.take_with_prerequisites(file))


class _Unread:
    def __init__(self, files: list[_File]) -> None:
        self.files = dict.fromkeys(sorted(files, key=lambda file: -file.last_at))
        self._timestamps = lru_cache(_FILES_REMEMBERED)(_timestamps)
        self._of_session: dict[bytes, list[_File]] = defaultdict(list)
        for file in files:
            for session in file.sessions:
                self._of_session[session].append(file)

    def take_with_prerequisites(self, file: _File) -> list[_File]:
        """Takes a file and all that must be read before it, in the order to read them in."""
        taken = [file]
        del self.files[file]
        for each in taken:
            for earlier in self._prerequisites(each):
                taken.append(earlier)
                del self.files[earlier]
        return sorted(taken, key=lambda each: each.place)

    def _prerequisites(self, file: _File) -> set[_File]:
        """The unread files that come before this one, and share a session or a record with it."""
        same_session = [other for session in file.sessions for other in self._of_session[session]]
        found = {other for other in same_session if other in self.files and other.place < file.place}
        if self.files and (own := self._timestamps(file.path)):
            first_at = times.parse(min(own).decode()) or 0
            overlapping = takewhile(lambda other: other.last_at >= first_at, self.files)
            earlier = (other for other in overlapping if other.place < file.place)
            found.update(other for other in earlier if not own.isdisjoint(self._timestamps(other.path)))
        return found


def _glance(path: Path, place: int) -> _File:
    """What a file's two ends say. One whose records are not dated in plain text is dated by its last change."""
    file = _File(path, place)
    with suppress(OSError):  # its reader will report that
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as source:
                status = os.fstat(source.fileno())
                head = source.read(_GLANCE_BYTES)
                source.seek(max(0, status.st_size - _GLANCE_BYTES))
                tail = source.read(_GLANCE_BYTES)
            last = max(_TIMESTAMP.findall(tail), default=b"")
            file.last_at = times.parse(last.decode()) or round(status.st_mtime * 1000)
            file.sessions = {*_SESSION.findall(head), *_SESSION.findall(tail)}
    return file


def _timestamps(path: Path) -> set[bytes]:
    """The times of a file's records. A copy of a record keeps its time."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as source:
                return {timestamp for line in source for timestamp in _TIMESTAMP.findall(line)}
    return set()
