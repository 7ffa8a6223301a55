import fcntl
import json
import os
import plistlib
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from membrick.config import limits, settings
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.state.log import logger
from membrick.pipeline.worker import on_demand
from membrick.pipeline.worker.watch import QueueWatch
from support.project import MEMBRICK, Project, is_alive, wait_for

EXAMPLES = Path(settings.__file__).with_name("examples")


@contextmanager
def running(*command, env):
    process = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def log_of(project):
    return [json.loads(line) for line in (project.folder / "worker.log").read_text().splitlines()]


def test_fifty_hooks_at_once_in_a_cold_workspace_start_one_worker(cold):
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda number: cold.turn(f"event {number}"), range(50)))
    assert [reply.warning for reply in replies] == [""] * 50
    cold.settle()
    assert [line["action"] for line in log_of(cold)].count("started") == 1
    assert len(cold.exported()) == 50
    assert cold.workspace.trusted()


REASONS = {
    "idle": lambda project: project.configure(autostart=True, idle_seconds=0.2),
    "disabled": lambda project: project.run("disable"),
    "switched off by hand": lambda project: project.workspace.switch("rooagi_runtime", enabled=False),
    "uninstalled": lambda project: project.run("uninstall", "roo-runtime"),
    "deleted": lambda project: shutil.rmtree(project.root.rename(project.root.with_name("gone"))),
}


@pytest.mark.parametrize("reason", REASONS)
def test_the_on_demand_worker_leaves(cold, reason):
    cold.turn("some work")  # returns, with both pipes closed, while the worker that it started lives on
    pid = cold.worker_pid()
    cold.settle()
    assert is_alive(pid)
    REASONS[reason](cold)
    wait_for(lambda: not is_alive(pid))
    assert cold.root.exists() == (reason != "deleted")


def test_a_newer_hook_replaces_an_older_worker_with_no_loss(cold):
    cold.turn("before")
    old = cold.worker_pid()
    Path(worker_lock.path(cold.workspace)).write_text(json.dumps({"version": "0.0.1", "pid": old}))
    cold.turn("during")
    wait_for(lambda: not is_alive(old))
    cold.turn("after")
    assert cold.worker_pid() != old
    cold.settle()
    assert len(cold.exported()) == 3


def test_a_leaving_worker_looks_again_and_stays_for_a_late_event(project):
    fd = worker_lock.take(project.workspace)
    project.queue(prompt="just in time")
    assert on_demand._relock_if_new_work(QueueWatch(project.workspace), fd)
    assert project.worker() is not None
    project.memory.drain()
    assert not on_demand._relock_if_new_work(QueueWatch(project.workspace), fd)
    assert project.worker() is None
    os.close(fd)


def test_a_worker_that_dies_at_start_is_not_respawned_in_a_loop(project, monkeypatch):
    project.queue(prompt="waiting")
    monkeypatch.setattr(worker_lock.system, "spawn_detached", lambda *_args, **_kwargs: None)
    assert [worker_lock.start_worker(project.workspace, "p") for _ in range(6)] == [True] * 3 + [False] * 3
    assert "keeps dying" in project.memory.status()["last_error"]


def test_a_stale_pid_neither_blocks_a_new_worker_nor_is_signalled(cold):
    cold.turn("first")
    cold.stop_worker()
    with running("sleep", "600", env=cold.env) as bystander:
        Path(worker_lock.path(cold.workspace)).write_text(json.dumps({"pid": bystander.pid}))
        cold.turn("the zebra crossing")
        cold.settle()
        assert cold.found("zebra")
        assert bystander.poll() is None


def test_a_frozen_worker_and_a_backlog_hold_up_neither_recall_nor_status(cold):
    cold.configure(autostart=True).turn("the zebra crossing")
    pid = cold.worker_pid()
    cold.settle()
    os.kill(pid, signal.SIGSTOP)
    for number in range(5000):
        cold.queue(prompt=f"backlog {number}")
    assert "zebra" in cold.ask("zebra crossing")
    status = cold.json("queue", "status")
    assert status["pending"] == 5000
    assert status["worker"]["pid"] == pid
    assert status["recall_timeouts"] == 0


