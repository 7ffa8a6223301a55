"""Keeping a model from changing what is a person's to change: rules, and notes outside the project's scope."""

from contextlib import suppress

from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.service import reading
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.store import marks
from membrick.stages import layout
from membrick.stages.identity import memory_id, source_id

_REMEDY = "Tell them what to change."


def require_changeable(workspace: Workspace, memory: str) -> None:
    """Raise `InputError` if an agent may not change the memory with the id `memory`.

    Only the person may change a proposal, a team note, a note for all projects, or a memory that is pinned or whose
    live correction is pinned.
    """
    team_notes.reject_team_note(workspace, memory)
    holder = reading.workspace_of(workspace, memory)
    with reading.open_store(holder) as store:
        store, row = reading.find(store, memory)
        if row.kind == layout.PROPOSAL:
            raise InputError(f"{row.id} is a proposal, so only the user can keep or drop it", _REMEDY)
        for each in (row, marks.live_end(store, row.id)):
            if each and each.pinned:
                raise InputError(f"the note {each.id} is pinned, so only the user can change it", _REMEDY)
    if holder is not workspace:
        raise InputError(
            f"the note {row.id} is kept for all of the user's projects, so only the user can change it", _REMEDY
        )


def require_request_changeable(workspace: Workspace, request_id: str) -> None:
    """Raise `InputError` if reusing `request_id` would let an agent overwrite a protected note, such as a rule."""
    source = source_id(layout.NOTE, "request", request_id)
    if item := intake.sanitize(Draft(layout.NOTE, {"text": "any"}, {}, source=source)):
        with suppress(reading.UnknownIdError):
            require_changeable(workspace, memory_id(item.header["source"]))
