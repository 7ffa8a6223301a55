"""What a turn start, a capture, a search and an import take, turn about with an earlier release."""

import argparse
import json
import resource
import subprocess
import time
from statistics import median

from benchmarks.common import print_machine, report, scratch_project
from benchmarks.processes import timed_hook
from benchmarks.real_work import past_sessions
from support.project import MEMBRICK

WORKER_START_SECONDS = 3


def cpu_seconds(program, project, *args, stdin=b""):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([program, *args], input=stdin, cwd=project.root, env=project.env, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def send_prompt(program, project, prompt, run):
    """The seconds that the agent waits, since a worker may do the work."""
    stdin = project.envelope("agent_turn_start", run=run, userMessage=prompt)
    return timed_hook([program, "hook", "roo-runtime", "agent-turn-start"], stdin)[0]


def compare(folder, release):
    sessions = past_sessions(folder)
    with scratch_project() as ours, scratch_project() as theirs:
        sides = [(MEMBRICK, ours), (release, theirs)]
        imports, searches, captures, turn_starts = ([[], []] for _ in range(4))
        for taken, (program, project) in zip(imports, sides, strict=True):
            for session in sessions:
                session.saved_for(project)
            taken.append(cpu_seconds(program, project, "import", "--from", "claude"))
            assert len(project.memory.list(limit=len(sessions))) == len(sessions)
            (project.folder / "config.toml").write_text("[worker]\nautostart = false\n")
        for number, session in enumerate([each for each in sessions if each.prompt][:30]):
            call = {
                "session_id": "s",
                "tool_name": "Bash",
                "tool_use_id": f"c{number}",
                "tool_input": {"command": "ls"},
            }
            stdin = json.dumps(call | {"tool_response": {"stdout": (session.prompt * 100)[:2000]}}).encode()
            for side, (program, project) in enumerate(sides):
                searches[side].append(cpu_seconds(program, project, "search", "--", session.prompt[:60]))
                captures[side].append(cpu_seconds(program, project, "hook", "claude", "PostToolUse", stdin=stdin))
        for program, project in sides:
            (project.folder / "config.toml").unlink()
            send_prompt(program, project, "Start the worker.", "first")
            project.worker_pid()
        time.sleep(WORKER_START_SECONDS)
        for number, session in enumerate(each for each in sessions if each.prompt):
            for side, (program, project) in enumerate(sides):
                turn_starts[side].append(send_prompt(program, project, session.prompt, f"new{number}"))
    for name, (new, old), target in (
        ("Turn start: wait", turn_starts, "1 x"),
        ("Capture hook: CPU", captures, "1.05 x"),
        ("Search: CPU", searches, "0.4 x"),
        ("Import of the team history: CPU", imports, "0.5 x"),
    ):
        figure = f"{median(new) / median(old):.2f} x ({median(new):.3f} s, {median(old):.3f} s)"
        report(f"{name}, to the release's", figure, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the team history")
    parser.add_argument("release", help="that release's executable")
    args = parser.parse_args()
    print_machine()
    compare(args.data, args.release)
