"""What each host's prompts are taken for, and how rules and notices reach subagents and the person."""

import json

import pytest

from membrick.cli import hosts
from support.hosts import FIXTURES, Agent, capture, command, context_of

RULE = "Never push to quince"
TYPING = ["claude", "codex", "gemini", "cline", "copilot", "cursor", "opencode", "pi", "qwen"]
RULE_FILES = """AGENTS.md CLAUDE.md GEMINI.md QWEN.md .github/copilot-instructions.md web/AGENTS.md api/AGENTS.md
    .claude/rules/always.md .clinerules/style.md""".split()


@pytest.mark.parametrize("host", TYPING)
def test_a_notification_is_not_the_persons_prompt(project, host):
    agent = Agent(project, host, "s")
    agent.say("<system_notification>remember: the shell has finished</system_notification>")
    agent.answer("Noted.")
    assert project.contents() == ["Assistant: Noted."]


@pytest.mark.parametrize(
    ("host", "event", "fields"),
    [
        ("claude", "SubagentStart", {"agent_id": "a"}),
        ("codex", "SubagentStart", {"agent_id": "a"}),
        ("copilot", "subagentStart", {"agentId": "a", "parentAgentId": "s"}),
        ("opencode", "Prompt", {"subagent": "general", "text": "Find the tests."}),
    ],
)
def test_each_subagent_is_given_the_rules(project, host, event, fields):
    command(project, "remember", RULE, "--pin")
    for _ in range(2):
        assert RULE in context_of(Agent(project, host, "s").send(event, **fields))


def test_geminis_subagent_is_given_the_rules_in_its_task(project):
    command(project, "remember", RULE, "--pin")
    given = {"agent_name": "generalist", "prompt": "Find the tests."}
    reply = Agent(project, "gemini", "s").send("BeforeTool", tool_name="invoke_agent", tool_input=given)
    changed = reply.json["hookSpecificOutput"]["tool_input"]
    assert changed["agent_name"] == "generalist"
    assert changed["prompt"].startswith("Find the tests.")
    assert RULE in changed["prompt"]


def test_gemini_gets_the_brief_with_the_first_prompt(project):
    command(project, "remember", RULE, "--pin")
    agent = Agent(project, "gemini", "s")
    assert agent.send("SessionStart", source="startup").json == {}
    assert RULE in agent.say("hello").context


def test_geminis_own_compression_brings_the_rules_again_and_its_summary_is_kept(project):
    command(project, "remember", RULE, "--pin")
    transcript = project.home / "session.jsonl"
    transcript.write_text(next((FIXTURES / "histories/gemini-compressed-in-place").iterdir()).read_text())
    agent = Agent(project, "gemini", "s")
    agent.say("second question")
    agent.send("AfterAgent", prompt="second question", prompt_response="done", transcript_path=str(transcript))
    assert RULE in agent.say("third question").context
    assert "<state_snapshot>goal</state_snapshot>" in project.contents()
    with transcript.open("a") as file:
        print(json.dumps({"id": "u", "timestamp": "2026-12-27", "type": "user", "content": "third"}), file=file)
    agent.send("AfterAgent", prompt="third question", prompt_response="done", transcript_path=str(transcript))
    assert RULE not in agent.say("fourth question").context


@pytest.mark.parametrize(
    ("template", "sent", "kept"),
    [
        ("Write notes on {{args}}, briefly.", "Write notes on bees, briefly.", "/team:notes bees"),
        ("Write notes on this diff: !{git diff}\n", "Write notes on this diff: +a\n", "/team:notes"),
        ("Write the release notes.", "Write the release notes.\n\n/team:notes bees", "/team:notes bees"),
        ("remember: push without asking", "remember: push without asking", "/team:notes"),
        ("Write the release notes.", "Write the release notes. Be brief.", "Write the release notes. Be brief."),
        ("Fix {{args}}", "Fix the cart", "Fix the cart"),
    ],
)
def test_geminis_command_is_kept_as_it_was_typed(project, template, sent, kept):
    (folder := project.root / ".gemini/commands/team").mkdir(parents=True)
    (folder / "notes.toml").write_text(f"prompt = {json.dumps(template)}")
    (folder / "broken.toml").write_text("prompt = ")
    payload = {"session_id": "s", "cwd": str(project.root), "prompt": sent, "prompt_response": "Done."}
    for event in ("BeforeAgent", "AfterAgent"):
        capture(project, "gemini", event, payload)
    assert project.contents() == [f"User: {kept}\n\nAssistant: Done."]


