"""Registering with Roo Code."""

from __future__ import annotations

from membrick.cli.hosts.roo_code.hook import EVENTS, NAME
from membrick.cli.install.folders import editor_data_folder, on_this_machine
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.script_file import hook_script

_EXTENSION = "rooveterinaryinc.roo-cline"


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's MCP server and hook scripts with Roo Code."""
    if target.user:
        servers = editor_data_folder() / _EXTENSION / "settings/mcp_settings.json"
        hooks = target.home / ".roo/hooks"
        root = ""
    else:
        servers = target.root / ".roo/mcp.json"
        hooks = target.root / ".roo/hooks"
        root = ' "${0%/*}/../.."'  # two folders above the script, since an event need not name its workspace
    return Plan(
        [
            JsonFile(target.config or servers, [Member(MCP_SERVER, target.server(NAME))]),
            *(hook_script(hooks / event, target.command(NAME, event, root)) for event in EVENTS),
        ],
        ["Released Roo Code uses only the MCP server. It does not run the hook scripts, which follow a proposal."],
    )


INSTALLER = Installer(plan=plan, is_here=lambda: on_this_machine(editor_data_folder() / _EXTENSION))
