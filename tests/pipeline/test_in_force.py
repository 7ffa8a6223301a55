"""What is in force after corrections, hiding and forgetting, at every door."""

import itertools
import json
import random

import pytest

from membrick import MembrickError
from support.hosts import Agent
from support.mcp_tools import agent_calls
from support.project import Project


def rules(project):
    listed = [note.content for note in project.memory.list(pinned=True)]
    in_brief = [line[2:] for line in project.memory.brief().splitlines() if line.startswith("> Indent")]
    assert sorted(in_brief) == sorted(listed)
    return listed


def corrected(project, note, text, **options):
    return project.memory.remember(text, supersedes=note.id, **options)


@pytest.fixture
def first(project):
    return project.memory.remember("Indent with tabs", pin=True)


def test_hiding_the_middle_of_a_chain_leaves_its_end(project, first):
    second = corrected(project, first, "Indent with two spaces")
    corrected(project, second, "Indent with four spaces")
    project.memory.hide(second.id)
    assert rules(project) == ["Indent with four spaces"]


def test_a_second_correction_of_one_note_retires_the_first(project, first):
    corrected(project, first, "Indent with two spaces")
    corrected(project, first, "Indent with four spaces")
    assert rules(project) == ["Indent with four spaces"]


@pytest.mark.parametrize("how", ["hide", "forget"])
def test_a_rule_stays_retired_without_its_correction_until_it_is_restored(project, first, how):
    getattr(project.memory, how)(corrected(project, first, "Indent with two spaces").id)
    assert rules(project) == []
    project.run("restore", first.id)
    assert rules(project) == ["Indent with tabs"]


def test_restoring_never_makes_two_ends(project, first):
    second = corrected(project, first, "Indent with two spaces")
    assert f"stays superseded by {second.id}" in project.text("restore", first.id)
    project.memory.hide(second.id)
    project.memory.restore(first.id)
    project.memory.restore(second.id)
    assert rules(project) == ["Indent with tabs"]


def test_rewording_a_correction_keeps_the_old_rule_retired(project, first):
    corrected(project, first, "Indent with two spaces", request_id="indent")
    project.memory.remember("Indent with 2 spaces", request_id="indent")
    assert rules(project) == ["Indent with 2 spaces"]


def test_a_repeated_request_does_not_undo_a_later_correction(project, first):
    second = corrected(project, first, "Indent with two spaces", request_id="indent")
    corrected(project, second, "Indent with four spaces")
    corrected(project, first, "Indent with two spaces", request_id="indent")
    assert rules(project) == ["Indent with four spaces"]


def test_an_unchanged_note_can_be_pinned_by_its_request_id(project):
    project.memory.remember("Indent with tabs", request_id="indent")
    project.memory.remember("Indent with tabs", request_id="indent", pin=True)
    assert rules(project) == ["Indent with tabs"]


def test_a_model_cannot_retire_a_rule_through_the_note_that_it_corrected(project):
    old = project.memory.remember("Indent with tabs")
    corrected(project, old, "Indent with two spaces", pin=True)
    with pytest.raises(MembrickError, match="only the user"):
        agent_calls(project, "add_memory", content="Indent at will", supersedes_id=old.id)


@pytest.mark.parametrize("kind", ["tool_call", "tool_result"])
def test_a_call_and_its_result_are_hidden_and_restored_together(project, kind):
    agent = Agent(project, "gemini", "s")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "grep quince orchard.txt"}}
    agent.send("BeforeTool", **call)
    agent.send("AfterTool", **call, tool_response={"llmContent": "one quince"})
    half = next(line["id"] for line in project.exported() if line["kind"] == kind)
    project.memory.hide(half)
    assert project.found("quince") == []
    project.memory.restore(half)
    assert len(project.memory.list()) == 2


