"""A team's notes and privacy rules, through real clones and the installed command."""

import json
import os
import shutil
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from membrick import MembrickError
from membrick.config.base.errors import InputError
from membrick.config.snapshot import snapshot
from membrick.pipeline.client import team_notes
from membrick.pipeline.client.asking import ask_worker
from membrick.pipeline.client.context import new_request
from membrick.pipeline.team import files
from support.git import git, repository
from support.hosts import Agent
from support.project import Project, wait_for

RULE = "Never push to main"
PINNED = "---\npinned: true\n---\n"
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"


def write(root, name, content):
    path = root / ".membrick-team" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def start(project, cwd=None):
    payload = {"session_id": os.urandom(4).hex(), "cwd": str(cwd or project.root), "source": "startup"}
    reply = project.hook("claude", "SessionStart", payload | {"hook_event_name": "SessionStart"}, cwd=cwd)
    assert not reply.warning
    return reply


def brief(project, cwd=None):
    return start(project, cwd).context


def push(project):
    git(project.root, "add", "-A")
    git(project.root, "commit", "-qm", "notes")
    git(project.root, "push", "-q", "origin", "HEAD")


@pytest.fixture
def team(project):
    """A repository with one team rule, switched on."""
    repository(project.root)
    write(project.root, "notes/push.md", PINNED + RULE)
    project.memory.switch_team(on=True)
    return project


@pytest.fixture
def clones(tmp_path):
    git(tmp_path, "clone", "-q", "--bare", repository(tmp_path / "seed"), "origin.git")
    for name in ("ann", "bob"):
        git(tmp_path, "clone", "-q", "origin.git", f"{name}/shop")
    return Project(tmp_path / "ann").configure(), Project(tmp_path / "bob").configure()


def test_two_clones_share_edit_and_withdraw_a_rule(clones):
    ann, bob = clones
    path = ann.text("share", ann.json("remember", "--pin", RULE)["id"]).strip()
    assert brief(ann).count(RULE) == 1
    push(ann)
    git(bob.root, "pull", "-q")
    first = start(bob)
    assert RULE not in first.context
    assert "membrick team on" in first.json["systemMessage"]
    assert "systemMessage" not in start(bob).json

    bob.run("team", "on")
    assert f"> {RULE}" in brief(bob)
    assert "team note" in brief(bob)

    (bob.root / path).write_text(PINNED + "Never push on Fridays")
    push(bob)
    git(ann.root, "pull", "-q")
    edited = brief(ann)
    assert "Fridays" in edited
    assert RULE not in edited

    (bob.root / path).unlink()
    push(bob)
    git(ann.root, "pull", "-q")
    assert "Never push" not in brief(ann)
    assert "Never push" not in brief(bob)
    assert ann.memory.search("push") == []


def test_an_edit_that_keeps_the_size_and_the_time_shows_in_the_next_recall(team):
    path = write(team.root, "notes/port.md", "The staging gateway listens on port 8443.")
    assert "8443" in team.ask("Which port does the staging gateway listen on?")
    before = path.stat()
    path.write_text("The staging gateway listens on port 9443.")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    context = team.ask("Which port does the staging gateway listen on?")
    assert "9443" in context
    assert "8443" not in context


def test_a_running_worker_gives_no_withdrawn_rule(team):
    team.configure(autostart=True)
    team.turn("hello")
    team.worker_pid()
    assert RULE in brief(team)
    write(team.root, "notes/push.md", PINNED + "Rebase first")
    context = brief(team)
    assert "Rebase first" in context
    assert RULE not in context


def test_the_workers_copy_of_the_notes_follows_an_edit(team):
    question = "Which port does the staging gateway listen on?"
    team.configure(autostart=True)
    team.turn("hello")
    team.worker_pid()
    for port in ("8443", "9443"):
        write(team.root, "notes/port.md", f"The staging gateway listens on port {port}.")
        assert port in team.ask(question, run=port)
        request = new_request(team.workspace, snapshot(team.workspace)) | {"prompt": question}
        reply = wait_for(partial(ask_worker, team.workspace, "context", request, 5))
        assert f"listens on port {port}" in reply["context"]
    assert "8443" not in reply["context"]


