"""What is stored about a memory beside its text, its provenance and its marks.

Every member is optional, so a new one needs no migration. One that holds text needs redacting in `redact/stage.py`.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict  # pydantic cannot read Python 3.11's own

_YEAR_10000 = 253_402_300_800_000

MemoryId = Annotated[str, Field(pattern=r"^[0-9a-z]{12}$")]
Count = Annotated[int, Field(ge=0)]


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


class LaterMessage(TypedDict):
    """What the person typed while a turn was under way: the line of the prompt at which it starts, and its time."""

    line: Count
    at: Annotated[int, Field(ge=0, lt=_YEAR_10000)]


class Details(TypedDict, total=False):
    """`author` says who wrote a note, where that is known. `evidence` has the ids that it is forgotten with.

    The last three give the text's structure. `layout.py` has the functions that work out `argument_lines` and
    `lookalikes`, which stand only where the text alone would mislead.
    """

    tool: ToolDetails
    author: Literal["person", "agent"]
    evidence: list[MemoryId]
    later_messages: list[LaterMessage]
    argument_lines: list[Count]
    lookalikes: Count
