"""An import reads the newest sessions first, on all cores, and stores what a serial one would."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from membrick.cli import hosts
from membrick.cli.commands import history
from membrick.cli.protocols.ordering import newest_first
from membrick.cli.protocols.reading import TranscriptImport
from membrick.pipeline.service.transfer import parallel
from membrick.pipeline.service.transfer.sanitizing import Sanitizer
from membrick.pipeline.service.transfer.transcripts import EndOfFile, HistoryImport
from membrick.pipeline.state.write_lock import write_lock
from membrick.pipeline.store.size import memory_count
from support.hosts import FIXTURES
from support.project import MEMBRICK, Project, is_alive, wait_for
from support.secrets import random_text

SECRET = random_text()


def line(role, content, day, minute, **more):
    when = f"2026-03-{day:02}T{minute // 60:02}:{minute % 60:02}:00Z"
    return {"type": role, "uuid": f"{role}{when}", "timestamp": when, "message": {"content": content}} | more


def turn(day, minute, **more):
    """A prompt, a tool call and an answer, over three minutes."""
    key = f"call{day}-{minute}"
    use = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": f"cat log{minute}"}}
    output = f"day{day} minute{minute} went well. " * 20
    return [
        line("user", f"Question {minute} of day {day}?", day, minute, **more),
        line("assistant", [use], day, minute + 1, **more),
        line("user", [{"type": "tool_result", "tool_use_id": key, "content": output}], day, minute + 1, **more),
        line("assistant", f"Answer {minute} of day {day}.", day, minute + 2, **more),
    ]


def save(path, session, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each | {"sessionId": session}) + "\n" for each in lines))
    return path


@pytest.fixture
def tangled(tmp_path):
    """Forks from the start and from the middle, a subagent that outlives its session, and things to leave out."""
    folder = tmp_path / "tangled"
    original = turn(1, 0) + turn(1, 10) + turn(1, 20)
    save(folder / "original.jsonl", "original", original)
    save(folder / "fork.jsonl", "fork", original[:8] + turn(5, 0))
    save(folder / "compacted.jsonl", "compacted", original[8:] + turn(9, 0))
    save(folder / "original/subagents/agent-a.jsonl", "original", turn(8, 0, isSidechain=True, agentId="a"))
    save(folder / "apart.jsonl", "apart", [*turn(7, 0), line("user", f"Use PASSWORD={SECRET}", 7, 30), {"type": "odd"}])
    with save(folder / "torn.jsonl", "torn", turn(3, 0)).open("a") as torn:
        torn.write('{"type": "us')
    return folder


@pytest.fixture
def both_ways(tmp_path, monkeypatch, capsys):
    """Runs `steps(project, bring)` serially in the host's order, then as it ships. Gives the two outcomes."""

    def outcome(name, steps):
        project = Project(tmp_path / name).configure()

        def bring(host, path):
            history.import_history(project.workspace, host, path, as_json=True)
            return json.loads(capsys.readouterr().out)

        report = steps(project, bring)
        memories = {each["id"]: json.dumps(each).replace(str(project.root), "") for each in project.exported()}
        return report, memories

    def run(steps, cores):
        with monkeypatch.context() as serial:
            serial.setattr(parallel, "cores", lambda: 1)
            serial.setattr(history, "newest_first", iter)
            expected = outcome("serial", steps)
        monkeypatch.setattr(parallel, "cores", lambda: cores)
        monkeypatch.setattr(parallel, "_PARCEL_BYTES", 2000)
        return outcome("parallel", steps), expected

    return run


@pytest.mark.parametrize("cores", [2, 4])
def test_forks_subagents_and_the_account_are_as_in_a_serial_import(both_ways, tangled, cores):
    (report, memories), expected = both_ways(lambda _, bring: bring("claude", tangled), cores)
    assert (report, memories) == expected
    assert {"copy", "unreadable", "not_understood"} <= set(report["left_out"])
    assert SECRET not in str(memories)


def test_what_was_forgotten_stays_out_as_in_a_serial_import(both_ways, tangled):
    def steps(project, bring):
        bring("claude", tangled / "original.jsonl")
        project.run("forget", "--session", "original", "--yes")
        return bring("claude", tangled)

    (report, memories), expected = both_ways(steps, 4)
    assert (report, memories) == expected
    assert "day8" not in str(memories)  # its subagent's, though no import had seen it
    assert "day9" in str(memories)


@pytest.mark.parametrize("case", ["claude-workflow-subagent", "codex-fork", "cline-text-results"])
def test_other_histories_are_as_in_a_serial_import(both_ways, case):
    outcome, expected = both_ways(lambda _, bring: bring(case.partition("-")[0], FIXTURES / "histories" / case), 4)
    assert outcome == expected
    assert outcome[0]["added"]


