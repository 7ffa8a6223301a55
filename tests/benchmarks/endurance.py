"""The promise under strain: a soak with killed workers, and one supervised worker for many workspaces."""

import argparse
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.common import MB, model_setting, print_machine, report, scratch_project
from support.project import MEMBRICK, Project, wait_for

EVENTS = 10_000
HOOKS = 32
KILLS = 100
WORKSPACES = 200
IDLE_SECONDS = 60
AS_SUPERVISED = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "1048576"}  # as in config/examples


def soak():
    """Send events from many hooks while killing workers, and report how many events were lost or doubled.

    The events go in rounds, with one kill in each, so that the kills are spread over the whole run.
    """
    chance = random.Random(0)
    killed = set()
    busy = []

    def next_worker():
        """Return the pid of a running worker that was not killed yet, or a false value. Start one if none runs."""
        held = project.worker()
        if held is None:
            project.fire("agent_turn_start", userMessage="ok")  # as the user's next prompt would start one
        return held and held.get("mode") and held["pid"] not in killed and held["pid"]

    def send(number):
        """Capture the turn with this number, and return the hook's warning."""
        return project.turn(f"What is soak_{number}x?", "Noted. " * 200, run=f"run-{number % HOOKS}").warning

    with scratch_project() as project, ThreadPoolExecutor(HOOKS) as pool:
        started = time.monotonic()
        sent = []
        for first in range(0, EVENTS, EVENTS // KILLS):
            sent += [pool.submit(send, number) for number in range(first, first + EVENTS // KILLS)]
            pid = wait_for(next_worker, 300)
            time.sleep(chance.random() / 2)
            busy.append(project.memory.status()["pending"] > 0)
            os.kill(pid, signal.SIGKILL)
            killed.add(pid)
            wait_for(lambda pid=pid: (project.worker() or {}).get("pid") != pid)
        warned = sum(bool(each.result()) for each in sent)
        project.fire("agent_turn_start", userMessage="ok")
        project.settle()  # by the workers that hooks start: no drain and no repair
        seconds = time.monotonic() - started
        status = project.memory.status()
        stored = Counter(re.search(r"soak_\d+x", line)[0] for line in project.memory.export())
        words = [f"soak_{number}x" for number in range(EVENTS)]
        found = [sum(f" {word}?" in text for text in project.found(word)) for word in words]
    report(f"Soak: {EVENTS:,} events from {HOOKS} hooks", f"{seconds:.0f} s, {warned} warnings")
    report("  workers killed, and how many with work pending", f"{len(killed)}, {sum(busy)}", str(KILLS))
    lost = sum(word not in stored for word in words)
    doubled = stored.total() - len(stored)
    report("  lost, duplicated, dead", f"{lost}, {doubled}, {status['dead']}", "none")
    report("  found by search exactly once", f"{found.count(1):,}", "all")


def fleet(model):
    """Report the peak memory and the idle CPU of one worker that serves many workspaces."""
    with tempfile.TemporaryDirectory(prefix="membrick-bench-") as base:
        projects = [Project(base, f"all/{number}").configure(model_setting(model)) for number in range(WORKSPACES)]
        command = [MEMBRICK, "worker", "--workspaces", f"{base}/all"]
        with subprocess.Popen(command, env=projects[0].env | AS_SUPERVISED, stderr=subprocess.DEVNULL) as worker:
            try:
                for number, project in enumerate(projects):
                    for turn in range(5):
                        project.turn(f"What is fleet_{number}x{turn}?", "Noted. " * 200)
                peak = 0
                process = psutil.Process(worker.pid)
                for number, project in enumerate(projects):
                    project.settle()
                    assert f"fleet_{number}x4" in project.ask(f"fleet_{number}x4")
                    peak = max(peak, process.memory_info().rss)
                if model:
                    wait_for(lambda: not any(each.memory.status()["model"]["pending"] for each in projects), 300)
                    for project in projects:
                        project.ask("What did we note about the fleet?")
                    peak = max(peak, process.memory_info().rss)
                time.sleep(5)
                before = sum(process.cpu_times()[:2])
                time.sleep(IDLE_SECONDS)
                idle = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS
            finally:
                worker.terminate()
    report(f"One worker for {WORKSPACES} workspaces: memory", f"{peak / MB:.0f} MB", "350 MB" if model else "150 MB")
    report(f"  share of a core over {IDLE_SECONDS} idle seconds", f"{idle:.2%}", "under 1%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="for the many workspaces: a folder made by `membrick model fetch --to`")
    parser.add_argument("--only", choices=("soak", "fleet"))
    args = parser.parse_args()
    print_machine()
    if args.only != "fleet":
        soak()
    if args.only != "soak":
        fleet(args.model)
