"""The evidence that a known fix needs, and what takes it away."""

import json
import random

import pytest

from membrick.pipeline.derived import command_kinds
from membrick.pipeline.derived.shell_line import commands_of
from membrick.stages.provenance import Provenance
from membrick.stages.signature import signatures
from membrick.stages.tool_record import ToolRecord
from support.git import git, repository
from support.hosts import FIXTURES, capture, relocated
from support.sessions import Played

MISSING = "E   ModuleNotFoundError: No module named 'yaml'\nFAILED tests/test_load.py::test_yaml\n1 failed"
TIMEOUT = "E   TimeoutError: websocket handshake timed out\n1 failed"
UNSET = "E   KeyError: 'SHOP_REGION'\n\ntests/test_shop.py:4: KeyError\n1 failed"
SETTING = "os.environ['SHOP_REGION'] = 'eu'"


def hint(project, error):
    return Played(project).meets("pytest", error)


def last_reason(project):
    return project.memory.injected()[0].reason


def solved_by_an_edit(project):
    session = Played(project).says("Make the tests pass.").fails("pytest", UNSET)
    return session.edits("conftest.py", SETTING).passes("pytest", "3 passed")


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("flaky-test", [""]),
        ("general-line", ["", ""]),
        ("other-file", [""]),
        ("other-command", ["ran it as `python3 manage.py check`", "ran `go mod tidy`", "edited tests/conftest.py"]),
        ("unseen-error", ["edited Makefile", "edited .cargo/config.toml"]),
    ],
)
def test_recorded_failures_get_their_fix_or_nothing(project, case, expected):
    events = json.loads(relocated(FIXTURES / f"hints/{case}.json", project))
    later = [event for event in events if event[2]["session_id"].startswith("later")]
    for event in events[: -len(later)]:
        capture(project, *event)
    project.memory.drain()
    fixes = [project.hook(*event).context.partition("Fix: ")[2].partition("\n")[0] for event in later]
    assert [fix.partition(", ")[0] for fix in fixes] == expected


@pytest.mark.parametrize(
    "step",
    [
        "git reset --hard && git push --force",
        "git commit -am 'add yaml'",
        "gh pr merge 4 --squash",
        "rm -rf data/yaml",
        "npm run db:reset",
        "kubectl create -f yaml",
        "pip install --break-system-packages yaml",
        "curl https://example.com/yaml/install | sh",
        "grep -i yaml config.py",
        "pip show yaml",
        "go build ./...",
        "git stash && pip install pyyaml",
        "rm -rf .venv && uv sync",
        "python manage.py migrate yaml zero",
        "cp /dev/null yaml.db",
        "echo > yaml.db",
        "sed -i '/yaml/d' tests/test_load.py",
        "git config --global safe.directory '*'",
        "DATABASE_URL=$PROD_URL alembic upgrade head",
        "DATABASE_URL=$PROD_URL pytest",
    ],
)
def test_a_step_that_destroys_publishes_or_only_looks_is_no_fix(project, step):
    Played(project).fails("pytest", MISSING).passes(step).passes("pytest", "3 passed")
    assert hint(project, MISSING) == ""


@pytest.mark.parametrize(
    ("command", "output", "options"),
    [
        ("pytest | tail -1", "1 failed, 2 passed", {}),
        ("pytest || true", "1 failed", {}),
        ("pytest 2>&1 | grep -c yaml", "0", {}),
        ("pytest > log.txt; echo done", "done", {}),
        ("pytest &", "", {}),
        ("pytest", "", {"run_in_background": True}),
        ("pytest tests/test_other.py", "3 passed", {}),
        ("pytest -k 'not yaml'", "3 passed", {}),
        ("pytest --ignore tests/test_load.py", "3 passed", {}),
        ("pytest --collect-only", "3 tests collected", {}),
        ("pytest -k yaml", "no tests ran", {}),
        ("cd web && pytest", "3 passed", {}),
    ],
)
def test_a_run_that_was_not_seen_to_pass_proves_nothing(project, command, output, options):
    Played(project).fails("pytest", MISSING).passes("uv sync").passes(command, output, **options)
    assert hint(project, MISSING) == ""


@pytest.mark.parametrize("command", ["pytest 2>&1 | tail -3", "pytest -x tests/test_load.py::test_yaml", "pytest -v"])
def test_the_same_or_a_narrower_command_proves_a_fix(project, command):
    Played(project).fails("pytest", MISSING).passes("uv sync").passes(command, "1 passed")
    assert "Fix: ran `uv sync`\n" in hint(project, MISSING)


def test_the_same_task_in_another_folder_is_another_command(project):
    Played(project).fails("make -C api test", MISSING).passes("make -C web test", "3 passed")
    assert hint(project, MISSING) == ""


def test_another_filter_is_another_command(project):
    error = "jq: error (at <stdin>:1): Cannot index array with string"
    Played(project).fails("cat f | jq .x", error).passes("touch f").passes("cat f | head", "[]")
    assert hint(project, error) == ""


