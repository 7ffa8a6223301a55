"""Known fixes and notes on files."""

from uuid import uuid4

import pytest

from membrick.stages.signature import signatures
from support.git import git, repository
from support.hosts import Agent

DOCSTRING = '    """Raises an error if the region is unknown."""'
USAGE = "ERROR: usage: pytest [options] [file_or_dir]\npytest: error: unrecognized arguments"
CAUSED = "During handling of the above exception, another exception occurred:\nRuntimeError: the shop cannot start"


def signature(output):
    return [key for key, _ in signatures(output.encode())]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "E   Detached: Instance <Invoice at 0x7f3a> is not bound to a Session\nFAILED a.py::t - x\n1 failed",
            "E   Detached: Instance <Invoice at 0x11ce> is not bound to a Session\nFAILED b/c.py::u - y\n3 failed",
        ),
        ("src/a.ts(3,9): error TS2304: Cannot find name 'z'.", "lib/b.tsx(40,1): error TS2304: Cannot find name 'z'."),
        ("bash: line 1: uv: command not found", "./ci.sh: line 12: uv: command not found"),
        ("E   KeyError: 'REGION'\n\ntests/a.py:4: KeyError", "FAILED tests/b.py::test_b - KeyError: 'REGION'"),
        ("OSError: no such file: '/home/a/shop/data/x.csv'", "OSError: no such file: '/srv/other/data/x.csv'"),
        (
            "a.c:(.text+0x1a): undefined reference to `pow'",
            "/usr/bin/ld: b.c:(.text+0x2): undefined reference to `pow'",
        ),
        (
            "ld: a.o:(.data+0x0): multiple definition of `level'; /tmp/ccHq7w.o:(.data+0x0): first defined here",
            "ld: b.o:(.data+0x0): multiple definition of `level'; /tmp/ccbrzw.o:(.bss+0x4): first defined here",
        ),
        (
            "'slow' not found in `markers`\nERROR test_a.py - Failed: 'slow' not found in `mark...",
            "'slow' not found in `markers`\nERROR test_bcd.py - Failed: 'slow' not found in `ma...",
        ),
        ("cmd/a.go:3:9: undefined: slog\nFAIL\tshop [build failed]", "b.go:71:2: undefined: slog"),
        ("Error: listen EADDRINUSE :::3000\n    at Server.x (node:net:1)", "Error: listen EADDRINUSE :::8080"),
        ("error: linker `cc` not found\nerror: could not compile `a`", "\x1b[31merror\x1b[0m: linker `cc` not found"),
    ],
)
def test_the_same_error_elsewhere_has_the_same_signature(one, other):
    assert signature(one)
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ModuleNotFoundError: No module named 'boto3'", "ModuleNotFoundError: No module named 'boto'"),
        ("Error: Cannot find module '@acme/ui'", "Error: Cannot find module '@acme/db'"),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "Error: connect ECONNREFUSED 127.0.0.1:6379"),
        ("a.c:1:10: fatal error: zlib.h: No such file", "a.c:1:10: fatal error: png.h: No such file"),
        ("Error: Cannot find module './a/util'", "Error: Cannot find module './b/util'"),
        (f"{DOCSTRING}\nE   KeyError: 'REGION'", f"{DOCSTRING}\nE   KeyError: 'ZONE'"),
        (f"KeyError: 'REGION'\n{CAUSED}", f"KeyError: 'ZONE'\n{CAUSED}"),
        (f"{USAGE}: --cov", f"{USAGE}: --timeout"),
        ("go: module a.test/x: not found", "go: module a.test/y: not found"),
        ("Error: request failed with status 404", "Error: request failed with status 500"),
    ],
)
def test_a_look_alike_has_another(one, other):
    assert signature(one)
    assert signature(one) != signature(other)


@pytest.mark.parametrize(
    "output",
    [
        "E   AssertionError: assert 1 == 2",
        f"{DOCSTRING}\nE   assert 1 == 2",
        "Exit code 1",
        "make: *** [all] Error 2",
        "TypeError: 'NoneType' object is not subscriptable",
        "panic: runtime error: index out of range [3] with length 2",
        "    a_test.go:9: 12:00:01 INFO retry error=none",
    ],
)
def test_what_any_failure_says_is_no_signature(output):
    assert signature(output) == []


def fail(agent, command, error):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "error": f"Exit code 1\n{error}"}
    return agent.send("PostToolUseFailure", tool_use_id=uuid4().hex, **fields)


