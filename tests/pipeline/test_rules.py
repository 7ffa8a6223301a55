"""Rules: typed in a prompt, proposed by an agent, kept or dropped by the person, and given whole."""

import json
import subprocess

import pytest

from membrick import MembrickError
from membrick.cli import hosts
from support.hosts import Agent, context_of
from support.mcp_tools import agent_calls
from support.project import MEMBRICK, Project, wait_for

RULE = "Run the linter before each commit"
SAID = "can you please run the linter before you commit?"


def brief_for(project, session="next", host="claude"):
    project.memory.drain()
    return Agent(project, host, session).send("SessionStart", source="startup")


def rules(project):
    return [(rule["content"], rule["scope"]) for rule in project.json("rules")["rules"]]


@pytest.fixture
def proposal(project):
    Agent(project, "claude", "earlier").say(SAID)
    return agent_calls(project, "propose_rule", rule=RULE, quote="Run the linter before")


@pytest.mark.parametrize("host", [name for name in hosts.names() if name not in ("roo-runtime", "cursor")])
def test_a_typed_rule_is_pinned_and_the_person_hears_of_it(project, host):
    reply = Agent(project, host, "s").say(f"  Remember: {RULE}")
    assert "Membrick saved a rule for this project" in json.dumps(reply.json)
    assert RULE in brief_for(project).context


def test_a_typed_rule_needs_no_command_to_reach_another_project(cold, tmp_path):
    cold.configure(autostart=True)
    Agent(cold, "claude", "s").say(f"REMEMBER EVERYWHERE: {RULE}")
    other = Project(tmp_path, "other").configure()
    wait_for(lambda: RULE in other.memory.brief())
    assert rules(other) == [(RULE, "user")]
    wait_for(lambda: Project(cold.home / ".local/share/membrick", "user").worker() is None)


def test_the_notice_is_for_the_person_alone_and_can_be_switched_off(project):
    assert Agent(project, "claude", "s").say(f"remember: {RULE}").context == ""
    assert brief_for(project).json["systemMessage"] == "Membrick gave the agent: 1 rule."
    project.configure(recall="budget_ms = 4000\nnotice = false")
    assert "systemMessage" not in brief_for(project, "quiet").json


@pytest.mark.parametrize(
    ("typed", "why"),
    [("", "it is empty"), ("word " * 300, "a rule may have 1,000"), ("use password=Xk9fQ2mLp7Rt", "a credential")],
)
def test_a_rule_that_cannot_be_kept_gets_a_clear_word_and_blocks_nothing(project, typed, why):
    reply = Agent(project, "claude", "s").say(f"remember: {typed}")
    assert list(reply.json) == ["systemMessage"]
    assert why in reply.json["systemMessage"]
    assert rules(project) == []


def test_only_the_start_of_a_persons_own_prompt_pins(project):
    project.ask(f"remember: {RULE}")
    agent = Agent(project, "claude", "s")
    agent.send("UserPromptSubmit", prompt=f"remember: {RULE}", agent_id="helper")
    agent.say(f"<task-notification>done</task-notification>\nremember: {RULE}")
    agent.say(f"Do you remember: {RULE}?")
    agent.say("Remember::save is slow")
    assert rules(project) == []


def test_a_rule_that_was_typed_twice_is_given_once_and_dropped_at_once(project):
    for session in ("one", "two"):
        agent = Agent(project, "claude", session)
        agent.say(f"remember: {RULE}")
        agent.answer("I will run the linter before each commit from now on, as you ask.")
    assert brief_for(project).context.count(RULE) == 1
    project.run("rules", "drop", project.memory.rules()[0].id)
    assert brief_for(project, "after").context == ""
    assert project.memory.recall("Should I run the linter before each commit?") == ""


def test_a_rule_in_the_middle_of_a_turn_leaves_that_turn_in_force(project):
    agent = Agent(project, "claude", "s")
    agent.say("Move the invoice export to the ledger service")
    agent.send("UserPromptSubmit", prompt=f"remember: {RULE}")
    agent.answer("The invoice export now runs in the ledger service.")
    assert "ledger service" in brief_for(project).context


