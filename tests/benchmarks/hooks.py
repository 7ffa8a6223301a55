"""How long an agent waits for its hooks on large stores. "Bare" is `python -c pass`, timed turn about with each."""

import argparse
import json
import os
import random
import signal
import tempfile
import threading
from contextlib import ExitStack
from itertools import cycle
from statistics import median

import psutil

from benchmarks.common import (
    MB,
    data_file,
    load,
    percentile,
    print_machine,
    report,
)
from benchmarks.loads import LARGE, MILLION, SMALL, Stores, queue_backlog, texts_of
from benchmarks.processes import BARE, hook, once, timed, timed_hook, weighed
from support.project import wait_for


def tool_payloads(project, number, output):
    """Return, by host, the event name and the payload of a finished shell call with this output."""
    root = str(project.root)
    key = f"c{number}"
    command = {"command": "make test"}
    shell = {"session_id": "s", "cwd": root, "tool_name": "Bash", "tool_input": command, "timestamp": number}
    classic = {"taskId": "s", "timestamp": number, "workspaceRoots": [root]}
    classic["postToolUse"] = {"toolName": "execute_command", "parameters": command, "result": output}
    fields = {"toolName": "shell", "toolUseId": key, "toolInput": command, "toolResponse": {"stdout": output}}
    return {
        "roo-runtime": ("post-tool-use", project.envelope("post_tool_use", **fields)),
        "roo-code": ("PostToolUse", classic),
        "cline": ("PostToolUse", classic),
        "claude": ("PostToolUse", shell | {"tool_use_id": key, "tool_response": {"stdout": output}}),
        "codex": ("PostToolUse", shell | {"tool_use_id": key, "tool_response": output}),
        "gemini": ("AfterTool", shell | {"tool_response": {"llmContent": output}}),
    }


def capture(stores):
    """Report each host's capture hook's time and memory, while the worker stores the event before it."""
    outputs = [text[:2000] for text in texts_of(stores.events) if len(text) >= 2000][:100]
    with stores.served(LARGE) as project:
        for host in tool_payloads(project, 0, ""):
            bare = []
            ours = []
            for number, output in enumerate(outputs, LARGE + 1):
                event, payload = tool_payloads(project, number, output)[host]
                bare.append(timed(BARE)[0])
                ours.append(timed_hook(hook(event, host), payload)[0])
            peak = weighed(hook(event, host), json.dumps(payload).encode())[1]
            ratios = f"{median(ours) / median(bare):.2f} x, {percentile(ours, 0.99) / median(bare):.2f} x"
            report(f"Capture hook, {host}: p50, p99, peak", f"{ratios}, {peak / MB:.0f} MB", "1.8 x, 4 x, 30 MB")
    report("  bare", f"{median(bare) * 1e3:.1f} ms")


def turn_start(project, prompt):
    """Send a prompt to the hook, and return the seconds that it took and whether recall ran out of time."""
    stdin = json.dumps(project.envelope("agent_turn_start", userMessage=prompt)).encode()
    seconds, done = timed(hook("agent-turn-start"), stdin)
    assert not done.stderr or b"gave up" in done.stderr, done.stderr
    return seconds, bool(done.stderr)


def compare_turn_starts(stores, projects):
    """Report the median turn start in each project. `projects` maps a name to a project and its target."""
    first_lines = [prompt.partition("\n")[0] for prompt in stores.prompts]
    for kind, prompts in ("whole prompts", stores.prompts), ("first lines", first_lines):
        bare = []
        waits = {name: [] for name in projects}
        for prompt in prompts:
            bare.append(timed(BARE)[0])
            for name, (project, _) in projects.items():
                waits[name].append(turn_start(project, prompt))
        for name, (_, target) in projects.items():
            seconds, late = zip(*waits[name], strict=True)
            figure = f"{median(seconds) / median(bare):.2f} x, {median(seconds) * 1e3:.0f} ms, {sum(late)}"
            report(f"Turn start, {name}, {kind}: p50, time-outs", figure, target)


def report_memory(name, project, target):
    """Print the resident memory of the project's worker."""
    report(f"Worker's memory, {name}", f"{psutil.Process(project.worker_pid()).memory_info().rss / MB:.0f} MB", target)


