import json
import shutil
import subprocess
import tomllib
import venv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.cli import hosts
from membrick.cli.commands.registrations import check_registrations
from membrick.cli.install.jsonc import EditableJson
from support.hosts import PLUGGED, PROMPT_EVENTS, Agent, command, context_of
from support.project import MEMBRICK, Project, Reply

FOREIGN = '{"type": "command", "command": "other-tool"}'
SETTINGS = f"""{{
\t// mine
\t"theme": "é", /* dark */
\t"hooks": {{"Stop": [{{"hooks": [{FOREIGN}]}}], "PreToolUse": []}} // last
}}"""
EXISTING = {
    "roo-runtime": {"~/.rooagi/hooks.json": '{"schemaVersion":1,"x":[1],"hooks":[{"id":"theirs","event":"run_end"}]}'},
    "roo-code": {".roo/mcp.json": '{"mcpServers": {}}', ".roo/hooks/PreToolUse": "#!/bin/sh\necho mine\n"},
    "cline": {
        ".clinerules/hooks/TaskStart": "#!/bin/sh\necho mine\n",
        "~/.cline/data/settings/cline_mcp_settings.json": "{}",
    },
    "claude": {".claude/settings.local.json": "\ufeff" + SETTINGS.replace("\n", "\r\n")},
    "codex": {
        ".codex/hooks.json": SETTINGS,
        ".codex/config.toml": '# mine\n[mcp_servers.other]\ncommand = "x" # theirs',
    },
    "gemini": {".gemini/settings.json": SETTINGS},
    "qwen": {".qwen/settings.json": SETTINGS},
    "copilot": {".github/copilot/settings.local.json": SETTINGS, "~/.copilot/mcp-config.json": '{"mcpServers": {}}'},
    "cursor": {".cursor/hooks.json": '{"version": 1, "hooks": {}}', ".cursor/mcp.json": '{"mcpServers": {"x": {}}}'},
    "opencode": {".opencode/plugins/theirs.js": "// mine"},
    "pi": {".pi/settings.json": "{}"},
}


def files(base):
    return {path: path.is_file() and path.read_bytes() for path in base.rglob("*") if ".membrick" not in path.parts}


def registration(project):
    return {level for level, _ in check_registrations(project.workspace)}


def place(project, name, text):
    path = project.home / name[2:] if name.startswith("~/") else project.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("host", "start"), [(host, start) for host in hosts.names() for start in ("empty", "existing", "user")]
)
def test_installing_twice_changes_nothing_and_uninstalling_restores_every_byte(cold, tmp_path, host, start):
    if start == "existing" or host == "roo-runtime":  # AgentFlow's file is never removed, so it must be there before
        for name, text in EXISTING[host].items():
            place(cold, name, text)
    flags = ["--user"] if start == "user" else []
    before = files(tmp_path)
    printed = command(cold, "install", host, *flags)
    installed = files(tmp_path)
    assert any(content and MEMBRICK.encode() in content for content in installed.values())
    assert ("Add this line" in printed) == (start == "existing" and host in ("roo-code", "cline"))
    assert "nothing to change" in command(cold, "install", host, *flags)
    assert files(tmp_path) == installed
    command(cold, "uninstall", host, *flags)
    assert files(tmp_path) == before


def test_a_dry_run_writes_nothing(cold, tmp_path):
    assert "Would write" in cold.text("install", "codex", "--dry-run")
    assert sorted(tmp_path.rglob("*")) == [cold.home, cold.root]


