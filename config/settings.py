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
_MISSPELLING_SIMILARITY = 0.7  # of a misspelt name to the one that was meant


def _require_regular_expression(pattern: str) -> str:
    """Return `pattern` unchanged if it compiles as a regular expression, and raise ValueError otherwise."""
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Positive = Annotated[float, Field(gt=0, le=1e9)]


class _Section(BaseModel):
    """The base of the settings models, which are frozen and refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Worker(_Section):
    """The `[worker]` settings: whether hooks start a worker, and how long it stays when idle."""

    autostart: bool
    idle_seconds: Annotated[float, Field(ge=0, le=1e9)]


class Queue(_Section):
    """The `[queue]` settings: how large the queue of events may grow."""

    max_megabytes: Positive


class Recall(_Section):
    """The `[recall]` settings: what context agents are given, and how long a hook may take to find it."""

    budget_ms: Annotated[float, Field(gt=0, le=60_000)]
    limit: Annotated[int, Field(ge=0, le=20)]
    tool_preview: bool
    brief: bool
    hints: bool
    notice: bool = True


class Semantic(_Section):
    """The `[semantic]` settings: whether to search by meaning, and with which embedding model."""

    enabled: bool
    model: Annotated[str, Field(min_length=1)]


class Capture(_Section):
    """The `[capture]` settings: the tools and paths whose calls are not stored."""

    ignore_tools: list[str]
    ignore_paths: list[str]


class Redact(_Section):
    """The `[redact]` settings: what is removed from stored text besides credentials."""

    patterns: list[Annotated[str, AfterValidator(_require_regular_expression)]]
    emails: bool


class Backup(_Section):
    """The `[backup]` settings: whether backups are made automatically."""

    automatic: bool


class Retention(_Section):
    """The `[retention]` settings: how long tool calls are kept, and how large the store may grow. None is no limit."""

    tool_days: Positive | None
    max_megabytes: Positive | None


class Settings(_Section):
    """All validated settings, with one field for each table of `config.toml`."""

    worker: Worker
    queue: Queue
    recall: Recall
    semantic: Semantic
    capture: Capture
    redact: Redact
    backup: Backup
    retention: Retention


class Loaded(NamedTuple):
    """The merged settings, with what was wrong in their files.

    `problems` has a line for each thing that could not be used. `broken_rule` is the first such line that is about
    privacy, or "".
    """

    settings: Settings
    problems: list[str]
    broken_rule: str


class _SettingsFile:
    """One settings file: its valid `tables`, its `problems`, and those about privacy again in `broken_rules`."""

    def __init__(self, name: str, path: str | None, *, follow_links: bool = False) -> None:
        """Read and validate the settings file at `path`; a missing file or None gives no tables.

        `name` labels the file in error messages.
        """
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
                why = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
                self._drop(name, fault["loc"], why)

    def _drop(self, name: str, key_path: tuple[int | str, ...], why: str) -> None:
        """Remove an invalid value from the parsed settings, and record the problem "NAME: KEY is ignored: WHY".

        `key_path` holds the keys and list indexes that lead to the value, and `name` is the file's display name.
        """
        *path, last = key_path
        holder: Any = self.tables
        for step in path:
            holder = holder[step]
        value = holder.pop(last)
        names = [*map(str, key_path), *(value if isinstance(value, dict) else ())]
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key_path)[1:]
        self._report(f"{name}: {key} is ignored: {why}", about_privacy=any(map(_is_like_a_privacy_name, names)))

    def _report(self, problem: str, *, about_privacy: bool) -> None:
        """Add `problem` to `problems`; if `about_privacy`, also to `broken_rules`, which blocks all storing."""
        self.problems.append(problem)
        if about_privacy:
            self.broken_rules.append(problem)


class _TeamFile(_SettingsFile):
    """A team's settings file, of which only the lists of privacy rules count. They can only add to the person's."""

    def __init__(self, path: str) -> None:
        """Read the team's settings file unless it is too large, keeping only lists under `[capture]` and `[redact]`.

        Every other setting is dropped and reported in `problems`.
        """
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
    """Return whether a setting is a list under `[capture]` or `[redact]`, the only kind that a team may set."""
    return table in _PRIVACY_TABLES and isinstance(value, list)


def team_problems(path: str) -> list[str]:
    """Return a line for each thing that cannot be used in the team's settings file at `path`."""
    return _TeamFile(path).problems


