"""How `forget` grows with the number of memories that go."""

import argparse
import json
import random
import subprocess

from benchmarks.common import print_machine, report, scratch_project
from benchmarks.processes import children_cpu_seconds
from support.project import MEMBRICK

_WORDS = [f"word{number}" for number in range(5000)]
_TURNS_IN_A_SESSION = 20


def fill(project, count):
    """Import `count` old turns of random words, and add one note that is too new to be forgotten."""
    chance = random.Random(count)
    history = project.home / "history.jsonl"
    with history.open("w") as file:
        for number in range(count):
            line = {
                "source": f"bench:{number}",
                "kind": "turn",
                "created_at": "2024-01-01T00:00:00Z",
                "provenance": {"provider": "bench", "session_id": f"s{number // _TURNS_IN_A_SESSION}"},
                "content": "User: " + " ".join(chance.choices(_WORDS, k=12)),
            }
            print(json.dumps(line), file=file)
    run(project, "import", history)
    run(project, "remember", "This one stays.")


def run(project, *args):
    """Run a `membrick` command with no limit on its time, and return what it prints."""
    return subprocess.run([MEMBRICK, *args], cwd=project.root, env=project.env, capture_output=True, check=True).stdout


def measure(count):
    """Return the CPU seconds of a `forget` that removes `count` memories."""
    with scratch_project() as project:
        fill(project.configure("[semantic]\nenabled = false"), count)
        before = children_cpu_seconds()
        forgotten = json.loads(run(project, "forget", "--before", "2025-01-01", "--yes", "--json"))["forgotten"]
        assert forgotten == count, forgotten
        return children_cpu_seconds() - before


def main():
    """Report the CPU time of `forget` at two sizes, one ten times the other."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000, help="the larger size; the smaller is a tenth")
    large = parser.parse_args().memories
    print_machine()
    seconds = {count: measure(count) for count in (large // 10, large)}
    for count, spent in seconds.items():
        report(f"forget of {count:,} memories, CPU", f"{spent:.1f} s")
    report("The larger to the smaller", f"{seconds[large] / seconds[large // 10]:.1f} times", "at most 12")


if __name__ == "__main__":
    main()
