"""Any host's common tools under Cline's classic names and parameters, so that a script is written once."""

import json
import os

from membrick.cli.protocols.fields import as_text
from membrick.cli.protocols.tool_use import ToolUse
from membrick.stages.tool_record import EDIT, READ, RUN, WRITE


def as_classic(tool: ToolUse, root: str, cwd: str) -> dict[str, object]:
    """Convert any agent's tool call to Cline's classic `preToolUse` or `postToolUse` object, for users' hook scripts.

    All parameter values become strings. The scripts run in the workspace `root`, so if the agent's `cwd` is another
    folder, file paths are joined to `cwd`.
    """
    elsewhere = cwd and os.path.realpath(cwd) != root
    paths = [os.path.join(cwd, path) for path in tool.paths] if elsewhere else tool.paths
    name, common = _classic_name_and_parameters(tool, paths)
    body: dict[str, object] = {
        "toolName": name,
        "parameters": {key: _as_string(value) for key, value in tool.arguments.items()} | common,
        "hostToolName": tool.name,
        "hostParameters": tool.input.decode() if isinstance(tool.input, bytes) else tool.input,
    }
    if tool.outcome is not None:
        outcome = [_as_string(part) for part in tool.outcome.values() if part is not None]
        body |= {"result": "\n".join(outcome), "success": not tool.failed}
    return body


def _classic_name_and_parameters(tool: ToolUse, paths: list[str]) -> tuple[str, dict[str, str]]:
    """Return the name and the standard parameters that Cline's classic protocol has for this tool call.

    A tool that does not run a command or read, write or edit a file keeps its own name, and gets no parameters.
    """
    if tool.action == RUN:
        return "execute_command", {"command": "\n".join(tool.command_lines("input"))}
    where = _path_parameters(paths)
    if tool.action == READ:
        return "read_file", where
    if tool.action == WRITE:
        return "write_to_file", where | {"content": tool.written_text()}
    if tool.action != EDIT:
        return tool.name, {}
    if len(paths) == 1 and "\n*** Add File: " in tool.patch:
        added = (line[1:] for line in tool.patch.splitlines() if line.startswith("+"))
        return "write_to_file", where | {"content": "".join(f"{line}\n" for line in added)}
    diff = (
        tool.patch
        or as_text(tool.first("diff"))
        or "\n".join(_search_and_replace_block(old, new) for old, new in tool.replacements())
    )
    return "replace_in_file", where | {"diff": diff}


def _path_parameters(paths: list[str]) -> dict[str, str]:
    """Return the classic parameters `path`, the first of the paths or "", and `paths`, all of them as JSON."""
    return {"path": paths[0] if paths else "", "paths": json.dumps(paths)}


def _search_and_replace_block(old: str, new: str) -> str:
    """Return an edit from `old` to `new` text as a SEARCH/REPLACE block of Cline's `replace_in_file` tool."""
    return f"------- SEARCH\n{old}\n=======\n{new}\n+++++++ REPLACE"


def _as_string(value: object) -> str:
    """Return a value as a string: a string unchanged, bytes decoded, and anything else as JSON."""
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
