"""A queue item once it is validated, which is what the stages start from."""

from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetPydanticSchema

from membrick.stages.details import Details
from membrick.stages.identity import memory_id
from membrick.stages.provenance import Provenance

_memory_id = lru_cache(128)(memory_id)  # each stage asks for it, for each event of a group


def _require_utf8(text: bytes) -> bytes:
    """Return the bytes unchanged if they are valid UTF-8, and raise `UnicodeDecodeError` if not."""
    if not text.isascii():
        text.decode()
    return text


Kind = Literal["turn", "tool_call", "tool_result", "summary", "run", "note"]
StoredKind = Kind | Literal["proposal"]
Part = Literal["text", "prompt", "answer", "input", "result", "error"]
Moment = Annotated[int, Field(ge=0, lt=2**63)]
_Provenance = Annotated[
    Provenance, GetPydanticSchema(lambda _, schema_of: schema_of(dict[str, Any])), AfterValidator(Provenance)
]


class Event(BaseModel):
    """One queue item, validated. `pipeline.capture.draft.Draft` describes the fields."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    source: Annotated[str, Field(min_length=1)]
    kind: StoredKind
    created_at: Moment
    received: Moment
    provenance: _Provenance
    parts: Annotated[dict[Part, Annotated[bytes, AfterValidator(_require_utf8)]], Field(min_length=1)]
    match_key: str = ""
    pairing: Literal["", "source", "session"] = ""
    from_transcript: bool = False
    supersedes: str | None = None
    derived_from: str | None = None  # the memory that this one must not outlive
    details: Details = {}
    # Each mark has the time at which it was last set or taken off. That is 0 if it never was, or by an older format.
    hidden: bool = False
    hidden_at: Moment = 0
    pinned: bool = False
    pinned_at: Moment = 0
    superseded_by: str | None = None
    superseded_at: Moment = 0
    restore: bool = False
    joined: str | None = None  # the id that this event would have had, had it not been paired with a stored turn

    @property
    def id(self) -> str:
        """Return the id of the memory that this event is stored as, which is a hash of its `source`."""
        return _memory_id(self.source)

    @property
    def has_marks(self) -> bool:
        """Return whether the event says that a memory is, or once was, hidden, pinned or superseded."""
        is_marked = self.hidden or self.pinned or self.supersedes or self.superseded_by
        return bool(is_marked or self.hidden_at or self.pinned_at or self.superseded_at)


class SessionMark(BaseModel):
    """A queue item that tells when a session started or ended."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    kind: Literal["session_start", "session_end"]
    created_at: Moment
    provenance: _Provenance