def load(workspace: Workspace, *, team_files: Sequence[str] = ()) -> Loaded:
    """Read and merge the user's, the workspace's and the team's settings, and list what could not be used.

    `team_files` are paths of further team settings, which count even while the team is switched off.
    It also refreshes the workspace's copy of the user's `[redact]`.
    """
    path = user.settings_file()
    user_file = _SettingsFile(str(path), path, follow_links=True)  # dotfiles are often linked into place
    own = _SettingsFile(CONFIG, workspace.settings_path(CONFIG))
    _save_user_rules(workspace, user_file, path)
    teams = list(map(_TeamFile, dict.fromkeys([*team.config_files(workspace), *team_files])))
    files = [own, user_file, *teams]
    settings = _merged(user_file.tables, own.tables, *(file.tables for file in teams))
    problems = [problem for file in files for problem in file.problems]
    broken_rule = next((rule for file in files for rule in file.broken_rules), "")
    return Loaded(settings, problems, broken_rule)


def load_for_storing(workspace: Workspace) -> Loaded:
    """Return the merged settings to use when storing, plus any user-level `[redact]` rules that hooks have saved.

    A worker with no HOME cannot read the user's settings, but must apply their rules to the events that hooks queued.
    """
    loaded = load(workspace)
    saved = disk.read_state(_user_rules_path(workspace))
    if not saved or saved.get("path") == user.settings_file():
        return loaded
    own = _SettingsFile(CONFIG, workspace.settings_path(CONFIG)).tables.get("redact", {})
    in_force = loaded.settings.redact
    try:
        theirs = _merged({"redact": saved.get("redact")}, {"redact": own}).redact
    except ValidationError:
        return loaded._replace(broken_rule=f"{_user_rules_path(workspace)} is damaged")
    both = Redact(patterns=_join_lists(in_force.patterns, theirs.patterns), emails=in_force.emails or theirs.emails)
    settings = loaded.settings.model_copy(update={"redact": both})
    return Loaded(settings, loaded.problems, loaded.broken_rule or str(saved.get("broken_rule", "")))


def _user_rules_path(workspace: Workspace) -> str:
    """Return the path of the file in which hooks save the user's `[redact]` settings for a worker with no HOME."""
    return f"{workspace.state}/user-rules.json"


def _save_user_rules(workspace: Workspace, user_file: _SettingsFile, path: str | None) -> None:
    """Save the user's `[redact]` settings in the workspace for a worker with no HOME, or remove a stale copy.

    `path` is where the user's settings file is, or None if this process has no HOME.
    """
    rules = {
        "path": path,
        "redact": user_file.tables.get("redact", {}),
        "broken_rule": "".join(user_file.broken_rules[:1]),
    }
    with suppress(OSError, MembrickError):  # a read-only workspace stores nothing
        if path is None or not workspace.exists():
            return
        saved = disk.read_state(_user_rules_path(workspace))
        if user_file.found and saved != rules:
            disk.write_state(_user_rules_path(workspace), rules)
        elif not user_file.found and saved.get("path") == path:
            disk.remove(_user_rules_path(workspace))


def _merged(*files: dict[str, Any]) -> Settings:
    """Merge the tables of settings files over the defaults, and return them validated, or raise ValidationError.

    A later file wins, except that lists add up.
    """
    merged: dict[str, Any] = dict(DEFAULTS)
    for tables in files:
        for name, table in tables.items():
            earlier = merged.get(name, {})
            merged[name] = _merge_table(earlier, table) if isinstance(table, dict) else table
    return Settings.model_validate(merged)


def _merge_table(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Return two versions of a settings table as one, in which `later` wins, except that lists are joined."""
    lists = [key for key, value in later.items() if isinstance(value, list) and earlier.get(key)]
    joined = {key: _join_lists(earlier[key], later[key]) for key in lists if isinstance(earlier[key], list)}
    return earlier | later | joined


def _join_lists(earlier: list[str], later: list[str]) -> list[str]:
    """Return the items of `earlier`, followed by those of `later` that `earlier` lacks."""
    return [*earlier, *(item for item in later if item not in earlier)]


def _may_hold_a_rule(block: str) -> bool:
    """Return True if an unparsable block of TOML might contain a privacy rule (`[capture]` or `[redact]`).

    Return False only if it starts with another known table's header and no word resembles a privacy setting's name.
    """
    words = regex.findall(r"\w+", regex.sub(r"#.*", "", block))
    return not block.lstrip().startswith(_OTHER_HEADERS) or any(map(_is_like_a_privacy_name, words))


def _is_like_a_privacy_name(name: str) -> bool:
    """Return whether `name` is `capture`, `redact` or one of their settings, or looks like a misspelling of one."""
    name = name.lower()
    return name.startswith("ignore") or bool(
        difflib.get_close_matches(name, _PRIVACY_NAMES, cutoff=_MISSPELLING_SIMILARITY)
    )