def test_among_many_notes_a_new_task_in_mid_session_still_gets_its_note(team):
    for number in range(210):
        write(team.root, f"notes/filler-{number}.md", f"Widget {number} is painted in colour {number}.")
    write(team.root, "notes/port.md", "The staging gateway listens on port 8443.")
    team.memory.switch_team(on=True)
    agent = Agent(team, "claude", "s")
    agent.say("Tidy the changelog.")
    agent.send("Stop", last_assistant_message="The changelog is tidy.")
    team.memory.drain()
    assert "8443" in agent.say("Point the health check at the staging gateway port.").context


def test_a_mirror_that_cannot_catch_up_is_left_out(team, monkeypatch):
    write(team.root, "notes/push.md", PINNED + "Rebase first")
    monkeypatch.setattr(team_notes, "_REFRESH_SECONDS", 0)
    chosen = snapshot(team.workspace)
    request = new_request(team.workspace, chosen)

    def ask(meanwhile):
        meanwhile()
        return dict(request["scopes"])

    asked = team_notes.reply_with_team_notes(team.workspace, chosen, request, ask, lambda: None)
    assert list(asked) == ["project"]


def test_each_worktree_has_its_own_notes(team, tmp_path):
    git(team.root, "add", "-A")
    git(team.root, "commit", "-qm", "notes")
    tree = tmp_path.resolve() / "tree"
    git(team.root, "worktree", "add", "-q", tree)
    write(tree, "notes/push.md", PINNED + "Rebase first")
    there = brief(team, tree)
    assert "Rebase first" in there
    assert RULE not in there
    assert "Rebase first" not in brief(team)
    assert "Rebase first" in team.text("rules", cwd=tree)


def test_a_note_that_names_a_file_is_a_hint_in_a_clone_with_no_memory(team):
    write(team.root, "notes/ledger.md", "src/ledger.py must stay free of floats.")
    brief(team)
    payload = {"session_id": "s", "cwd": str(team.root), "tool_name": "Read", "tool_use_id": "t", "tool_response": "x"}
    payload["tool_input"] = {"file_path": str(team.root / "src/ledger.py")}
    assert "free of floats" in team.hook("claude", "PostToolUse", payload).context


def test_a_switch_that_came_with_the_clone_does_not_count(project):
    write(project.root, "notes/push.md", PINNED + RULE)
    write(project.root, "config.toml", "[redact]\npatterns = ['harbour']")
    (project.folder / "team-on").write_text("")
    assert RULE not in project.memory.brief()
    assert project.memory.remember("the harbour").content == "the harbour"


def test_off_takes_the_notes_away_and_git_clean_does_not(team):
    shutil.rmtree(team.folder)
    assert RULE in team.memory.brief()
    team.run("team", "off")
    assert RULE not in team.memory.brief()


def test_a_damaged_mirror_is_made_again(team):
    next(team.folder.rglob("team-mirrors/**/store.sqlite3")).write_bytes(b"junk" * 4096)
    assert RULE in brief(team)


@pytest.mark.parametrize("command", [["forget", "--yes"], ["hide"], ["pin"], ["unpin"], ["rules", "drop"], ["share"]])
def test_a_command_on_a_team_note_names_its_file(team, command):
    note = team.memory.list()[0].id
    assert b".membrick-team/notes/push.md" in team.run(*command, note, code=1).stderr


def test_a_team_note_cannot_be_superseded(team):
    with pytest.raises(MembrickError, match="notes/push"):
        team.memory.remember("Push freely", supersedes=team.memory.list()[0].id)


def test_share_refuses_captures_and_credentials_and_writes_nothing(project):
    project.turn("Which port?")
    turn = project.exported()[0]["id"]
    good = project.memory.remember(RULE).id
    secret = project.memory.remember(f"Deploy with {TOKEN}").id
    with pytest.raises(MembrickError, match="only notes"):
        project.memory.share(good, turn)
    with pytest.raises(MembrickError, match="credential"):
        project.memory.share(good, secret)
    assert not (project.root / ".membrick-team").exists()


def test_sharing_twice_writes_one_file_and_a_rule_for_all_projects_is_given_once(project):
    own = project.memory.remember(RULE, pin=True).id
    everywhere = project.memory.remember("Write British English", pin=True, user=True).id
    paths = project.memory.share(own, everywhere)
    assert project.memory.share(own, everywhere) == paths
    assert project.memory.brief().count("British") == 1


