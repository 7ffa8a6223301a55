"""The promises of `MemoryService` as a door."""

import json
import subprocess
import sys

import pytest

from membrick import MembrickError
from membrick.pipeline.ingest import steps
from membrick.pipeline.service.transfer import exports


def test_a_paused_export_holds_up_nothing_and_goes_on(project, monkeypatch):
    monkeypatch.setattr(exports, "_PAGE", 2)
    notes = [project.memory.remember(f"note {number}") for number in range(5)]
    lines = project.memory.export()
    next(lines)
    assert project.memory.forget(notes[3].id) == 1
    assert [json.loads(line)["content"] for line in lines] == ["note 1", "note 2", "note 4"]


def test_a_bad_argument_is_our_own_error(project):
    project.memory.remember("anything")
    with pytest.raises(MembrickError, match="Unicode"):
        project.memory.list(session_id="\ud83d")


def test_the_log_has_an_errors_frames_and_none_of_its_text(project, monkeypatch):
    def broken_library(event):
        raise KeyError(event.parts)

    monkeypatch.setattr(steps, "chunk", broken_library)
    project.queue(prompt="the quince")
    project.memory.drain()
    log = (project.folder / "worker.log").read_text()
    assert "KeyError" in log
    assert "in broken_library" in log
    assert "quince" not in log


def test_the_public_names_are_typed(tmp_path):
    (tmp_path / "use.py").write_text(
        "from typing import assert_type\n"
        "from membrick import Hit, ImportReport, MembrickError, Memory, MemoryService\n"
        "memory = MemoryService('.')\n"
        "assert_type(memory.search('x'), list[Hit])\n"
        "assert_type(memory.remember('x'), Memory)\n"
        "assert_type(memory.import_lines([]), ImportReport)\n"
        "assert_type(memory.status()['pending'], int)\n"
        "assert_type(MembrickError('x').remedy, str)\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "use.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
