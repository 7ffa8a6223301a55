"""Codex's hook events."""

from __future__ import annotations

import os

from membrick.cli.protocols import command_hooks
from membrick.cli.protocols.call import Call, project_root
from membrick.cli.protocols.command_hooks import reply
from membrick.cli.protocols.fields import as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.config import limits
from membrick.config.base import jsontext
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.cli.protocols.fields import Payload

NAME = PROVIDER = "codex"
REGISTERED = {
    "SessionStart": 10,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PostToolUse": 30,
    "Stop": 10,
    "PostCompact": 10,
    "SessionEnd": 3,  # Codex warns at each start if this is larger
}
EVENTS = REGISTERED | dict.fromkeys(("PreCompact", "PermissionRequest", "SubagentStart", "SubagentStop"), 10)


def locate(payload: Payload, root: str | None) -> str | None:
    return project_root(root, payload.get("cwd"))


def translate(event: str, payload: Payload, root: str | None) -> Call:
    turn = as_text(payload.get("turn_id"))
    compacted = _last_compaction(as_text(payload.get("transcript_path"))) if event == "PostCompact" else {}
    call = Call(
        PROVIDER,
        as_text(payload.get("session_id")),
        compacted.get("timestamp"),
        turn_id=turn,
        subagent=command_hooks.subagent(payload),
    )
    call.cwd = as_text(payload.get("cwd"))
    if compacted:
        call.add(layout.SUMMARY, {"text": as_dict(compacted.get("payload")).get("message")})
    return command_hooks.translate(call, event, payload, turn)


def _last_compaction(transcript: str) -> Payload:
    """The hook's payload has no summary, but the transcript has it by now."""
    if not os.path.isfile(transcript):
        return {}
    with open(transcript, "rb") as file:
        file.seek(max(0, os.path.getsize(transcript) - limits.STDIN_BYTES))
        for line in reversed(file.read().splitlines()):
            try:
                if b'"compacted"' in line[:200] and as_dict(record := jsontext.loads(line)).get("type") == "compacted":
                    return as_dict(record)
            except ValueError:
                continue
    return {}


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=8000,
    context_events=("SessionStart", "UserPromptSubmit", "PostToolUse"),
    locate=locate,
    translate=translate,
    reply=reply,
    script_limits=(
        "a cancel from PostToolUse is only told to the model; TaskCancel runs at the end of every session;"
        " a failed command looks like a successful one"
    ),
)
