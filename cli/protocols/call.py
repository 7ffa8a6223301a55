"""What a host's adapter makes of one hook call."""

from __future__ import annotations

import os

from membrick.config.base.errors import InputError
from membrick.config.roots import find_root
from membrick.pipeline.capture.draft import Draft
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]


class ToolUse:
    """A tool call. `outcome` is None before it has run, and then has a "result", an "error" or both."""

    def __init__(self, name: str, tool_input: object, key: str = "", outcome: dict[str, object] | None = None) -> None:
        self.name, self.input, self.key, self.outcome = name, tool_input, key, outcome
        self.failed = False  # though the host gives a result and no error, as most do for a non-zero exit


class Call:
    """Collects what one event asks for. `scope` is what the host's ids are unique in: by default, the session."""

    def __init__(self, provider: str, session: str, timestamp: object = None, scope: str = "", **provenance: object):
        self.session, self.timestamp = session, timestamp
        self._scope = scope or session
        self._provenance = {"provider": provider, "session_id": session, **provenance}
        self.drafts: list[Draft] = []
        self.prompt = ""  # to recall for
        self.compacted = False
        # For workspace scripts
        self.task = ""  # the prompt, if this event can be a task's start
        self.tool: ToolUse | None = None
        self.cancelled = ""  # how the task ended, if it was cut short
        self.cwd = ""

    def add(self, kind: str, parts: dict[str, object], key: str = "", pairing: str = "", **provenance: object) -> Draft:
        draft = Draft(
            kind,
            {name: part for name, part in parts.items() if part is not None},
            self._provenance | provenance,
            scope=self._scope,
            key=key,
            timestamp=self.timestamp,
            pairing=pairing,
        )
        self.drafts.append(draft)
        return draft

    def add_prompt(self, prompt: str, key: str = "") -> None:
        """Kept at once, since an answer may never come."""
        self.prompt = self.task = prompt
        self.add(layout.TURN, {"prompt": prompt}, key, "source")

    def add_answer(self, answer: str, key: str = "", prompt: str | None = None) -> None:
        self.add(layout.TURN, {"prompt": prompt, "answer": answer}, key, "source" if key else "session")

    def add_tool(self, tool: ToolUse) -> Draft:
        if not tool.name:
            raise InputError("the tool event names no tool; nothing was captured")
        self.tool = tool
        kind = layout.TOOL_CALL if tool.outcome is None else layout.TOOL_RESULT
        parts = {"input": "" if tool.input is None else tool.input, **(tool.outcome or {})}
        return self.add(kind, parts, tool.key, tool_name=tool.name, tool_use_id=tool.key)


def as_text(value: object) -> str:
    """A field that should be a string, from a host that may have sent a number, content blocks or nothing."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return as_text(value.get("text"))
    return "" if value is None else str(value)


def as_dict(value: object) -> Payload:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def project_root(*folders: object) -> str | None:
    """The project of the first folder that is named."""
    for folder in folders:
        if isinstance(folder, str) and folder and "\0" not in folder:
            return find_root(folder)
    try:
        return find_root(os.getcwd())
    except OSError:
        return None
