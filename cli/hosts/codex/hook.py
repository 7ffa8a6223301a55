"""Codex's hook events."""

from __future__ import annotations

from membrick.cli.protocols import command_hooks, rule_files
from membrick.cli.protocols.call import HookRequest, locate_by_cwd
from membrick.cli.protocols.command_hooks import reply
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.config import limits
from membrick.stages import layout
from membrick.stages.tool_record import RUN

NAME = PROVIDER = "codex"
REGISTERED = {
    "SessionStart": 10,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PostToolUse": 30,
    "Stop": 10,
    "SubagentStart": 10,
    "PostCompact": 10,
    "SessionEnd": 3,  # Codex warns at each start if this is larger
}
EVENTS = REGISTERED | dict.fromkeys(("PreCompact", "PermissionRequest", "SubagentStop"), 10)
_RECENT_BYTES = limits.MIB  # of a transcript's end, in which an exit code is looked for


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Codex hook event into a `HookRequest`, which says what to store and what to recall for.

    A compaction's summary and a command's exit code come from the transcript, since the payload lacks them.
    """
    turn = as_text(payload.get("turn_id"))
    compacted = _last_compaction(as_text(payload.get("transcript_path"))) if event == "PostCompact" else {}
    call = HookRequest(
        PROVIDER,
        as_text(payload.get("session_id")),
        compacted.get("timestamp"),
        turn_id=turn,
        subagent=command_hooks.subagent(payload),
    )
    call.cwd = as_text(payload.get("cwd"))
    if compacted:
        call.add(layout.SUMMARY, {"text": as_dict(compacted.get("payload")).get("message")})
    command_hooks.translate(call, event, payload, turn)
    if call.tool and call.tool.action == RUN and call.tool.outcome is not None:
        code = _exit_code(payload.get("transcript_path"), call.tool.key)
        if code is None:
            call.drafts[-1].provenance["outcome"] = "unknown"
        failed = code not in (None, 0)
        call.tool.exited_badly = failed  # for scripts
        call.drafts[-1].failed = failed
    return call


def _last_compaction(transcript: str) -> Payload:
    """Return the latest compaction's record, which has its summary, from the transcript at this path; {} if none."""
    records = command_hooks.latest_records(transcript, (b'"compacted"',), limits.STDIN_BYTES)
    return next((record for record in records if record.get("type") == "compacted"), {})


def _exit_code(transcript: object, key: str) -> object:
    """Return the exit code of the command whose call id is `key`, from the file `transcript`; None if not found."""
    for record in command_hooks.latest_records(transcript, (b'"CommandExecution"',), _RECENT_BYTES):
        item = as_dict(as_dict(record.get("payload")).get("item"))
        if item.get("id") == key:
            return item.get("exit_code")
    return None


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as AGENTS.md, that Codex loads for an agent in `folder`."""
    names = ("AGENTS.override.md", "AGENTS.md")
    return [*rule_files.on_the_way(checkout, folder, *names), *rule_files.in_home("CODEX_HOME", "~/.codex", *names)]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=8000,
    context_events=("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse"),
    locate=locate_by_cwd,
    translate=translate,
    reply=reply,
    notice=command_hooks.notice,
    rule_files=_rule_files,
    script_limits="a cancel from PostToolUse is only told to the model; TaskCancel runs at the end of every session",
)