def test_a_solved_error_gets_its_fix_once_until_it_is_forgotten(project):
    missing = "ImportError: no module named 'yaml'"
    unsolved = "OSError: the disk quota is exceeded"
    first = Agent(project, "claude", "first")
    first.say("Run the loader.")
    fail(first, "python load.py", missing)
    first.shell("pip install wrong-guess", "ok")
    fail(first, "python load.py", missing)
    first.shell("ls", "load.py")
    first.shell("uv add pyyaml", "ok")
    first.shell("python load.py 2>&1 | tail", "loaded")
    fail(first, "make backup", unsolved)
    first.answer("The yaml module comes from pyyaml, which I added.")
    project.memory.drain()
    later = Agent(project, "claude", "later")
    reply = fail(later, "python other.py", f'  File "/x/other.py", line 9\n{missing}')
    assert "Fix: ran `uv add pyyaml`\n" in reply.context
    assert "comes from pyyaml" in reply.context
    assert len(reply.context.encode()) <= 700
    assert len(reply.json["hookSpecificOutput"]) == 2
    assert fail(later, "python other.py", missing).json == {}
    assert fail(later, "make backup", unsolved).json == {}
    flow = project.tool({"stdout": missing, "exitCode": 1}, run="flow").context
    assert "uv add pyyaml" in flow
    assert flow.count("<membrick-memory>") == 1
    project.memory.forget(matching="uv add pyyaml")
    assert fail(Agent(project, "claude", "last"), "python other.py", missing).json == {}


def test_an_error_in_a_file_gets_the_edit_to_that_file(project):
    first = Agent(project, "claude", "first")
    fail(first, "make lint", "cli/clean.go:297:12: undefined: slog")
    for path, old, new in ("cli/clean.go", '\t"fmt"', '\t"log/slog"\n\t"fmt"'), ("README.md", "teh", "the"):
        edit = {"file_path": path, "old_string": old, "new_string": new}
        first.send("PostToolUse", tool_name="Edit", tool_use_id=uuid4().hex, tool_input=edit, tool_response={})
    first.shell("make lint", "0 issues")
    project.memory.drain()
    hint = fail(Agent(project, "claude", "later"), "make lint", "store/commit.go:37:10: undefined: slog").context
    assert 'Fix: edited cli/clean.go, adding `"log/slog"`\n' in hint
    assert "README" not in hint


def test_a_note_comes_with_the_first_look_at_its_file(project):
    project.memory.remember("Keep the row lock in billing/numbering.py.")
    agent = Agent(project, "claude", "s")

    def read(path):
        return agent.send("PostToolUse", tool_name="Read", tool_input={"file_path": path}, tool_response="text").context

    assert read("app/reports/numbering.py") == ""
    assert "row lock" in read("app/billing/numbering.py")
    assert read(f"{project.root}/app/billing/numbering.py") == ""
    assert [each.trigger for each in project.memory.injected()] == ["file"]
    project.configure(recall="hints = false")
    agent.session = "another"
    assert read("app/billing/numbering.py") == ""


def read_file(project, path):
    call = {"tool_name": "Read", "tool_input": {"file_path": path}, "tool_response": "text"}
    return Agent(project, "claude", uuid4().hex).send("PostToolUse", **call).context


def test_the_oldest_of_many_notes_still_comes_with_its_file(project):
    texts = [f"Note {at} on " + ", ".join(f"app/part{at}/{name}.py" for name in "abcd") for at in range(600)]
    for at, text in enumerate(texts):
        project.queue("note", at=1_700_000_000_000 + at, text=text)
    project.memory.drain()
    assert "Note 0 on" in read_file(project, "app/part0/d.py")


def test_notes_that_do_not_fit_are_counted(project):
    for number in range(4):
        project.memory.remember(f"Point {number} about app/tax.py. " + "It is a long one. " * 12)
    hint = read_file(project, "app/tax.py")
    assert "(search finds 3 more)" in hint
    assert len(hint.encode()) <= 700


def test_a_note_follows_its_file_through_a_rename(project):
    repository(project.root)
    (project.root / "numbering.py").write_text("lock = 1\n")
    git(project.root, "add", "numbering.py")
    git(project.root, "commit", "-qm", "add")
    project.memory.remember("Keep the row lock in numbering.py.")
    git(project.root, "mv", "numbering.py", "sequence.py")
    git(project.root, "commit", "-qm", "rename")
    project.memory.drain()
    assert "Keep the row lock in sequence.py" in read_file(project, "sequence.py")


def test_the_persons_own_note_comes_with_its_file(project):
    project.run("remember", "--user", "I never edit poetry.lock by hand.")
    assert "never edit" in read_file(project, "poetry.lock")
