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

from membrick.cli.protocols.reading import READ_BYTES
from membrick.config.base import times

_TIMESTAMP = re.compile(rb'"timestamp": ?"?([\d:.TZ+-]{10,40})')
_SESSION = re.compile(rb'"sessionId": ?"([^"]{1,200})"')
_SCANNED_BYTES = 32 * 1024  # at each end of a file
_CACHED_FILES = 32


@dataclass(eq=False)
class _TranscriptFile:
    """A transcript file, with the time of its last record and the session ids that appear near its two ends."""

    path: Path
    position: int  # in the order that its host gave
    last_at: int = 0  # in milliseconds since 1970
    sessions: set[bytes] = field(default_factory=set)


def newest_first(paths: list[Path]) -> Iterator[Path]:
    """Yield transcript files by the time of their last record, from the newest.

    Files that share a session or a record keep the order that they have in `paths`.
    """
    files = [_scan_ends(path, position) for position, path in enumerate(paths)]
    unread = _UnreadFiles(files)
    for file in list(unread.files):
        if file in unread.files:
            yield from (each.path for each in unread.take_with_prerequisites(file))


class _UnreadFiles:
    """The transcript files that an import has not read yet, which `files` holds from the newest to the oldest."""

    def __init__(self, files: list[_TranscriptFile]) -> None:
        """Sort the files from the newest, and index them by session id."""
        self.files = dict.fromkeys(sorted(files, key=lambda file: -file.last_at))
        self._timestamps = lru_cache(_CACHED_FILES)(_timestamps)
        self._of_session: dict[bytes, list[_TranscriptFile]] = defaultdict(list)
        for file in files:
            for session in file.sessions:
                self._of_session[session].append(file)

    def take_with_prerequisites(self, file: _TranscriptFile) -> list[_TranscriptFile]:
        """Remove `file` and the transcripts to be read before it from the unread set; return them in reading order.

        Those are the earlier transcripts that share a session or a record with it, directly or through one another.
        """
        taken = [file]
        del self.files[file]
        for each in taken:
            for earlier in self._prerequisites(each):
                taken.append(earlier)
                del self.files[earlier]
        return sorted(taken, key=lambda each: each.position)

    def _prerequisites(self, file: _TranscriptFile) -> set[_TranscriptFile]:
        """Return the unread files that precede `file` in the host's order, and share a session or a record with it."""
        same_session = [other for session in file.sessions for other in self._of_session[session]]
        found = {other for other in same_session if other in self.files and other.position < file.position}
        if self.files and (own := self._timestamps(file.path)):
            first_at = times.parse(min(own).decode()) or 0
            overlapping = takewhile(lambda other: other.last_at >= first_at, self.files)
            earlier = (other for other in overlapping if other.position < file.position)
            found.update(other for other in earlier if not own.isdisjoint(self._timestamps(other.path)))
        return found


def _scan_ends(path: Path, position: int) -> _TranscriptFile:
    """Read a transcript's first and last bytes, and return its session ids and the time of its last record.

    The file's mtime is used if no timestamp is found. `position` is its index in the host's list of transcripts.
    """
    file = _TranscriptFile(path, position)
    with suppress(OSError):  # its reader will report that
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as source:
                status = os.fstat(source.fileno())
                head = source.read(_SCANNED_BYTES)
                source.seek(max(0, status.st_size - _SCANNED_BYTES))
                tail = source.read(_SCANNED_BYTES)
            last = max(_TIMESTAMP.findall(tail), default=b"")
            file.last_at = times.parse(last.decode()) or round(status.st_mtime * 1000)
            file.sessions = {*_SESSION.findall(head), *_SESSION.findall(tail)}
    return file


def _timestamps(path: Path) -> set[bytes]:
    """Return the text of every `timestamp` field in a transcript; an empty set if the file cannot be read.

    A copy of a record keeps its time, so two files with a timestamp in common may share a record.
    """
    with suppress(OSError):
        if path.is_file():
            with path.open("rb", buffering=READ_BYTES) as source:
                return {timestamp for line in source for timestamp in _TIMESTAMP.findall(line)}
    return set()
