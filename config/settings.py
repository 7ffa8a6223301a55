"""The user's `config.toml`, the workspace's and the team's, validated.

A bad value is reported and passed over. But nothing may be stored past a privacy rule that cannot be read.
"""

import difflib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from membrick.config import team, user
from membrick.config.base import disk, tomltext
from membrick.config.base.errors import MembrickError
from membrick.config.defaults import DEFAULTS
from membrick.config.workspace import CONFIG, Workspace

_PRIVACY_TABLES = ("capture", "redact")
_PRIVACY_NAMES = [name for table in _PRIVACY_TABLES for name in (table, *DEFAULTS[table])]
_OTHER_HEADERS = tuple(f"[{table}" for table in DEFAULTS if table not in _PRIVACY_TABLES)
_TEAM_FILE_BYTES = 64 * 1024
_LIKENESS = 0.7  # of a misspelt name to the one that was meant


def _require_regular_expression(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Positive = Annotated[float, Field(gt=0, le=1e9)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Worker(_Section):
    autostart: bool
    idle_seconds: Annotated[float, Field(ge=0, le=1e9)]


class Queue(_Section):
    max_megabytes: Positive


class Recall(_Section):
    budget_ms: Annotated[float, Field(gt=0, le=60_000)]
    limit: Annotated[int, Field(ge=0, le=20)]
    tool_preview: bool
    brief: bool
    hints: bool
    notice: bool = True


class Semantic(_Section):
    enabled: bool
    model: Annotated[str, Field(min_length=1)]


class Capture(_Section):
    ignore_tools: list[str]
    ignore_paths: list[str]


class Redact(_Section):
    patterns: list[Annotated[str, AfterValidator(_require_regular_expression)]]
    emails: bool


class Backup(_Section):
    automatic: bool


class Retention(_Section):
    tool_days: Positive | None
    max_megabytes: Positive | None


class Settings(_Section):
    worker: Worker
    queue: Queue
    recall: Recall
    semantic: Semantic
    capture: Capture
    redact: Redact
    backup: Backup
    retention: Retention


class Loaded(NamedTuple):
    """`problems` has a line for each thing that could not be used. `broken_rule` is the first that is about privacy."""

    settings: Settings
    problems: list[str]
    broken_rule: str


class _File:
    """What can be used of one file."""

    def __init__(self, name: str, path: str | None, *, follow_links: bool = False) -> None:
        self.tables: dict[str, Any] = {}
        self.problems: list[str] = []
        self.broken_rules: list[str] = []
        self.found = path is not None and os.path.lexists(path)
        if path is None or not self.found:
            return
        try:
            document = tomltext.parse(Path(path).read_bytes() if follow_links else disk.read(path) or b"")
        except (OSError, MembrickError) as error:
            self._report(f"{name} cannot be read: {getattr(error, 'cause', error)}", about_privacy=True)
            return
        if document.error:
            about_privacy = any(map(_may_hold_a_rule, document.broken))
            self._report(f"{name} has a table that cannot be read: {document.error}", about_privacy=about_privacy)
        self.tables = document.tables
        try:
            _merged(self.tables)
        except ValidationError as error:
            for fault in reversed(error.errors()):  # backwards, so that list positions stay valid
                self._drop(
                    name, fault["loc"], "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
                )

    def _drop(self, name: str, place: tuple[int | str, ...], why: str) -> None:
        """Removes a bad value from the tables, and reports it."""
        *path, last = place
        holder: Any = self.tables
        for step in path:
            holder = holder[step]
        value = holder.pop(last)
        names = [*map(str, place), *(value if isinstance(value, dict) else ())]
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:]
        self._report(f"{name}: {key} is ignored: {why}", about_privacy=any(map(_is_like_a_privacy_name, names)))

    def _report(self, problem: str, *, about_privacy: bool) -> None:
        self.problems.append(problem)
        if about_privacy:
            self.broken_rules.append(problem)


class _TeamFile(_File):
    """What can be used of a team's file: the lists of privacy rules, which can only add to the person's."""

    def __init__(self, path: str) -> None:
        is_small = disk.size(path) <= _TEAM_FILE_BYTES
        super().__init__(path, path if is_small else None)
        if not is_small:
            self._report(f"{path} is larger than {_TEAM_FILE_BYTES // 1024} KiB", about_privacy=True)
        for name, table in self.tables.items():
            for key in [key for key, value in table.items() if not _is_list_of_rules(name, value)]:
                del table[key]
                why = "a team may only add to the lists under [capture] and [redact]"
                self._report(f"{path}: {name}.{key} is ignored: {why}", about_privacy=False)


def _is_list_of_rules(table: str, value: object) -> bool:
    return table in _PRIVACY_TABLES and isinstance(value, list)


def team_problems(path: str) -> list[str]:
    """A line for each thing in a team's settings that cannot be used."""
    return _TeamFile(path).problems


def load(workspace: Workspace, *, team_files: Sequence[str] = ()) -> Loaded:
    """The user's, the workspace's and the team's settings, merged, with what could not be used.

    `team_files` count even while the team is switched off.
    """
    path = user.settings_file()
    users = _File(str(path), path, follow_links=True)  # dotfiles are often linked into place
    own = _File(CONFIG, workspace.in_force(CONFIG))
    _leave_for_workers(workspace, users, path)
    teams = list(map(_TeamFile, dict.fromkeys([*team.config_files(workspace), *team_files])))
    files = [own, users, *teams]
    settings = _merged(users.tables, own.tables, *(file.tables for file in teams))
    problems = [problem for file in files for problem in file.problems]
    return Loaded(settings, problems, next((rule for file in files for rule in file.broken_rules), ""))


def load_for_storing(workspace: Workspace) -> Loaded:
    """The settings that storing must obey.

    A worker with no HOME also stores what hooks with one have queued, so it takes on that user's `[redact]`.
    """
    loaded = load(workspace)
    left = disk.read_state(_user_rules_path(workspace))
    if not left or left.get("path") == user.settings_file():
        return loaded
    own = _File(CONFIG, workspace.in_force(CONFIG)).tables.get("redact", {})
    in_force = loaded.settings.redact
    try:
        theirs = _merged({"redact": left.get("redact")}, {"redact": own}).redact
    except ValidationError:
        return loaded._replace(broken_rule=f"{_user_rules_path(workspace)} is damaged")
    both = Redact(patterns=_join_lists(in_force.patterns, theirs.patterns), emails=in_force.emails or theirs.emails)
    settings = loaded.settings.model_copy(update={"redact": both})
    return Loaded(settings, loaded.problems, loaded.broken_rule or str(left.get("broken_rule", "")))


def _user_rules_path(workspace: Workspace) -> str:
    """Where hooks leave the user's `[redact]` for a worker with no HOME."""
    return f"{workspace.state}/user-rules.json"


def _leave_for_workers(workspace: Workspace, users: _File, path: str | None) -> None:
    """Keeps that copy of the user's `[redact]` up to date."""
    rules = {"path": path, "redact": users.tables.get("redact", {}), "broken_rule": "".join(users.broken_rules[:1])}
    with suppress(OSError, MembrickError):  # a read-only workspace stores nothing
        if path is None or not workspace.exists():
            return
        left = disk.read_state(_user_rules_path(workspace))
        if users.found and left != rules:
            disk.write_state(_user_rules_path(workspace), rules)
        elif not users.found and left.get("path") == path:
            disk.remove(_user_rules_path(workspace))


def _merged(*files: dict[str, Any]) -> Settings:
    """Validates the files' tables over the defaults. A later file wins, except that lists add up."""
    merged: dict[str, Any] = dict(DEFAULTS)
    for tables in files:
        for name, table in tables.items():
            earlier = merged.get(name, {})
            merged[name] = _merge_table(earlier, table) if isinstance(table, dict) else table
    return Settings.model_validate(merged)


def _merge_table(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    lists = [key for key, value in later.items() if isinstance(value, list) and earlier.get(key)]
    return (
        earlier
        | later
        | {key: _join_lists(earlier[key], later[key]) for key in lists if isinstance(earlier[key], list)}
    )


def _join_lists(earlier: list[str], later: list[str]) -> list[str]:
    return [*earlier, *(item for item in later if item not in earlier)]


def _may_hold_a_rule(block: str) -> bool:
    """Whether text that does not parse may hold a privacy rule. It may, unless it is plainly another table."""
    words = regex.findall(r"\w+", regex.sub(r"#.*", "", block))
    return not block.lstrip().startswith(_OTHER_HEADERS) or any(map(_is_like_a_privacy_name, words))


def _is_like_a_privacy_name(name: str) -> bool:
    name = name.lower()
    return name.startswith("ignore") or bool(difflib.get_close_matches(name, _PRIVACY_NAMES, cutoff=_LIKENESS))
