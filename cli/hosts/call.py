"""What an adapter makes of one hook call, and the contract that every adapter meets."""

from __future__ import annotations

import os

from ...config.errors import InputError
from ...config.roots import find_root
from ...pipeline.queue.draft import Draft
from ...stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any, Protocol

    from ..install.plan import Plan, Target

    Payload = dict[str, Any]

    class Host(Protocol):
        NAME: str
        PROVIDER: str
        EVENTS: dict[str, int]  # each event that is understood, and the seconds that the host allows for it
        CONTEXT_BYTES: int
        KEEPS_CONTEXT: bool  # injected text stays in the conversation, so a memory is given only once
        PREVIEWS: bool
        RUNS_SCRIPTS: bool
        REFUSES: bool  # it has a way to stop a prompt or a tool
        SCRIPT_LIMITS: str  # what workspace scripts cannot do here

        def locate(self, payload: Payload, root: str | None) -> str | None: ...

        def translate(self, event: str, payload: Payload, root: str | None) -> Call: ...

        def reply(self, event: str, context: str, refusal: str | None) -> dict[str, object]: ...

        def plan(self, target: Target) -> Plan: ...

    class HostWithHistory(Host, Protocol):
        TRANSCRIPT_GLOBS: tuple[str, ...]

        def find_transcripts(self, root: str) -> Iterator[Path]: ...

        def read_transcript(self, path: Path, skipped: list[str]) -> Iterator[Draft]: ...


class Tool:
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
        self.tool: Tool | None = None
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

    def add_tool(self, tool: Tool) -> Draft:
        if not tool.name:
            raise InputError("the tool event names no tool; nothing was captured")
        self.tool = tool
        kind = layout.TOOL_CALL if tool.outcome is None else layout.TOOL_RESULT
        parts = {"input": "" if tool.input is None else tool.input, **(tool.outcome or {})}
        return self.add(kind, parts, tool.key, tool_name=tool.name, tool_use_id=tool.key)


def text(value: object) -> str:
    """A field that should be a string, from a host that may have sent a number, content blocks or nothing."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(filter(None, map(text, value)))
    if isinstance(value, dict):
        return text(value.get("text"))
    return "" if value is None else str(value)


def table(value: object) -> Payload:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def project(*folders: object) -> str | None:
    """The project of the first folder that is named."""
    for folder in folders:
        if isinstance(folder, str) and folder and "\0" not in folder:
            return find_root(folder)
    try:
        return find_root(os.getcwd())
    except OSError:
        return None
