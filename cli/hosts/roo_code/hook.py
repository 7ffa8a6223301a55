"""Roo Code's proposed hook protocol. Released Roo Code uses only the MCP server."""

from __future__ import annotations

from membrick.cli.protocols import classic, rule_files
from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.classic import locate, reply
from membrick.cli.protocols.fields import Payload, as_text
from membrick.cli.protocols.host import Host

NAME = "roo-code"
PROVIDER = "roo_code"
EVENTS = dict.fromkeys(("TaskStart", "PreToolUse", "PostToolUse", "TaskCancel"), 30)


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Roo Code hook event into a `HookRequest`, which says what to store and what to recall for."""
    call = HookRequest(PROVIDER, as_text(payload.get("taskId")), payload.get("timestamp"))
    call.cwd = classic.first_root(payload)
    if event == "TaskStart":
        call.add_prompt(as_text(classic.metadata(payload, "taskStart").get("initialTask")))
    return classic.translate(call, event, payload)


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files that Roo Code loads in a checkout: those in `.roo/rules`, and AGENTS.md."""
    return [*rule_files.below(f"{checkout}/.roo/rules", ".md"), *rule_files.first_in(checkout, "AGENTS.md")]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=16_000,
    context_events=("TaskStart", "PostToolUse"),
    locate=locate,
    translate=translate,
    reply=reply,
    rule_files=_rule_files,
    script_limits="Membrick runs none here: the proposal has the host run them, and no released Roo Code does",
    runs_scripts=False,
)
