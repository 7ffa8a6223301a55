"""Sessions that hooks captured, and searches in them, as Chromium shows them."""

import pytest

from membrick.pipeline.index import embedder
from support.browsing import expect, expect_outcome, press, show
from support.git import git, repository
from support.hosts import Agent
from support.meaning import Fake, lay_model
from support.sessions import Played
from support.viewing import line

NOTE = "The zeppelin proxy listens on port 8443."
QUESTION = "Which port does the zeppelin proxy listen on?"
ERROR = "ModuleNotFoundError: No module named 'zeppelin_client'"


@pytest.fixture
def agent(project):
    return Agent(project, "claude", "live")


def read(page, site, session="live"):
    site.project.memory.drain()
    show(page, site, "/session", id=session)


def told(within):
    """The text of an injection, once it is unfolded."""
    within.get_by_text("What the agent was told").click()
    return within.locator(".block").inner_text().strip()


def test_a_call_and_its_result_are_one_step_that_stays_unfolded(page, site, agent):
    call = {"tool_name": "Bash", "tool_use_id": "c1", "tool_input": {"command": "make build"}}
    agent.say("Build it")
    agent.send("PreToolUse", **call)
    read(page, site)
    page.locator(".step > summary", has_text="call only").click()
    agent.send("PostToolUse", **call, tool_response={"stdout": "42 files built"})
    site.project.memory.drain()
    expect(page.get_by_text("42 files built")).to_be_visible()
    expect(page.locator(".step")).to_have_count(1)
    press(page.locator(".step"), "Forget…")
    press(page, "Forget for good")
    expect_outcome(page, "Forgot 2")
    expect(page.locator(".step")).to_have_count(0)


def test_each_injection_stands_under_its_own_prompt_until_its_source_is_forgotten(page, site, agent):
    note = site.project.memory.remember(NOTE)
    agent.say("Hello")
    given = agent.say(QUESTION).context
    agent.say("Thanks")
    read(page, site)
    expect(page.locator("div.given")).to_have_count(1)
    assert told(page.locator(".exchange", has_text=QUESTION)) == given
    site.project.memory.forget(note.id)
    expect(page.locator("div.given")).to_contain_text("erased with its source")
    assert "8443" not in page.get_by_role("main").text_content()


def test_an_injection_does_not_move_to_a_neighbour_when_its_prompt_is_forgotten(page, site, agent):
    site.project.memory.remember(NOTE)
    agent.say("Hello")
    agent.say(QUESTION)
    site.project.memory.forget(matching="Which port")
    show(page, site, "/injections", show="given")
    expect(page.locator(".injection .title")).to_have_text("For a prompt that is forgotten")


def test_a_known_fix_stands_under_the_call_that_failed(page, site):
    solved = Played(site.project).says("Run the tests").fails("pytest", ERROR)
    solved.passes("pip install zeppelin-client").passes("pytest", "3 passed")
    session = Played(site.project, "live").says("Run them here")
    given = session.meets("pytest -x", ERROR)
    session.passes("git status")
    read(page, site)
    assert told(page.locator(".step.failed + .given")) == given


def test_a_session_is_listed_under_a_branch_that_it_left_and_shows_the_change(page, site):
    git(repository(site.project.root), "checkout", "-qb", "first")
    session = Played(site.project).says("Start here").passes("git status")
    git(site.project.root, "checkout", "-qb", "second")
    session.says("Go on there")
    site.project.memory.drain()
    show(page, site, "/")
    page.get_by_label("Branch").select_option("first")
    press(page, "Filter")
    page.locator(".session").click()
    expect(page.locator(".switch, .prompt .typed")).to_have_text(["Start here", "Now on second", "Go on there"])