def test_a_result_that_comes_after_its_call_was_hidden_is_hidden(project):
    agent = Agent(project, "gemini", "s")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "grep quince orchard.txt"}}
    agent.send("BeforeTool", **call)
    project.memory.hide(project.exported()[0]["id"])
    agent.send("AfterTool", **call, tool_response={"llmContent": "one quince"})
    assert [line["hidden"] for line in project.exported()] == [True, True]


def test_a_superseded_turn_leaves_the_brief_and_recall(project):
    project.turn("Which port does the staging proxy use?", "The staging proxy listens on 8443.")
    turn = project.exported()[0]["id"]
    assert "8443" in project.memory.brief()
    project.memory.remember("The staging proxy moved to port 9443.", supersedes=turn)
    assert "8443" not in project.memory.brief()
    assert "8443" not in project.memory.recall("Which port does the staging proxy use?")


def solve_an_error(agent):
    failure = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    agent.send("PostToolUseFailure", **failure, tool_use_id="1", error="ModuleNotFoundError: No module named 'yaml'")
    install = {"tool_name": "Bash", "tool_input": {"command": "pip install pyyaml"}}
    agent.send("PostToolUse", **install, tool_use_id="2", tool_response="Successfully installed")
    agent.send("PostToolUse", **failure, tool_use_id="3", tool_response="3 passed")


def meet_the_error(agent):
    failure = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "9"}
    return agent.send("PostToolUseFailure", **failure, error="ModuleNotFoundError: No module named 'yaml'").context


@pytest.mark.parametrize("step", [0, 1])
def test_a_superseded_step_is_no_known_fix(project, step):
    solve_an_error(Agent(project, "claude", "earlier"))
    steps = project.exported()
    assert "pip install pyyaml" in meet_the_error(Agent(project, "claude", "before"))
    project.memory.remember("Use uv sync, never pip.", supersedes=steps[step]["id"])
    assert meet_the_error(Agent(project, "claude", "after")) == ""


def test_a_session_is_not_told_of_its_own_fix(project):
    solve_an_error(Agent(project, "claude", "earlier"))
    project.memory.drain()
    assert meet_the_error(Agent(project, "claude", "earlier")) == ""
    assert "pip install pyyaml" in meet_the_error(Agent(project, "claude", "another"))


def test_later_marks_arrive_with_an_import_and_earlier_ones_do_not(project, tmp_path, first):
    other = project.memory.remember("The cache lives in /var/cache/shop")
    old_export = list(project.memory.export())
    laptop = Project(tmp_path, "laptop").configure()
    laptop.memory.import_lines(old_export)
    project.memory.unpin(first.id)
    project.memory.hide(other.id)
    laptop.memory.import_lines(project.memory.export())
    laptop.memory.import_lines(old_export)
    assert rules(laptop) == []
    assert laptop.memory.get(other.id).hidden


def test_two_machines_corrections_end_alike_in_any_order(project, tmp_path, first):
    laptop = Project(tmp_path, "laptop").configure()
    laptop.memory.import_lines(project.memory.export())
    corrected(project, first, "Indent with two spaces")
    corrected(laptop, first, "Indent with four spaces")
    lines = [*project.memory.export(), *laptop.memory.export()]
    for number, order in enumerate(random.Random(1).sample(list(itertools.permutations(lines)), 5)):
        third = Project(tmp_path, f"third{number}").configure()
        third.memory.import_lines(order)
        assert rules(third) == ["Indent with four spaces"]


def test_a_proposal_is_stored_and_exported_but_never_found(project):
    project.memory.import_lines([json.dumps({"source": "p", "kind": "proposal", "content": "Always prune the quince"})])
    assert project.contents() == ["Always prune the quince"]
    assert project.found("quince") == []
    assert project.memory.list() == []


def test_a_short_addition_to_a_prompt_is_kept(project):
    agent = Agent(project, "claude", "s")
    for said in ("Drop the tables that we do not need", "no", "no"):
        agent.send("UserPromptSubmit", prompt=said, prompt_id="p")
    assert project.contents() == ["User: Drop the tables that we do not need\n\nno"]
