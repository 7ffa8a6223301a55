import re
import subprocess
import sys
from pathlib import Path

import pytest

import membrick
from membrick.cli.mcp import tools
from membrick.config.defaults import DEFAULTS
from support import reference

TOP = Path(__file__).parents[2]


COMMANDS = {
    each.command_path.removeprefix("membrick "): each.command
    for each in reference.contexts()
    if not hasattr(each.command, "commands")
}
PRINT_NO_DATA = {
    *"install uninstall enable disable demo ui pin unpin hide restore hook serve worker".split(),
    *("queue retry", "queue discard", "scripts allow", "scripts deny"),
    *("rules keep", "rules drop", "team on", "team off"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_describes_itself_and_its_arguments(name):
    command = COMMANDS[name]
    assert command.help
    assert f"membrick {name}" in command.epilog
    assert all(each.help and (each.metavar or each.is_flag) for each in command.params)
    assert any("--json" in each.opts for each in command.params) == (name not in PRINT_NO_DATA)


@pytest.mark.parametrize("columns", ["40", "200"])
def test_the_reference_is_the_real_help(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    assert reference.PAGE.read_text() == reference.text(), "Run `make docs`."


def test_help_comes_however_it_is_asked_for(cold):
    assert cold.text("help") == cold.text("-h")
    printed = cold.text("help", "search")
    assert printed.startswith("Usage: membrick search [OPTIONS] QUERY...\n")
    assert printed == cold.text("search", "-h")
    assert "--prometheus" in cold.text("help", "queue", "status")


def test_text_needs_no_quotes_and_an_id_only_its_start(cold):
    note = cold.json("remember", "use", "pnpm")
    assert note["content"] == "use pnpm"
    assert cold.json("show", note["id"][:4]) == note
    assert cold.text("pin", note["id"][:4]) == f"Pinned {note['id']}\n"
    cold.memory.remember("The retry policy is three tries.")
    assert "three tries" in cold.text("search", "retry", "policy")


def test_a_query_may_look_like_short_options(cold):
    for flag in ("-pthread", "-pthread -ffunction-sections"):
        cold.memory.remember(f"Link with {flag}")
    assert len(cold.json("search", "-pthread")["results"]) == 2
    assert len(cold.json("search", "-ffunction-sections", "-pthread", "-n1")["results"]) == 1
    assert "Link with" in cold.text("recall", "- what do we link with, -pthread?")


def test_times_are_local_for_people_and_utc_in_json(cold):
    cold.memory.import_lines(['{"source": "a", "content": "Deploy at night", "created_at": "2026-03-02T17:00:00Z"}'])
    cold.memory.backup()
    cold.queue(prompt="hello")
    (queued,) = Path(cold.workspace.inbox).iterdir()
    queued.write_bytes(b"not an event")
    cold.memory.drain()
    east = cold.env | {"TZ": "CST-8"}
    assert "2026-03-03 01:00 CST" in cold.text("list", env=east)
    assert cold.json("list", env=east)["results"][0]["created_at"] == "2026-03-02T17:00:00Z"
    for command in ("queue status", "queue dead", "status", "recall --explain what did we do yesterday?"):
        printed = cold.text(*command.split(), env=east)
        assert re.search(r"\d\d:\d\d CST", printed), printed
        assert not re.search(r"\d\d:\d\dZ", printed), printed


def test_each_link_in_the_docs_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    broken = []
    for page in [TOP / "README.md", *TOP.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_each_setting_tool_and_public_method_is_in_the_docs():
    page = (TOP / "docs/settings.md").read_text()
    assert [
        f"{section}.{key}" for section, keys in DEFAULTS.items() for key in keys if f"`{section}.{key}`" not in page
    ] == []
    page = (TOP / "docs/commands.md").read_text() + (TOP / "docs/python.md").read_text()
    names = [*tools.TOOLS, *(name for name in dir(membrick.MemoryService) if not name.startswith("_"))]
    assert [name for name in names if f"`{name}(" not in page] == []
    assert [name for name in membrick.__all__ if f"`{name}`" not in page] == []


def test_the_readmes_python_example_runs(cold):
    (example,) = re.findall(r"```python\n(.*?)```", (TOP / "README.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], cwd=cold.root, env=cold.env, capture_output=True, text=True)
    assert "25 MB" in done.stdout, done.stderr
    assert Path(membrick.__file__).with_name("py.typed").exists()


def test_the_demo_recalls_and_leaves_nothing_behind(cold, tmp_path):
    (tmp_path / "tmp").mkdir()
    printed = cold.text("demo", env=cold.env | {"TMPDIR": str(tmp_path / "tmp")})
    assert "[REDACTED:url-password]" in printed
    assert 'For "ok, continue" it is given nothing' in printed
    quoted = re.findall(r"^> .*", (TOP / "README.md").read_text(), re.MULTILINE)
    assert quoted
    assert [line for line in quoted if line not in printed] == []
    assert [path for path in tmp_path.rglob("*") if path.parent != tmp_path] == []


def test_doctor_makes_a_round_trip_that_leaves_no_memory(project):
    project.memory.remember("the only memory")
    project.run("install", "claude")
    report = project.json("doctor")
    assert report["healthy"]
    assert report["checks"][-1]["check"] == "round trip"
    assert len(project.exported()) == 1
    assert b"probe_" not in project.on_disk()


def test_reading_an_unused_workspace_creates_nothing_and_errors_have_their_exit_codes(cold):
    for command in (
        ["search", "--force"],
        ["list"],
        ["export"],
        ["queue", "status"],
        ["queue", "drain"],
        ["recall", "x"],
    ):
        cold.run(*command)
    assert not cold.folder.exists()
    assert cold.text("--version") == f"membrick {membrick.__version__}\n"
    assert cold.json("--root", cold.home, "queue", "status")["workspace"] == str(cold.home)
    assert cold.run("list", "--root", "/no/such/folder", code=1).stderr.count(b"\n") == 1
    cold.run("install", "nohost", code=2)
    assert "Example" in cold.text("hook", "--help")


def test_status_tells_what_to_do_first_and_then_what_there_is(cold):
    assert "membrick install --all" in cold.text("status")
    assert not cold.folder.exists()
    cold.configure().run("install", "claude")
    cold.memory.remember("a note")
    cold.memory.backup()
    rows = dict(row.split(None, 1) for row in cold.text("status", env=cold.env | {"TZ": "SGT-8"}).splitlines())
    assert list(rows) == ["Healthy", "hosts", "memories", "queue", "model", "backup"]
    assert rows["hosts"] == "claude"
    assert rows["memories"].startswith("1 (")
    assert " SGT, of 1 " in rows["backup"]
    report = cold.json("status")
    assert report["hosts"] == ["claude"]
    assert report["store"]["memories"] == 1
    assert report["model"]["in_use"] is False
