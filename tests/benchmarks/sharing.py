"""What 1,000 team notes add to a turn start, and what a sync with nothing new takes beside an import."""

import argparse
import os
import random
import shutil
import time
from statistics import median

from benchmarks.common import print_machine, report, scratch_project
from benchmarks.processes import hook, timed_hook
from benchmarks.real_work import past_sessions
from benchmarks.release import TYPING_SECONDS, WORKER_START_SECONDS
from benchmarks.replay import PROMPT, Replay
from support.project import MEMBRICK

NOTES = 1000
RULES = 5
PROMPTS = 60
ROUNDS = 2
NOTE_WORDS = 30


def seconds_to_run(project, *args):
    """Run a `membrick` command, and return its wall time and its CPU time in seconds."""
    before = os.times()
    started = time.perf_counter()
    project.run(*args)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - started, cpu


def send_prompt(project, prompt, run):
    """Send a prompt to the hook, and return the seconds that the agent waits."""
    stdin = project.envelope("agent_turn_start", run=run, userMessage=prompt)
    return timed_hook(hook("agent-turn-start"), stdin)[0]


def measure_sync(project, imported):
    """Report the time of first and later syncs. `imported` is the wall and CPU seconds of an import, to compare."""
    folder = project.home / "shared"
    with scratch_project() as other:
        for name, machine in (("First sync, sending", project), ("First sync, receiving", other)):
            report(name, f"{seconds_to_run(machine, 'sync', folder, '--tools')[0]:.2f} s")
        assert other.json("status")["store"]["memories"] == project.json("status")["store"]["memories"]
        times = {"Sync after the other machine wrote the same memory": seconds_to_run(project, "sync")}
        times["Sync with nothing new"] = sorted(seconds_to_run(project, "sync") for _ in range(5))[2]
    for name, taken in times.items():
        for clock, ours, theirs in zip(("wait", "CPU"), taken, imported, strict=True):
            target = "0.1 x" if "nothing" in name else ""
            report(f"{name}: {clock}", f"{ours / theirs:.3f} x ({ours:.2f} s, import {theirs:.2f} s)", target)
    project.run("sync", "--stop")


def write_notes(project):
    """Write team notes cut from the history's own turns, so that they compete for its prompts. Return their folder."""
    chance = random.Random(0)
    turns = [line["content"].split() for line in project.exported() if line["kind"] == "turn"]
    turns = [words for words in turns if len(words) > 3 * NOTE_WORDS]
    folder = project.root / ".membrick-team/notes"
    folder.mkdir(parents=True)
    for number in range(NOTES):
        words = chance.choice(turns)
        start = chance.randrange(len(words) - NOTE_WORDS)
        front = "---\npinned: true\n---\n" if number < RULES else ""
        (folder / f"a-note-of-the-team-{number}.md").write_text(front + " ".join(words[start : start + NOTE_WORDS]))
    return folder


def measure_turn_starts(plain, prompts):
    """Report turn starts in the project `plain` against a copy of it with team notes, without and with a worker."""
    with scratch_project() as team:
        shutil.copytree(plain.folder, team.folder)
        folder = write_notes(team)
        report(f"`team on` with {NOTES:,} notes", f"{seconds_to_run(team, 'team', 'on')[0]:.2f} s")
        assert len(team.memory.list(kind="note", limit=NOTES + 1)) == NOTES
        for autostart in (False, True):
            waits = {team: [], plain: []}
            for project in waits:
                project.configure(autostart=autostart)
                send_prompt(project, "Start the worker.", "first")
            time.sleep(WORKER_START_SECONDS * autostart)
            for number, prompt in enumerate(prompts * ROUNDS):
                for project in in_turn(waits, number):
                    time.sleep(TYPING_SECONDS * autostart)
                    waits[project].append(send_prompt(project, prompt, f"run{autostart}{number}"))
            report_waits(f"first prompts that they answer, {'a' if autostart else 'no'} worker", *waits.values())
        (folder / "a-note-of-the-team-0.md").write_text("Edited.")
        report("The first turn start after an edit", f"{send_prompt(team, prompts[0], 'edited'):.2f} s")


def measure_conversations(replay):
    """Report the wait for each prompt of the later sessions, with and without notes cut from the earlier ones."""
    with scratch_project() as team, scratch_project() as plain:
        waits = {team: [], plain: []}
        for project in waits:
            replay.import_the_past(project)
            project.configure(autostart=True)
        write_notes(team)
        team.run("team", "on")
        with_a_note = 0
        for step in replay.conversation_steps():
            for project in in_turn(waits, len(waits[team])):
                time.sleep(TYPING_SECONDS if step.event == PROMPT else 0)
                seconds, reply = timed_hook([MEMBRICK, "hook", "claude", step.event], step.payload(project))
                if step.event == PROMPT:
                    waits[project].append(seconds)
                    with_a_note += "team note" in str(reply)
        report_waits("every prompt of real sessions", *waits.values())
        report("  prompts that got one of them", f"{with_a_note} of {len(waits[team])}")


def in_turn(sides, number):
    """Return the sides in an order that alternates with `number`. The first meets more of the last step's work."""
    return list(sides)[:: -1 if number % 2 else 1]


def report_waits(case, with_notes, without):
    """Print the ratio of the median wait with team notes to the median wait without."""
    ours = median(with_notes)
    theirs = median(without)
    figure = f"{ours / theirs:.2f} x ({ours * 1000:.1f} ms, {theirs * 1000:.1f} ms)"
    report(f"Turn start with {NOTES:,} team notes, {case}", figure, "1.1 x")


def measure(folder):
    """Import the team's history from `folder`, and run every measure of syncing and of team notes."""
    sessions = past_sessions(folder)
    with scratch_project() as project:
        for session in sessions:
            session.saved_for(project)
        measure_sync(project, seconds_to_run(project, "import", "--from", "claude"))
        measure_turn_starts(project, [session.prompt for session in sessions if session.prompt][:PROMPTS])
    measure_conversations(Replay(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the team history")
    print_machine()
    measure(parser.parse_args().data)
