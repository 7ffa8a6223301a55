"""Importing a host's past sessions, and saying what was taken and what was left out."""

import gc
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.protocols import reading as reasons
from membrick.cli.protocols.ordering import newest_first
from membrick.cli.protocols.reading import TranscriptImport
from membrick.cli.protocols.transcript import PastEvent, Transcripts
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.results import ImportReport
from membrick.pipeline.service.transfer.sanitizing import EMPTY, IGNORED, Sanitizer, SanitizeResult
from membrick.pipeline.service.transfer.transcripts import FORGOTTEN, EndOfFile, HistoryImport

WITH_HISTORY = ", ".join(hosts.names("transcripts"))

_ALREADY_STORED = "already_stored"
_REASONS = {
    _ALREADY_STORED: "here already (and up to date), or past retention",
    FORGOTTEN: "forgotten",
    IGNORED: "Membrick's own tools, or ignored by the settings",
    EMPTY: "empty, or only injected context",
    reasons.COPY: "copies of other records",
    reasons.GENERATED: "the host's own text and bookkeeping",
    reasons.UNFINISHED: "calls without a result, or messages never sent",
    reasons.WITHDRAWN: "wound back in the session",
    reasons.UNREADABLE: "half-written or unreadable",
    reasons.NOT_UNDERSTOOD: "not understood",
}
_KINDS = {"turn": "turn(s)", "tool_result": "tool call(s)", "summary": "summary(ies)"}
_MOST_NAMED = 10
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # an import makes millions, and hardly a cycle


def import_history(workspace: Workspace, name: str, path: Path | None, as_json: bool) -> ImportReport:
    """Import the past transcripts of the host `name`, print what was added and left out, and return the report.

    `path` is a transcript or a folder of them. Without one, they are looked for in the host's own folder.
    """
    host = hosts.transcripts(name)
    if host is None:
        raise InputError(f"{name} keeps no transcripts that Membrick can read", f"Use one of: {WITH_HISTORY}.")
    reading = TranscriptImport(workspace.root)
    history = HistoryImport(workspace)
    reading.files = _transcript_files(host, reading, path)
    if not reading.files:
        output.warn(f"no {name} transcripts were found for {path or workspace.root}")
    host.arrange(reading)
    report, reading = _store_events(workspace, host, reading, history)
    replaced = history.finish()
    left_out = +(reading.left_out + history.left_out + Counter({_ALREADY_STORED: report.skipped}))
    if as_json:
        details = {
            "skipped": report.skipped + left_out[FORGOTTEN],
            "unreadable_lines": left_out[reasons.UNREADABLE],
            "files": len(reading.files),
            "read": dict(history.taken),
            "replaced": replaced,
            "left_out": dict(left_out),
            "vanished_folders": sorted(reading.vanished),
            "unplaced_files": sorted(map(str, reading.unplaced)),
        }
        output.print_json(asdict(report) | details)
    else:
        _print_import_totals(report.added, len(reading.files), history.taken, replaced)
        _print_left_out(left_out)
    if reading.files == [path] and not history.taken and not history.left_out:
        output.warn(f"{path} holds no {name} conversation that could be added")
    _warn_of_unread(reading)
    _warn_of_unclaimed(reading, name)
    return report


def _transcript_files(host: Transcripts, reading: TranscriptImport, path: Path | None) -> list[Path]:
    """Return the transcripts to import: the file `path`, or those under the folder `path`.

    If `path` is None, return the host's saved transcripts for the project that the import `reading` is for.
    """
    if path is None:
        return list(host.search(reading))
    if not path.is_dir():
        return [path]
    return sorted({file for glob in host.globs for file in path.rglob(glob) if not file.is_dir()})


def _read_files(host: Transcripts, reading: TranscriptImport) -> Iterator[PastEvent | EndOfFile | TranscriptImport]:
    """Yield each transcript's events followed by an `EndOfFile`, newest file first. Finally yield `reading` itself.

    This runs in a child process, so its copy of `reading`, which counts the skipped records, must be sent back.
    """
    for file in newest_first(reading.files):
        reading.current_location = file.name
        try:
            yield from host.read(file, reading)
            yield EndOfFile()
        except (OSError, TypeError, InputError) as error:
            yield EndOfFile(f"{file} cannot be read: {error}")
    reading.close()
    yield reading


