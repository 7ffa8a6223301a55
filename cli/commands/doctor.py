"""`membrick doctor`"""

import secrets
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from membrick.cli.commands import output, scripts, status_views
from membrick.cli.commands.findings import FAIL, NOTE, OK, Findings
from membrick.cli.commands.options import AsJson, Root, workspace_at
from membrick.cli.commands.registrations import check_registrations
from membrick.cli.commands.team import check_team
from membrick.cli.commands.trial import trial
from membrick.cli.commands.usage import Commands
from membrick.config import settings
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService
from membrick.stages.redact import messages

app = Commands()

_Check = Callable[[Workspace], Findings]


@app.command(epilog="Example: membrick doctor")
def doctor(as_json: AsJson = False, root: Root = None) -> None:
    """Check the whole set-up, and say how to mend what is wrong."""
    workspace = workspace_at(root)
    results = []
    registration: _Check = partial(check_registrations, folder=root)
    for name, check in ({"registration": registration} | _CHECKS).items():
        try:
            found = list(check(workspace))
        except Exception as error:
            found = [(FAIL, messages.error_line(error))]
        for level, detail in found:
            results.append({"check": name, "ok": level != FAIL, "detail": detail})
            if not as_json:
                output.say(f"{level:<5}{name:<14}{detail}", {OK: "", NOTE: "yellow", FAIL: "bold red"}[level])
    failures = [result for result in results if not result["ok"]]
    if as_json:
        output.print_json({"healthy": not failures, "checks": results})
    if failures:
        raise MembrickError(f"{len(failures)} check(s) failed, first: {failures[0]['detail']}")


def _check_permissions(workspace: Workspace) -> Findings:
    """Yield OK if the `.membrick` folder is trusted and private, or a note if there is none yet. Otherwise raise."""
    if not workspace.open():
        yield NOTE, f"{workspace.folder} is not set up yet; the first capture does that"
        return
    MemoryService(workspace.root)._require_private()
    yield OK, "private and writable"


def _check_settings(workspace: Workspace) -> Findings:
    """Yield a failure for each problem in the workspace's settings, or OK if they are valid."""
    problems = settings.load(workspace).problems
    yield from [(FAIL, problem) for problem in problems] or [(OK, "valid")]


def _check_queue(workspace: Workspace) -> Findings:
    """Check the event queue for `doctor`: yield a failure for each problem, or OK, with the count of pending events.

    Also yield notes for events that were refused at capture, and for status warnings that no other check reports.
    """
    report = MemoryService(workspace.root).status()
    waiting = f"{report['pending']} pending"
    if report["pending"]:
        waiting += f", the oldest for {report['oldest_pending_seconds']:.0f} s"
    yield from [(FAIL, f"{problem} ({waiting})") for problem in report["problems"]] or [(OK, waiting)]
    already_told = [*settings.load(workspace).problems, report["model"]["summary"]]
    yield from ((NOTE, warning) for warning in report["warnings"] if warning not in already_told)
    if report["rejected"] and report["healthy"]:
        yield NOTE, f"{report['rejected']} capture(s) were refused, the last because: {report['last_error']}"


def _check_store(workspace: Workspace) -> Findings:
    """Read all stored memories and yield OK, or raise if any is damaged. Yield nothing for a workspace not set up."""
    if workspace.open():
        chunks = MemoryService(workspace.root)._check_store()
        yield OK, "nothing is stored yet" if chunks is None else f"all {chunks:,} chunks were read and are sound"


def _check_redaction_rules(workspace: Workspace) -> Findings:
    """Yield a note that suggests `rescan` if some memories were stored under older redaction rules."""
    if MemoryService(workspace.root)._rescan_is_due():
        yield NOTE, "the redaction rules have changed since some memories were stored; run `membrick rescan`"


def _check_backup(workspace: Workspace) -> Findings:
    """Yield OK with a description of the last backup, or a note if there is none."""
    report = MemoryService(workspace.root).status()
    yield OK if report["backup"]["path"] else NOTE, status_views.describe_last_backup(report)


def _check_model(workspace: Workspace) -> Findings:
    """Yield the embedding model's state: a failure if it is damaged, OK if it is in use, and otherwise a note."""
    model = MemoryService(workspace.root)._model_status()
    if model["damaged"]:
        yield FAIL, model["summary"]
    else:
        yield OK if model["in_use"] else NOTE, model["summary"]


def _check_scripts(workspace: Workspace) -> Findings:
    """Yield OK for each of the workspace's hook scripts that is allowed to run, and a note for each that is skipped."""
    for script in scripts.approval_states(workspace):
        if script["state"] == "allowed":
            yield OK, f"{script['path']} is allowed"
        else:
            yield NOTE, f"{script['path']} is skipped ({script['state']}). See `membrick scripts allow`."


def _check_launcher(workspace: Workspace) -> Findings:
    """Yield a note if the `membrick` launcher imports `re`, which slows every hook. pip before 25.2 adds it."""
    script = Path(sys.argv[0])
    if script.is_file() and b"\nimport re\n" in script.read_bytes():
        yield NOTE, f"{script} imports `re`, which slows every hook. Install again with pip 25.2 or later, pipx or uv."


def _check_round_trip(workspace: Workspace) -> Findings:
    """Capture a turn and recall it through real hooks and a worker. Yield OK, or raise if that fails.

    A scratch workspace is used, so the real store gains neither a test memory nor a record of its deletion.
    """
    word = f"probe_{secrets.token_hex(4)}"
    with trial(workspace.state if workspace.exists() else None) as scratch:
        scratch.fire("agent_turn_end", "one", turnId="t", userMessage=f"What is {word}?", assistantResponse="A check.")
        list(scratch.watch_drain())
        if word not in scratch.fire("agent_turn_start", "two", userMessage=word)[0]:
            raise MembrickError("a captured turn was not recalled", "Install membrick-pipeline again from its clone.")
    yield OK, "hook, worker and recall work"


_CHECKS: dict[str, _Check] = {
    "permissions": _check_permissions,
    "settings": _check_settings,
    "team": check_team,
    "queue": _check_queue,
    "store": _check_store,
    "redaction": _check_redaction_rules,
    "backup": _check_backup,
    "model": _check_model,
    "scripts": _check_scripts,
    "launcher": _check_launcher,
    "round trip": _check_round_trip,
}