def test_recall_gives_up_on_a_locked_index_and_counts_it(project):
    project.memory.remember("the zebra crossing")
    project.configure(recall="budget_ms = 200")
    with open(f"{project.workspace.index}/.tantivy-meta.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        reply = project.fire("agent_turn_start", userMessage="zebra crossing")
    assert reply.json == {}
    assert "200 ms" in reply.warning
    assert project.memory.status()["recall_timeouts"] == 1


def test_lasting_failure_turns_status_red_is_told_once_a_session_and_mends_itself(cold):
    cold.configure(autostart=True).memory.remember("the zebra crossing")
    with open(f"{cold.workspace.index}/.tantivy-writer.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        cold.turn("stuck behind the index")
        wait_for(lambda: flags.read_report(cold.workspace, flags.FAULT).get("failures", 0) >= 4, 60)
        status = cold.json("queue", "status", "--check", code=1)
        assert "index cannot be written" in status["last_error"]
        assert status["oldest_pending_seconds"] > 0
        assert "index cannot be written" in cold.text("doctor", code=1)
        told = ["membrick doctor" in cold.ask("hello", sessionId=session) for session in ("a", "a", "b")]
        assert told == [True, False, True]
    wait_for(lambda: cold.memory.status()["healthy"])
    assert cold.found("stuck")


def test_a_queue_that_nothing_drains_is_told_too(project):
    project.queue(prompt="long ago")
    (name,) = inbox.waiting(project.workspace)
    os.rename(f"{project.workspace.inbox}/{name}", f"{project.workspace.inbox}/1{name[name.index('-') :]}")
    assert "membrick doctor" in project.ask("hello")
    metrics = project.text("queue", "status", "--prometheus")
    assert f'membrick_healthy{{workspace="{project.root}"}} 0.0\n' in metrics


def test_a_supervised_worker_takes_over_picks_up_new_workspaces_and_stops_cleanly(tmp_path):
    first = Project(tmp_path / "all", "first")
    first.turn("starts an on-demand worker")
    on_demand_pid = first.worker_pid()
    try:
        with running(MEMBRICK, "worker", "--workspaces", tmp_path / "all", env=first.env) as worker:
            wait_for(lambda: (first.worker() or {}).get("pid") == worker.pid and not is_alive(on_demand_pid))
            second = Project(tmp_path / "all", "second").configure()
            for number in range(3 * limits.BATCH_EVENTS):
                second.queue(prompt=f"event {number}")
            wait_for(lambda: second.memory.status()["processed"])
        assert worker.returncode == 0
        assert second.worker() is None
        status = second.memory.status()
        assert status["store"]["memories"] == status["processed"] == 3 * limits.BATCH_EVENTS - status["pending"]
    finally:
        first.stop_worker()


def test_the_supervisord_example_runs_and_restarts_the_worker(project, tmp_path):
    conf = tmp_path / "supervisord.conf"
    conf.write_text(
        f"[supervisord]\nnodaemon=true\nlogfile={tmp_path}/s.log\npidfile={tmp_path}/s.pid\nchildlogdir={tmp_path}\n"
        f"[include]\nfiles={EXAMPLES}/supervisord.conf\n"
    )
    env = project.env | {"MEMBRICK": MEMBRICK, "MEMBRICK_WORKSPACES": str(tmp_path)}
    with running(Path(sys.executable).with_name("supervisord"), "-c", conf, env=env):
        os.kill(first := project.worker_pid(), signal.SIGKILL)
        project.turn("the zebra crossing")
        project.settle()
        assert project.worker_pid() != first
        assert project.found("zebra")
    assert project.worker() is None


def test_the_launchd_example_is_a_property_list():
    assert plistlib.loads((EXAMPLES / "membrick.plist").read_bytes())["ProgramArguments"][1:3] == [
        "worker",
        "--workspaces",
    ]


def test_the_log_is_capped(project, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 2000)
    for number in range(200):
        logger(project.workspace).info("batch", events=number)
    assert log_of(project)[-1]["events"] == 199
    assert sum(path.stat().st_size for path in project.folder.glob("worker.log*")) < 4500


def test_a_lasting_run_of_refusals_is_unhealthy_and_told_until_a_capture_succeeds(project):
    unknown = project.envelope("agent_turn_end", userMessage="hello") | {"schemaVersion": 2}
    for _ in range(limits.FAILURES_IN_A_ROW):
        project.send("agent_turn_end", unknown)
    assert project.memory.status()["healthy"]
    run = flags.read_report(project.workspace, flags.REJECTION)
    flags.write_report(project.workspace, flags.REJECTION, run | {"since": run["since"] - 600})
    assert "schemaVersion 2" in project.memory.status()["problems"][0]
    assert "membrick doctor" in project.ask("hello")
    project.turn("works again")
    assert project.memory.status()["healthy"]


def test_a_run_of_dead_letters_is_told_until_an_event_is_stored(project):
    for _ in range(limits.FAILURES_IN_A_ROW):
        inbox.put(project.workspace, [b"garbled"], max_megabytes=1)
    project.memory.drain()
    assert "membrick doctor" in project.ask("hello")
    project.memory.remember("works again")
    assert project.ask("hello", run="another") == ""
