import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import membrick
from membrick.cli.commands import build
from membrick.cli.mcp import tools
from membrick.config.defaults import DEFAULTS

TOP = Path(__file__).parents[2]


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*path, name)) if hasattr(command, "commands") else [(" ".join((*path, name)), command)]
        )


COMMANDS = dict(commands(typer.main.get_command(build())))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example(name):
    assert COMMANDS[name].help and f"membrick {name}" in COMMANDS[name].epilog


def test_each_setting_tool_and_public_method_is_in_the_docs():
    page = (TOP / "docs/settings.md").read_text()
    assert [
        f"{section}.{key}" for section, keys in DEFAULTS.items() for key in keys if f"`{section}.{key}`" not in page
    ] == []
    page = (TOP / "docs/commands.md").read_text()
    names = [*tools.TOOLS, *(name for name in dir(membrick.MemoryService) if not name.startswith("_"))]
    assert [name for name in names if f"`{name}(" not in page] == []


def test_the_readmes_python_example_runs(cold):
    (example,) = re.findall(r"```python\n(.*?)```", (TOP / "README.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], cwd=cold.root, env=cold.env, capture_output=True, text=True)
    assert "25 MB" in done.stdout, done.stderr
    assert Path(membrick.__file__).with_name("py.typed").exists()


def test_the_demo_recalls_and_leaves_nothing_behind(cold, tmp_path):
    (tmp_path / "tmp").mkdir()
    printed = cold.text("demo", env=cold.env | {"TMPDIR": str(tmp_path / "tmp")})
    assert (
        "[REDACTED:url-password]" in printed
        and "I set the timeout to 5" in printed
        and "footer" not in printed.partition("5. ")[2]
    )
    assert [path for path in tmp_path.rglob("*") if path.parent != tmp_path] == []


def test_doctor_makes_a_round_trip_that_leaves_no_memory(project):
    project.memory.remember("the only memory")
    project.run("install", "claude")
    report = project.json("doctor")
    assert report["healthy"] and report["checks"][-1]["check"] == "round trip"
    assert len(project.exported()) == 1 and b"probe_" not in project.on_disk()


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
