"""Codex's past sessions: finding their rollouts, and telling a fork's own events from those that it copied."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from membrick.cli.hosts.codex.install import home_folder
from membrick.cli.hosts.codex.rollout import Rollout, type_and_body
from membrick.cli.protocols.fields import as_text
from membrick.cli.protocols.reading import COPY, TranscriptImport
from membrick.cli.protocols.transcript import PastEvent, Transcripts

_GLOBS = ("*.jsonl", "*.jsonl.zst")
_OPENING_LINES = 8
# The first versions name the folder only to the model.
_FOLDER_IN_TEXT = re.compile(r"(?:<cwd>|Current working directory: )(/[^<\n]*)")


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Codex's transcripts, archived ones too, of the workspace being imported."""
    for path in sorted(path for glob in _GLOBS for path in home_folder().glob(f"*sessions/**/{glob}")):
        if reading.belongs(_working_folder(path, reading), path):
            yield path


def _working_folder(path: Path, reading: TranscriptImport) -> object:
    """Return the folder that a Codex session ran in, from its transcript's first lines; None if they name none."""
    for _, body in map(type_and_body, islice(reading.peek(path), _OPENING_LINES)):
        if "cwd" in body:
            return body["cwd"]
        if named := _FOLDER_IN_TEXT.search(as_text(body.get("content"))):
            return named[1]
    return None


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one Codex transcript.

    Records that a forked session copied from its parent are credited to the parent session.
    """
    return _events_without_copies(path, reading, forks=frozenset())


def _events_without_copies(path: Path, reading: TranscriptImport, forks: frozenset[Path]) -> Iterator[PastEvent]:
    """Yield a transcript's events, without those that a forked session copied from its parent session.

    If the parent is not being imported too, yield its originals in their place. Copies are found by comparison, since
    Codex gives them new dates and no end marker. `forks` holds the files already visited, to stop a cycle.
    """
    events = Rollout(path, reading).events()
    parent = _parent_rollout(path, reading)
    if parent and parent not in forks:
        originals = _events_without_copies(parent, TranscriptImport(reading.root), forks | {path})
        for event in events:
            original = next((each for each in originals if _is_copy(event, each)), None)
            if original is None:
                yield event
                break
            if parent in reading.files:
                reading.leave_out(COPY)
            else:
                yield original
    yield from events


def _parent_rollout(path: Path, reading: TranscriptImport) -> Path | None:
    """Return the path of the transcript that this one was forked from; None if it is no fork or the parent is gone.

    A fork's own header names the parent's thread, or else the copied header after it does.
    """
    first_records = map(type_and_body, islice(reading.peek(path), 2))
    headers = [body for kind, body in first_records if kind == "session_meta"] or [{}]
    thread = as_text(headers[0].get("forked_from_id") or headers[-1].get("id"))
    if thread == as_text(headers[0].get("id")):
        return None
    kept = (each for each in home_folder().glob("*sessions/**/*.jsonl*") if thread in each.name)
    candidates = chain((each for each in reading.files if thread in each.name), kept, path.parent.glob("*.jsonl*"))
    return next((each for each in chain(candidates, reading.files) if _thread_id(each, reading) == thread), None)


def _thread_id(path: Path, reading: TranscriptImport) -> str:
    """Return the id of the Codex thread that a transcript's first line names, or ""."""
    return as_text(type_and_body(reading.head(path))[1].get("id"))


def _is_copy(event: PastEvent, original: PastEvent) -> bool:
    """Return True if `event`, from a forked session, is a copy of the parent session's event `original`.

    The original's answer may be longer, since the parent's last turn may have continued after the fork.
    """
    ours = event.draft
    theirs = original.draft
    if (ours.kind, ours.key) != (theirs.kind, theirs.key):
        return False
    if ours.key or ours.parts == theirs.parts:
        return True
    same_prompt = "prompt" in ours.parts and ours.parts["prompt"] == theirs.parts["prompt"]
    return same_prompt and as_text(theirs.parts["answer"]).startswith(as_text(ours.parts["answer"]))


TRANSCRIPTS = Transcripts(globs=_GLOBS, search=search, read=read)
