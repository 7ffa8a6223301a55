"""One memory on several machines, through a folder."""

import json
import os
import random
import shutil
import subprocess
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from membrick import MembrickError
from membrick.config.base import system, times
from membrick.pipeline.service.notes import adding
from support.backups import in_backups
from support.git import git, repository
from support.project import MEMBRICK, Project, wait_for

SEEDS = range(int(os.environ.get("MEMBRICK_TEST_SEEDS", "1")))
WRITES = ("turn", "note", "request")
CHANGES = (*["correct"] * 5, "pin", "unpin", "hide", "restore", "forget", "forget")


class Machine(Project):
    """A project with a home and a clock of its own."""

    def __init__(self, base, name, days_off=0):
        super().__init__(base / name, f"shop-on-{name}")
        self.shared = base.resolve() / "shared"
        self.days_off = days_off
        self.configure("[backup]\nautomatic = false")

    @contextmanager
    def in_use(self):
        real = time.time_ns
        ahead = self.days_off * times.DAY * 1_000_000
        with (
            patch.dict(os.environ, HOME=str(self.home)),
            patch.object(time, "time_ns", lambda: real() + ahead),
            patch.object(times, "now", lambda: (real() + ahead) // 1_000_000),
            patch.object(system, "sync"),
        ):
            yield self.memory

    def sync(self, **options):
        with self.in_use() as memory:
            return memory.sync(self.shared, **options)

    def note(self, text, **options):
        with self.in_use() as memory:
            return memory.remember(text, **options).id

    def state(self):
        with self.in_use():
            lines = self.exported()
        for line in lines:
            del line["provenance"]["project_root"]
        return {line["id"]: line for line in lines}


@pytest.fixture
def desk(tmp_path):
    machine = Machine(tmp_path, "desk")
    yield machine
    machine.stop_worker()


@pytest.fixture
def laptop(tmp_path):
    return Machine(tmp_path, "laptop", days_off=-1)


def in_folder(machine):
    return b"".join(path.read_bytes() for path in machine.shared.iterdir())


def act(machine, chance, word, written, forgotten):
    """One random thing that a person or an agent does."""
    held = machine.state()
    notes = [line["id"] for line in held.values() if line["kind"] == "note"]
    live = [note for note in notes if not (held[note].get("hidden") or held[note].get("superseded_by"))]
    action = chance.choice(WRITES + CHANGES if live else WRITES)
    with machine.in_use() as memory:
        if action == "turn":
            machine.queue(prompt=f"About {word}", answer="Noted.", session=word)
        elif action == "note":
            memory.remember(word)
        elif action == "request":
            try:
                memory.remember(word, request_id=chance.choice("ab"))
            except MembrickError:  # that request was forgotten
                return
        elif action == "correct":
            memory.remember(word, supersedes=chance.choice(notes))
        elif action == "forget":
            chosen = chance.choice(list(held))
            memory.forget(chosen)
            forgotten.add(chosen)
        else:
            getattr(memory, action)(chance.choice(live if action == "pin" else notes))
    if action in ("turn", "note", "correct"):
        written.update(machine.state().keys() - held.keys())


@pytest.mark.parametrize("seed", SEEDS)
def test_three_machines_converge_and_nothing_forgotten_returns(tmp_path, seed):
    chance = random.Random(seed)
    machines = [Machine(tmp_path, name, days) for name, days in (("a", 0), ("b", 1), ("c", -1))]
    written = set()
    forgotten = set()
    for step in range(45):
        machine = chance.choice(machines)
        if chance.random() < 0.4:
            machine.sync()
        else:
            act(machine, chance, f"word{step}x", written, forgotten)
    for _ in range(3):
        for machine in chance.sample(machines, 3):
            machine.sync()
    first, *others = (machine.state() for machine in machines)
    assert others == [first, first]
    assert forgotten.isdisjoint(first)
    assert written - forgotten <= first.keys()
    for line in first.values():  # no correction is undone by a circle of them
        chain = [line["id"]]
        while later := first.get(chain[-1], {}).get("superseded_by"):
            assert later not in chain
            chain.append(later)
    assert not any(machine.sync().sent for machine in machines)
    in_files = {json.loads(line).get("id") for line in in_folder(machines[0]).splitlines()}
    assert in_files - {None} == first.keys()


def test_a_second_machine_gets_the_memory_and_forgetting_leaves_no_trace(desk, laptop):
    desk.turn("Which port does the gateway use?", "The gateway uses port quokka.")
    desk.tool("12 passed")
    desk.run("remember", "--pin", "Never push to main")
    assert "not encrypted" in desk.text("sync", desk.shared)
    assert "2 memories received" in laptop.text("sync", laptop.shared)
    assert "quokka" in laptop.ask("Which port does the gateway use?")
    assert "Never push" in laptop.text("brief")
    assert laptop.json("status")["sync"]["last_sync"]

    laptop.run("backup")
    assert b"quokka" in in_backups(laptop)
    desk.run("forget", "--matching", "quokka", "--yes")
    assert "1 memory forgotten" in laptop.text("sync")
    assert b"quokka" not in in_folder(desk)
    assert b"quokka" not in laptop.on_disk()
    assert b"quokka" not in in_backups(laptop)


def test_tool_calls_travel_only_when_asked(desk, laptop):
    desk.tool("12 passed")
    desk.sync()
    assert b"12 passed" not in in_folder(desk)
    desk.sync(tools=True)
    laptop.sync()
    assert laptop.state() == desk.state()
    assert len(laptop.state()) == 1


def test_the_persons_notes_can_share_the_folder_and_stay_apart(desk, laptop):
    desk.note("Write British English", user=True)
    desk.note("The port is 8443")
    desk.sync(user=True)
    desk.sync()
    assert laptop.sync(user=True).received == 1
    assert laptop.state() == {}
    assert "British" in laptop.text("export", "--user")


def test_a_turn_that_gains_its_answer_is_not_cut_back(desk, laptop):
    payload = {"session_id": "s", "cwd": str(desk.root)}
    desk.hook("claude", "UserPromptSubmit", payload | {"prompt": "Which port?"})
    desk.sync()
    laptop.sync()
    desk.hook("claude", "Stop", payload | {"last_assistant_message": "Port 8443."})
    for machine in (desk, laptop, desk):
        machine.sync()
    assert laptop.contents() == desk.contents() == ["User: Which port?\n\nAssistant: Port 8443."]


def test_a_slow_clock_still_has_the_last_word(desk, laptop):
    note = desk.note("Port 1", pin=True, request_id="port")
    desk.sync()
    laptop.sync()
    laptop.note("Port 2", request_id="port")
    with laptop.in_use() as memory:
        memory.unpin(note)
    laptop.sync()
    desk.sync()
    assert desk.memory.get(note).content == "Port 2"
    assert not desk.memory.get(note).pinned


def test_one_request_id_used_on_two_machines_loses_neither_text(desk, laptop):
    desk.note("From the desk", request_id="1")
    laptop.note("From the laptop", request_id="1")
    for machine in (desk, laptop, desk):
        machine.sync()
    assert sorted(desk.contents()) == ["From the desk", "From the laptop"]


def test_what_one_machine_redacts_leaves_the_others(desk, laptop):
    desk.note("Ticket ACME-1234")
    laptop.configure("[redact]\npatterns = ['ACME-\\d+']")
    for machine in (desk, laptop, desk):
        machine.sync()
    assert desk.contents() == ["Ticket [REDACTED:custom]"]
    assert b"ACME" not in in_folder(desk)


@pytest.mark.parametrize("share", [0, 0.1, 0.6, 0.98])
def test_a_half_copied_file_waits(desk, laptop, share):
    desk.note("The port is 8443")
    desk.sync()
    (file,) = desk.shared.iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[: int(share * len(whole))])
    assert file.name in laptop.sync().problems[0]
    assert laptop.state() == {}
    file.write_bytes(whole.replace(b"\n", b"\r\n"))
    assert laptop.sync().received == 1


