"""What hosts share whose hooks are shell commands, listed by event in a JSON file."""

from __future__ import annotations

import os

from membrick.cli.protocols.call import Call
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
_FIRST_BLOCK = 1 << 16  # bytes read from a transcript's end; each further block is four times the last
_BEFORE_TOOL = ("PreToolUse", "preToolUse", "BeforeTool")
_TAKING_CONTEXT = (
    "SessionStart",
    "SubagentStart",
    "UserPrompt",
    "PreTool",
    "PostTool",
)  # how those events' names start


def translate(call: Call, event: str, payload: Payload, turn: str) -> Call:
    """Adds to `call` what an event asks for, of those that Claude Code, Codex and Qwen Code have in common."""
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
    """Which kind of subagent the event comes from; "" for the main agent."""
    return (as_text(payload.get("agent_type")) or "subagent") if payload.get("agent_id") else ""


def without_referenced_files(prompt: str) -> str:
    """A prompt without the files that Gemini CLI and its forks append for each name with @."""
    typed, opened, rest = prompt.partition(_FILES_OPEN)
    if not opened or "Content from " not in rest:
        return prompt
    after = rest.rpartition(_FILES_CLOSE)[2] if _FILES_CLOSE in rest else ""
    return (typed.rstrip() + after).rstrip()


def saved_output(path: str) -> str | None:
    """All of a long output, from the file that the host put it in. None if that cannot be had."""
    try:
        if not os.path.isfile(path) or os.path.islink(path) or os.path.getsize(path) > limits.STDIN_BYTES:
            return None
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return None


def latest_records(transcript: object, holding: tuple[bytes, ...], within: int) -> Iterator[Payload]:
    """The JSON lines among a file's last `within` bytes that hold one of these words, newest first."""
    if not isinstance(transcript, str) or not os.path.isfile(transcript):
        return
    try:
        with open(transcript, "rb") as file:
            end = file.seek(0, os.SEEK_END)
            size = _FIRST_BLOCK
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
    try:
        return as_dict(jsontext.loads(line))
    except (ValueError, RecursionError):
        return {}


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Words the hook's answer. It never gives context on Stop, which would restart the model."""
    if refusal is not None and event == "UserPromptSubmit":
        return {"decision": "block", "reason": refusal}
    if refusal is not None and event == "PreToolUse":
        denial = {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": refusal}
        return {"hookSpecificOutput": denial}
    return with_context(event, context, refusal) if event.startswith(_TAKING_CONTEXT) else {}


def notice(event: str, line: str) -> dict[str, object]:
    """The members of a reply that show the person a line."""
    return {"systemMessage": line}


def with_context(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """The reply that gives the model some context, led by any script's objection."""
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
    """Our hook's entry for each event, for a host's settings.

    An install works without the `optional` events. The hook before a tool starts Python only while there is a guard.
    With one of the `matchers`, an event does so only for that tool or trigger; before a tool, for that or a guard.
    """
    import shlex
    from dataclasses import replace

    from membrick.cli.install.json_file import Entries
    from membrick.cli.install.plan import FALLBACK, without_gate

    def is_ours(hook: object) -> bool:
        """Whether a hook's command is the one that we register. A user's that calls us among other things is not."""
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
        return is_ours(hook) and as_text(as_dict(hook).get("command")).startswith("test -e ")

    def is_usual(hook: object) -> bool:
        return is_ours(hook) and not is_unguarded(hook)

    def values(event: str, gate: str = "") -> list[object]:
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
            found.append(Entries(usual.place, unguarded, is_unguarded, grouped, optional=True, matcher=matcher))
    return found
