"""Reading a host's files for one import, and keeping account of what is left out."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from membrick.cli.install.checkouts import linked_worktrees
from membrick.cli.protocols.fields import Payload
from membrick.config.base import jsontext
from membrick.config.roots import find_root

# Why a record gives no memory. These are keys in `import --json`.
GENERATED = "generated"  # the host's own text or bookkeeping
COPY = "copy"  # it repeats another record
UNFINISHED = "unfinished"  # a call without its result, or a message that was never sent
WITHDRAWN = "withdrawn"  # the session was wound back to before it
UNREADABLE = "unreadable"  # half-written, or not JSON
NOT_UNDERSTOOD = "not_understood"

READ_BYTES = 64 * 1024  # at a time, since many lines are longer than the default
_DESCRIPTION_CHARACTERS = 80


class TranscriptImport:
    """One import of a host's transcripts into the workspace at `root`: it reads files, and counts what is left out.

    A reader hands each record that gives no event to `leave_out` or `not_understood`.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.files: list[Path] = []  # all that the import reads
        self.current_location = ""  # the file, or the line, that is being read
        self.left_out: Counter[str] = Counter()
        self.first_unreadable = ""
        self.unknown: dict[str, str] = {}  # what was not understood, and where it first was
        self.vanished: dict[str, set[Path]] = defaultdict(set)  # folders that are gone, and their transcripts
        self.unplaced: set[Path] = set()  # transcripts that do not say where they ran
        self.other_sessions: dict[str, set[str]] = defaultdict(set)  # by session, those that share its start
        self._seen: set[int] = set()

    def close(self) -> None:
        """Free the set used to detect duplicate records, after the last file. The counts of skipped records stay."""
        self._seen.clear()

    def leave_out(self, reason: str, count: int = 1) -> None:
        """Add `count` to the number of records skipped for `reason`, for the import's report.

        For the first record skipped as unreadable, also save its location.
        """
        self.left_out[reason] += count
        if reason == UNREADABLE and count:
            self.first_unreadable = self.first_unreadable or self.current_location

    def not_understood(self, what: str) -> None:
        """Count a record of an unknown kind as left out, and note where that kind first appeared.

        `what` is shown to the person, as in "a line of type 'x'". It must quote no conversation.
        """
        self.leave_out(NOT_UNDERSTOOD)
        self.unknown.setdefault(what[:_DESCRIPTION_CHARACTERS], self.current_location)

    def has_seen(self, record: Hashable) -> bool:
        """Return whether an equal record was passed here before, from any file of the import, and remember this one."""
        seen = hash(record) in self._seen
        self._seen.add(hash(record))
        return seen

    def belongs(self, folder: object, transcript: Path) -> bool:
        """Return True if a session that ran in `folder` belongs to the workspace being imported.

        If that cannot be decided, return False and list `transcript` in `unplaced` (no folder) or `vanished` (deleted).
        """
        if not isinstance(folder, str) or not folder.startswith("/") or "\0" in folder:
            self.unplaced.add(transcript)
            return False
        if find_root(folder) == self.root:
            return True
        if os.path.exists(folder):
            return False
        if any(Path(folder).is_relative_to(worktree) for worktree in self.worktrees()):
            return True
        self.vanished[folder].add(transcript)  # it may have been a worktree of this project, but nothing tells
        return False

    def worktrees(self) -> list[Path]:
        """Return the top folders of the workspace's linked git worktrees, with deleted ones that git still records."""
        return linked_worktrees(Path(self.root))

    def lines(self, path: Path) -> Iterator[Payload]:
        """Yield the objects of a JSON Lines file, which may be compressed, and count bad lines as left out."""
        for number, line in enumerate(_raw_lines(path), 1):
            self.current_location = f"{path.name}: line {number}"
            record = self._parse(line) if line.strip() else None
            if isinstance(record, dict):
                yield record
            elif record is not None:
                self.not_understood("a line that is not a JSON object")

    def document(self, path: Path) -> Any:
        """Return the parsed value of a JSON file; None if it is missing, or malformed, which counts as unreadable."""
        self.current_location = path.name
        try:
            return self._parse(path.read_bytes())
        except FileNotFoundError:
            return None

    def peek(self, path: Path) -> Iterator[Payload]:
        """Yield the objects of a JSON Lines file without counting bad lines, and stop quietly if it cannot be read."""
        with suppress(OSError):
            yield from TranscriptImport(self.root).lines(path)

    def peek_document(self, path: Path) -> Any:
        """Return the parsed value of a JSON file, or None if it cannot be read, without counting that as left out."""
        with suppress(OSError):
            return TranscriptImport(self.root).document(path)
        return None

    def head(self, path: Path) -> Payload:
        """Return the first object of a JSON Lines file, or {} if it has none or cannot be read."""
        return next(self.peek(path), {})

    def _parse(self, data: bytes) -> Any:
        """Return the JSON value in `data`. If it is malformed, count it as an unreadable record and return None."""
        try:
            return jsontext.loads(data)
        except (ValueError, RecursionError):
            self.leave_out(UNREADABLE)
            return None


def _raw_lines(path: Path) -> Iterator[bytes]:
    """Yield a file's lines as bytes, decompressing a `.zst` file. Raise OSError if that is damaged or cut short."""
    if path.suffix != ".zst":
        with path.open("rb", buffering=READ_BYTES) as file:
            yield from file
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield from unpacked
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"it is damaged or cut short ({error})") from None
