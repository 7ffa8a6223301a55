"""How long Claude Code waits for the hooks of one tool call, turn about with an earlier release."""

import argparse
import json
import subprocess
import time
from statistics import median

from benchmarks.common import print_machine, report, scratch_project
from benchmarks.processes import BARE, timed
from support.project import MEMBRICK
from support.secrets import random_text

OUTPUT = "test_orders.py::test_paging PASSED\n" * 60
SESSION = "de1ed521-f8fc-44f4-b8a3-970e99616ca2"


def installed_commands(program, project):
    """Install Claude Code's hooks, and return each event around a tool call with its registered shell command."""
    subprocess.run([program, "install", "claude"], cwd=project.root, env=project.env, check=True, capture_output=True)
    (project.folder / "config.toml").write_text("[worker]\nautostart = false\n")
    hooks = json.loads((project.root / ".claude/settings.local.json").read_text())["hooks"]
    events = ("PreToolUse", "PostToolUse")
    return [(event, hook["command"]) for event in events for group in hooks[event] for hook in group["hooks"]]


def wait_for_call(project, commands, number):
    """Run all the hooks of one tool call, and return the seconds that they take together."""
    call = {"session_id": SESSION, "cwd": str(project.root), "tool_name": "Bash"}
    call["tool_use_id"] = f"toolu_01{random_text(22, number)}"
    call["tool_input"] = {"command": "make test"}
    seconds = 0
    for event, command in commands:
        payload = call | {"tool_response": {"stdout": OUTPUT}} if event == "PostToolUse" else call
        taken, done = timed(["/bin/sh", "-c", command], json.dumps(payload).encode(), project.env)
        assert not done.stderr, done.stderr
        seconds += taken
    return seconds


def compare(release, calls):
    """Report the median wait for a tool call's hooks, ours against the release's, over `calls` calls."""
    with scratch_project() as ours, scratch_project() as theirs:
        sides = [(ours, installed_commands(MEMBRICK, ours), []), (theirs, installed_commands(release, theirs), [])]
        bare = []
        for number in range(calls):
            bare.append(timed(BARE)[0])
            for project, commands, waits in sides:
                time.sleep(0.01)  # a hook follows a pause, while the model or the tool works
                waits.append(wait_for_call(project, commands, number))
        assert sum(line["kind"] == "tool_result" for line in ours.exported()) == calls
    new, old = (median(waits) for _, _, waits in sides)
    report(
        "Wait for a tool call, to the release's",
        f"{new / old:.2f} x ({new * 1e3:.1f} ms, {old * 1e3:.1f} ms)",
        "0.55 x",
    )
    report("  in bare starts", f"{new / median(bare):.2f} x, {old / median(bare):.2f} x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="the earlier release's `membrick`")
    parser.add_argument("--calls", type=int, default=200)
    args = parser.parse_args()
    print_machine()
    compare(args.release, args.calls)