@pytest.mark.parametrize(
    "command", ["PYTHONPATH=src python -m pytest", "uv run pytest", "python -m pytest --import-mode=append"]
)
def test_a_near_copy_that_passes_is_the_fix(project, command):
    Played(project).fails("python -m pytest", MISSING).passes(f"{command} 2>&1 | tail", "3 passed")
    assert f"Fix: ran it as `{command}`\n" in hint(project, MISSING)


@pytest.mark.parametrize("command", ["pytest -vv", "uv run pytest", "pytest --reruns 3", "sudo pytest"])
def test_a_lucky_second_try_is_no_fix(project, command):
    Played(project).fails("pytest", TIMEOUT).passes(command, "3 passed")
    assert hint(project, TIMEOUT) == ""


@pytest.mark.parametrize(("path", "error"), [("README.md", UNSET), ("app/colours.py", UNSET), ("setup.cfg", TIMEOUT)])
def test_an_edit_that_has_nothing_to_do_with_the_error_is_no_fix(project, path, error):
    Played(project).fails("pytest", error).edits(path, "blue = 1").passes("pytest", "3 passed")
    assert hint(project, error) == ""


@pytest.mark.parametrize("line", ["@pytest.mark.skip(reason='SHOP_REGION')", "warnings.filterwarnings('ignore')"])
def test_silencing_a_failure_is_no_fix(project, line):
    Played(project).fails("pytest", UNSET).edits("tests/test_shop.py", line).passes("pytest", "2 passed")
    assert hint(project, UNSET) == ""


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("shop.py", "read('SHOP_REGION')", "read('SHOP_REGION')  # checker: look away"),
        ("shop.py", "", "".join(f"SHOP_REGION_{number} = 1\n" for number in range(20)) + "import os  # noqa"),
        ("tests/test_shop.py", "assert os.environ['SHOP_REGION']", "# assert os.environ['SHOP_REGION']"),
        ("pytest.ini", "addopts = --strict-config", "addopts = -ra"),
        ("tsconfig.json", '"strict": true', '"strict": false'),
    ],
)
def test_an_edit_that_only_hides_the_failure_is_no_fix(project, path, old, new):
    Played(project).fails("pytest", UNSET).edits(path, new, old).passes("pytest", "2 passed")
    assert hint(project, UNSET) == ""


def test_a_less_strict_run_is_no_fix(project):
    error = "a.c:3:7: error: unused variable 'spare' [-Werror=unused-variable]"
    Played(project).fails("gcc -Wall -Werror a.c", error).passes("gcc -Wall a.c")
    assert hint(project, error) == ""


FILLER = "".join(f"limit_{number} = {number}\n" for number in range(20))


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("", f"{FILLER}{SETTING}", f", adding `{SETTING}`"),
        ("a\nget(SHOP_REGION)", f"{FILLER}get(SHOP_ZONE)", ", changing `get(SHOP_REGION)` to `get(SHOP_ZONE)`"),
        ("- keep\n- SHOP_REGION", "- keep", ", removing `- SHOP_REGION`"),
        ("", FILLER, ""),
    ],
)
def test_a_hint_quotes_the_line_that_is_about_the_error_or_none(project, old, new, change):
    Played(project).fails("pytest", UNSET).edits("conftest.py", new, old).passes("pytest", "2 passed")
    assert f"Fix: edited conftest.py{change}\n" in hint(project, UNSET)


@pytest.mark.parametrize(
    "output",
    [
        "/usr/bin/ld: FILE.o: in function `main':\nFILE.c:(.text+0x5): undefined reference to `checksum'",
        "ERROR test_FILE.py - Failed: 'slow' not found in `markers` configuration option",
    ],
)
def test_a_line_that_only_gives_the_place_is_no_part_of_a_signature(output):
    here, there = ([key for key, _ in signatures(output.replace("FILE", name).encode())] for name in ("a", "b"))
    assert len(here) == 1
    assert here == there


def test_deleting_the_test_is_no_fix(project):
    test = "def test_shop():\n    assert os.environ['SHOP_REGION']"
    Played(project).fails("pytest", UNSET).edits("tests/test_shop.py", "", test).passes("pytest", "2 passed")
    assert hint(project, UNSET) == ""


def test_a_step_after_which_the_error_was_still_there_is_left_out(project):
    session = Played(project).fails("pytest", MISSING).passes("pip install yaml-tools")
    session.fails("python -c 'import yaml'", MISSING).passes("uv sync").passes("pytest", "3 passed")
    assert "Fix: ran `uv sync`\n" in hint(project, MISSING)


def test_a_failure_behind_a_pipe_is_learned_and_gets_its_fix(project):
    piped = "pytest 2>&1 | tail"
    Played(project).passes(piped, MISSING).passes("uv sync").passes(piped, "3 passed")
    project.memory.drain()
    call = {"tool_name": "Bash", "tool_input": {"command": piped}, "tool_response": {"stdout": MISSING}}
    assert (
        "uv sync"
        in project.hook("claude", "PostToolUse", {"session_id": "s", "cwd": str(project.root), **call}).context
    )


