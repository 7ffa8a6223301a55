"""`membrick scripts ...`"""

import sys
from typing import Annotated

import typer

from membrick.cli import hosts
from membrick.cli.commands import connections, output
from membrick.cli.commands.options import AsJson, Root, Yes, workspace_at
from membrick.cli.commands.registrations import connected, registrations
from membrick.cli.commands.usage import Commands
from membrick.cli.protocols import classic
from membrick.cli.scripts import approval, runner
from membrick.config.base import jsontext
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace

app = Commands(help="Manage the workspace's hook scripts. Example: membrick scripts list", no_args_is_help=True)

_RUN_TIMEOUT_SECONDS = 60


def approval_states(workspace: Workspace) -> list[dict[str, str]]:
    """Return the `event`, `path` and approval `state` of each of the workspace's hook scripts."""
    allowed = approval.allowed(workspace)

    def state(script: approval.Script) -> str:
        """Return "allowed", "not allowed", or "changed" for a script that was edited after it was allowed."""
        return {script.digest: "allowed", None: "not allowed"}.get(allowed.get(script.name), "changed")

    return [{"event": each.event, "path": each.name, "state": state(each)} for each in approval.find(workspace)]


@app.command("list", epilog="Example: membrick scripts list")
def list_scripts(as_json: AsJson = False, root: Root = None) -> None:
    """List the scripts in .roo/hooks, whether each may run, and what each host cannot do."""
    scripts = approval_states(workspace_at(root))
    limits = {name: hosts.load(name).script_limits for name in hosts.names()}
    if as_json:
        output.print_json({"scripts": scripts, "host_limits": limits})
        return
    for line in [f"{each['state']:<12} {each['path']}" for each in scripts] or ["No executable scripts in .roo/hooks."]:
        output.say(line)
    output.say("\nLimits by host (roo-runtime is AgentFlow):", "bold")
    output.print_rows((f"  {name}", limit) for name, limit in limits.items())


@app.command(epilog="Example: membrick scripts allow")
def allow(yes: Yes = False, root: Root = None) -> None:
    """Let the scripts run, as they are now. Editing one takes its approval away."""
    workspace = workspace_at(root)
    scripts = approval.find(workspace)
    if not scripts:
        output.say("No executable scripts in .roo/hooks.")
        return
    for script in scripts:
        output.say(f"{script.name!r}  sha256 {script.digest[:16]}")
    if not yes:
        output.confirm(f"Let these {len(scripts)} script(s) run with your rights on each agent event?")
    approval.allow(workspace, scripts)
    output.say(f"Allowed {len(scripts)}.")
    has_guard = any(script.event == "PreToolUse" for script in scripts)
    for name in connected(workspace):
        if has_guard and hosts.installer(name).waits_for_guard:
            for each in registrations(workspace, name):
                connections.update_install(name, each.target)
        output.say(f"On {name}: {hosts.load(name).script_limits}.")


@app.command(epilog="Example: membrick scripts deny")
def deny(root: Root = None) -> None:
    """Take back every approval in this workspace."""
    approval.deny(workspace_at(root))
    output.say("No script will run.")


@app.command(epilog="Example: membrick scripts run PreToolUse < event.json")
def run(
    event: Annotated[str, typer.Argument(metavar="EVENT", help=f"One of: {', '.join(approval.EVENTS)}.")],
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: the output is always JSON.")] = False,
    root: Root = None,
) -> None:
    """Try an event's allowed scripts on the JSON from stdin, and print their joint answer."""
    workspace = workspace_at(root)
    try:
        event = hosts.canonical_event(hosts.load("roo-code"), event)
    except InputError:
        raise typer.BadParameter(f"EVENT is one of: {', '.join(approval.EVENTS)}") from None
    try:
        payload = {"hookName": event, "workspaceRoots": [workspace.root], **jsontext.loads(sys.stdin.buffer.read())}
    except (ValueError, TypeError, RecursionError):
        raise InputError("stdin is not a JSON object", "Pipe in an event; docs/scripts.md has examples.") from None
    verdict = runner.run(workspace, event, payload, _RUN_TIMEOUT_SECONDS)
    output.print_json(classic.reply(event, verdict.context, verdict.refusal))
    for problem in verdict.problems:
        output.warn(problem)
    raise typer.Exit(bool(verdict.problems))
