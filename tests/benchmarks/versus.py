"""The same events through our hooks.json and the original's, turn about."""

import json
import os
import signal
import subprocess
from collections import defaultdict
from statistics import mean

from benchmarks.common import report, scratch_project, stdin_for
from benchmarks.processes import timed
from support.project import MEMBRICK, wait_for

EVENTS = 200


def _install(executable, project):
    """Install a program's AgentFlow hooks, and return each event's command as registered."""
    hooks = project.home / "hooks.json"
    install = [executable, "install", "roo-runtime", project.root, "--provider-config", hooks]
    subprocess.run(install, env=project.env, cwd=project.root, capture_output=True, check=True)
    handlers = {entry["event"]: entry["handlers"][0] for entry in json.loads(hooks.read_text())["hooks"]}
    return {event: [handler["executable"], *handler["args"]] for event, handler in handlers.items()}


def _signal_daemon(project, number):
    """Send the signal with this number to the original's daemon, if it has started one."""
    resident = project.folder / "runtime/resident.json"
    if resident.exists():
        os.kill(json.loads(resident.read_text())["pid"], number)


def _with_own_turn_id(event):
    """Return the event with its run's id in its turnId. The original replaces a turn that has the same turnId."""
    turn = event["payload"].get("turnId")
    return event | {"payload": event["payload"] | {"turnId": f"{event['runId']}-{turn}"}} if turn else event


def _stored_by_original(project):
    """Wait for the original's background writes, then return the number of its memories."""
    memory = project.folder / "memory"
    wait_for(lambda: not (memory / "pending-adds.jsonl").stat().st_size, 600)
    return len({json.loads(line)["memory_ids"][0] for line in (memory / "mutations.jsonl").read_text().splitlines()})


def compare(events, original):
    """Report how long an agent waits for the same events with our hooks and with those of the executable `original`."""
    events = list(map(_with_own_turn_id, events))
    played = events[:EVENTS]
    runs = {event["runId"] for event in played}
    seeds = [event for event in events if event["event"] == "agent_turn_end" and event["runId"] not in runs]
    waits = {"ours": defaultdict(list), "original": defaultdict(list)}
    with scratch_project() as ours, scratch_project() as theirs:
        theirs.folder.mkdir()
        (theirs.folder / "server.toml").write_text(f"project_root = {json.dumps(str(theirs.root))}\n")
        sides = {"ours": (ours, _install(MEMBRICK, ours)), "original": (theirs, _install(original, theirs))}

        def send(side, event):
            """Send an event to one side's hook, and return the seconds that it took."""
            project, commands = sides[side]
            seconds, done = timed(commands[event["event"]], stdin_for(project, event), {"HOME": str(project.home)})
            assert side == "original" or not done.stderr, done.stderr
            return seconds

        start = next(event for event in played if event["event"] == "agent_turn_start")
        try:
            send("original", start)  # starts its daemon
            for event in seeds:
                send("original", event)
                send("ours", event)
            assert _stored_by_original(theirs) == len(seeds) == len(ours.exported())
            send("original", start)  # neither side is timed cold
            send("ours", start)
            for event in played:
                waits["original"][event["event"]].append(send("original", event))
                _signal_daemon(theirs, signal.SIGSTOP)  # it spins while idle
                waits["ours"][event["event"]].append(send("ours", event))
                _signal_daemon(theirs, signal.SIGCONT)
        finally:
            _signal_daemon(theirs, signal.SIGKILL)
    mine, other = (sum(map(sum, waits[side].values())) for side in ("ours", "original"))
    figure = f"{other / mine:.1f} x less ({mine:.1f} s, {other:.1f} s)"
    report(f"Total wait over {EVENTS} events, on {len(seeds)} turns", figure, "at least 13 x less")
    for event, seconds in waits["ours"].items():
        report(
            f"  {event}, mean: ours, the original",
            f"{mean(seconds) * 1e3:.0f} ms, {mean(waits['original'][event]) * 1e3:.0f} ms",
        )
