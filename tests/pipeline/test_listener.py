"""The worker's socket."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from membrick.config.defaults import DEFAULTS
from membrick.pipeline.client import asking
from membrick.pipeline.client.context import new_request
from membrick.pipeline.state import socket_path
from support.project import Project, wait_for

QUESTION = "Where is the zebra crossing?"


def from_worker(project, root=None):
    request = new_request(project.workspace, DEFAULTS) | {"prompt": QUESTION, "root": str(root or project.root)}
    return (asking.ask_worker(project.workspace, "context", request, 5) or {}).get("context")


@pytest.fixture
def served(tmp_path):
    project = Project(tmp_path / ("deep" * 50)).configure(autostart=True)
    project.turn(QUESTION, "By the xylograph shop.")
    wait_for(lambda: from_worker(project))
    yield project
    project.stop_worker()


def test_the_worker_answers_only_its_owner_its_workspace_and_its_version(served, tmp_path, monkeypatch):
    assert from_worker(served) == served.ask(QUESTION)
    assert served.found("xylograph")
    assert stat.S_IMODE(os.stat(socket_path.find(served.workspace)).st_mode) == 0o600
    subprocess.run(["cp", "-a", served.root, tmp_path / "copy"], check=True)
    copy = Project(tmp_path, "copy").configure()
    assert from_worker(served, copy.root) is None
    assert from_worker(copy) is None
    assert "xylograph" in copy.ask(QUESTION)
    monkeypatch.setattr(asking, "__version__", "0.0.1")
    assert from_worker(served) is None


def test_a_frozen_or_killed_worker_costs_no_answer_and_its_socket_blocks_no_other(served):
    def answer_while_frozen():
        """One that is frozen in the instant when it holds a file lock costs the budget, so it gets to move on."""
        os.kill(served.worker_pid(), signal.SIGSTOP)
        context = served.fire("agent_turn_start", userMessage=QUESTION, run="asking").context
        if not context:
            os.kill(served.worker_pid(), signal.SIGCONT)
        return context

    served.memory.drain()
    assert "xylograph" in wait_for(answer_while_frozen)
    for plain_file in (False, True):
        served.stop_worker()
        if plain_file:
            in_the_way = Path(socket_path.find(served.workspace))
            in_the_way.unlink()
            in_the_way.write_text("in the way")
        assert "xylograph" in served.ask(QUESTION)
        assert "xylograph" in wait_for(lambda: from_worker(served))
    served.run("disable")
    wait_for(lambda: socket_path.find(served.workspace) is None)


def test_a_project_holds_no_socket_for_a_copy_or_a_search_to_fail_on(served):
    served.settle()
    assert [path for path in served.root.rglob("*") if path.is_socket()] == []
    assert len(socket_path.find(served.workspace)) < 100  # what macOS takes, however deep the project is


def test_a_socket_that_is_removed_is_made_again(served):
    os.unlink(socket_path.find(served.workspace))
    assert "xylograph" in wait_for(lambda: from_worker(served))


def test_a_folder_that_others_can_write_to_is_not_used(project, tmp_path, monkeypatch):
    monkeypatch.setattr(socket_path, "_PARENT", str(tmp_path))
    socket_path.make_folder(project.workspace)
    assert len(socket_path.choices(project.workspace)) == 2
    (tmp_path / f"membrick-{os.getuid()}").chmod(0o777)
    assert socket_path.choices(project.workspace) == [f"{project.workspace.state}/worker.sock"]