def test_the_newest_is_stored_first_and_brings_only_what_it_depends_on(project, tangled):
    project.run("import", "--from", "claude", tangled)
    with closing(sqlite3.connect(project.workspace.store)) as store:
        stored = store.execute("SELECT session FROM captures GROUP BY session ORDER BY min(seq)").fetchall()
    assert [session for (session,) in stored] == ["original", "compacted", "apart", "fork", "torn"]


def test_files_without_readable_times_go_by_their_last_change(tmp_path):
    paths = [tmp_path / name for name in ("old", "new", "missing", "pipe")]
    for changed_at, path in enumerate(paths[:2], 1_700_000_000):
        path.write_bytes(b"\x28\xb5\x2f\xfd")
        os.utime(path, (changed_at, changed_at))
    os.mkfifo(paths[3])
    assert [path.name for path in newest_first(paths)] == ["new", "old", "missing", "pipe"]


def test_a_secret_goes_that_only_two_messages_together_give_away(project, tmp_path):
    queued = {"type": "queued_command", "prompt": SECRET}
    lines = [
        line("user", "Log in with the following password to the staging box:", 1, 0),
        {"type": "attachment", "attachment": queued, "timestamp": "2026-03-01T00:01:00Z"},
        line("assistant", "Done.", 1, 2),
    ]
    project.run("import", "--from", "claude", save(tmp_path / "s.jsonl", "s", lines))
    assert "[REDACTED:password]" in project.contents()[0]
    assert SECRET.encode() not in project.on_disk()


@pytest.mark.skipif(parallel.cores() == 1, reason="an import has no child on one core")
@pytest.mark.parametrize(("victim", "sent"), [("import", "KILL"), ("all", "INT"), ("children", "KILL")])
def test_an_import_that_is_ended_leaves_no_child_and_can_be_run_again(project, tmp_path, victim, sent):
    path = save(tmp_path / "long.jsonl", "long", [each for minute in range(0, 600, 3) for each in turn(1, minute)])
    project.configure().memory.drain()
    command = [MEMBRICK, "import", "--from", "claude", str(path)]
    with write_lock(project.workspace, 5) as lock:  # so that it cannot finish first
        running = subprocess.Popen(command, cwd=project.root, env=project.env, stderr=subprocess.PIPE, process_group=0)
        wait_for(lock.wanted)
        children = list(map(int, subprocess.check_output(["pgrep", "-P", str(running.pid)]).split()))
        for pid in {"import": [running.pid], "all": [-running.pid], "children": children}[victim]:
            os.kill(pid, signal.Signals[f"SIG{sent}"])
    warnings = running.communicate(timeout=60)[1].decode()  # which waits for every process that has the pipe
    assert running.returncode != 0
    assert "Traceback" not in warnings
    assert ("ended early" in warnings) == (victim == "children")
    wait_for(lambda: not any(map(is_alive, children)))
    project.run("import", "--from", "claude", path)
    assert len(project.exported()) == 400


def test_the_write_lock_is_free_while_a_transcript_that_is_a_pipe_stalls(project, tmp_path):
    def result(number):
        message = {"role": "toolResult", "toolName": "bash", "toolCallId": f"c{number}", "content": "went well " * 300}
        return {"type": "message", "timestamp": "2026-03-01T00:00:00Z", "message": message}

    lines = [{"type": "session", "id": "s"}, *map(result, range(1200))]
    os.mkfifo(tmp_path / "pipe.jsonl")
    command = [MEMBRICK, "import", "--from", "pi", str(tmp_path / "pipe.jsonl")]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL) as running:
        with (tmp_path / "pipe.jsonl").open("w", buffering=1) as pipe:
            pipe.writelines(json.dumps(each) + "\n" for each in lines)
            wait_for(lambda: memory_count(project.workspace) == 250 + 500)
            project.memory.remember("Stored while the pipe is open.")
        assert running.wait(60) == 0
    assert memory_count(project.workspace) == 1201


def test_the_turns_of_a_long_transcript_are_stored_in_batches_of_bounded_length(project, tmp_path):
    lines = [line("user", f"Question {day} {minute}?", day, minute) for day in (1, 2) for minute in range(1200)]
    reading = TranscriptImport(str(project.root))
    events = hosts.transcripts("claude").read(save(tmp_path / "s.jsonl", "s", lines), reading)
    sanitized = [*map(Sanitizer(project.workspace).sanitize, events), EndOfFile()]
    lengths = [len(batch) for batch in HistoryImport(project.workspace).batches(sanitized)]
    assert lengths == [0] * 5 + [1000, 1000, 400]
