"""What hosts share whose hooks are shell commands, listed by event in a JSON file."""

from __future__ import annotations

import os

from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import told_to_model
from membrick.cli.protocols.tool_use import ToolUse
from membrick.config import limits
from membrick.config.base import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.cli.install.json_file import Entries
    from membrick.cli.install.plan import Target

_FILES_OPEN = "--- Content from referenced files ---"
_FILES_CLOSE = "--- End of content ---"
_FIRST_BLOCK_BYTES = 1 << 16  # read from a transcript's end; each further block is four times the last
_BEFORE_TOOL = ("PreToolUse", "preToolUse", "BeforeTool")
# How the names start of the events whose reply may give the model context.
_CONTEXT_EVENT_PREFIXES = ("SessionStart", "SubagentStart", "UserPrompt", "PreTool", "PostTool")


def translate(call: HookRequest, event: str, payload: Payload, turn: str) -> HookRequest:
    """Add a hook event's prompt, answer, tool call or session change to `call`, and return `call`.

    This covers the events common to Claude Code, Codex and Qwen Code. `turn` is the host's id for the current turn.
    """
    if event == "UserPromptSubmit":
        call.add_prompt(as_text(payload.get("prompt")), turn)
    elif event == "Stop":
        call.add_answer(as_text(payload.get("last_assistant_message")), turn)
    elif event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        tool = ToolUse(
            as_text(payload.get("tool_name")), payload.get("tool_input"), as_text(payload.get("tool_use_id"))
        )
        if event != "PreToolUse":
            tool.outcome = {"result": payload.get("tool_response"), "error": payload.get("error")}
        call.add_tool(tool)
    elif event == "SessionStart":
        call.start_session()
    elif event == "SubagentStart":
        call.subagent = True
        call.subagent_starts = True
    elif event == "SessionEnd":
        call.end_session()
        call.cancelled = "abandoned"
    starts_afresh = event == "SessionStart" and payload.get("source") in ("compact", "clear")
    call.compacted = event == "PostCompact" or starts_afresh
    return call


def subagent(payload: Payload) -> str:
    """Return the `agent_type` of the subagent that sent a hook event, by default "subagent"; "" for the main agent."""
    return (as_text(payload.get("agent_type")) or "subagent") if payload.get("agent_id") else ""


def without_referenced_files(prompt: str) -> str:
    """Return a prompt without the file contents that Gemini CLI and its forks append for each `@name` in it."""
    typed, opened, rest = prompt.partition(_FILES_OPEN)
    if not opened or "Content from " not in rest:
        return prompt
    after = rest.rpartition(_FILES_CLOSE)[2] if _FILES_CLOSE in rest else ""
    return (typed.rstrip() + after).rstrip()


def saved_output(path: str) -> str | None:
    """Return the text of the file in which a host saved a tool's long output.

    The result is None if the file is missing, unreadable, a symlink or too large.
    """
    try:
        if not os.path.isfile(path) or os.path.islink(path) or os.path.getsize(path) > limits.STDIN_BYTES:
            return None
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return None


def latest_records(transcript: object, holding: tuple[bytes, ...], within: int) -> Iterator[Payload]:
    """Yield the JSON objects, newest first, of a transcript's last lines that contain any of the words in `holding`.

    `transcript` is a path, and only its last `within` bytes are read. An unreadable file yields nothing.
    """
    if not isinstance(transcript, str) or not os.path.isfile(transcript):
        return
    try:
        with open(transcript, "rb") as file:
            end = file.seek(0, os.SEEK_END)
            size = _FIRST_BLOCK_BYTES
            unfinished = b""
            floor = max(0, end - within)
            while end > floor:
                start = file.seek(max(floor, end - size))
                lines = (file.read(end - start) + unfinished).split(b"\n")
                unfinished = lines.pop(0) if start else b""
                yield from (_parse_record(line) for line in reversed(lines) if any(word in line for word in holding))
                end = start
                size = size * 4
    except OSError:
        return  # the event is still worth keeping without what the transcript adds


