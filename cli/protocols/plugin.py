"""For hosts that load JavaScript and run no hook commands: what a plugin of ours sends, and is answered.

Every event has `session`, `cwd` and `timestamp`, and may have the `turn`'s id and the `subagent`'s kind.
"""

from __future__ import annotations

from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.fields import Payload, as_text
from membrick.cli.protocols.host import told_to_model
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.cli.protocols.tool_use import ToolUse

# The seconds allowed for each event: one less than plugin_head.js waits.
EVENTS = dict.fromkeys(
    ("SessionStart", "Prompt", "BeforeTool", "AfterTool", "ToolError", "Answer", "Compacted", "SessionEnd"), 9
)
CONTEXT_EVENTS = ("SessionStart", "Prompt", "AfterTool", "Compacted")


def translate(
    provider: str, event: str, payload: Payload, parse_tool_use: Callable[[Payload, bool], ToolUse]
) -> HookRequest:
    """Return a `HookRequest` with what an event from Membrick's JavaScript plugin asks to store and to recall.

    `parse_tool_use(payload, has_run)` reads a tool event, whose fields are the host's own.
    """
    turn = as_text(payload.get("turn"))
    said = as_text(payload.get("text"))
    session = as_text(payload.get("session"))
    subagent = as_text(payload.get("subagent"))
    call = HookRequest(provider, session, payload.get("timestamp"), turn_id=turn, subagent=subagent)
    call.cwd = as_text(payload.get("cwd"))
    if event == "SessionStart":
        call.start_session()
        call.lost_start = payload.get("lostStart") is True
    elif event == "Prompt":
        call.add_prompt(said, turn)
        call.subagent_starts = call.subagent
    elif event == "Answer":
        call.add_answer(said, turn)
    elif event == "Compacted":
        call.add(layout.SUMMARY, {"text": said}, as_text(payload.get("key")), turn_id="")  # a transcript names no turn
        call.compacted = not subagent
        call.starts = not subagent
    elif event == "SessionEnd":
        call.end_session()
        call.cancelled = "abandoned"
    else:
        call.add_tool(parse_tool_use(payload, event != "BeforeTool"))
    return call


def notice(event: str, line: str) -> dict[str, object]:
    """Return the JSON fields to add to a hook's reply so that Membrick's plugin shows `line` to the user."""
    return {"notice": line}


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return the hook's reply to Membrick's JavaScript plugin: a denial of a prompt or tool, or else `context`.

    `refusal` is a workspace script's reason to deny. Return {} if there is no text, or the event accepts no context.
    """
    if refusal is not None and event in ("Prompt", "BeforeTool"):
        return {"refusal": refusal}
    told = told_to_model(context, refusal)
    return {"context": told} if told and event in CONTEXT_EVENTS else {}
