"""What Claude Code, Codex and Gemini share: hooks that are shell commands, grouped by event in a JSON file."""

from __future__ import annotations

from membrick.cli.protocols.call import Call
from membrick.cli.protocols.fields import as_dict, as_text
from membrick.cli.protocols.tool_use import ToolUse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.cli.install.json_file import Entries
    from membrick.cli.install.plan import Target
    from membrick.cli.protocols.fields import Payload


def translate(call: Call, event: str, payload: Payload, turn: str) -> Call:
    """The events that Claude Code and Codex have in common."""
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
    elif event == "SessionEnd":
        call.end_session()
        call.cancelled = "abandoned"
    call.compacted = event == "PostCompact" or (
        event == "SessionStart" and payload.get("source") in ("compact", "clear")
    )
    return call


def subagent(payload: Payload) -> str:
    """Which kind of subagent the event comes from; "" for the main agent."""
    return (as_text(payload.get("agent_type")) or "subagent") if payload.get("agent_id") else ""


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Never context on Stop, which would restart the model."""
    if refusal is not None and event == "UserPromptSubmit":
        return {"decision": "block", "reason": refusal}
    if refusal is not None and event == "PreToolUse":
        denial = {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": refusal}
        return {"hookSpecificOutput": denial}
    return (
        with_context(event, context, refusal)
        if event.startswith(("SessionStart", "UserPrompt", "PreTool", "PostTool"))
        else {}
    )


def with_context(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """A tool that has run cannot be refused, so the model is told of the objection instead."""
    told = "\n\n".join(filter(None, [refusal, context]))
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": told}} if told else {}


def entries(target: Target, host: str, timeouts: dict[str, int]) -> list[Entries]:
    import shlex

    from membrick.cli.install.json_file import Entries
    from membrick.cli.install.plan import FALLBACK

    def is_ours(hook: object) -> bool:
        """Not a command of the user's that calls us among other things."""
        try:
            words = shlex.split(as_text(as_dict(hook).get("command")).removesuffix(FALLBACK))
        except ValueError:
            return False
        plain = len(words) in (4, 5) and not words[3].endswith((";", "&", "|"))
        return plain and "membrick" in words[0] and words[1:3] == ["hook", host]

    return [
        Entries(
            ("hooks", event),
            [{"type": "command", "command": target.command(host, event), "timeout": timeout}],
            is_ours,
            grouped=True,
        )
        for event, timeout in timeouts.items()
    ]