def test_team_notes_are_redacted_by_rules_that_come_later_too(team):
    write(team.root, "notes/deploy.md", f"{PINNED}Deploy ACME-1234 with {TOKEN}")
    assert TOKEN not in brief(team)
    write(team.root, "config.toml", "[redact]\npatterns = ['ACME-\\d+']")
    assert "Deploy [REDACTED:custom]" in brief(team)
    assert TOKEN.encode() not in team.on_disk()


def test_the_teams_settings_only_add_privacy_rules(team):
    team.configure("[redact]\npatterns = ['OWN-\\d+']\nemails = true")
    write(team.root, "config.toml", "[redact]\npatterns = ['TEAM-\\d+']\nemails = false\n[recall]\nbrief = false")
    stored = team.memory.remember("OWN-1 TEAM-2 ann@example.com").content
    assert stored == "[REDACTED:custom] [REDACTED:custom] [REDACTED:email]"
    assert RULE in brief(team)
    assert len(team.memory.team_status()["problems"]) == 2


@pytest.mark.parametrize(
    "config",
    ["[redact]\npaterns = ['x']", "[redact]\npatterns = ['(']", "<<<<<<< HEAD\n[redact]", "redact = 1", "#" * 70_000],
    ids=["key", "pattern", "merge", "type", "size"],
)
def test_a_typo_in_the_teams_privacy_rules_stops_storing_but_not_its_notes(team, config):
    write(team.root, "config.toml", config)
    with pytest.raises(MembrickError, match="membrick-team"):
        team.memory.remember("anything")
    write(team.root, "notes/more.md", PINNED + "Rebase first")
    assert "Rebase first" in team.memory.brief()


def test_files_that_cannot_be_used_are_named_and_the_rest_work(team, tmp_path):
    (tmp_path / "outside.md").write_text(PINNED + "From outside")
    (team.root / ".membrick-team/notes/link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(team.root / ".membrick-team/notes/pipe.md")
    unusable = {
        "merge.md": f"{PINNED}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs\n",
        "large.md": "a" * (files.NOTE_BYTES + 1),
        "typo.md": "---\npined: true\n---\nText",
        "value.md": "---\npinned: ture\n---\nText",
        "open.md": "---\npinned: true\nText",
        "empty.md": PINNED,
        "latin.md": "Café".encode("latin-1"),
        "plain.txt": "Text",
    }
    for name, content in unusable.items():
        write(team.root, f"notes/{name}", content)
    assert [note.content for note in team.memory.list()] == [RULE]
    told = team.text("team", "status")
    checks = json.loads(team.run("doctor", "--json", code=1).stdout)["checks"]
    for name in [*unusable, "link.md", "pipe.md"]:
        assert name in told
        assert name in str(checks)


@pytest.mark.parametrize("linked", [".membrick-team", ".membrick-team/notes"])
def test_a_linked_folder_is_neither_read_nor_written(team, tmp_path, linked):
    note = team.memory.remember("Rebase first").id
    (team.root / linked).rename(tmp_path / "outside")
    (team.root / linked).symlink_to(tmp_path / "outside")
    assert RULE not in team.memory.brief()
    with pytest.raises(MembrickError, match="symlink"):
        team.memory.share(note)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf---\r\npinned: true\r\n---\r\n\r\nOne\r\nTwo\r\n",
        "---\npinned: true\n---\nOne\nTwo".encode("utf-16"),
        b"\n--- \ntitle: Rules\nPinned:  'Yes'  # always\n...\nOne\nTwo\n\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert files.parse(saved) == ("One\nTwo", True)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["---", "\n", "pinned", ": ", "true", "é", " ", "#", "+", '"', "..."])), st.booleans())
def test_a_written_file_reads_back_as_its_note(pieces, pinned):
    text = "".join(pieces).strip() or "x"
    assert files.parse(files.formatted(text, pinned=pinned)) == (text, pinned)


@settings(max_examples=200)
@given(st.binary(max_size=40))
def test_any_bytes_are_a_note_or_a_named_problem(data):
    try:
        text, _ = files.parse(b"---\n" + data)
    except InputError as error:
        text = error.cause
    assert text
