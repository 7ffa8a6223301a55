"""pi's events, as `extension.js` passes them on."""

from __future__ import annotations

from membrick.cli.protocols import plugin
from membrick.cli.protocols.call import Call
from membrick.cli.protocols.fields import Payload, as_text
from membrick.cli.protocols.host import Host
from membrick.cli.protocols.tool_use import ToolUse

NAME = PROVIDER = "pi"


def translate(event: str, payload: Payload, root: str | None) -> Call:
    return plugin.translate(PROVIDER, event, payload, tool_of)


def tool_of(message: Payload, has_run: bool) -> ToolUse:
    """Reads a tool event.

    `message` is shaped as pi stores a result, and has the call's `input` too.
    """
    tool = ToolUse(as_text(message.get("toolName")), message.get("input"), as_text(message.get("toolCallId")))
    if has_run:
        tool.exited_badly = bool(message.get("isError"))
        tool.outcome = {"error" if tool.exited_badly else "result": as_text(message.get("content"))}
    return tool


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=plugin.EVENTS,
    context_bytes=16_000,
    context_events=plugin.CONTEXT_EVENTS,
    locate=plugin.locate,
    translate=translate,
    reply=plugin.reply,
    script_limits=(
        "takes no context from PreToolUse; a cancel from PostToolUse is only told to the model;"
        " TaskCancel runs at the end of every session"
    ),
)
