"""opencode's events, as `plugin.js` passes them on."""

from __future__ import annotations

from membrick.cli.protocols import plugin, rule_files
from membrick.cli.protocols.call import HookRequest, locate_by_cwd
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import USUAL_SCRIPT_LIMITS, Host
from membrick.cli.protocols.tool_use import ToolUse, mcp_name

NAME = PROVIDER = "opencode"


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn an event from our opencode plugin into a `HookRequest`, which says what to store and what to recall for."""
    if event == "Prompt":
        payload["text"] = typed(as_text(payload.get("text")))
    return plugin.translate(PROVIDER, event, payload, parse_tool_use)


def typed(prompt: str) -> str:
    """Return a prompt without the quotes that `opencode run` puts around an argument that has a space."""
    inside = prompt[1:-1]
    quoted = prompt == f'"{inside}"' and " " in inside and '"' not in inside.replace('\\"', "")
    return inside.replace('\\"', '"') if quoted else prompt


def parse_tool_use(part: Payload, has_run: bool) -> ToolUse:
    """Return the `ToolUse` of a tool call in the shape that opencode stores, with its outcome if it `has_run`."""
    state = as_dict(part.get("state"))
    tool = ToolUse(mcp_name(as_text(part.get("tool")), "_"), state.get("input"), as_text(part.get("callID")))
    if has_run:
        error = as_text(state.get("error"))
        tool.outcome = {"error": error} if error else {"result": as_text(state.get("output"))}
        tool.exited_badly = as_dict(state.get("metadata")).get("exit") not in (None, 0)
    return tool


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as AGENTS.md, that opencode loads for an agent in `folder`."""
    agents = rule_files.on_the_way(checkout, folder, "AGENTS.md")
    own = rule_files.in_home("XDG_CONFIG_HOME", "~/.config", "opencode/AGENTS.md")
    return [*(agents or rule_files.on_the_way(checkout, folder, "CLAUDE.md")), *own]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=plugin.EVENTS,
    context_bytes=16_000,
    context_events=("Prompt", "AfterTool", "Compacted"),
    briefs_at_start=False,
    locate=locate_by_cwd,
    translate=translate,
    reply=plugin.reply,
    notice=plugin.notice,
    rule_files=_rule_files,
    script_limits=USUAL_SCRIPT_LIMITS,
)
