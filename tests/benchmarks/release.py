"""What an import, a turn start, a capture, a search and a worker take, turn about with an earlier release."""

import argparse
import json
import shutil
import subprocess
import time
from contextlib import ExitStack
from statistics import median

import psutil

from benchmarks.common import MB, print_machine, report, scratch_project
from benchmarks.processes import children_cpu_seconds, slowdown_side_by_side, timed_hook
from benchmarks.real_work import past_sessions
from benchmarks.replay import PROMPT, Replay
from support.project import MEMBRICK

WORKER_START_SECONDS = 3
TYPING_SECONDS = 0.15  # before a prompt, so that neither side is timed while the other stores its last turn
CALLS = 30
NO_WORKER = "[worker]\nautostart = false\n"
NO_HURRY = "[recall]\nbudget_ms = 4000\n"  # a recall that gave up would look fast


class Side:
    """One program, and a workspace of its own with the team history on disk."""

    def __init__(self, program, project, sessions):
        self.program = program
        self.project = project
        for session in sessions:
            session.saved_for(project)

    def cpu_seconds(self, *args, stdin=b""):
        """Run the program with these arguments, and return the CPU seconds that it and its children took."""
        before = children_cpu_seconds()
        command = [self.program, *args]
        done = subprocess.run(command, input=stdin, cwd=self.project.root, env=self.project.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return children_cpu_seconds() - before

    def empty(self):
        """Stop the worker, and delete the workspace and the user's data."""
        self.project.stop_worker()
        for folder in (self.project.folder, self.project.home / ".local"):
            shutil.rmtree(folder, ignore_errors=True)

    def import_afresh(self):
        """Import the history into an empty store, and return the wall time and the CPU time in seconds."""
        self.empty()
        started = time.perf_counter()
        cpu = self.cpu_seconds("import", "--from", "claude")
        return time.perf_counter() - started, cpu

    def send_prompt(self, prompt, run):
        """Send a prompt to the hook, and return the seconds of waiting, not of CPU, since a worker may do the work."""
        stdin = self.project.envelope("agent_turn_start", run=run, userMessage=prompt)
        return timed_hook([self.program, "hook", "roo-runtime", "agent-turn-start"], stdin)[0]

    def play(self, step):
        """Send a step to its hook, and return the seconds that Claude Code would wait."""
        stdin = json.dumps(step.payload(self.project)).encode()
        time.sleep(TYPING_SECONDS if step.event == PROMPT else 0)
        started = time.perf_counter()
        self.cpu_seconds("hook", "claude", step.event, stdin=stdin)
        return time.perf_counter() - started

    def capture(self, key, text):
        """Capture a tool result made of `text`, with `key` as its call's id, and return the hook's CPU seconds."""
        call = {"session_id": "s", "tool_name": "Bash", "tool_use_id": key, "tool_input": {"command": "ls"}}
        stdin = json.dumps(call | {"tool_response": {"stdout": (text * 100)[:2000]}}).encode()
        return self.cpu_seconds("hook", "claude", "PostToolUse", stdin=stdin)

    def configure(self, settings):
        """Replace the workspace's settings with this TOML."""
        (self.project.folder / "config.toml").write_text(settings)

    def count(self):
        """Return the number of memories that the program exports."""
        exported = subprocess.check_output([self.program, "export"], cwd=self.project.root, env=self.project.env)
        return len(exported.splitlines())


def compare(name, pairs, target, unit="s"):
    """Report the ratio of our median to the release's. In each pair of figures, ours comes first."""
    new, old = map(median, zip(*pairs, strict=True))
    report(f"{name}, to the release's", f"{new / old:.2f} x ({new:.3f} {unit}, {old:.3f} {unit})", target)


def imports(sides, rounds):
    """Compare the wall time and the CPU time of importing the team's history."""
    taken = []
    slowdowns = []
    for _ in range(rounds):
        slowdowns.append(slowdown_side_by_side())
        taken.append([side.import_afresh() for side in sides])
    ours, theirs = (side.count() for side in sides)
    assert ours >= theirs > 0
    compare("Import of the team history: wall time", [[wall for wall, _ in pair] for pair in taken], "0.55 x")
    compare("Import of the team history: CPU", [[cpu for _, cpu in pair] for pair in taken], "")
    report("This machine: two processes side by side, to one alone", f"{median(slowdowns):.2f} x", "")


def commands(sides, prompts):
    """Compare the CPU time of a capture hook and of a search, with no worker."""
    for side in sides:
        side.configure(NO_WORKER)
    captures = [[side.capture(f"c{n}", prompt) for side in sides] for n, prompt in enumerate(prompts[:CALLS])]
    compare("Capture hook: CPU", captures, "1.05 x")
    searches = [[side.cpu_seconds("search", "--", prompt[:60]) for side in sides] for prompt in prompts[:CALLS]]
    compare("Search: CPU", searches, "")


def worker(sides, prompts):
    """Compare turn starts with a worker, then the worker's memory once it has also stored some captures."""
    for side in sides:
        side.configure(NO_HURRY)
        side.send_prompt("Start the worker.", "first")
    workers = [psutil.Process(side.project.worker_pid()) for side in sides]
    time.sleep(WORKER_START_SECONDS)
    waits = [[side.send_prompt(prompt, f"new{n}") for side in sides] for n, prompt in enumerate(prompts)]
    compare("Turn start, first prompts that are all in the store: wait", waits, "1 x")
    for number, prompt in enumerate(prompts[:CALLS]):
        for side in sides:
            side.capture(f"w{number}", prompt)
    time.sleep(WORKER_START_SECONDS)
    compare("Worker: resident memory", [[each.memory_info().rss / MB for each in workers]], "1 x", "MB")


def conversations(sides, replay):
    """Compare the wait for each prompt of the later sessions in its conversation, with the earlier ones imported."""
    for side in sides:
        side.empty()
        side.cpu_seconds("import", "--from", "claude", replay.save_the_past(side.project))
        side.configure(NO_HURRY)
    waits = []
    for step in replay.conversation_steps():
        pair = [side.play(step) for side in sides]
        if step.event == PROMPT:
            waits.append(pair)
    compare("Turn start, every prompt of real sessions: wait", waits, "1 x")


def run(folder, release, only, rounds):
    """Compare this version with `release` on every measure, or on the one that `only` names."""
    sessions = past_sessions(folder)
    prompts = [session.prompt for session in sessions if session.prompt]
    with ExitStack() as stack:
        sides = [Side(program, stack.enter_context(scratch_project()), sessions) for program in (MEMBRICK, release)]
        if only in (None, "import"):
            imports(sides, rounds)
        elif only != "conversations":
            for side in sides:
                side.import_afresh()
        for measure in (commands, worker):
            if only in (None, measure.__name__):
                measure(sides, prompts)
        if only in (None, "conversations"):
            conversations(sides, Replay(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the team history")
    parser.add_argument("release", help="that release's executable")
    parser.add_argument(
        "--only", choices=("import", "commands", "worker", "conversations"), help="run this measure alone"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how often each program imports")
    args = parser.parse_args()
    print_machine()
    run(args.data, args.release, args.only, args.rounds)