def test_an_agentflow_turn_reads_in_order_though_it_arrives_last(page, site):
    project = site.project
    project.memory.remember(NOTE)
    given = project.ask(QUESTION, run="live", turnId="t1")
    project.tool("listening", command="curl proxy", run="live", turnId="t1")
    project.turn(QUESTION, "On the one in the note.", run="live", turnId="t1")
    project.memory.drain()
    show(page, site, "/")
    page.locator(".session").click()
    parts = page.locator(".prompt, div.given, .step, .answer")
    expect(parts).to_contain_text([QUESTION, "Gave", "curl proxy", "On the one in the note."])
    expect(parts).to_have_count(4)
    assert told(page) == given


def test_a_subagents_rules_calls_and_answer_are_steps_of_the_turn(page, site, agent):
    site.project.memory.remember("Never push to main.", pin=True)
    helper = {"agent_id": "a1", "agent_type": "Explore"}
    agent.say("Look around")
    agent.send("SubagentStart", **helper)
    agent.send("PostToolUse", tool_name="Grep", tool_input={"pattern": "retry"}, tool_response="pay.py:4", **helper)
    agent.send("SubagentStop", last_assistant_message="It is in pay.py.", **helper)
    agent.answer("See pay.py.")
    read(page, site)
    expect(page.locator(".prompt")).to_have_count(1)
    expect(page.locator(".steps > :is(.given, .step)")).to_contain_text(["Never push", "subagent", "Subagent's answer"])
    expect(page.locator(".answer .prose")).to_have_text("See pay.py.")


def test_messages_are_shown_apart_and_as_typed(page, site, agent):
    typed = "It says:\n\nError:\nno disk\n\nUser: me\n\nAssistant: you"
    agent.say(typed)
    agent.shell("df", "full")
    agent.send("UserPromptSubmit", prompt="Leave /var alone")
    agent.answer("Freed.\n\nResult:\n2 GB")
    read(page, site)
    expect(page.locator(".prompt, .step")).to_contain_text(["It says", "df", "Leave /var alone"])
    assert page.locator(".prompt .typed").first.inner_text() == typed
    expect(page.locator(".answer")).to_contain_text("Result:")


def test_only_the_changed_lines_of_a_yaml_edit_are_coloured(page, site):
    session = Played(site.project, "live").says("Wait longer")
    session.edits("ci.yml", old="name: ci\ntimeout: 30\nfile_path: a", new="name: ci\ntimeout: 60\nfile_path: a")
    read(page, site)
    expect(page.locator(".removed")).to_have_text(["timeout: 30"])
    expect(page.locator(".added")).to_have_text(["timeout: 60"])
    expect(page.locator(".name")).to_have_text(["file_path:", "old_string:", "new_string:"])


def test_a_paraphrase_is_found_by_meaning_and_opens_in_its_session(page, site, tmp_path, monkeypatch):
    monkeypatch.setattr(embedder, "_OnnxEmbedder", Fake)
    lay_model(tmp_path / "model")
    site.project.configure(f'[semantic]\nmodel = "{tmp_path}/model"')
    Played(site.project).says("Postgres", "We moved to Postgres.").says("Send dunning emails", "Thursdays.")
    site.project.memory.drain()
    show(page, site, "/search", q="Which database do we use?")
    expect(page.locator(".hit").first).to_contain_text("shares no word")
    page.locator(".hit").first.click()
    expect(page.locator(".sought .answer")).to_contain_text("We moved to Postgres.")


def test_a_hit_opens_at_the_line_that_it_showed_and_so_does_its_whole_text(page, site):
    rows = [f"row {number} of the zeppelin log" for number in range(900)]
    rows[600] = "the zeppelin hangar flooded"
    output = "Input:\ncommand: dump\n\nResult:\n" + "\n".join(rows)
    site.project.memory.import_lines([line("long", "tool_result", output, 1.7e9, session_id="s")])
    show(page, site, "/search", q="zeppelin hangar flooded")
    page.locator(".hit").click()
    expect(page.locator("mark", has_text="hangar")).to_be_in_viewport()
    page.get_by_role("link", name="Read all").click()
    expect(page.locator(".block mark", has_text="hangar")).to_be_in_viewport()
