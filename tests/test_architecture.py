"""The rules of the layout that import contracts cannot state."""

import ast
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from membrick.pipeline import derived
from membrick.pipeline.derived import upkeep

TOP = Path(__file__).parent.parent
SQL = re.compile(
    r"\b(SELECT .*FROM|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|CREATE (TABLE|INDEX))\b", re.DOTALL
)
# The ledger and opencode's history are other databases than the store.
MAY_HOLD_SQL = ("pipeline/store/", "pipeline/derived/", "pipeline/queue/", "cli/hosts/opencode/")


def nodes(*folders):
    for path in (path for folder in folders for path in (TOP / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            yield str(path.relative_to(TOP)), node


def is_sql(node):
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr in ("sql", "rows")
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(SQL.search(node.value))


def files_where(condition, *folders):
    return {path for path, node in nodes(*folders or ("cli", "config", "pipeline", "stages")) if condition(node)}


def test_sql_stands_only_in_the_store_and_the_derived_tables():
    with_sql = files_where(is_sql)
    assert "pipeline/store/writer.py" in with_sql
    assert {path for path in with_sql if not path.startswith(MAY_HOLD_SQL)} == set()


def test_only_the_store_reads_a_tool_record_back_from_text():
    readers = files_where(lambda node: isinstance(node, ast.Attribute) and node.attr == "details_from_text")
    assert readers == {"pipeline/store/migrations.py", "pipeline/store/writer.py"}


def test_recall_and_the_worker_know_the_persons_own_store_only_as_a_scope():
    named = files_where(lambda node: "notes_workspace" in (getattr(node, "id", ""), getattr(node, "attr", "")))
    assert "config/scopes.py" in named
    assert all(path.startswith(("config/", "pipeline/service/", "cli/commands/")) for path in named)


def test_commands_take_only_types_and_constants_from_behind_the_service():
    def calls_past_it(node):
        is_job = isinstance(node, ast.ImportFrom) and re.match(
            r"membrick.pipeline.service(?!.api|.results)", node.module
        )
        return is_job and any(alias.name.islower() for alias in node.names)

    assert files_where(calls_past_it, "cli") == set()


@pytest.fixture
def documented_table(tmp_path, monkeypatch):
    """The example module of docs/architecture.md, as if it stood in `derived/`."""
    page = next((TOP / "docs").rglob("architecture.md")).read_text()
    example = page.partition("## Adding a derived table")[2].partition("```python\n")[2].partition("```")[0]
    (tmp_path / "note_sizes.py").write_text(example)
    monkeypatch.setattr(derived, "__path__", [*derived.__path__, str(tmp_path)])
    upkeep.tables.cache_clear()
    yield
    upkeep.tables.cache_clear()


def test_one_module_adds_a_derived_table_to_a_store_that_is_in_use(project, documented_table):
    def sizes():
        with closing(sqlite3.connect(project.workspace.store)) as store:
            return store.execute("SELECT size FROM note_sizes").fetchall()

    project.run("remember", "Seven b")
    project.memory.drain()
    assert sizes() == [(7,)]
    project.memory.forget(matching="Seven")
    assert sizes() == []