def test_agentflows_entries_follow_its_protocol_and_replace_the_originals(cold, tmp_path):
    real = tmp_path / "real.json"
    link = tmp_path / "hooks.json"
    old = {"id": "membrick-roo-runtime-post_tool_use", "handlers": [{"args": ["--roo-runtime-hook", "post-tool-use"]}]}
    policy = {"data": {"allow": ["run_identity", "tool_metadata"]}}
    real.write_text(json.dumps({"schemaVersion": 1, "sandboxPolicy": policy, "hooks": [old, {"id": "theirs"}]}))
    real.chmod(0o640)
    link.symlink_to(real)
    printed = cold.text("install", "roo-runtime", cold.root, "--provider-config", link)
    assert "workspace_identity, conversation_bounded" in printed
    assert json.dumps(["serve", "roo-runtime", str(cold.root)]) in printed
    written = json.loads(real.read_text())
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert written["sandboxPolicy"] == policy
    by_id = {entry["id"]: entry for entry in written["hooks"]}
    assert len(written["hooks"]) == len(by_id) == 8
    assert by_id["membrick-roo-runtime-post_tool_use"]["handlers"] == [
        {
            "type": "process",
            "executable": MEMBRICK,
            "args": ["hook", "roo-runtime", "post-tool-use"],
            "sandbox_profile": "context_provider",
            "inherit_environment": [],
            "require_enforcement": False,
            "timeout_seconds": 15,
        }
    ]
    assert str(link) in cold.text("doctor")
    real.write_text("{}")
    assert "not fully registered" in cold.text("doctor", code=1)


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("roo-runtime", "~/.rooagi/hooks.json", '{"hooks": ['),
        ("roo-runtime", "~/.rooagi/hooks.json", '{"schemaVersion": 2, "hooks": []}'),
        ("claude", ".mcp.json", "[]"),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterTool": "x"}}'),
        ("codex", ".codex/config.toml", "[broken"),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": []}'),
        ("copilot", "~/.copilot/mcp-config.json", "{"),
    ],
)
def test_a_malformed_file_is_refused_and_nothing_is_touched(cold, tmp_path, host, name, text):
    path = place(cold, name, text)
    before = files(tmp_path)
    assert f"{path} is malformed" in command(cold, "install", host, code=1)
    assert files(tmp_path) == before


def test_clines_one_server_entry_stays_until_its_last_project_is_uninstalled(cold, tmp_path):
    other = Project(tmp_path, "other")
    servers = cold.home / ".cline/data/settings/cline_mcp_settings.json"
    for project in (cold, other):
        project.run("install", "cline")
    cold.run("uninstall", "cline")
    assert json.loads(servers.read_text())["mcpServers"]["membrick"]["args"] == ["serve", "cline"]
    other.run("uninstall", "cline")
    assert not servers.exists()


@given(
    st.dictionaries(st.text(max_size=3), st.none() | st.text() | st.lists(st.integers())),
    st.sampled_from([None, 2, "\t"]),
)
def test_adding_to_json_and_taking_away_again_restores_the_text(data, indent):
    text = json.dumps(data, indent=indent)
    document = EditableJson(text)
    document.set(("added", "list", 0), {"a": "//"})
    assert document.data == data | {"added": {"list": [{"a": "//"}]}}
    document.remove(("added",))
    assert document.text == text


def registered_command(project, host):
    """The installed command for a prompt, as its host runs it."""
    if host in ("cline", "roo-code"):
        return [
            project.root / {"cline": ".clinerules/hooks/UserPromptSubmit", "roo-code": ".roo/hooks/TaskStart"}[host]
        ]
    settings = json.loads((project.root / next(iter(EXISTING[host]))).read_text())
    entry = settings["hooks"][PROMPT_EVENTS.get(host, "UserPromptSubmit")][0]
    return ["/bin/sh", "-c", entry.get("hooks", [entry])[0]["command"]]