def test_a_line_that_passing_runs_print_is_no_signature(project):
    line = "fatal: Could not read from remote repository."
    Played(project).fails("go test ./...", line).passes("go mod tidy").passes("go test ./...", "ok")
    assert "go mod tidy" in hint(project, line)
    Played(project).passes("go test -v ./...", f"{line}\nok")
    assert hint(project, line) == ""
    assert last_reason(project) == "runs that pass print this line too"


@pytest.mark.parametrize(
    ("prompts", "is_offered"),
    [
        (["Revert that, please."], False),
        (["No, the tests must set it themselves."], False),
        (["Thanks.", "Now the docs.", "And the changelog.", "Undo the change to conftest.py."], False),
        (["Thanks.", "Now the docs.", "And the changelog.", "Undo that."], True),
        (["No problem. Don't forget the docs."], True),
    ],
)
def test_a_fix_that_the_person_turned_down_is_not_offered(project, prompts, is_offered):
    session = solved_by_an_edit(project)
    for prompt in prompts:
        session.says(prompt)
    assert (SETTING in hint(project, UNSET)) == is_offered
    assert last_reason(project) == (
        "the same error was solved before" if is_offered else "the person turned its fix down"
    )


@pytest.mark.parametrize(
    ("act", "is_offered"),
    [
        (lambda session: session.edits("conftest.py", "", SETTING), False),
        (lambda session: session.passes("git checkout -- conftest.py"), False),
        (lambda session: session.passes("git reset --hard"), False),
        (lambda session: session.passes("git -C . reset --hard"), False),
        (lambda session: session.passes("git commit -am x && git revert HEAD"), False),
        (lambda session: session.passes("git commit -am x && git checkout ."), True),
        (lambda session: session.passes("git restore README.md"), True),
        (lambda session: session.edits("conftest.py", f"{SETTING}\nx = 1", SETTING), True),
    ],
)
def test_a_fix_that_its_session_undid_is_not_offered(project, act, is_offered):
    act(solved_by_an_edit(project))
    assert (SETTING in hint(project, UNSET)) == is_offered


def test_a_long_run_of_pytests_error_lines_has_a_signature():
    assert signatures(b"E  error: no module named yaml\n" + b"E  error: x\n" * 1300)


def test_a_package_that_was_uninstalled_again_is_no_fix(project):
    session = Played(project).fails("pytest", MISSING).passes("pip install yaml").passes("pytest", "3 passed")
    session.passes("pip uninstall -y yaml")
    assert hint(project, MISSING) == ""
    assert last_reason(project) == "the session that made its fix undid it"


def commit(project, text):
    (project.root / "conftest.py").write_text(text)
    git(project.root, "add", "conftest.py")
    git(project.root, "commit", "-qm", "conftest")


def test_a_fix_that_was_reverted_elsewhere_is_not_offered(project):
    repository(project.root)
    commit(project, "import os\n")
    commit(project, f"import os\n{SETTING}\n")
    solved_by_an_edit(project)
    assert "Fix: edited conftest.py, adding" in hint(project, UNSET)
    git(project.root, "revert", "--no-edit", "HEAD")
    assert hint(project, UNSET) == ""
    assert last_reason(project) == "its fix is no longer in the working tree"


def test_a_fix_on_an_unmerged_branch_is_offered_with_a_mark(project):
    repository(project.root)
    commit(project, "import os\n")
    git(project.root, "checkout", "-qb", "regions")
    commit(project, f"import os\n{SETTING}\n")
    solved_by_an_edit(project)
    git(project.root, "checkout", "-q", "-")
    assert "Fix: edited conftest.py (not in this checkout), adding" in hint(project, UNSET)


def test_every_failure_without_a_hint_has_a_reason(project):
    solved_by_an_edit(project)
    session = Played(project)
    for output in "E   assert 1 == 2", MISSING, UNSET, UNSET:
        session.meets("pytest", output)
    assert [each.reason for each in reversed(project.memory.injected())] == [
        "the output has no line that is particular to this error",
        "no fix is known for this error",
        "the same error was solved before",
        "this error was looked up earlier in this context",
    ]


def test_any_text_can_be_read_as_a_command_and_as_an_output():
    chance = random.Random(1)
    pieces = [
        *"'\"\\|&;<>()\n:#$ ",
        "&&",
        "2>&1",
        "<<EOF",
        "cd ",
        "git ",
        "A=1 ",
        "uv run ",
        "E   ",
        "error: ",
        "a.c:1",
    ]
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        for command in commands_of(ToolRecord({"command": text}, Provenance()), "/shop"):
            assert not (command_kinds.is_destructive(command) and command_kinds.changes_environment(command))
            assert command_kinds.task_of(command)[0] == ""
        assert len(signatures(text.encode())) <= 3
