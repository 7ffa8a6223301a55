"""What `MemoryService` returns."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from membrick.config import scopes
from membrick.config.base import times
from membrick.config.workspace import FOLDER
from membrick.pipeline.service.history.shown import Structure
from membrick.pipeline.store.reader import Row

_PROVENANCE = ("provider", "workspace_id", "session_id", "run_id", "turn_id", "tool_name", "tool_use_id")


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One stored capture, such as a turn, a tool call or a note.

    `content` is the whole text from `get`, and an excerpt from everything else.
    """

    id: str
    source: str
    kind: str
    created_at: datetime
    content: str
    provenance: dict[str, Any]
    hidden: bool
    supersedes: str | None
    superseded_by: str | None
    pinned: bool = False

    def as_json(self) -> dict[str, Any]:
        """Return the memory as the JSON object that commands and MCP tools print.

        `hidden`, `pinned`, `supersedes` and `superseded_by` are included only if set.
        """
        marks = {
            "hidden": self.hidden,
            "supersedes": self.supersedes,
            "superseded_by": self.superseded_by,
            "pinned": self.pinned,
        }
        return {
            "id": self.id,
            "source": self.source,
            "kind": self.kind,
            "created_at": as_iso(self.created_at),
            "provenance": self.provenance,
            "content": self.content,
            **{name: mark for name, mark in marks.items() if mark},
        }


@dataclass(frozen=True, kw_only=True)
class Hit(Memory):
    """A memory that a search found. `matches` are the query's words that it has, cut to the stem that they share."""

    score: float
    matches: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """Return the memory's JSON object with the score added, and a key saying that the content is an excerpt."""
        return super().as_json() | {"score": self.score, "contentCoverage": "query_excerpt"}


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """The outcome of an import. `added` counts the new memories.

    `skipped` counts the events that were there already, had been forgotten, or were past retention.
    """

    added: int
    skipped: int
    problems: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SessionSummary:
    """An overview of one agent session, for lists of sessions.

    `title` is the start of its first prompt. `ended_at` is None while it runs, or if its host never said. `branch` is
    the last of its `branches`, `conclusion` the start of its last answer, and `files` the last it changed.
    """

    session_id: str
    provider: str
    branch: str | None
    started_at: datetime
    ended_at: datetime | None
    title: str
    turns: int
    branches: tuple[str, ...] = ()
    conclusion: str = ""
    files: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """Return the summary's fields as a JSON object, with times in ISO 8601."""
        moments = {"started_at": as_iso(self.started_at), "ended_at": self.ended_at and as_iso(self.ended_at)}
        return vars(self) | moments | {"branches": list(self.branches), "files": list(self.files)}


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A pinned note that is in force. `scope` is "project", "user" or "team"."""

    id: str
    content: str
    scope: str
    in_brief: bool

    def as_json(self) -> dict[str, Any]:
        """Return the rule's fields as a JSON object."""
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A rule that an agent suggests, with the person's words that it rests on. Agents are never given proposals."""

    id: str
    content: str
    quote: str

    def as_json(self) -> dict[str, Any]:
        """Return the proposal's fields as a JSON object."""
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Injection:
    """The record of what one hook gave its agent. `ids` is empty if it gave nothing.

    `trigger` is "brief", "prompt", "error" or "file". `event_id` and `text_name` are for the viewer, and are not
    public. Older releases recorded no `event_id`.
    """

    at: datetime
    session_id: str
    trigger: str
    ids: tuple[str, ...]
    bytes: int
    reason: str
    event_id: str | None = field(default=None, repr=False, compare=False)
    text_name: str = field(default="", repr=False, compare=False)

    def as_json(self) -> dict[str, Any]:
        """Return this record of what a hook gave an agent as a JSON object of its public fields, with ISO 8601 time."""
        public = {name: value for name, value in vars(self).items() if name not in ("event_id", "text_name")}
        return public | {"at": as_iso(self.at), "ids": list(self.ids)}


@dataclass(frozen=True, kw_only=True)
class ShownEvent(Memory):
    """A memory split into two sides for display: what went in, and what came back.

    `content` is the prompt, the input or the note, and `reply` the answer or the outcome. Where a side is long the
    event is `clipped`: `content` is its start, and `reply` has two passages, its start and its end. `structure` is for
    the viewer, and is not public.
    """

    reply: tuple[str, ...]
    clipped: bool
    failed: bool
    command: str
    structure: Structure = field(default=Structure(), repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """One page of a session, oldest first. It covers the time from `since` to `until`, which are None at the ends.

    A turn comes before its tool calls, unless the host tells of a turn only when it ends: then `turns_come_last`.
    """

    session: SessionSummary
    events: tuple[ShownEvent, ...]
    page: int
    pages: int
    since: datetime | None
    until: datetime | None
    turns_come_last: bool


@dataclass(frozen=True, kw_only=True)
class TextPage(Memory):
    """A memory with one part of its text: `content` runs from byte `start` to `end` of a text of `size` bytes."""

    start: int
    end: int
    size: int


@dataclass(frozen=True, kw_only=True)
class Day:
    """How many memories were captured, and how many bytes were injected, on one local date."""

    date: date
    captures: int
    injected_bytes: int


def as_datetime(moment: int) -> datetime:
    """Return the UTC datetime for a time in milliseconds since 1970."""
    return datetime.fromtimestamp(moment / 1000, UTC)


def as_iso(moment: datetime) -> str:
    """Return a datetime as an ISO 8601 string in UTC."""
    return times.iso(round(moment.timestamp() * 1000))


def memory_fields(row: Row, root: str, content: str, offset: int = 0) -> dict[str, Any]:
    """Return the keyword arguments that make a `Memory` of a stored row of the workspace at `root`.

    `content` is the text to show, and `offset` the byte of the whole text at which it starts.
    """
    scope = scopes.name_of(root)
    provenance = dict.fromkeys(_PROVENANCE) | row.provenance
    provenance |= {
        "project_root": root.partition(f"/{FOLDER}/")[0] if scope == scopes.TEAM else root,
        "capture_type": row.kind,
        "chunk_offset_bytes": offset,
        "capture_size_bytes": row.size,
        "capture_completeness": "complete_sanitized",
    }
    provenance.pop("scope", None)
    if scope != scopes.PROJECT:
        provenance["scope"] = scope
    return {
        "id": row.id,
        "source": row.source,
        "kind": row.kind,
        "created_at": as_datetime(row.created_at),
        "content": content,
        "provenance": provenance,
        "hidden": bool(row.hidden),
        "pinned": bool(row.pinned),
        "supersedes": row.supersedes,
        "superseded_by": row.superseded_by,
    }


def search_json(hits: list[Hit]) -> dict[str, Any]:
    """Return search results as the JSON object that commands and MCP tools print."""
    return {"coverage": "ranked_subset", "results": [hit.as_json() for hit in hits]}