def _store_events(
    workspace: Workspace, host: Transcripts, reading: TranscriptImport, history: HistoryImport
) -> tuple[ImportReport, TranscriptImport]:
    """Store the events of `reading.files`, while the other cores read and sanitize the next ones.

    Return the import's report, and the final `TranscriptImport` with its counts of what was left out.
    """
    workspace.create()
    service = MemoryService(workspace.root)
    read = _read_files(host, reading)
    has_pipe = not all(map(Path.is_file, reading.files))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with (
        service._converted_in_parallel(read, partial(_sanitize, Sanitizer(workspace)), Sanitizer.prepare) as stream,
        output.progress("Importing") as advance,
    ):
        arrivals = _Arrivals(stream)
        report = service._import_events(history.batches(arrivals), advance, may_stall=has_pipe)
    assert arrivals.final_reading
    return report, arrivals.final_reading


def _sanitize(
    sanitizer: Sanitizer, item: PastEvent | EndOfFile | TranscriptImport
) -> SanitizeResult | EndOfFile | TranscriptImport:
    """Return the result of removing credentials from `item` if it is a transcript event; otherwise `item` itself."""
    return sanitizer.sanitize(item) if isinstance(item, PastEvent) else item


class _Arrivals:
    """The stream of an import without its last value, the `TranscriptImport`, which is kept as `final_reading`."""

    def __init__(self, stream: Iterator[SanitizeResult | EndOfFile | TranscriptImport]) -> None:
        self._stream = stream
        self.final_reading: TranscriptImport | None = None

    def __iter__(self) -> Iterator[SanitizeResult | EndOfFile]:
        """Yield each sanitized event, and each file's end."""
        for arrival in self._stream:
            if isinstance(arrival, TranscriptImport):
                self.final_reading = arrival
            else:
                yield arrival


def _print_import_totals(added: int, files: int, taken: Counter[str], replaced: int) -> None:
    """Print how many memories an import added, and how many files and events of each kind (`taken`) it read.

    `replaced` is how many memories of an earlier import it removed.
    """
    output.say(f"Added {added:,} memories.")
    if taken:
        kinds = ", ".join(f"{count:,} {_KINDS.get(kind, kind)}" for kind, count in taken.most_common())
        output.say(f"Read {files:,} file(s): {kinds}.")
    if replaced:
        output.say(f"Removed {replaced:,} from an earlier import, whose words are now in others.")


def _print_left_out(left_out: Counter[str]) -> None:
    """Print how many transcript records an import left out for each reason, the commonest first."""
    if left_out:
        output.say("Left out:")
    for reason, count in left_out.most_common():
        output.say(f"{count:>9,}  {_REASONS.get(reason, reason)}")


def _warn_of_unread(reading: TranscriptImport) -> None:
    """Warn of the transcript lines that could not be read, and of the kinds of record that were not understood."""
    if count := reading.left_out[reasons.UNREADABLE]:
        output.warn(f"skipped {count} half-written or unreadable line(s), the first at {reading.first_unreadable}")
    for what, place in list(reading.unknown.items())[:_MOST_NAMED]:
        output.warn(f"did not understand {what}, first at {place}")
    if (more := len(reading.unknown) - _MOST_NAMED) > 0:
        output.warn(f"nor {more} more kinds of record")


def _warn_of_unclaimed(reading: TranscriptImport, name: str) -> None:
    """Warn of skipped transcripts that may belong to this project: their project folder is deleted or unknown.

    `name` is the host. Folders with paths most like the workspace's come first, as they may have been its worktrees.
    """
    folders = sorted(reading.vanished, key=lambda folder: -SequenceMatcher(a=folder, b=reading.root).ratio())
    for folder in folders[:_MOST_NAMED]:
        files = sorted(reading.vanished[folder])
        output.warn(f"left out {len(files)} transcript(s) from {folder}, which is gone, such as {files[0]}")
    if (more := len(folders) - _MOST_NAMED) > 0:
        output.warn(f"and those from {more} more folders that are gone, which --json lists")
    if unplaced := reading.unplaced:
        output.warn(f"left out {len(unplaced)} file(s) that name no project or cannot be read, such as {min(unplaced)}")
    if folders or unplaced:
        output.warn(f"if any of these is this project's, name it: `membrick import --from {name} PATH`")
