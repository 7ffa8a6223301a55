"""Standing orders: pinned and `--user` notes, which are a person's to change and never a model's."""

from contextlib import suppress

from membrick.config.base.errors import InputError
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.reading import UnknownIdError
from membrick.stages import layout
from membrick.stages.identity import memory_id, source_id


def protect(service: MemoryService, memory: str) -> None:
    """Raises if the memory is a standing order."""
    found = service.get(memory)
    if found.pinned or found.provenance.get("scope") == "user":
        kind = "pinned" if found.pinned else "kept for all of the user's projects"
        raise InputError(f"the note {found.id} is {kind}, so only the user can change it", "Tell them what to change.")


def protect_request(service: MemoryService, request_id: str) -> None:
    """Raises if a note with this request id would replace a standing order."""
    source = source_id(layout.NOTE, "request", request_id)
    if item := intake.sanitize(Draft(layout.NOTE, {"text": "any"}, {}, source=source)):
        with suppress(UnknownIdError):
            protect(service, memory_id(item.header["source"]))
