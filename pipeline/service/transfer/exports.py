"""Export lines: writing them, and reading them back."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from membrick.config import limits
from membrick.config.base import jsontext, times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.derived import upkeep
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.pipeline.service.health import losses
from membrick.pipeline.service.results import Memory, memory_fields
from membrick.pipeline.state import database, store_report
from membrick.pipeline.store import rebuild
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.pipeline.store.salvage import RecoveredFile
from membrick.stages import layout
from membrick.stages.details import Details
from membrick.stages.events import StoredKind
from membrick.stages.printable import to_json

if TYPE_CHECKING:
    from membrick.pipeline.queue.item import Options

_DERIVED = ("project_root", "capture_type", "chunk_offset_bytes", "capture_size_bytes", "capture_completeness")
_PAGE = 500

Hash = Annotated[str, Field(pattern=r"^[0-9a-z]{12}$")]


class _Matching(BaseModel):
    """The keys by which a capture is recognised when a host's transcript tells of it again."""

    key: Hash | None = None
    joined: Hash | None = None
    from_transcript: bool = False


class _Line(BaseModel):
    """The fields of one line of an export, validated as it is imported."""

    model_config = ConfigDict(hide_input_in_errors=True)

    source: Any
    content: Any
    kind: StoredKind | None = None
    created_at: Any = None
    provenance: dict[str, Any] | None = None
    hidden: bool | None = None
    pinned: bool | None = None
    supersedes: Hash | None = None
    superseded_by: Hash | None = None
    hidden_at: Any = None
    pinned_at: Any = None
    superseded_at: Any = None
    details: Details | None = None
    matching: _Matching | None = None

    @field_validator("source", "content")
    @classmethod
    def _require_text(cls, value: object) -> object:
        """Return the value if it is a string that is not blank, and raise `ValueError` otherwise."""
        if not isinstance(value, str) or not value.strip():  # checked by hand: pydantic refuses a lone surrogate
            raise ValueError("must be a string that is not empty")
        return value

    @field_validator("created_at", "hidden_at", "pinned_at", "superseded_at")
    @classmethod
    def _require_time(cls, value: object) -> object:
        """Return the value if it is empty, an ISO 8601 time or an epoch, and raise `ValueError` otherwise."""
        if value not in (None, "") and times.parse(value) is None:
            raise ValueError("must be an ISO 8601 time, such as 2026-03-01T09:30:00Z, or an epoch")
        return value


def export_lines(workspace: Workspace, where: Where) -> Iterator[str]:
    """Yield each memory that meets the condition as a line of JSON, oldest first.

    If the store is damaged or has lost anything, yield all that can be read and then raise.
    """

    def as_line(store: StoreReader, row: Row) -> str:
        """Return a memory's export line as JSON text."""
        return to_json(export_fields(store, row, workspace.root))

    why = upkeep.find_damage(workspace.store) if workspace.open() and database.is_there(workspace.store) else None
    if why is None:
        yield from read_in_pages(workspace, where, as_line)
        losses.require_none(workspace)
        return
    store_report.note_damage(workspace, why)
    with (
        tempfile.TemporaryDirectory(prefix="membrick-") as folder,
        closing(RecoveredFile(workspace.store)) as recovered,
    ):
        salvaged = Workspace(folder)
        salvaged.create()
        rebuild.build(salvaged, rebuild.merge([recovered]), [recovered], lambda: None)
        yield from read_in_pages(salvaged, where, as_line)
    raise MembrickError(f"this export may lack memories: {workspace.store} is damaged ({why})", database.REPAIR)


def read_in_pages(workspace: Workspace, where: Where, as_line: Callable[[StoreReader, Row], str]) -> Iterator[str]:
    """Yield `as_line(store, row)` for each memory that meets the condition, oldest first.

    The store is closed between pages of rows, since a reader that pauses must not hold up `forget`.
    """
    last: Row | None = None
    while True:
        page: list[str] = []
        with reading.open_store(workspace) as store:
            if store is None:
                return
            rows = store.beside(last, where, later=True, limit=_PAGE) if last else store.select(where, limit=_PAGE)
            room = limits.BATCH_BYTES
            for last in rows:
                page.append(as_line(store, last))
                if (room := room - last.size) <= 0:
                    break
        if not page:
            return
        yield from page


def export_fields(store: StoreReader, row: Row, root: str) -> dict[str, Any]:
    """Return a memory as a JSON object for export, with its full text and details.

    It also has the times of hiding, pinning and superseding, and the keys by which an import detects duplicates.
    """
    line = Memory(**memory_fields(row, root, b"".join(store.pieces(row)).decode())).as_json()
    mark_times = {"hidden_at": row.hidden_at, "pinned_at": row.pinned_at, "superseded_at": row.superseded_at}
    line |= {name: times.iso(at) for name, at in mark_times.items() if at}
    if row.details and not row.details.get("tool", {}).get("from_text"):  # an import can work such a record out again
        line["details"] = row.details
    matching = _Matching(key=row.match_key or None, joined=row.joined, from_transcript=bool(row.from_transcript))
    if known := matching.model_dump(exclude_defaults=True):
        line["matching"] = known
    return line


def read_lines(lines: Iterable[str | bytes], *, restore: bool) -> Iterator[Item | InputError]:
    """Yield a queue item for each line of an export, or an `InputError` for a bad line. Skip empty lines.

    With `restore`, the items bring back memories that were forgotten.
    """
    for number, line in enumerate(lines, 1):
        data = line if isinstance(line, bytes) else line.encode(errors="replace")
        if not data.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\x1a"):
            continue
        try:
            if item := as_item(jsontext.loads(data), restore=restore):
                yield item
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            problem = f"{place}: {fault['msg'].removeprefix('Value error, ')}" if place else "not a JSON object"
            yield InputError(f"line {number}: {problem}")
        except RecursionError:
            yield InputError(f"line {number}: not valid JSON (nested too deeply)")
        except ValueError as error:
            yield InputError(f"line {number}: not valid JSON ({getattr(error, 'msg', error)})")
        except InputError as error:
            yield InputError(f"line {number}: {error.cause}")


def as_item(fields: object, *, restore: bool = False) -> Item | None:
    """Return the queue item for an export line's parsed JSON, without credentials; None if no text is left.

    Raise `ValidationError` if the fields are not those of an export line.
    """
    return intake.sanitize(_as_draft(_Line.model_validate(fields), restore))


def _as_draft(line: _Line, restore: bool) -> Draft:
    """Convert a validated export line to a `Draft`, an event that is not yet redacted or queued.

    With `restore`, the draft may bring back a forgotten memory.
    """
    provenance = {name: value for name, value in (line.provenance or {}).items() if name not in _DERIVED}
    matching = line.matching or _Matching()
    options: Options = {
        "hidden": bool(line.hidden),
        "pinned": bool(line.pinned),
        "supersedes": line.supersedes,
        "superseded_by": line.superseded_by,
        "hidden_at": times.parse(line.hidden_at) or 0,
        "pinned_at": times.parse(line.pinned_at) or 0,
        "superseded_at": times.parse(line.superseded_at) or 0,
        "details": line.details or {},
        "restore": restore,
        "match_key": matching.key or "",
        "joined": matching.joined,
        "from_transcript": matching.from_transcript,
    }
    provenance["provider"] = provenance.get("provider") or "import"
    kind = line.kind or layout.NOTE
    draft = Draft(
        kind, {"text": line.content}, provenance, source=line.source, timestamp=line.created_at, options=options
    )
    draft.changed = provenance.get("changed") is True
    draft.failed = provenance.get("failed") is True
    return draft
