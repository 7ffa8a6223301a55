"""`install --all`, `uninstall --all`, and what `doctor` makes of an install."""

import json
import shutil
from unittest import mock

import pytest

from membrick.cli import hosts
from membrick.cli.commands.registrations import check_registrations, connected
from support.git import git
from support.hosts import FIXTURES, command, relocated
from support.project import MEMBRICK


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start", "--allow-empty")


def naming_us(base):
    found = (path for path in base.rglob("*") if path.is_file() and not {".git", ".membrick"} & set(path.parts))
    return sorted(str(path.relative_to(base)) for path in found if MEMBRICK.encode() in path.read_bytes())


def findings(project, level, folder=None):
    return " ".join(said for each, said in check_registrations(project.workspace, folder) if each == level)


def test_all_that_is_found_is_connected_even_if_one_is_malformed(cold, tmp_path):
    assert "no host was found" in command(cold, "install", "--all", code=1, PATH=tmp_path)
    for folder in (".claude/projects/-shop", ".pi/agent", ".cursor"):
        (cold.home / folder).mkdir(parents=True)
    (cold.home / ".claude/projects/-shop/s.jsonl").write_text(
        relocated(FIXTURES / "transcripts/claude-code.jsonl", cold)
    )
    (tmp_path / "qwen").touch(0o755)
    (cold.root / ".cursor").mkdir()
    (cold.root / ".cursor/hooks.json").write_text("{")
    printed = command(cold, "install", "--all", code=1, PATH=tmp_path)
    assert "Connected claude, pi, qwen." in printed
    assert "hooks.json is malformed" in printed
    assert "import --from claude" in printed
    assert connected(cold.workspace) == ["claude", "pi", "qwen"]
    shutil.rmtree(cold.home / ".cursor")
    with mock.patch("typer.confirm"):
        command(cold, "install", "--all", PATH=tmp_path, terminal=True)
    assert cold.found("no rule for target")


@pytest.mark.parametrize("args", [[], ["claude", "--all"], ["--all", "--provider-config", "x"]])
def test_it_takes_one_host_or_all(cold, args):
    assert "--all" in command(cold, "install", *args, code=2)
    assert "--all" in command(cold, "uninstall", *args, code=2)


def test_uninstalling_all_finds_every_place_and_leaves_the_memories(project, tmp_path):
    commit_all(project.root)
    git(project.root, "worktree", "add", "-q", linked := tmp_path / "linked")
    project.memory.remember("the zebra crossing")
    for host in hosts.names():
        command(project, "install", host)
        command(project, "install", host, "--user")
    command(project, "install", "qwen", cwd=linked)
    command(project, "install", "qwen")
    command(project, "install", "gemini", "--user", GEMINI_CLI_HOME=tmp_path / "moved")
    command(project, "install", "claude", "--user", "--provider-config", tmp_path / "elsewhere.json")
    installed = naming_us(tmp_path)
    assert {"moved/.gemini/settings.json", "linked/.qwen/settings.json", "elsewhere.json"} <= set(installed)
    assert "Would remove" in command(project, "uninstall", "--all", "--dry-run")
    assert naming_us(tmp_path) == installed
    printed = command(project, "uninstall", "--all")
    assert f"remain in {project.folder}" in printed
    assert "`membrick projects erase PATH`" in printed
    assert naming_us(tmp_path) == []
    assert not (project.home / ".config").exists()
    assert project.contents() == ["the zebra crossing"]
    assert "no host is registered" in findings(project, "FAIL")