def _parse_record(line: bytes) -> Payload:
    """Return the JSON object on one line of a transcript, or {} if the line is malformed or not an object."""
    try:
        return as_dict(jsontext.loads(line))
    except (ValueError, RecursionError):
        return {}


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return a JSON hook reply: block the prompt or tool if a workspace script gave a `refusal`, else add `context`.

    Return {} for an event that accepts no context, such as Stop, where context would restart the model.
    """
    if refusal is not None and event == "UserPromptSubmit":
        return {"decision": "block", "reason": refusal}
    if refusal is not None and event == "PreToolUse":
        denial = {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": refusal}
        return {"hookSpecificOutput": denial}
    return with_context(event, context, refusal) if event.startswith(_CONTEXT_EVENT_PREFIXES) else {}


def notice(event: str, line: str) -> dict[str, object]:
    """Return the JSON fields to add to a hook's reply so that the agent program shows `line` to the user."""
    return {"systemMessage": line}


def with_context(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return a hook reply whose `additionalContext` is a workspace script's `refusal`, if any, followed by `context`.

    Return {} if both are empty.
    """
    told = told_to_model(context, refusal)
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": told}} if told else {}


def entries(
    target: Target,
    host: str,
    timeouts: dict[str, int],
    *,
    optional: tuple[str, ...] = (),
    grouped: bool = True,
    timeout_key: str = "timeout",
    matchers: dict[str, str] | None = None,
) -> list[Entries]:
    """Return the JSON settings entries that register Membrick's hook for each event in `timeouts`.

    An install works without the `optional` events. `matchers` limits an event to one tool or trigger. `grouped` nests
    entries in a `hooks` list. The pre-tool hook starts Python only for its matcher, or while the user has approved a
    PreToolUse script of the workspace.
    """
    import shlex
    from dataclasses import replace

    from membrick.cli.install.json_file import Entries
    from membrick.cli.install.plan import FALLBACK, without_gate

    def is_ours(hook: object) -> bool:
        """Return True if a hook entry's command is Membrick's own `membrick hook HOST EVENT [ROOT]` for `host`.

        Return False for a user's command that chains Membrick with other commands.
        """
        try:
            words = shlex.split(without_gate(as_text(as_dict(hook).get("command"))).removesuffix(FALLBACK))
        except ValueError:
            return False
        if len(words) not in (4, 5):  # EXECUTABLE hook HOST EVENT [ROOT]
            return False
        executable, verb, named_host, event = words[:4]
        is_chained = event.endswith((";", "&", "|"))
        return "membrick" in executable and (verb, named_host) == ("hook", host) and not is_chained

    def is_unguarded(hook: object) -> bool:
        """Return True if a hook entry in the settings is Membrick's and its command starts with `test -e`.

        That entry handles pre-tool events for selected tools while the main pre-tool entry is inactive, which is until
        the user approves a PreToolUse script of the workspace.
        """
        return is_ours(hook) and as_text(as_dict(hook).get("command")).startswith("test -e ")

    def is_usual(hook: object) -> bool:
        """Return True if a hook entry is Membrick's, except for the fallback pre-tool entry (`test -e ...`)."""
        return is_ours(hook) and not is_unguarded(hook)

    def values(event: str, gate: str = "") -> list[object]:
        """Return a one-item list with the JSON hook entry for `event`. `gate` is a shell test before its command."""
        return [{"type": "command", "command": gate + target.command(host, event), timeout_key: timeouts[event]}]

    found = []
    for event in timeouts:
        matcher = (matchers or {}).get(event, "")
        usual = Entries(("hooks", event), values(event), is_usual, grouped, event in optional, earlier=values(event))
        if event not in _BEFORE_TOOL:
            found.append(replace(usual, matcher=matcher))
            continue
        found.append(replace(usual, values=values(event, target.gate())))
        if matcher:
            unguarded = values(event, target.gate(guarded=False))
            found.append(Entries(usual.key_path, unguarded, is_unguarded, grouped, optional=True, matcher=matcher))
    return found
