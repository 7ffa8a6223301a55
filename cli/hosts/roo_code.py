"""Roo Code's proposed hook protocol. Released Roo Code uses only the MCP server."""

from __future__ import annotations

from . import classic
from .call import Call, text
from .classic import locate as locate
from .classic import reply as reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..install.plan import Plan, Target
    from .call import Payload

NAME, PROVIDER = "roo-code", "roo_code"
EVENTS = dict.fromkeys(("TaskStart", "PreToolUse", "PostToolUse", "TaskCancel"), 30)
CONTEXT_BYTES = 16_000
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = True, False, False, True
SCRIPT_LIMITS = "Membrick runs none here: the proposal has the host run them, and no released Roo Code does"


def translate(event: str, payload: Payload, root: str | None) -> Call:
    call = Call(PROVIDER, text(payload.get("taskId")), payload.get("timestamp"))
    if event == "TaskStart":
        call.add_prompt(text(classic.metadata(payload, "taskStart").get("initialTask")))
    return classic.translate(call, event, payload)


def plan(target: Target) -> Plan:
    from ...config.system import editor_data_folder
    from ..install.json_file import JsonFile, Member
    from ..install.plan import Plan
    from ..install.script_file import hook_script

    servers, hooks = target.root / ".roo/mcp.json", target.root / ".roo/hooks"
    root = ' "${0%/*}/../.."'  # the smallest input names no workspace
    if target.user:
        servers = target.home / editor_data_folder() / "rooveterinaryinc.roo-cline/settings/mcp_settings.json"
        hooks, root = target.home / ".roo/hooks", ""
    return Plan(
        [
            JsonFile(target.config or servers, [Member(("mcpServers", "membrick"), target.server(NAME))]),
            *(hook_script(hooks / event, target.command(NAME, event, root)) for event in EVENTS),
        ],
        ["Released Roo Code uses only the MCP server. It does not run the hook scripts, which follow a proposal."],
    )
