"""Privacy rules hold through typos, links, a second file of settings and `git clean`."""

import shutil

import pytest

from membrick import MembrickError
from membrick.config import settings
from membrick.config.roots import find_root
from membrick.config.snapshot import snapshot
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.capture.ignore import is_ignored
from membrick.pipeline.client import events
from support.git import git, repository

RULES = '[capture]\nignore_paths = ["secrets/**"]\n[redact]\npatterns = ["ACME-[0-9]+"]\n'


def reading(path, text="", cwd=""):
    draft = Draft("tool_result", {"input": {"file_path": str(path)}, "result": text}, {"tool_name": "Read"})
    draft.paths = [str(path)]
    draft.cwd = str(cwd)
    return draft


def try_the_rules(project):
    drafts = [reading("secrets/a.txt", "plum"), reading("b.txt", "fig ACME-4411")]
    events.capture(project.workspace, drafts, snapshot(project.workspace))


def assert_they_held(project):
    (content,) = project.contents()
    assert content.endswith("fig [REDACTED:custom]")


@pytest.fixture
def user_file(cold):
    (cold.home / ".config/membrick").mkdir(parents=True)
    return cold.home / ".config/membrick/config.toml"


BROKEN = {
    "a string for a list": RULES.replace('["secrets/**"]', '"secrets/**"'),
    "a misspelt key": RULES.replace("ignore_paths", "ignore_path"),
    "a misspelt table": RULES.replace("[redact]", "[redcat]"),
    "an unknown table": RULES.replace("[capture]", "[privacy]"),
    "no table": RULES.replace("[capture]\n", ""),
    "the wrong table": RULES.replace("[capture]", "[queue]"),
    "a table twice": RULES + '[capture]\nignore_tools = ["x"]',
    "an open pattern": RULES.replace("[0-9]", "[0-9"),
    "an open quote": RULES.replace('**"', "**"),
    "an open header": RULES.replace("[capture]", "[queue\n"),
    "garbage": "\0\0\0",
}


@pytest.mark.parametrize("whose", ["workspace", "user"])
@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_rule_refuses_capture_until_it_is_mended(project, user_file, whose, fault):
    file = user_file if whose == "user" else project.folder / "config.toml"
    file.write_text(BROKEN[fault])
    for way_in in (try_the_rules, lambda _: project.memory.remember("x"), lambda _: project.memory.import_lines([])):
        with pytest.raises(MembrickError, match="privacy rule"):
            way_in(project)
    assert "privacy rule" in project.memory.status()["problems"][0]
    file.write_text(RULES)
    try_the_rules(project)
    assert_they_held(project)


def test_a_hook_says_why_it_refuses_and_what_was_queued_waits(cold):
    try_the_rules(cold.configure(RULES))
    file = cold.folder / "config.toml"
    file.rename(cold.root / "copy.toml")
    file.symlink_to(cold.root / "copy.toml")
    assert "symlink" in cold.turn("ACME-1").warning
    with pytest.raises(MembrickError, match="privacy rule"):
        cold.memory.drain()
    (cold.root / "copy.toml").replace(file)
    assert_they_held(cold)


def test_a_slip_in_another_table_costs_neither_a_rule_nor_a_capture(cold):
    try_the_rules(cold.configure(RULES + "[recall"))
    assert_they_held(cold)
    assert "cannot be read" in cold.memory.status()["warnings"][0]


def test_the_workspace_wins_over_the_users_file_but_lists_add_up(cold, user_file):
    (cold.home / "dotfile").write_text(RULES + "[recall]\nlimit = 2\nbudget_ms = 1")
    user_file.symlink_to(cold.home / "dotfile")
    found = snapshot(cold.configure('[capture]\nignore_paths = [".env"]').workspace)
    assert found["recall"]["limit"] == 2
    assert found["recall"]["budget_ms"] == 4000
    assert found["capture"]["ignore_paths"] == ["secrets/**", ".env"]
    (cold.home / "dotfile").write_text("[recall]\nlimit = 13")
    assert snapshot(cold.workspace)["recall"]["limit"] == 13


def test_a_worker_with_no_home_applies_the_patterns_of_a_user_who_has_one(cold, user_file, monkeypatch):
    user_file.write_text(RULES)
    try_the_rules(cold)  # which also sets the workspace up
    with monkeypatch.context() as patch:
        patch.delenv("HOME")
        assert snapshot(cold.workspace)["capture"]["ignore_paths"] == []
        assert_they_held(cold)
    user_file.unlink()
    settings.load(cold.workspace)
    monkeypatch.delenv("HOME")
    assert settings.load_for_storing(cold.workspace).settings.redact.patterns == []


@pytest.mark.parametrize(
    ("glob", "path", "cwd", "ignored"),
    [
        ("/secrets/**", "secrets/a.txt", "", True),
        ("/secrets/**", "ROOT/secrets/a.txt", "", True),
        ("/secrets/**", "a.txt", "ROOT/secrets", True),
        ("/secrets/**", "docs/secrets/a.txt", "", False),
        ("ROOT/secrets/**", "secrets/a.txt", "", True),
        ("secrets/**", "docs/secrets/a.txt", "", True),
        ("secrets/**", "cur.txt", "", True),
        ("secrets/**", "door/a.txt", "", True),
        ("secrets/**", "b.txt", "", False),
    ],
)
def test_a_glob_reads_as_in_gitignore_and_sees_through_links(cold, glob, path, cwd, ignored):
    glob, path, cwd = (each.replace("ROOT", str(cold.root)) for each in (glob, path, cwd))
    (cold.root / "secrets").mkdir()
    (cold.root / "cur.txt").symlink_to("secrets/a.txt")
    (cold.root / "door").symlink_to("secrets")
    rules = snapshot(cold.configure(f'[capture]\nignore_paths = ["{glob}"]').workspace)
    assert is_ignored(reading(path, cwd=cwd), str(cold.root), rules) == ignored


@pytest.mark.parametrize("command", ["clean -xfd", "clean -xffd", "stash -a"])
def test_the_rules_and_the_switch_outlive_gits_cleaning(cold, command):
    repository(cold.root)
    cold.configure(RULES).workspace.switch("rooagi_runtime", enabled=False)
    git(cold.root, *command.split())
    assert not cold.turn("switched off").warning
    assert not cold.folder.exists()
    try_the_rules(cold)
    assert_they_held(cold)
    assert not cold.workspace.enabled("rooagi_runtime")
    assert git(cold.root, "status", "--porcelain") == ""


def test_settings_that_were_deleted_on_purpose_stay_deleted(cold):
    repository(cold.root)
    (cold.configure(RULES).folder / "config.toml").unlink()
    cold.memory.drain()
    shutil.rmtree(cold.folder)
    assert snapshot(cold.workspace)["redact"]["patterns"] == []


def test_a_store_that_a_hook_left_outside_a_repository_serves_its_own_folder_only(cold):
    (below := cold.root / "other").mkdir()
    try_the_rules(cold)
    assert find_root(str(cold.root)) == str(cold.root)
    assert find_root(str(below)) == str(below)
    cold.workspace.switch("claude", enabled=True)
    assert find_root(str(below)) == str(cold.root)
