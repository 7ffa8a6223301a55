"""What is stored about a memory beside its text, its provenance and its marks.

Every member is optional, so a new one needs no migration. One that holds text needs redacting in `redact/stage.py`.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict  # pydantic cannot read Python 3.11's own

MemoryId = Annotated[str, Field(pattern=r"^[0-9a-z]{12}$")]


class ToDo(TypedDict, total=False):
    """An item of an agent's to-do list. A call that only changes an item gives some of its members."""

    id: str
    text: str
    done: bool


class ToDoUpdate(TypedDict):
    """What one call did to the list. Unless it is to `merge`, its items replace all others."""

    items: list[ToDo]
    merge: bool


class ToolDetails(TypedDict):
    """The stored form of a `ToolRecord`, less what the provenance holds. `from_text` marks an older format's call."""

    action: NotRequired[str]
    command: NotRequired[str]
    added: NotRequired[list[str]]
    to_dos: NotRequired[ToDoUpdate]
    from_text: NotRequired[bool]


class Details(TypedDict, total=False):
    """`author` says who wrote a note, where that is known. `evidence` has the ids that it is forgotten with."""

    tool: ToolDetails
    author: Literal["person", "agent"]
    evidence: list[MemoryId]