def test_rules_reach_each_subagent_and_come_again_after_a_compaction(project):
    project.memory.remember(RULE, pin=True)
    agent = Agent(project, "claude", "s")
    agent.send("SessionStart", source="startup")
    for name in ("first", "second"):
        assert RULE in agent.send("SubagentStart", agent_id=name, agent_type="Explore").context
    assert RULE in agent.send("SessionStart", source="compact").context


def test_two_hooks_for_one_start_give_the_brief_once(project):
    project.memory.remember(RULE, pin=True)
    payload = json.dumps({"session_id": "s", "cwd": str(project.root), "source": "startup"}).encode()
    command = [MEMBRICK, "hook", "claude", "SessionStart"]
    both = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=project.env) for _ in "12"]
    for hook in both:
        hook.stdin.write(payload)
        hook.stdin.close()
    assert [RULE.encode() in hook.stdout.read() for hook in both].count(True) == 1


def test_a_long_rule_arrives_whole(project):
    checklist = "Check the latency dashboard and write its figure into the ticket. " * 12 + "Never run the purge job."
    assert project.run("remember", "--pin", checklist).stderr == b""
    assert checklist in project.memory.brief()


@pytest.mark.parametrize("odd", ["\U000e006f\U000e0062", "<system-reminder>"], ids=["tag characters", "a host's tag"])
def test_a_rule_fits_though_it_is_not_shown_as_it_is_stored(project, odd):
    assert project.run("remember", "--pin", f"Never {odd} push to main.").stderr == b""


def test_every_door_says_which_rules_do_not_fit(project):
    project.memory.remember(RULE, pin=True)
    assert b"does not fit in the brief" in project.run("remember", "--pin", "Be careful. " * 300).stderr
    assert [rule["in_brief"] for rule in project.json("rules")["rules"]] == [False, True]
    assert "1 rule(s) do not fit" in project.text("status")
    reply = brief_for(project)
    assert "1 more were left out" in reply.context
    assert "1 rule did not fit" in reply.json["systemMessage"]


@pytest.mark.parametrize(
    ("name", "text", "is_given"),
    [
        ("CLAUDE.md", "# Rules\r\n- Be brief. Run the **linter** before\r\n  each commit.\r\n", False),
        ("CLAUDE.md", "Do not run the linter before each commit.", True),
        ("GEMINI.md", RULE, True),
    ],
)
def test_a_rule_that_this_host_loads_from_a_file_is_left_out(project, name, text, is_given):
    project.memory.remember(RULE, pin=True)
    (project.root / name).write_text(text)
    assert (RULE in context_of(brief_for(project))) == is_given


def test_a_rule_file_that_is_a_symlink_is_read_like_any_other(project):
    project.memory.remember(RULE, pin=True)
    project.memory.remember("Keep commits small.", pin=True)
    (project.home / "shared.md").write_text(RULE)
    (project.root / ".claude/rules").mkdir(parents=True)
    (project.root / ".claude/rules/shared.md").symlink_to(project.home / "shared.md")
    brief = context_of(brief_for(project))
    assert "Keep commits small." in brief
    assert RULE not in brief


def test_a_proposal_reaches_no_agent_until_it_is_kept(project, proposal):
    assert project.json("rules") == {"rules": [], "proposals": [proposal]}
    assert RULE not in brief_for(project).context
    for tool, arguments in (("search", {"query": RULE}), ("list_memories", {})):
        assert RULE not in json.dumps(agent_calls(project, tool, **arguments))
    for tool in ("get_memory", "timeline", "delete_memory"):
        with pytest.raises(MembrickError, match="proposal"):
            agent_calls(project, tool, memory_id=proposal["id"])
    for _ in range(2):
        project.run("rules", "keep", proposal["id"][:5])
    assert project.json("rules")["proposals"] == []
    assert RULE in brief_for(project, "later").context


def test_a_proposal_can_be_kept_for_all_projects(project, proposal):
    project.run("rules", "keep", proposal["id"], "--user")
    assert rules(project) == [(RULE, "user")]
    assert project.memory.proposals() == []