def test_a_machine_writes_its_damaged_or_deleted_file_again(desk):
    desk.note("The port is 8443")
    desk.sync()
    (file,) = desk.shared.iterdir()
    whole = file.read_bytes()
    for damage in (lambda: file.write_bytes(whole[:90]), file.unlink):
        damage()
        desk.sync()
        assert file.read_bytes() == whole


def test_a_conflict_copy_is_merged_and_keeps_no_forgotten_text(desk, laptop):
    secret = desk.note("quokka")
    desk.sync()
    (file,) = desk.shared.iterdir()
    older = file.read_bytes()
    desk.note("The port is 8443")
    desk.sync()
    file.rename(file.with_name(f"{file.stem} (conflicted copy 2026-03-01).jsonl"))
    file.write_bytes(older)
    assert laptop.sync().received == 2
    with laptop.in_use() as memory:
        memory.forget(secret)
    desk.sync()
    assert desk.contents() == ["The port is 8443"]
    assert b"quokka" not in in_folder(desk)


def test_a_missing_folder_is_told_of_and_not_made_again(desk):
    desk.sync()
    desk.shared.rename(away := desk.shared.with_name("away"))
    desk.note("The port is 8443")
    assert b"missing" in desk.run("sync", code=1).stderr
    assert not desk.shared.exists()
    assert "missing" in desk.text("status")
    away.rename(desk.shared)
    assert desk.sync().sent
    assert desk.memory.sync_status()["error"] is None


