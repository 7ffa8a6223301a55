"""Registering with Cline."""

from __future__ import annotations

import json
from pathlib import Path

from membrick.cli.hosts.cline import folders
from membrick.cli.hosts.cline.hook import NAME, REGISTERED
from membrick.cli.install.folders import on_this_machine
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.script_file import ScriptFile, hook_script


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's hook scripts, plugin and MCP server with Cline."""
    own = folders.home_folder() if target.user else target.root / ".cline"
    hooks = target.home / "Documents/Cline/Hooks" if target.user else target.root / ".clinerules/hooks"
    notes = ["Cline's MCP settings are per user, so its tools answer only in projects whose hooks are on."]
    if hooks.parent.is_file():
        hooks = own / "hooks"
        notes.append(".clinerules is a file, so the hooks are in .cline/hooks, which only CLI 3 reads.")
    plugin = Path(__file__).with_name("plugin.js").read_text().replace('"EXECUTABLE"', json.dumps(target.executable))
    server = Member(MCP_SERVER, target.server(NAME, anywhere=True))
    servers = target.config or folders.servers_file()
    return Plan(
        [
            *(hook_script(hooks / event, target.command(NAME, event)) for event in REGISTERED),
            ScriptFile(own / "plugins/membrick.js", plugin),
            JsonFile(servers, [server], shared=True),
        ],
        notes,
    )


def is_here() -> bool:
    """Return True if Cline seems to be installed: its program, or its settings or data folder, exists."""
    has_data = folders.data_folder().is_dir() or folders.extension_folder().is_dir()
    return has_data or on_this_machine(folders.home_folder(), "cline")


INSTALLER = Installer(plan=plan, is_here=is_here, variables=folders.VARIABLES)