@pytest.mark.parametrize("host", [name for name in hosts.names() if name not in ("roo-runtime", *PLUGGED)])
def test_the_installed_command_works_from_an_odd_path_in_a_hostile_project_and_once_removed(cold, tmp_path, host):
    executable = tmp_path / "a b/it's (x) $y/é/membrick"
    executable.parent.mkdir(parents=True)
    shutil.copy(MEMBRICK, executable)
    venv.create(cold.root / "venv")
    for module in ("json", "queue", "re", "membrick"):
        (cold.root / f"{module}.py").write_text("raise SystemExit('the project was imported')")
    agent = Agent(Project(tmp_path, "scratch").configure(), host, "s", cwd=cold.root)
    cold.configure().memory.remember("the zebra crossing")
    agent.say("where is the zebra crossing?")
    subprocess.run([executable, "install", host], cwd=cold.root, env=cold.env, check=True, capture_output=True)
    cold.configure(autostart=True)
    payload = agent.last[2] | dict.fromkeys(("session_id", "sessionId", "taskId", "conversation_id"), "new")

    def call():
        env = cold.env | {"PATH": f"{cold.root}/venv/bin:/usr/bin:/bin"}
        stdin = json.dumps(payload).encode()
        return Reply(
            subprocess.run(registered_command(cold, host), input=stdin, cwd=cold.root, env=env, capture_output=True)
        )

    assert "the zebra crossing" in context_of(call())
    cold.settle()
    assert registration(cold) == {"ok"}
    executable.unlink()
    assert call().json == {}
    assert "missing" in str(list(check_registrations(cold.workspace)))


def test_roo_codes_smallest_input_finds_the_workspace_from_the_script(project):
    project.run("install", "roo-code")
    project.memory.remember("Paging of the orders list uses cursors")
    stdin = b'{"taskId": "t-7", "taskStart": {"taskMetadata": {"initialTask": "Add paging to the orders list"}}}'
    reply = Reply(
        subprocess.run(registered_command(project, "roo-code"), input=stdin, cwd="/", env={}, capture_output=True)
    )
    assert reply.json["cancel"] is False
    assert "cursors" in reply.context


def test_codex_is_told_of_its_trust_steps_and_none_is_taken(cold):
    printed = cold.text("install", "codex")
    assert "/hooks" in printed
    assert "trust_level" in printed
    assert list(cold.home.iterdir()) == []
    server = tomllib.loads((cold.root / ".codex/config.toml").read_text())["mcp_servers"]["membrick"]
    assert server == {"command": MEMBRICK, "args": ["serve", "codex", str(cold.root)]}


def test_what_the_user_built_around_our_command_is_theirs(cold):
    chained = {"type": "command", "command": "notify-send done; membrick hook claude Stop"}
    settings = place(cold, ".claude/settings.local.json", json.dumps({"hooks": {"Stop": [{"hooks": [chained]}]}}))
    cold.run("install", "claude")
    assert "notify-send" in settings.read_text()
    cold.run("install", "cline")
    slot = cold.root / ".clinerules/hooks/PreToolUse"
    slot.write_text(f"{slot.read_text()}./my-guard.sh\n")
    assert "left alone" in cold.text("install", "cline")
    assert "my-guard" in slot.read_text()


def test_uninstall_finds_the_file_that_install_was_given(cold):
    cold.run("install", "claude", "--provider-config", elsewhere := cold.home / "elsewhere.json")
    assert elsewhere.exists()
    cold.run("uninstall", "claude")
    assert not elsewhere.exists()


def test_installing_in_the_home_folder_ties_no_project_to_it(cold):
    cold.run("install", "gemini", cwd=cold.home)
    servers = json.loads((cold.home / ".gemini/settings.json").read_text())["mcpServers"]
    assert servers["membrick"]["args"] == ["serve", "gemini"]
    assert not (cold.home / ".membrick").exists()


@pytest.mark.parametrize(
    "text",
    [
        '{"theme": "a,}",}',
        '{\n  "hooks": {\n    "Stop": [\n      {"hooks": [1,],}, // mine\n    ],\n  }, /* last */\n}\n',
        '{\r\n\t"theme": [1, 2, ]\r\n\t,\r\n}',
    ],
)
def test_a_settings_file_with_trailing_commas_is_edited_and_restored(cold, text):
    path = place(cold, ".qwen/settings.json", text)
    command(cold, "install", "qwen")
    assert "membrick" in EditableJson(path.read_text()).data["mcpServers"]
    command(cold, "uninstall", "qwen")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize("text", ["{,}", "[1,,]", "[ ,]", '{"a":,}'])
def test_a_comma_that_follows_no_value_is_malformed(text):
    with pytest.raises(ValueError, match="Expecting"):
        EditableJson(text)
