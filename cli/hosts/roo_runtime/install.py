"""Registering with AgentFlow."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from membrick.cli.hosts.roo_runtime.hook import EVENTS, NAME, TAKES_CONTEXT
from membrick.cli.install.folders import on_this_machine
from membrick.cli.install.json_file import Entries, JsonFile
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols.fields import as_dict, as_text

_ID_PREFIX = "membrick-roo-runtime-"
_DATA_CLASSES = ("run_identity", "workspace_identity", "conversation_bounded", "tool_metadata")


def plan(target: Target) -> Plan:
    """Return the file edit that registers Membrick's hooks with AgentFlow.

    The plan's notes give the MCP server to add by hand, and it warns of what a sandbox policy may deny.
    """
    hooks: list[object] = [
        {
            "id": _ID_PREFIX + event,
            "event": event,
            "handlers": [
                {
                    "type": "process",
                    "executable": target.executable,
                    "args": ["hook", NAME, event.replace("_", "-")],
                    "sandbox_profile": "context_provider" if event in TAKES_CONTEXT else "observer",
                    "inherit_environment": [],
                    "require_enforcement": False,
                    "timeout_seconds": seconds,
                }
            ],
        }
        for event, seconds in EVENTS.items()
    ]
    entries = Entries(("hooks",), hooks, lambda hook: as_text(as_dict(hook).get("id")).startswith(_ID_PREFIX))
    file = JsonFile(
        target.config or target.home / ".rooagi/hooks.json", [entries], base={"schemaVersion": 1, "hooks": []}
    )
    server = {
        "id": "membrick",
        "transport": {"type": "stdio", "command": target.executable, "args": ["serve", NAME, str(target.root)]},
    }
    notes = [f"Add this MCP server to AgentFlow:\n{json.dumps(server, ensure_ascii=False)}"]
    return Plan([file], notes, _policy_warnings(file.data().get("sandboxPolicy"), target))


def _policy_warnings(policy: object, target: Target) -> list[str]:
    """Return warnings about what AgentFlow's `sandboxPolicy` may deny our hooks; none if there is no policy.

    The policy's shape is not published, so we can only look for names in it.
    """
    if policy is None:
        return []
    warnings = []
    if missing := [name for name in _DATA_CLASSES if f'"{name}"' not in json.dumps(policy)]:
        warnings.append(f"sandboxPolicy must allow the data {', '.join(missing)}, or captures arrive without it.")
    readable = " and ".join(dict.fromkeys([sys.prefix, sys.base_prefix]))
    grants = f"read and write on {target.root}/.membrick, and read on {target.root}/.roo/hook-payloads and {readable}"
    return [*warnings, f"sandboxPolicy is left as it is. Check that it grants {grants}."]


INSTALLER = Installer(plan=plan, is_here=lambda: on_this_machine(Path.home() / ".rooagi"))
