"""`membrick doctor`"""

import json
import os
import secrets
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import typer

from ...config import settings
from ...config.errors import MembrickError
from ...config.workspace import Workspace
from ...pipeline import database, reading, signals
from ...pipeline.memory import index_health
from ...pipeline.status import status
from ...pipeline.worker.write_lock import write_lock
from .. import hosts
from ..install.plan import FALLBACK, Target, registered
from ..rehearsal import rehearsal
from . import output, scripts
from .options import AsJson, Root, workspace_at

app = typer.Typer()

OK, NOTE, FAIL = "ok", "note", "FAIL"
Findings = Iterator[tuple[str, str]]


@app.command(epilog="Example: membrick doctor")
def doctor(as_json: AsJson = False, root: Root = None) -> None:
    """Check the whole set-up, and say how to mend what is wrong."""
    workspace = workspace_at(root)
    results = []
    for name, check in _CHECKS.items():
        try:
            found = list(check(workspace))
        except Exception as error:
            found = [(FAIL, signals.one_line(error))]
        for level, detail in found:
            results.append({"check": name, "ok": level != FAIL, "detail": detail})
            if not as_json:
                output.say(f"{level:<5}{name:<14}{detail}", {OK: "", NOTE: "yellow", FAIL: "bold red"}[level])
    failures = [result for result in results if not result["ok"]]
    if as_json:
        output.print_json({"healthy": not failures, "checks": results})
    if failures:
        raise MembrickError(f"{len(failures)} check(s) failed, first: {failures[0]['detail']}")


def _registrations(workspace: Workspace) -> Findings:
    found = False
    for host in map(hosts.load, hosts.NAMES):
        enabled, (recorded, project) = workspace.enabled(host.PROVIDER), registered(workspace, host.PROVIDER)
        targets = [project, Target(Path(workspace.root), user=True)]
        seen: set[Path] = set()
        for target in targets:
            expected = recorded and not target.user
            try:
                plan = host.plan(target)
                present = [file for file in plan.files if file.ours()]
            except MembrickError as error:
                yield (FAIL if expected else NOTE), str(error)
                continue
            if not expected and all(file.shared or file.path in seen for file in present):
                continue
            found = True
            seen.update(file.path for file in present)
            again = f"Run `membrick install {host.NAME}{' --user' * target.user}`."
            executables = {path for file in present for entry in file.ours() for path in _executables(entry)}
            if missing := [path for path in executables if not os.access(path, os.X_OK)]:
                yield FAIL, f"{host.NAME} calls the executable {missing[0]}, which is missing. {again}"
                continue
            # Judged against the executable that is registered, which need not be the one running this check.
            same = replace(target, executable=min(executables, default=target.executable))
            if stale := [file.path for file in host.plan(same).files if file.installed() != file.text]:
                yield FAIL, f"{host.NAME} is not fully registered in {stale[0]}. {again}"
            else:
                off = "" if enabled else ", but is disabled here"
                yield (NOTE if off else OK), f"{host.NAME} is registered in {present[0].path if present else '-'}{off}"
            yield from ((NOTE, each) for each in [*plan.warnings, *(file.advice for file in plan.files if file.advice)])
    if not found:
        yield NOTE, "no host is registered. Run `membrick install HOST`."


def _executables(entry: object) -> Iterator[str]:
    if isinstance(entry, dict | list):
        for value in entry.values() if isinstance(entry, dict) else entry:
            yield from _executables(value)
    elif isinstance(entry, str):
        for line in entry.splitlines():
            if " hook " in line and line.endswith(FALLBACK):
                yield shlex.split(line)[0]
            elif line.startswith("const executable = "):
                yield json.loads(line.partition("= ")[2].removesuffix(";"))
            elif (
                line == entry
                and line.startswith("/")
                and "membrick" in os.path.basename(line)
                and not os.path.isdir(line)
            ):
                yield line


def _permissions(workspace: Workspace) -> Findings:
    if not workspace.open():
        yield NOTE, f"{workspace.folder} is not set up yet; the first capture does that"
        return
    workspace.require_trust()
    paths = [workspace.folder, workspace.queue, workspace.inbox, workspace.state, workspace.store, workspace.ledger]
    for path in filter(os.path.exists, paths):
        if not os.access(path, os.R_OK | os.W_OK):
            raise MembrickError(f"{path} cannot be read and written by this user", "Check its owner and mode.")
        if (mode := os.stat(path).st_mode & 0o777) & 0o077:
            raise MembrickError(f"{path} has mode {mode:o}, so others may read it", "Run `membrick enable`.")
    yield OK, "private and writable"


def _settings(workspace: Workspace) -> Findings:
    problems = settings.load(workspace)[1] if workspace.exists() or os.path.isdir(workspace.folder) else []
    yield from [(FAIL, problem) for problem in problems] or [(OK, "valid")]


def _queue(workspace: Workspace) -> Findings:
    report = status(workspace)
    waiting = f"{report['pending']} pending" + (
        f", the oldest for {report['oldest_pending_seconds']:.0f} s" if report["pending"] else ""
    )
    yield from [(FAIL, f"{problem} ({waiting})") for problem in report["problems"]] or [(OK, waiting)]
    if report["rejected"] and report["healthy"]:
        yield NOTE, f"{report['rejected']} capture(s) were refused, the last because: {report['last_error']}"


def _store(workspace: Workspace) -> Findings:
    if not workspace.open():
        return
    with write_lock(workspace, patience=5), reading.stored(workspace) as catalog:
        if catalog is None:
            yield OK, "nothing is stored yet"
            return
        if not database.is_sound(workspace.store):
            raise MembrickError(
                f"{workspace.store} fails SQLite's integrity check", "Save what `membrick export` gives."
            )
        chunks = catalog.count_visible_chunks()
        if flaw := index_health.flaw(workspace, chunks, thorough=True):
            raise MembrickError(flaw, "Run `membrick reindex`.")
        yield OK, f"the index matches the store's {chunks:,} chunks"


def _scripts(workspace: Workspace) -> Findings:
    for script in scripts.states(workspace):
        if script["state"] == "allowed":
            yield OK, f"{script['path']} is allowed"
        else:
            yield NOTE, f"{script['path']} is skipped ({script['state']}). See `membrick scripts allow`."


def _round_trip(workspace: Workspace) -> Findings:
    """In a scratch workspace on the same disk, so that the real store gains no memory and no tombstone."""
    word = f"probe_{secrets.token_hex(4)}"
    with rehearsal(workspace.state if workspace.exists() else None) as stage:
        stage.fire("agent_turn_end", "one", turnId="t", userMessage=f"What is {word}?", assistantResponse="A check.")
        list(stage.watch_drain())
        if word not in stage.fire("agent_turn_start", "two", userMessage=word)[0]:
            raise MembrickError("a captured turn was not recalled", "Reinstall Membrick.")
    yield OK, "hook, worker and recall work"


_CHECKS: dict[str, Callable[[Workspace], Findings]] = {
    "registration": _registrations,
    "permissions": _permissions,
    "settings": _settings,
    "queue": _queue,
    "store": _store,
    "scripts": _scripts,
    "round trip": _round_trip,
}
