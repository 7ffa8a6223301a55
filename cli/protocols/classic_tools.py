"""Any host's common tools under Cline's classic names and parameters, so that a script is written once."""

import json
import os

from membrick.cli.protocols.call import ToolUse, as_dict, as_text

_COMMAND = ("bash", "shell", "run_shell_command", "run_commands", "run_command", "exec_command", "execute_command")
_READ = ("read", "read_file", "read_files")
_WRITE = ("write", "write_file", "write_to_file", "create_file")
_EDIT = ("edit", "multiedit", "edit_file", "editor", "replace", "replace_in_file", "apply_diff")


def as_classic(tool: ToolUse, root: str, cwd: str) -> dict[str, object]:
    """The body of a `preToolUse` or `postToolUse` object. Classic parameters are all strings."""
    own = tool.input.decode() if isinstance(tool.input, bytes) else tool.input
    given = own if isinstance(own, dict) else {"input": own}
    given = {key: _unpacked(key, value) for key, value in given.items()}
    name, common = _common(tool.name, given)
    if common.get("path") and cwd and os.path.realpath(cwd) != root:
        paths = [os.path.join(cwd, path) for path in json.loads(common["paths"])]  # scripts run in the root
        common |= _where(paths)
    parameters = {key: _string(value) for key, value in given.items()} | common
    body: dict[str, object] = {
        "toolName": name,
        "parameters": parameters,
        "hostToolName": tool.name,
        "hostParameters": own,
    }
    if tool.outcome is not None:
        outcome = [_string(part) for part in tool.outcome.values() if part is not None]
        body |= {"result": "\n".join(outcome), "success": tool.outcome.get("error") is None and not tool.failed}
    return body


def _common(name: str, given: dict[str, object]) -> tuple[str, dict[str, str]]:
    def first(*keys: str) -> object:
        return next((given[key] for key in keys if given.get(key) is not None), "")

    kind, path = name.lower(), first("path", "file_path", "filePath", "absolute_path", "files", "file_paths", "paths")
    paths = [as_text(as_dict(each).get("path", each)) for each in (path if isinstance(path, list) else [path])]
    if kind in _COMMAND:
        commands = first("commands") or [first("command", "cmd", "input")]
        return "execute_command", {
            "command": "\n".join(map(_command, commands if isinstance(commands, list) else [commands]))
        }
    if kind == "apply_patch":
        return _patch(as_text(first("command", "input", "patch")))
    where = _where(paths)
    if kind in _READ:
        return "read_file", where
    if kind in _WRITE or (kind == "editor" and not first("old_text", "insert_line")):
        return "write_to_file", where | {"content": as_text(first("content", "new_text"))}
    if kind in _EDIT:
        edits = given.get("edits")
        return "replace_in_file", where | {
            "diff": as_text(first("diff")) or "\n".join(map(_diff, edits if isinstance(edits, list) else [given]))
        }
    return name, {}


def _where(paths: list[str]) -> dict[str, str]:
    return {"path": paths[0] if paths else "", "paths": json.dumps(paths)}


def _command(command: object) -> str:
    if isinstance(command, dict):
        command = [command.get("command"), *(command.get("args") or ())]
    return " ".join(map(as_text, command)) if isinstance(command, list) else as_text(command)


def _diff(edit: object) -> str:
    old, new = (
        as_text(as_dict(edit).get(f"{side}_string", as_dict(edit).get(f"{side}_text"))) for side in ("old", "new")
    )
    return f"------- SEARCH\n{old}\n=======\n{new}\n+++++++ REPLACE"


def _patch(patch: str) -> tuple[str, dict[str, str]]:
    lines = patch.splitlines()
    headers = [line for line in lines if line.startswith("*** ") and (" File: " in line or " Move to: " in line)]
    paths = [line.partition(": ")[2].strip() for line in headers]
    where = _where(paths)
    if len(headers) == 1 and headers[0].startswith("*** Add File: "):
        return "write_to_file", where | {"content": "".join(f"{line[1:]}\n" for line in lines if line.startswith("+"))}
    return "replace_in_file", where | {"diff": patch}


def _unpacked(key: str, value: object) -> object:
    """Cline's SDK extension sends its lists as JSON inside strings."""
    if key in ("commands", "files", "file_paths") and isinstance(value, str) and value.startswith("["):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value


def _string(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
