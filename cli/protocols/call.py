"""What a host's adapter makes of one hook call."""

from __future__ import annotations

import os

from membrick.cli.protocols.tool_use import ToolUse, without_copies, without_media
from membrick.config.base.errors import InputError
from membrick.config.roots import find_root
from membrick.pipeline.capture.draft import Draft
from membrick.stages import layout
from membrick.stages.tool_record import EDIT, WRITE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.cli.protocols.fields import Payload

# How the messages start that hosts send in the person's name.
NOTIFICATIONS = (
    "<task-notification>",
    "<subagent_notification>",
    "<system_notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<channel source=",
    "<hook_prompt",
    "Stop hook feedback:",
)


class HookRequest:
    """What one hook event asks of Membrick: the drafts of events to store, a prompt to recall for, and some flags.

    A host's adapter fills it in. `scope` is what the host's ids are unique in: by default, the session.
    """

    def __init__(self, provider: str, session: str, timestamp: object = None, scope: str = "", **provenance: object):
        self.session = session
        self.timestamp = timestamp
        self._scope = scope or session
        self._provenance = {"provider": provider, "session_id": session, **provenance}
        self.drafts: list[Draft] = []
        self.prompt = ""  # the text to recall memories for
        self.prompt_source = ""  # the source that its turn will be stored under, where this call does not queue it
        self.starts = False  # a session starts or resumes
        self.subagent_starts = False  # then it is given the rules, if the event takes context
        self.reply: Callable[[str, str, str | None], dict[str, object]] | None = None  # in place of the host's
        self.compacted = False
        self.lost_start = False  # the session resumes with its history, but without what its start was given
        self.subagent = bool(provenance.get("subagent"))
        self.cwd = ""  # where the agent is working; set it before adding anything
        # For workspace scripts
        self.task = ""  # the prompt, if this event can be a task's start
        self.tool: ToolUse | None = None
        self.cancelled = ""  # how the task ended, if it was cut short

    def add(self, kind: str, parts: dict[str, object], key: str = "", pairing: str = "", **provenance: object) -> Draft:
        """Add an event to store, and return its draft. `parts` maps names to texts, and None values are dropped.

        `key` is the host's id for the event. Set `pairing` for a lone prompt or answer. It says how to find the other
        half of the turn: by the same "source" id, or within the "session".
        """
        draft = Draft(
            kind,
            {name: part for name, part in parts.items() if part is not None},
            self._provenance | provenance,
            scope=self._scope,
            key=key,
            timestamp=self.timestamp,
            pairing=pairing,
        )
        draft.cwd = self.cwd
        self.drafts.append(draft)
        return draft

    def add_prompt(self, prompt: str, key: str = "") -> None:
        """Use `prompt` as the recall query, and add it to the events to store now, since an answer may never come.

        `key` is the host's turn id. A subagent's task is a query but is not stored. A host's notification is ignored.
        """
        if is_notification(prompt):
            return
        self.prompt = prompt
        if not self.subagent:
            self.task = prompt
            self.add(layout.TURN, {"prompt": prompt}, key, "source")

    def add_answer(self, answer: str, key: str = "", prompt: str | None = None) -> None:
        """Add the agent's answer to the events to store. The background worker later joins it to the turn's prompt.

        `key` is the host's id for the turn, and `prompt` is given by a host that repeats it with the answer.
        """
        typed = None if prompt and is_notification(prompt) else prompt
        self.add(layout.TURN, {"prompt": typed, "answer": answer}, key, "source" if key else "session")

    def add_tool(self, tool: ToolUse, *, whole: bool = False) -> Draft:
        """Add a tool call, or its result if it has an outcome, to the events to store, and return its draft.

        Unless `whole` is set, media bytes are dropped and an edit's change is stored only once, as the result event's
        input. The call event then lists only the file paths.
        """
        if not tool.name:
            raise InputError("the tool event names no tool; nothing was captured")
        self.tool = tool
        kind = layout.TOOL_CALL if tool.outcome is None else layout.TOOL_RESULT
        outcome = {name: part if whole else without_media(part) for name, part in (tool.outcome or {}).items()}
        parts = {"input": "" if tool.input is None else tool.input, **outcome}
        draft = self.add(kind, parts, tool.key, tool_name=tool.name, tool_use_id=tool.key)
        draft.paths = tool.paths
        draft.failed = tool.failed
        draft.options["details"] = {"tool": tool.details()}
        draft.changed = tool.changes_files and tool.outcome is not None and not tool.failed
        if tool.action in (WRITE, EDIT) and tool.paths and not whole:
            if tool.outcome is None:
                draft.stored_input = tool.paths_as_input()
            elif "result" in draft.parts:
                draft.parts["result"] = without_copies(draft.parts["result"])
        return draft

    def start_session(self) -> None:
        """Add a session-start event to store, and set `starts` so that the hook replies with the brief.

        The brief is the digest of the project's memories that an agent gets when a session begins.
        """
        self.starts = True
        self._add_session_mark(layout.SESSION_START)

    def end_session(self) -> None:
        """Add an event that records the session's end."""
        self._add_session_mark(layout.SESSION_END)

    def _add_session_mark(self, kind: str) -> None:
        """Add an event of this `kind`, a session's start or end, unless the host gave no session id."""
        if self.session:
            self.add(kind, {"text": kind})


def is_notification(prompt: str) -> bool:
    """Return True if a prompt starts like a notice that the agent program generates, so the user did not type it."""
    return prompt.lstrip().startswith(NOTIFICATIONS)


def locate_by_cwd(payload: Payload, root: str | None) -> str | None:
    """Return the workspace root for a hook event, from `root`, the payload's `cwd` or the current folder."""
    return project_root(root, payload.get("cwd"))


def project_root(*folders: object) -> str | None:
    """Return the workspace root for the first of `folders` that is a usable path, or else for the current folder.

    Return None if the current folder is needed but cannot be determined, for example because it was deleted.
    """
    for folder in folders:
        if isinstance(folder, str) and folder and "\0" not in folder:
            return find_root(folder)
    try:
        return find_root(os.getcwd())
    except OSError:
        return None
