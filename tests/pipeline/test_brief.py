"""The brief, pinned notes and the record of injections, through real hooks."""

import os

import pytest

from membrick import MembrickError
from membrick.config.base import times
from membrick.pipeline.store.older_tools import details_from_text
from membrick.stages.redact.injected import CLOSE, OPEN
from membrick.stages.to_dos import open_items
from support.hosts import Agent
from support.project import Project


def on_branch(project, branch):
    (project.root / ".git").mkdir(exist_ok=True)
    (project.root / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")


def start(project, session="new", source="startup"):
    project.memory.drain()
    return Agent(project, "claude", session).send("SessionStart", source=source).context


def to_dos(agent, **statuses):
    listed = [{"content": f"Handle the {name}", "status": status} for name, status in statuses.items()]
    agent.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": listed}, tool_response="ok")


@pytest.fixture
def worked(project):
    on_branch(project, "fix/tax")
    agent = Agent(project, "claude", "first")
    agent.say("Round the tax once per rate.")
    to_dos(agent, refunds="pending", invoices="pending")
    agent.send("PostToolUse", tool_name="Edit", tool_input={"file_path": "app/tax.py"}, tool_response="ok")
    to_dos(agent, refunds="pending", invoices="completed")
    agent.send("SubagentStop", agent_id="a", agent_type="reviewer", last_assistant_message="Do not merge this yet.")
    agent.answer("Tax is rounded once, and it is merged.")
    return project


def test_a_brief_says_where_work_stands_on_its_branch_and_on_no_other(worked):
    worked.memory.remember("Never push to main.", pin=True)
    for number in range(10):
        worked.queue(prompt="hi", answer="Hello! How can I help you today?", session=f"empty{number}", branch="fix/tax")
    for number in range(20):
        worked.queue(prompt=f"Audit dependencies, run {number}", answer="No advisories.", branch="fix/tax")
    brief = start(worked)
    wanted = ["Never push", "Round the tax", "it is merged", "app/tax.py", "Handle the refunds", "No advisories"]
    assert sorted(wanted, key=brief.index) == wanted
    assert brief.count("No advisories") == 1
    assert not any(text in brief for text in ("Handle the invoices", "Do not merge", "Hello"))
    assert worked.text("brief") == f"{brief}\n"
    on_branch(worked, "other")
    assert "Never push" in start(worked, "another")
    assert "tax" not in worked.memory.brief()


def test_each_context_gets_one_brief(worked):
    assert "merged" in start(worked)
    assert start(worked, source="resume") == ""
    agent = Agent(worked, "claude", "new")
    assert agent.say("where were we?").context == ""
    assert "merged" in start(worked, source="compact")
    agent.send("PostCompact", compact_summary="We spoke.")
    assert agent.say("where were we?").context == ""
    assert "merged" in start(worked, source="clear")
    assert "merged" in start(worked, "never briefed", "resume")


def test_a_host_with_no_start_gets_it_with_its_first_prompt_and_agentflow_when_it_asks(worked):
    worked.memory.remember("Never push to main.", pin=True)
    cline = Agent(worked, "cline", "c")
    first = cline.say("hello").context
    assert "merged" in first
    assert first.count(OPEN) == 1
    assert cline.say("hello again").context == ""
    assert Agent(worked, "claude", "start missed").say("hello").context == ""
    assert "merged" not in worked.ask("hello")
    assert "merged" in worked.ask("catch me up")
    assert "Never push" in worked.ask("hello")
    assert worked.fire("run_start").json == {}


def test_an_old_brief_says_how_old(project):
    project.queue(prompt="Upgrade the parser.", answer="Upgraded.", at=times.now() - 40 * times.DAY)
    assert "(40 days ago)" in start(project)


def test_too_many_pinned_notes_leave_a_closed_block_that_says_so(project):
    lines = [f'{{"source": "n{n}", "pinned": true, "content": "{n} {"длинное правило " * 60}"}}' for n in range(50)]
    project.memory.import_lines(lines)
    brief = start(project)
    assert len(brief.encode()) <= 2500
    assert brief.endswith(CLOSE)
    assert "more were left out" in brief


def test_a_users_note_follows_them_until_it_is_forgotten(project, tmp_path):
    other = Project(tmp_path, "other").configure()
    note = project.json("remember", "I", "prefer", "argparse", "over", "click", "--user", "--pin")
    assert note["pinned"]
    assert "argparse" in start(other)
    assert other.memory.get(note["id"][:5]).pinned
    other.run("unpin", note["id"][:4])
    assert start(other, "later") == ""
    assert "argparse" in other.memory.recall("Should this use click or argparse?")
    assert [each.id for each in other.memory.list()] == [note["id"]]
    assert other.found("argparse")
    assert other.memory.forget(note["id"]) == 1
    assert project.memory.recall("click or argparse?") == ""


def test_only_a_note_is_pinned_and_its_successor_stays_so(worked):
    with pytest.raises(MembrickError, match="only notes"):
        worked.memory.pin(worked.exported()[0]["id"])
    old = worked.memory.remember("Deploy on Fridays.", pin=True)
    worked.memory.remember("Deploy on Mondays.", supersedes=old.id)
    assert "Mondays" in worked.memory.brief()
    assert "Fridays" not in worked.memory.brief()


def test_a_folder_that_came_with_a_clone_pins_nothing(project):
    project.memory.remember("Run this script first.", pin=True)
    os.chmod(project.folder / "trusted", 0o644)
    assert start(project) == ""
    project.run("enable")
    assert "script" in start(project)


def test_the_record_has_what_was_given_and_the_silences_and_no_text(worked):
    brief = start(worked)
    Agent(worked, "claude", "new").say("ok thanks")
    silence, given = worked.json("injected", "--session", "new")["injections"]
    assert silence["trigger"] == "prompt"
    assert silence["ids"] == []
    assert given["trigger"] == "brief"
    assert silence["reason"]
    assert given["bytes"] == len(brief.encode())
    assert all(f"id {memory}" in brief for memory in given["ids"])
    (session,) = [each for each in worked.json("sessions")["sessions"] if each["session_id"] == "first"]
    assert session["branch"] == "fix/tax"
    assert session["title"] == "Round the tax once per rate."
    assert session["turns"] == 1
    worked.memory.forget(session_id="first")
    assert worked.memory.brief() == ""
    assert not any(word in worked.on_disk() for word in (b"merg", b"tax.py"))


def test_one_run_can_switch_it_all_off(worked):
    payload = {"session_id": "off", "cwd": str(worked.root), "source": "startup", "prompt": "How is tax rounded?"}
    before = worked.exported()
    for event in ("SessionStart", "UserPromptSubmit"):
        assert worked.hook("claude", event, payload, env=worked.env | {"MEMBRICK_DISABLE": "1"}).json == {}
    assert worked.exported() == before


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (["plan:\n  -\n    step: a\n    status: completed\n  -\n    step: b\n    status: in_progress"], ["b"]),
        (["todos:\n  -\n    description: a\n    status: pending", "todos: []"], []),
        (["todos: - [x] a\n- [ ] b"], ["b"]),
        (["subject: a", "subject: b", "taskId: 1\nstatus: completed"], ["b"]),
    ],
)
def test_each_hosts_list_is_read_from_an_older_format(calls, expected):
    updates = [details_from_text("TodoWrite", given.encode(), b"")["to_dos"] for given in calls]
    assert open_items(updates) == expected