@pytest.mark.parametrize(
    ("host", "variable", "name"),
    [
        ("copilot", "COPILOT_HOME", "hooks/membrick.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/membrick.js"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/membrick.js"),
        ("qwen", "QWEN_HOME", "settings.json"),
    ],
)
def test_a_moved_folder_is_followed(cold, tmp_path, monkeypatch, host, variable, name):
    command(cold, "install", host, "--user", **{variable: tmp_path / "moved"})
    assert name in naming_us(tmp_path / "moved")
    assert naming_us(cold.home) == []
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert str(tmp_path / "moved") in findings(cold, "ok")
    command(cold, "uninstall", host, "--user", **{variable: tmp_path / "moved"})
    assert naming_us(tmp_path) == []


def test_clines_server_is_registered_in_its_moved_folder(project, tmp_path):
    project.run("install", "cline", env=project.env | {"CLINE_DATA_DIR": str(tmp_path / "moved")})
    assert "membrick" in json.loads((tmp_path / "moved/settings/cline_mcp_settings.json").read_text())["mcpServers"]


def test_a_user_install_is_named_by_uninstall_and_a_second_install_by_doctor(cold):
    command(cold, "install", "codex", "--user")
    assert "`membrick uninstall codex --user`" in command(cold, "uninstall", "codex")
    assert not findings(cold, "note")
    command(cold, "install", "codex")
    assert "`membrick uninstall codex`" in findings(cold, "note")
    assert not findings(cold, "FAIL")


def test_an_older_install_works_and_doctor_says_what_a_new_one_would_add(cold):
    command(cold, "install", "gemini")
    path = cold.root / ".gemini/settings.json"
    older = json.loads(path.read_text())
    del older["hooks"]["SessionStart"]
    path.write_text(json.dumps(older))
    assert "would add hooks.SessionStart" in findings(cold, "note")
    assert not findings(cold, "FAIL")
    del older["hooks"]["BeforeAgent"]
    path.write_text(json.dumps(older))
    assert "not fully registered" in findings(cold, "FAIL")


def test_codex_in_a_worktree_needs_the_main_checkouts_hooks_and_a_folder_in_both(cold, tmp_path):
    commit_all(cold.root)
    git(cold.root, "worktree", "add", "-q", linked := tmp_path / "linked")
    command(cold, "install", "codex")
    assert "--user" in findings(cold, "FAIL", linked)
    assert not findings(cold, "FAIL", cold.root)
    command(cold, "uninstall", "codex")
    command(cold, "install", "codex", cwd=linked)
    assert naming_us(tmp_path) == ["linked/.codex/config.toml", "shop/.codex/config.toml", "shop/.codex/hooks.json"]
    assert not findings(cold, "FAIL", linked)
    (cold.root / ".codex/hooks.json").rename(linked / ".codex/hooks.json")  # where Codex never looks
    assert "--user" in findings(cold, "FAIL", linked)
    command(cold, "uninstall", "codex", cwd=linked)
    assert naming_us(tmp_path) == []


def test_a_tracked_mcp_file_is_left_to_the_team(cold):
    team = cold.root / ".mcp.json"
    team.write_text(theirs := '{"mcpServers": {"membrick": {"command": "membrick", "args": ["serve", "claude"]}}}')
    commit_all(cold.root)
    command(cold, "install", "claude")
    personal = json.loads((cold.home / ".claude.json").read_text())["projects"][str(cold.root)]
    assert personal["mcpServers"]["membrick"]["command"] == MEMBRICK
    assert not findings(cold, "FAIL")
    command(cold, "uninstall", "claude")
    assert team.read_text() == theirs
    assert list(cold.home.iterdir()) == []


def test_our_entry_in_a_file_that_git_came_to_track_still_works_and_is_taken_out(cold):
    command(cold, "install", "claude")
    commit_all(cold.root)
    assert not findings(cold, "FAIL")
    assert ".claude.json" in findings(cold, "note")
    command(cold, "uninstall", "claude")
    assert naming_us(cold.root) == []


def test_cursor_is_asked_before_tools_only_where_there_is_a_guard(cold):
    command(cold, "install", "cursor")
    path = cold.root / ".cursor/hooks.json"
    assert json.loads(path.read_text())["version"] == 1
    assert "preToolUse" not in path.read_text()
    (cold.root / ".roo/hooks/PreToolUse.d").mkdir(parents=True)
    assert "would add hooks.preToolUse" in findings(cold, "note")
    command(cold, "install", "cursor")
    assert "preToolUse" in path.read_text()
    shutil.rmtree(cold.root / ".roo")
    command(cold, "uninstall", "cursor")
    assert not path.exists()


def test_git_stages_none_of_our_files_and_its_own_list_is_restored(cold):
    commit_all(cold.root)
    exclude = cold.root / ".git/info/exclude"
    exclude.parent.mkdir(exist_ok=True)
    exclude.write_bytes(theirs := b"# mine\r\n*.log")
    for host in hosts.names():
        assert "version control" not in command(cold, "install", host)
    git(cold.root, "add", "-A")
    assert not git(cold.root, "status", "--porcelain")
    command(cold, "uninstall", "--all")
    assert exclude.read_bytes() == theirs


def test_a_tracked_file_that_we_change_is_named(cold):
    (cold.root / ".qwen").mkdir()
    (cold.root / ".qwen/settings.json").write_text("{}")
    commit_all(cold.root)
    assert f"on this machine: {cold.root}/.qwen/settings.json" in command(cold, "install", "qwen")


def test_uninstalling_in_one_worktree_leaves_anothers_files_ignored(cold, tmp_path):
    commit_all(cold.root)
    git(cold.root, "worktree", "add", "-q", linked := tmp_path / "linked")
    for checkout in (cold.root, linked):
        command(cold, "install", "qwen", cwd=checkout)
    command(cold, "uninstall", "qwen")
    assert not git(linked, "status", "--porcelain")


def test_claude_code_has_our_server_in_a_later_worktree_and_doctor_says_if_it_has_not(cold, tmp_path):
    commit_all(cold.root)
    command(cold, "install", "claude")
    git(cold.root, "worktree", "add", "-q", linked := tmp_path / "linked")
    assert "membrick" in json.loads((cold.home / ".claude.json").read_text())["projects"][str(cold.root)]["mcpServers"]
    assert not findings(cold, "FAIL", linked)
    (cold.home / ".claude.json").unlink()
    assert "no memory tools" in findings(cold, "FAIL", linked)
    assert not findings(cold, "FAIL", cold.root)
