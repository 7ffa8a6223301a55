"""The same events through our hooks.json and the original's, turn about."""

import json
import os
import signal
import subprocess
import time
from collections import defaultdict
from statistics import mean

from support.project import MEMBRICK

from .common import report, scratch_project, stdin_for
from .processes import timed

EVENTS = 200


def _install(executable, project):
    """Returns each event's command, as registered."""
    hooks = project.home / "hooks.json"
    install = [executable, "install", "roo-runtime", project.root, "--provider-config", hooks]
    subprocess.run(install, env=project.env, cwd=project.root, capture_output=True, check=True)
    handlers = {entry["event"]: entry["handlers"][0] for entry in json.loads(hooks.read_text())["hooks"]}
    return {event: [handler["executable"], *handler["args"]] for event, handler in handlers.items()}


def _signal_daemon(project, number):
    resident = project.folder / "runtime/resident.json"
    if resident.exists():
        os.kill(json.loads(resident.read_text())["pid"], number)


def compare(events, original):
    played = events[:EVENTS]
    runs = {event["runId"] for event in played}
    seeds = [event for event in events if event["event"] == "agent_turn_end" and event["runId"] not in runs]
    waits = {"ours": defaultdict(list), "original": defaultdict(list)}
    with scratch_project() as ours, scratch_project() as theirs:
        theirs.folder.mkdir()
        (theirs.folder / "server.toml").write_text(f"project_root = {json.dumps(str(theirs.root))}\n")
        sides = {"ours": (ours, _install(MEMBRICK, ours)), "original": (theirs, _install(original, theirs))}

        def send(side, event):
            project, commands = sides[side]
            seconds, done = timed(commands[event["event"]], stdin_for(project, event), {"HOME": str(project.home)})
            assert side == "original" or not done.stderr, done.stderr
            return seconds

        try:
            send(
                "original", next(event for event in played if event["event"] == "agent_turn_start")
            )  # starts its daemon
            for event in seeds:
                send("original", event)
                send("ours", event)
            ours.settle()
            time.sleep(60)  # the original stores turns in the background and does not say when it has finished
            for event in played:
                waits["original"][event["event"]].append(send("original", event))
                _signal_daemon(theirs, signal.SIGSTOP)  # it spins while idle
                waits["ours"][event["event"]].append(send("ours", event))
                _signal_daemon(theirs, signal.SIGCONT)
        finally:
            _signal_daemon(theirs, signal.SIGKILL)
    mine, other = (sum(map(sum, waits[side].values())) for side in ("ours", "original"))
    figure = f"{other / mine:.1f} x less ({mine:.1f} s, {other:.1f} s)"
    report(f"Total wait over {EVENTS} events, on {len(seeds)} turns", figure, "at least 5 x less")
    for event, seconds in waits["ours"].items():
        report(
            f"  {event}, mean: ours, the original",
            f"{mean(seconds) * 1e3:.0f} ms, {mean(waits['original'][event]) * 1e3:.0f} ms",
        )
