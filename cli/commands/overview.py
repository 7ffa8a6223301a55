"""`membrick status`"""

from rich.filesize import decimal as size
from rich.text import Text

from membrick.cli.commands import output, sync, team
from membrick.cli.commands.options import AsJson, Root, workspace_at
from membrick.cli.commands.registrations import connected
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.health.status import Status
from membrick.stages.printable import printable

app = Commands()


@app.command(epilog="Example: membrick status")
def status(as_json: AsJson = False, root: Root = None) -> None:
    """Show the hosts, the memories, the queue, the model and the last backup."""
    workspace = workspace_at(root)
    hosts = connected(workspace)
    service = MemoryService(workspace.root)
    report = service.status()
    team_report = service.team_status()
    report["warnings"] += [each for each in team_report["problems"] if each not in report["warnings"]]
    if as_json:
        output.print_json({"hosts": hosts, **report, "team": team_report})
        return
    synced = {"  sync": report["sync"], "  your notes": service.sync_status(user=True)}
    output.say_verdict(report["workspace"], healthy=report["healthy"])
    output.print_rows(
        [
            ("  hosts", ", ".join(hosts) or Text("none is connected. Run `membrick install --all`.", "yellow")),
            ("  memories", _describe_memories(report)),
            ("  queue", _describe_queue(report)),
            ("  model", report["model"]["summary"]),
            ("  backup", _describe_backup(report)),
            *([("  team", team.summary(team_report))] if team_report["exists"] else []),
            *((label, sync.summary(each)) for label, each in synced.items() if each["folder"]),
            *(("  problem", Text(printable(problem), "red")) for problem in report["problems"]),
            *(("  warning", Text(printable(warning), "yellow")) for warning in report["warnings"]),
        ]
    )


def _describe_memories(report: Status) -> str:
    """Return the count of memories and the store's size on disk for `status`, or "none"."""
    store = report["store"]
    return f"{store['memories']:,} ({size(store['bytes'])})" if store["memories"] else "none"


def _describe_queue(report: Status) -> str:
    """Return a line such as "3 waiting, 1 dead; a worker is running". A dead event is one that could not be stored."""
    waiting = f"{report['pending']:,} waiting" if report["pending"] else "nothing waiting"
    dead = f", {report['dead']:,} dead" if report["dead"] else ""
    return f"{waiting}{dead}; {'a' if report['worker']['running'] else 'no'} worker is running"


def _describe_backup(report: Status) -> str:
    """Return the last backup's time and count of memories; or "none", with advice if there are memories to keep."""
    backup = report["backup"]
    if backup["at"] is None:
        return "none. Run `membrick backup`." if report["store"]["memories"] else "none"
    return f"{output.local_time(backup['at'])}, of {output.memories(backup['memories'])}"