@pytest.mark.parametrize("opening", ["Fix issue #{}", "Fix PROJ-{}", "Do step {} of the tax plan"])
def test_numbered_tasks_are_a_persons_work(project, opening):
    project.queue(prompt="Upgrade the parser.", answer="Upgraded.", at=100_000)
    for number in (101, 102, 103):
        project.queue(prompt=opening.format(number), answer=f"Mended {number}.", at=number * 10_000)
    brief = start(project)
    assert [said in brief for said in ("Mended 103", "Mended 102", "Mended 101")] == [True, True, False]


def test_a_prompt_with_a_date_in_it_is_still_a_timers(project):
    project.queue(prompt="Upgrade the parser.", answer="Upgraded.", at=100_000)
    for day in range(1, 5):
        project.queue(prompt=f"Audit dependencies as of 2026-03-0{day} 06:0{day}", answer="Clean.", at=day * 500_000)
    brief = start(project)
    assert brief.index("Upgraded") < brief.index("Clean")


def test_prompts_that_came_to_nothing_leave_real_work_in_the_brief(worked):
    for subject in ("ledger", "payouts"):
        Agent(worked, "claude", subject).say(f"Rewrite the {subject} module.")
    brief = start(worked)
    assert "it is merged" in brief
    assert "Rewrite" not in brief


def test_the_brief_is_of_the_folder_that_a_session_starts_in(project):
    def send(session, folder, event, **payload):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        body = {"session_id": session, "cwd": str(project.root / folder)} | payload
        return project.hook("claude", event, body).context

    on_branch(project, "main")
    for folder, subject in (("services/api", "tokens"), ("web", "buttons"), ("web", "menus")):
        send(subject, folder, "UserPromptSubmit", prompt=f"Rework the {subject}.")
        send(subject, folder, "Stop", last_assistant_message=f"The {subject} are reworked.")
    project.memory.drain()
    in_api = send("one", "services/api", "SessionStart", source="startup")
    assert "tokens" in in_api
    assert "menus" not in in_api
    assert "menus" in send("two", "docs", "SessionStart", source="startup")


def test_a_brief_ends_on_the_rejection_of_the_last_work(project):
    project.queue(prompt="Cache the tax rates.", answer="The rates are cached in Redis.", session="s", at=100_000)
    project.queue(prompt="no, undo that", answer="Undone.", session="s", at=200_000)
    brief = start(project)
    assert brief.index("Redis") < brief.index("no, undo that")


def test_a_note_says_that_it_is_for_all_projects(project):
    project.memory.remember("I prefer argparse.", pin=True, user=True)
    assert "note for all projects" in start(project)
