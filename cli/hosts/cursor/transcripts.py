"""Cursor's past sessions, from reports of their shape. They hold no times and no tool results."""

import re
from collections.abc import Iterator
from pathlib import Path

from membrick.cli.hosts.cursor.hook import PROVIDER, without_reasoning
from membrick.cli.protocols.fields import as_dict, as_list, as_text
from membrick.cli.protocols.reading import GENERATED, UNFINISHED, TranscriptImport
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.stages.identity import short_hash, source_id

_GLOBS = ("*.jsonl", "*.txt")


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of Cursor's transcripts of the workspace being imported.

    They can be matched to the project only by their folder's name, which is the project's path with hyphens.
    """
    ours = {_slug(str(folder)) for folder in (reading.root, *reading.worktrees())}
    for project in sorted(Path.home().glob(".cursor/projects/*/")):
        if _slug(project.name) in ours:
            yield from sorted(path for glob in _GLOBS for path in project.glob(f"agent-transcripts/**/{glob}"))


def _slug(path: str) -> str:
    """Return a path as Cursor spells it in a folder name: `/home/me/my_app` becomes `home-me-my-app`."""
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the turns of one Cursor transcript; none for a subagent's file or the older plain-text format.

    Turns are dated by the file's mtime. Since that keeps changing, their ids come from their position and prompt.
    """
    reading.current_location = path.name
    if path.parent.name == "subagents":  # their prompts were not typed
        reading.leave_out(GENERATED)
        return
    if path.suffix == ".txt":
        reading.not_understood("a transcript in Cursor's older, plain-text form")
        return
    for number, event in enumerate(_turns(path, reading)):
        draft = event.draft
        draft.timestamp = int(path.stat().st_mtime * 1000) + number
        turn_hash = short_hash(str(number), as_text(draft.parts.get("prompt")))
        draft.source = source_id(PROVIDER, draft.scope, f"~{turn_hash}", draft.kind)
        yield event


def _turns(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the undated turns of a Cursor transcript, and count its tool calls, which lack results, as unfinished."""
    talk = Conversation(PROVIDER, path.stem)
    for line in reading.lines(path):
        role = line.get("role")
        content = as_dict(line.get("message")).get("content")
        reading.leave_out(UNFINISHED, sum(as_dict(block).get("type") == "tool_use" for block in as_list(content)))
        if role == "user":
            yield from talk.prompt(_typed_prompt(as_text(content)), None)
        elif role == "assistant":
            talk.answer(without_reasoning(as_text(content)), None)
        elif line.get("type") == "turn_ended":
            reading.leave_out(GENERATED)
        else:
            reading.not_understood(f"a line of type {as_text(role or line.get('type'))!r}")
    yield from talk.end_turn()


def _typed_prompt(text: str) -> str:
    """Return what the person typed in a user message, without the attached files and other context around it."""
    _, opened, rest = text.partition("<user_query>")
    return (rest.rpartition("</user_query>")[0] or rest).strip() if opened else text


TRANSCRIPTS = Transcripts(globs=_GLOBS, search=search, read=read)