def test_a_deleted_memory_comes_back_from_its_own_file(desk):
    desk.note("The port is 8443")
    desk.sync()
    shutil.rmtree(desk.folder)
    assert desk.sync().received == 1
    assert len(list(desk.shared.iterdir())) == 1


def test_what_retention_has_dropped_is_not_taken_in_again(desk, laptop):
    laptop.configure("[retention]\ntool_days = 30")
    desk.queue("tool_result", tool="shell", at="2020-01-01T00:00:00Z", input="make", result="built")
    desk.sync(tools=True)
    laptop.sync()
    desk.note("The port is 8443")
    desk.sync()
    assert laptop.sync().received == 1
    assert laptop.contents() == ["The port is 8443"]


def test_forgetting_reaches_what_only_a_backup_here_holds(desk, laptop):
    note = desk.note("The port is quokka")
    desk.sync()
    laptop.sync()
    with desk.in_use():
        adding.add_by_agent(desk.workspace, "So open it in the firewall", None, None, [note])
    desk.run("backup")
    shutil.rmtree(desk.folder)
    laptop.run("forget", note, "--yes")
    assert "may still hold forgotten text" in desk.sync().problems[0]
    desk.run("repair", "--yes")
    desk.sync()
    assert desk.contents() == []


def test_a_clone_joins_and_another_project_does_not(desk, tmp_path):
    repository(desk.root)
    desk.note("The port is 8443")
    desk.sync()
    git(tmp_path, "clone", "-q", desk.root, "clone/shop-on-clone")
    assert Machine(tmp_path, "clone").sync().received == 1
    other = Machine(tmp_path, "other")
    git(other.root, "init", "-q")
    git(other.root, "commit", "-q", "--allow-empty", "-m", "another start")
    with pytest.raises(MembrickError, match="another project"):
        other.sync()
    assert other.memory.sync_status()["folder"] is None
    assert other.sync(force=True).received == 1


def test_a_link_that_came_with_a_clone_or_a_copy_sends_nothing(desk, tmp_path):
    desk.sync()
    copy = shutil.copytree(desk.root, tmp_path / "copy")
    assert b"no sync folder" in desk.run("sync", cwd=copy, code=1).stderr
    (desk.folder / "state/sync.json").chmod(0o644)
    assert b"no sync folder" in desk.run("sync", code=1).stderr


def test_the_worker_syncs_when_it_starts_and_before_it_leaves_until_stopped(desk, laptop):
    desk.sync()
    laptop.note("The port is 8443")
    laptop.sync()
    desk.configure(autostart=True, idle_seconds=1)
    desk.hook("claude", "UserPromptSubmit", {"session_id": "s", "cwd": str(desk.root), "prompt": "About wombats"})
    desk.worker_pid()
    wait_for(lambda: desk.found("8443"))
    desk.hook("claude", "Stop", {"session_id": "s", "cwd": str(desk.root), "last_assistant_message": "They dig."})
    wait_for(lambda: desk.worker() is None, 60)
    assert b"They dig." in in_folder(desk)
    desk.run("sync", "--stop")
    desk.run("sync", code=1)


def test_a_supervised_worker_syncs_once_more_when_it_is_stopped(desk):
    desk.sync()
    with subprocess.Popen([MEMBRICK, "worker", "--root", desk.root], env=desk.env, stderr=subprocess.DEVNULL) as worker:
        desk.worker_pid()
        desk.turn("About wombats")
        desk.settle()
        worker.terminate()
    assert b"wombats" in in_folder(desk)