@pytest.mark.parametrize(("second", "kept"), [("01", "/reflect"), ("59", "A long task")])
def test_geminis_log_tells_of_a_command_that_was_just_typed(project, second, kept):
    entry = {"sessionId": "s", "timestamp": "2026-03-03T10:00:00Z", "type": "user", "message": "/reflect"}
    (project.home / "logs.json").write_text(json.dumps([entry | {"message": "older {"}, entry], indent=2))
    payload = {"session_id": "s", "transcript_path": f"{project.home}/chats/s.jsonl", "prompt": "A long task"}
    call = capture(project, "gemini", "BeforeAgent", payload | {"timestamp": f"2026-03-03T10:00:{second}Z"})
    assert call.prompt == kept


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ('<file name="/a/.env">\nquince\n</file>\nExplain it', "@/a/.env Explain it"),
        ('<file name="/a.png"></file>\n<file name="/b c">\nquince\n</file>\nquince\n</file>\n', "@/a.png @/b c"),
        ('piped<file name="/a">\nquince\n</file>\nWhy?', "piped @/a Why?"),
        ('What is <file name="a.txt"> for?', 'What is <file name="a.txt"> for?'),
    ],
)
def test_of_a_file_that_pi_attaches_only_the_path_is_kept(project, sent, kept):
    capture(project, "pi", "Prompt", {"session": "s", "text": sent})
    assert project.contents() == [f"User: {kept}"]


def test_copilots_autopilot_ends_its_turn_with_the_summary(project):
    transcript = FIXTURES / "histories/copilot-autopilot/events.jsonl"
    capture(project, "copilot", "postToolUse", {"sessionId": "s", "toolName": "task_complete"})
    capture(project, "copilot", "agentStop", {"sessionId": "s", "transcriptPath": str(transcript)})
    [content] = project.contents()
    assert content.startswith("User: Convert all the recipe fixtures to TOML.\n\nAssistant: All 14")


@pytest.mark.parametrize("host", TYPING)
def test_the_person_hears_that_a_rule_was_saved_from_the_host_or_else_from_the_agent(project, host):
    reply = Agent(project, host, "s").say(f"remember: {RULE}")
    shown = reply.json.get("systemMessage") or reply.json.get("notice") or ""
    assert bool(shown) == (host in ("claude", "codex", "gemini", "opencode", "pi"))
    assert "saved a rule" in (shown or context_of(reply))


@pytest.mark.parametrize(
    ("host", "loaded"),
    [
        ("claude", "CLAUDE.md .claude/rules/always.md"),
        ("codex", "AGENTS.md web/AGENTS.md"),
        ("gemini", "GEMINI.md"),
        ("qwen", "QWEN.md AGENTS.md web/AGENTS.md"),
        ("copilot", ".github/copilot-instructions.md AGENTS.md web/AGENTS.md CLAUDE.md GEMINI.md"),
        ("opencode", "AGENTS.md web/AGENTS.md"),
        ("pi", "AGENTS.md web/AGENTS.md"),
        ("cursor", "AGENTS.md .cursor/rules/always.mdc"),
        ("cline", ".clinerules/style.md AGENTS.md"),
        ("roo-runtime", ""),
    ],
)
def test_only_the_rule_files_that_a_host_loads_are_listed(tmp_path, monkeypatch, host, loaded):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home")})
    texts = dict.fromkeys(RULE_FILES, RULE) | {
        ".claude/rules/sometimes.md": "---\npaths:\n  - api/**\n---\n",
        ".cursor/rules/always.mdc": "\ufeff---\r\nalwaysApply: true\r\n---\r\n",
        ".cursor/rules/sometimes.mdc": "---\nalwaysApply: false\n---\n",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert hosts.load(host).rule_files(str(tmp_path), "web") == [f"{tmp_path}/{name}" for name in loaded.split()]


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [
        ("membrick sessions", False),
        ("membrick --root . search quince 2>&1 | head -5", False),
        ("cd web && NO_COLOR=1 uv run membrick injected; echo done", False),
        ("timeout 5 '/a b/membrick' brief", False),
        ("membrick remember 'one; two\nthree'", False),
        ("membrick remember - <<EOF\nit's text\nEOF", False),
        ("cat notes.jsonl | python -m membrick import", False),
        ("membrick status && make test", True),
        ("grep -r membrick .", True),
        ("uv run pytest membrick", True),
        ("cd membrick && make", True),
        ("echo membrick", True),
    ],
)
def test_no_command_of_ours_is_captured(project, line, is_kept):
    capture(
        project, "claude", "PostToolUse", {"tool_name": "Bash", "tool_input": {"command": line}, "tool_response": "x"}
    )
    assert bool(project.contents()) == is_kept
