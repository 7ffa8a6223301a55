"""The commands that build, test and lint a project, in the brief and as an answer."""

import pytest

from support.git import git, repository
from support.hosts import Agent
from support.sessions import Played


def commands_in(context):
    return [line[2:] for line in context.splitlines() if line.startswith(("> Test: ", "> Lint: ", "> Build: "))]


def brief(project, cwd=None):
    project.memory.drain()
    return commands_in(
        Agent(project, "claude", Played(project).session, cwd).send("SessionStart", source="startup").context
    )


def answer(project, prompt):
    project.memory.drain()
    return commands_in(project.memory.recall(prompt))


@pytest.fixture
def worked(project):
    for _ in range(2):
        session = Played(project).passes("mise run fmt && mise run lint 2>&1 | tail", "0 issues")
        session.passes("pytest -q", "3 passed").passes("make").passes("git status")
    return project


def test_a_new_branch_is_told_the_commands_as_last_spelled(worked):
    git(repository(worked.root), "checkout", "-qb", "new")
    Played(worked).passes("uv run pytest", "3 passed").passes("pytest tests/test_a.py -k tax", "1 passed")
    assert brief(worked) == ["Test: `uv run pytest`", "Lint: `mise run lint`", "Build: `make`"]


def test_what_a_rule_file_has_is_left_out(worked):
    (worked.root / "CLAUDE.md").write_text("Always make sure to run `mise run lint`.\n")
    assert brief(worked) == ["Test: `pytest -q`", "Build: `make`"]


def test_a_command_that_never_passed_or_ran_in_one_session_is_not_in_the_brief(project):
    for _ in range(2):
        Played(project).fails("npm test", "1 failing").passes("make lint | tail", "2 errors")
    Played(project).passes("cargo build")
    assert brief(project) == []


def test_a_command_that_no_longer_exists_is_dropped_but_not_one_that_only_fails(worked):
    Played(worked).fails("mise run lint", "bash: mise: command not found").fails("pytest -q", "1 failed")
    assert brief(worked) == ["Test: `pytest -q`", "Build: `make`"]


def test_each_part_of_a_project_gets_its_own(project):
    for folder in "api", "api", "web", "web", "web":
        Played(project).passes(f"cd {folder} && npm test", "3 passing")
    (project.root / "api").mkdir()
    assert brief(project) == ["Test: `npm test` in web/"]
    assert brief(project, project.root / "api") == ["Test: `npm test` in api/"]


def test_a_forgotten_command_is_gone(worked):
    worked.memory.drain()
    worked.memory.forget(matching="mise run lint")
    assert brief(worked) == ["Test: `pytest -q`", "Build: `make`"]
    assert b"mise run lint" not in worked.on_disk()


def test_a_question_on_running_the_project_gets_its_command(worked):
    assert answer(worked, "how do I run the tests here?") == ["Test: `pytest -q`"]
    assert answer(worked, "What's the lint command?") == ["Lint: `mise run lint`"]
    assert answer(worked, "How do we build and test this repo") == ["Test: `pytest -q`", "Build: `make`"]
    assert answer(worked, "how do I test the refund webhook?") == []
    assert answer(worked, "run the tests") == []