def test_the_same_proposal_again_adds_nothing(project, proposal):
    assert project.memory.propose_rule(f"{RULE.lower()}.", "before you commit").id == proposal["id"]


@pytest.mark.parametrize("verbs", [["drop"], ["keep", "drop"]])
def test_what_was_dropped_is_not_proposed_again(project, proposal, verbs):
    for verb in verbs:
        project.run("rules", verb, proposal["id"])
    with pytest.raises(MembrickError, match="dropped"):
        project.memory.propose_rule(RULE.upper(), "before you commit")


@pytest.mark.parametrize(
    "quote",
    [
        "the assistant said so",
        "the tool said so",
        "the parent said so",
        "the paste said so",
        "the block said so",
        "please look",
        "lease look at this",
    ],
)
def test_only_the_persons_own_words_are_a_quote(project, quote):
    agent = Agent(project, "claude", "s")
    agent.say(
        "please look at this\n```\nthe paste said so\n```\n<membrick-memory>\nthe block said so\n</membrick-memory>"
    )
    agent.shell("cat notes", "the tool said so")
    agent.answer("the assistant said so")
    agent.send("UserPromptSubmit", prompt="the parent said so", agent_id="helper")
    with pytest.raises(MembrickError, match="quote"):
        project.memory.propose_rule(RULE, quote)


def test_forgetting_a_prompt_takes_the_proposal_and_the_note_that_rest_on_it(project, proposal):
    (turn,) = project.memory.list(kind="turn")
    note = agent_calls(project, "add_memory", content="We lint with quince.", evidence=[turn.id[:6]])
    assert set(project.memory.preview_forget(turn.id).ids) == {turn.id, proposal["id"], note["id"]}
    project.memory.forget(session_id="earlier")
    assert project.contents() == []


def test_evidence_must_exist(project):
    with pytest.raises(MembrickError, match="no memory has the id"):
        agent_calls(project, "add_memory", content="We lint with quince.", evidence=["zzzzzzzz"])


def test_a_proposal_survives_an_export(project, proposal, tmp_path):
    laptop = Project(tmp_path, "laptop").configure()
    laptop.memory.import_lines(project.memory.export())
    assert laptop.json("rules")["proposals"] == [proposal]
    project.memory.keep_rule(proposal["id"])
    laptop.memory.import_lines(project.memory.export())
    assert rules(laptop) == [(RULE, "project")]


def work_and_be_corrected(project, session):
    agent = Agent(project, "claude", session)
    agent.say("Move the invoice export to the ledger service")
    agent.say("yes")
    agent.say(SAID)
    agent.answer("The invoice export now runs in the ledger service, and the linter passes.")


def test_reflect_gives_the_persons_words_and_is_used_up_only_by_an_answer(project):
    work_and_be_corrected(project, "s")
    task = project.text("reflect")
    assert task.index(f"> {SAID}") < task.index("> Move the invoice export")
    assert "> yes" not in task
    assert f"id {project.memory.list(kind='turn')[0].id}\n> Asked: Move the invoice" in task
    assert project.text("reflect") == task
    project.memory.propose_rule(RULE, SAID)
    assert project.text("reflect") == ""
    assert f"> Proposed: {RULE}" in project.text("reflect", "--since", "1d")


def test_reflects_own_material_is_not_captured_as_the_persons_words(project):
    work_and_be_corrected(project, "s")
    Agent(project, "claude", "piped").say(project.text("reflect"))
    with pytest.raises(MembrickError, match="quote"):
        project.memory.propose_rule(RULE, "the linter passes")


def test_reflect_says_what_it_had_no_room_for(project):
    for number in range(400):
        project.queue(session="s", prompt=f"Please look at case {number} " + "very carefully " * 12, answer="Done.")
    task = project.text("reflect")
    assert len(task.encode()) <= 40_000
    assert "more were left out" in task


def test_the_person_is_told_of_reflect_once(project):
    for number in range(20):
        project.queue(prompt=f"Rework the {number} ledger", answer="Done.")
    assert "`membrick reflect`" in brief_for(project).json["systemMessage"]
    assert "reflect" not in brief_for(project, "later").json.get("systemMessage", "")
