"""The commands of docs/tutorial.md, in its order."""

import json
import re
import shlex
import subprocess
from pathlib import Path
from urllib.request import urlopen

from support.git import git
from support.project import MEMBRICK

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
SAID = "please add a test for the invoice parser"


def commands():
    blocks = re.findall(r"(?s)```sh\n(.*?)```", PAGE.read_text())
    return [line.removeprefix("membrick ") for block in blocks for line in block.splitlines()]


def save_a_past_session(project):
    common = {"sessionId": "past", "cwd": str(project.root), "gitBranch": "main", "timestamp": "2026-03-01T09:30:00Z"}
    answer = [{"type": "text", "text": "The invoice parser now has a test for empty totals."}]
    lines = [
        common | {"type": "user", "message": {"content": SAID}},
        common | {"type": "assistant", "message": {"content": answer}},
    ]
    path = project.home / ".claude/projects/shop/past.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(map(json.dumps, lines)))


def first_page_of_the_viewer(project):
    with subprocess.Popen(
        [MEMBRICK, "ui", "--no-open"], cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True
    ) as viewer:
        try:
            return urlopen(viewer.stdout.readline().strip()).read().decode()
        finally:
            viewer.terminate()


def test_the_tutorial_leads_to_a_recall_and_a_rule_and_leaves_nothing(cold):
    git(cold.root, "init", "-qb", "main")
    save_a_past_session(cold)
    printed = {
        line: first_page_of_the_viewer(cold) if line == "ui" else cold.text(*shlex.split(line)) for line in commands()
    }
    assert "Healthy" in printed["status"]
    assert SAID in printed["sessions"]
    assert "8443" in printed["recall Which port does the staging proxy use"]
    assert printed["recall ok, carry on"] == ""
    assert "> Run the linter before each commit" in printed["brief"]
    assert "empty totals" in printed["brief"]
    assert f"> {SAID}" in printed["reflect"]
    assert SAID in printed["ui"]
    assert str(cold.root) in printed["projects"]
    assert [path.name for path in cold.root.iterdir()] == [".git"]
    assert cold.json("projects") == {"projects": []}
