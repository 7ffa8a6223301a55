"""What a brief and a turn start take in a checkout of many files, turn about with an earlier release."""

import argparse
import json
import subprocess
import time
from statistics import median

from benchmarks.common import print_machine, report, scratch_project
from benchmarks.processes import children_cpu_seconds, timed_hook
from membrick.pipeline.checkout import survey
from membrick.pipeline.ingest.surveying import catch_up
from support.git import git
from support.project import MEMBRICK

SESSIONS = 6
FILES_EDITED = 3
RENAMES = 300
WORKER_START_SECONDS = 2
SUBJECTS = ["invoice rounding", "webhook retries", "ledger export", "refund limits", "payout alerts", "session cookies"]


def path_of(number):
    """Return the relative path of the generated source file with this number."""
    return f"src/part{number // 200}/module{number}.py"


def fill(root, files):
    """Make `root` a git repository with one commit of `files` generated source files."""
    for number in range(files):
        path = root / path_of(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number % 500}\n" * 40)
    git(root, "init", "-q", "-b", "main")
    git(root, "config", "gc.auto", "0")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")


def run(program, project, *args, stdin=b""):
    """Run a `membrick` executable in the project, and raise if it fails."""
    subprocess.run([program, *args], input=stdin, cwd=project.root, env=project.env, capture_output=True, check=True)


def work(program, project):
    """Record sessions that each edit some files, then commit a renaming of those files and others."""
    for number in range(SESSIONS):
        subject = SUBJECTS[number]
        events = [("UserPromptSubmit", {"prompt": f"Rework the {subject}, and keep the old behaviour behind a flag."})]
        for file in range(number * FILES_EDITED, (number + 1) * FILES_EDITED):
            line = f"FLAG_{file} = read_flag('{subject}')"
            with (project.root / path_of(file)).open("a") as source:
                print(line, file=source)
            edit = {"file_path": path_of(file), "old_string": "", "new_string": line}
            events.append(("PostToolUse", {"tool_name": "Edit", "tool_input": edit, "tool_response": "ok"}))
        events.append(("Stop", {"last_assistant_message": f"The {subject} now sit behind a flag in {path_of(file)}."}))
        for event, payload in events:
            body = {"session_id": f"past{number}", "cwd": str(project.root)} | payload
            run(program, project, "hook", "claude", event, stdin=json.dumps(body).encode())
    git(project.root, "commit", "-qam", "Work")
    for number in range(RENAMES):
        (project.root / path_of(number)).rename(project.root / path_of(number).replace("module", "unit"))
    git(project.root, "add", "-A", "src/part0", "src/part1")
    git(project.root, "commit", "-qm", "Rename")
    run(program, project, "queue", "drain")


def measure(sides, rounds, label, *, by_cpu):
    """Report the median times of a brief and a turn start, ours against the release's.

    `sides` holds each program with its project. `by_cpu` takes CPU time, which is all that a hook costs with no worker.
    """
    for name, event in (("Brief", "SessionStart"), ("Turn start", "UserPromptSubmit")):
        taken = [[], []]
        for number in range(rounds):
            prompt = f"What did we decide about the flag for the {SUBJECTS[number % SESSIONS]}?"
            for times, (program, project) in zip(taken, sides, strict=True):
                body = {"session_id": f"{label}{event}{number}", "cwd": str(project.root), "source": "startup"}
                before = children_cpu_seconds()
                waited, reply = timed_hook([program, "hook", "claude", event], body | {"prompt": prompt})
                times.append(children_cpu_seconds() - before if by_cpu else waited)
                assert number or "behind a flag" in str(reply), reply
        new, old = map(median, taken)
        report(f"{name}, {label}", f"{new / old:.2f} x ({new * 1000:.1f} ms, {old * 1000:.1f} ms)", "1.15 x")


def compare(release, files, rounds):
    """Time the hooks of this version and of `release` in checkouts of `files` files, without and with a worker."""
    with scratch_project() as ours, scratch_project() as theirs:
        sides = [(MEMBRICK, ours), (release, theirs)]
        for program, project in sides:
            fill(project.root, files)
            project.folder.mkdir()
            (project.folder / "config.toml").write_text("[worker]\nautostart = false\n[recall]\nbudget_ms = 4000\n")
            run(program, project, "enable")
            work(program, project)
        (ours.root / survey.path(str(ours.root))).unlink()
        started = time.monotonic()
        catch_up(ours.workspace, thorough=True)
        report(f"A whole survey of {files:,} files, outside any hook", f"{time.monotonic() - started:.2f} s")
        measure(sides, rounds, "no worker: CPU", by_cpu=True)
        for program, project in sides:
            (project.folder / "config.toml").write_text("[recall]\nbudget_ms = 4000\n")
            run(program, project, "queue", "drain")
            body = {"session_id": "wake", "cwd": str(project.root), "prompt": "hello"}
            run(program, project, "hook", "claude", "UserPromptSubmit", stdin=json.dumps(body).encode())
            project.worker_pid()
        time.sleep(WORKER_START_SECONDS)
        measure(sides, rounds, "with a worker: wait", by_cpu=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="that release's executable")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    print_machine()
    compare(args.release, args.files, args.rounds)