def by_words(stores, sizes=(SMALL, LARGE)):
    """Report turn starts and the worker's memory without the model, on a store of each size."""
    targets = {SMALL: "", LARGE: "2.5 x", MILLION: "1.5 times that at 100,000"}
    with ExitStack() as stack:
        served = {f"{size:,}": (stack.enter_context(stores.served(size)), targets[size]) for size in sizes}
        compare_turn_starts(stores, served)
        for name, (project, _) in served.items():
            report_memory(name, project, "150 MB")


def million(stores):
    """Report turn starts without the model on a million memories, beside 100,000."""
    by_words(stores, (LARGE, MILLION))


def brief(stores):
    """Report the median time of a session's brief on the large store, in bare starts of Python."""
    bare = []
    briefs = []
    with stores.served(LARGE) as project:
        for number in range(50):
            bare.append(timed(BARE)[0])
            start = {"session_id": f"new{number}", "cwd": str(project.root), "source": "startup"}
            seconds, reply = timed_hook(hook("SessionStart", "claude"), start)
            assert "membrick-memory" in json.dumps(reply)
            briefs.append(seconds)
    report("The brief: p50", f"{median(briefs) / median(bare):.2f} x", "a turn start's")


def report_under_load(doing, waits):
    """Print the 99th percentile and the time-outs of `waits`, which are results of `turn_start`."""
    seconds, late = zip(*waits, strict=True)
    figure = f"{percentile(seconds, 0.99) * 1e3:.0f} ms, {sum(late)}"
    report(f"Turn start {doing} ({len(waits)}): p99, time-outs", figure, "the budget of 300 ms")


def during_a_drain(stores):
    """Report turn starts while the worker drains a backlog, and the memory that draining takes."""
    with stores.served(LARGE) as project:
        project.stop_worker()
        queue_backlog(project, stores.events, 5)
        project.turn("Start the drain.")
        prompts = cycle(stores.prompts)
        waits = []
        while os.listdir(project.workspace.inbox):
            waits.append(turn_start(project, next(prompts)))
        report_under_load("during a drain", waits)
        report_memory("after that drain", project, "150 MB")
        project.stop_worker()
        queue_backlog(project, stores.events, 1)
        report("Peak of `worker --once` on that store", f"{weighed(once(project))[1] / MB:.0f} MB", "150 MB")


def worker_struck(stores):
    """Report the worst turn start when the worker is stopped or killed at a random moment, with events to store."""
    chance = random.Random(0)
    with stores.served(LARGE) as project:
        for sent_signal in (signal.SIGSTOP, signal.SIGKILL):
            waits = []
            for prompt in stores.prompts[:60]:
                project.turn(prompt)
                pid = project.worker_pid()
                timer = threading.Timer(chance.random() * 0.06, os.kill, (pid, sent_signal))
                timer.start()
                waits.append(turn_start(project, prompt))
                timer.join()
                if sent_signal == signal.SIGSTOP:
                    os.kill(pid, signal.SIGCONT)
                else:
                    wait_for(lambda pid=pid: (project.worker() or {}).get("pid") != pid)
            seconds, late = zip(*waits, strict=True)
            figure = f"{max(seconds) * 1e3:.0f} ms, {sum(late)}"
            report(
                f"Turn start at a {sent_signal.name} ({len(waits)}): worst, time-outs", figure, "300 ms and a start-up"
            )


def with_the_model(stores):
    """Report turn starts and the worker's memory with the model, while the store is being embedded and afterwards."""
    assert stores.model, "this part needs --model"
    with stores.served(LARGE, with_model=True) as project:
        report_under_load("while embedding", [turn_start(project, prompt) for prompt in 2 * stores.prompts])
        assert project.memory.status()["model"]["pending"]
        report_memory("while embedding", project, "350 MB")
    with stores.served(LARGE, with_model=True, embedded=True) as project:
        compare_turn_starts(stores, {"100,000 with the model": (project, "5 x")})
        report_memory("100,000 with the model", project, "350 MB")


PARTS = {
    part.__name__: part for part in (capture, by_words, brief, during_a_drain, worker_struck, million, with_the_model)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with coding-sessions.jsonl.xz")
    parser.add_argument("--model", help="a folder made by `membrick model fetch --to`")
    parser.add_argument("--stores", help="a folder that keeps the stores for the next run")
    parser.add_argument("--only", nargs="*", choices=PARTS, help="without it, all but the last two, which take long")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory(prefix="membrick-bench-") as scratch:
        stores = Stores(args.stores or scratch, load(data_file(args.data, "coding-sessions")), args.model)
        for part in args.only or list(PARTS)[:-2]:
            PARTS[part](stores)
