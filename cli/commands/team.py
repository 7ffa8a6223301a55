"""`membrick team`: the notes and privacy rules that a repository shares."""

from typing import TYPE_CHECKING

from membrick.cli.commands import output
from membrick.cli.commands.findings import FAIL, NOTE, OK, Findings
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.usage import Commands
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService

if TYPE_CHECKING:
    from membrick.pipeline.service.sharing.team_notes import TeamStatus

app = Commands(
    help="Use the notes and privacy rules in this repository's .membrick-team folder.",
    epilog="Example: membrick team on",
    no_args_is_help=True,
)


@app.command(epilog="Example: membrick team on")
def on(root: Root = None) -> None:
    """Give agents the team's notes, and add its privacy rules to yours. Read them first."""
    service = service_at(root)
    service.switch_team(on=True)
    _print_team_status(service.team_status())


@app.command(epilog="Example: membrick team off")
def off(root: Root = None) -> None:
    """Ignore the team's folder in this workspace."""
    service_at(root).switch_team(on=False)
    output.say("The team's notes and privacy rules are off here.")


@app.command(epilog="Example: membrick team status")
def status(as_json: AsJson = False, root: Root = None) -> None:
    """Say whether the team's folder is on, what it holds, and which files cannot be used."""
    report = service_at(root).team_status()
    if as_json:
        output.print_json(report)
    else:
        _print_team_status(report)


def _print_team_status(report: "TeamStatus") -> None:
    """Print the team folder's state in one line, and then each of its problems."""
    output.say(f"Team: {summary(report)}")
    for problem in report["problems"]:
        output.say(f"  {problem}", "yellow")


def summary(report: "TeamStatus") -> str:
    """Return one line on whether team notes are switched on, and how many notes the team's folder holds."""
    if not report["exists"]:
        return f"{'on' if report['on'] else 'off'}; there is no {report['folder']} yet. `membrick share ID` starts it."
    noun = "note" if report["notes"] == 1 else "notes"
    held = f"{report['notes']:,} {noun}, {report['rules']:,} pinned, in {report['folder']}"
    return f"on; {held}" if report["on"] else f"off; {held}. Read them, then run `membrick team on`."


def check_team(workspace: Workspace) -> Findings:
    """Yield `doctor`'s findings on the folder of shared team notes, if it exists.

    An unusable file is a failure if team notes are switched on, and otherwise only a note.
    """
    report = MemoryService(workspace.root).team_status()
    if report["exists"]:
        yield OK if report["on"] else NOTE, summary(report)
        yield from ((FAIL if report["on"] else NOTE, problem) for problem in report["problems"])
