"""Registering with Cline."""

from __future__ import annotations

import json
from pathlib import Path

from membrick.cli.hosts.cline.hook import NAME, REGISTERED
from membrick.cli.install.json_file import JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.script_file import ScriptFile, hook_script


def plan(target: Target) -> Plan:

    base = target.home if target.user else target.root
    hooks = target.home / "Documents/Cline/Hooks" if target.user else target.root / ".clinerules/hooks"
    notes = ["Cline's MCP settings are per user, so the server there serves the folder that Cline starts it in."]
    if hooks.parent.is_file():
        hooks = base / ".cline/hooks"
        notes.append(".clinerules is a file, so the hooks are in .cline/hooks, which only CLI 3 reads.")
    plugin = Path(__file__).with_name("plugin.js").read_text().replace('"EXECUTABLE"', json.dumps(target.executable))
    server = Member(("mcpServers", "membrick"), target.server(NAME, anywhere=True))
    servers = target.config or target.home / ".cline/data/settings/cline_mcp_settings.json"
    return Plan(
        [
            *(hook_script(hooks / event, target.command(NAME, event)) for event in REGISTERED),
            ScriptFile(base / ".cline/plugins/membrick.js", plugin, "Move it away and install again."),
            JsonFile(servers, [server], shared=True),
        ],
        notes,
    )


INSTALLER = Installer(plan=plan)
