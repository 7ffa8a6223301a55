"""`config.toml`, validated. A bad value never stops capture: its default applies and the problem is reported."""

import tomllib
from typing import Annotated, Any

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from membrick.config.base import disk, jsontext
from membrick.config.base.errors import MembrickError
from membrick.config.defaults import DEFAULTS
from membrick.config.workspace import Workspace


def _compiles(pattern: str) -> str:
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


class Semantic(_Section):
    enabled: bool
    model: Annotated[str, Field(min_length=1)]


class Capture(_Section):
    ignore_tools: list[str]
    ignore_paths: list[str]


class Redact(_Section):
    patterns: list[Annotated[str, AfterValidator(_compiles)]]
    emails: bool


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
    retention: Retention


def load(workspace: Workspace) -> tuple[Settings, list[str]]:
    """The settings in force, and one line for each thing in the file that could not be used."""
    try:
        text = jsontext.decode(disk.read(workspace.config) or b"")
        given = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError, OSError, MembrickError) as error:
        return Settings.model_validate(DEFAULTS), [f"config.toml cannot be read, so every default applies: {error}"]
    try:
        return _over_defaults(given), []
    except ValidationError as error:
        faults = error.errors()
    for fault in reversed(faults):  # backwards, so that list positions stay valid
        *path, last = fault["loc"]
        holder: Any = given
        for step in path:
            holder = holder[step]
        del holder[last]
    return _over_defaults(given), [_describe(fault["loc"], fault["type"], fault["msg"]) for fault in faults]


def _over_defaults(given: dict[str, Any]) -> Settings:
    tables = {name: DEFAULTS.get(name, {}) | table for name, table in given.items() if isinstance(table, dict)}
    return Settings.model_validate(DEFAULTS | given | tables)


def _describe(place: tuple[int | str, ...], kind: str, message: str) -> str:
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:]
    return f"config.toml: {key} is ignored: {'no such setting' if kind == 'extra_forbidden' else message}"
