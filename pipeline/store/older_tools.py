"""Working out a tool's record from its text, for what formats 1 and 2 stored, queued, exported or backed up."""

from membrick.config.limits import CHUNK_BYTES
from membrick.stages import layout, to_dos, tool_record
from membrick.stages.details import ToolDetails

_COMMAND_KEYS = ("command", "commands", "cmd")


def details_from_text(tool: str, tool_input: bytes, output: bytes) -> ToolDetails:
    """Return a tool call's record (action, command, added lines, to-dos), parsed from its stored input and output.

    `tool_input` is the call's arguments, flattened to `key: value` lines.
    """
    text = layout.text_for_matching(tool_input[:CHUNK_BYTES]).decode(errors="ignore").strip()
    action = tool_record.action_of(tool) or (tool_record.EDIT if "*** Begin Patch" in text else "")
    update = None
    if layout.is_to_do(tool):
        result = layout.text_for_matching(output[:CHUNK_BYTES]).decode(errors="ignore")
        update = to_dos.read_update(_to_do_arguments(text), result if "#" in result else _fields(result.splitlines()))
    if action in (tool_record.EDIT, tool_record.WRITE):
        details = tool_record.new_details(action, "", _added_lines(text, action), None)
    else:
        details = tool_record.new_details(action, _command(text), (), update)
    details["from_text"] = True
    return details


def _command(text: str) -> str:
    """Return the shell command in a tool call's flattened `key: value` arguments, or "" if there is none."""
    lines = text.splitlines()
    for at, line in enumerate(lines):
        key, _, value = line.partition(":")
        if key not in _COMMAND_KEYS:
            continue
        rest = []
        for more in lines[at + 1 :]:
            if ":" in more and more.partition(":")[0].isidentifier():
                break
            rest.append(more)
        if value.strip():
            return "\n".join([value, *rest])
        arguments = [item.strip().removeprefix("- ") for item in rest]
        return "\n".join(arguments[2:]) if arguments[1:2] in (["-c"], ["-lc"]) else " ".join(arguments)
    return ""


def _added_lines(text: str, action: str) -> list[str]:
    """Return the lines that a file write, a replacement or a diff added, from the tool call's flattened arguments."""
    text = f"\n{text}"
    if action == tool_record.WRITE and "\ncontent:" in text:
        return text.partition("\ncontent:")[2].partition("\nfile_path:")[0].splitlines()
    before, found, after = text.partition("\nnew_string:")
    if not found:
        return tool_record.lines_added_by_patch(text)
    return tool_record.lines_added(before.partition("\nold_string:")[2], after.partition("\nreplace_all:")[0])


def _to_do_arguments(text: str) -> dict[str, object]:
    """Parse a to-do call's flattened arguments into its plain fields and "todos": a list, or a Markdown checklist."""
    arguments: dict[str, object] = dict(_fields([line for line in text.splitlines() if not line.startswith(" ")]))
    objects: list[list[str]] = []
    for line in text.splitlines():
        if line.strip() == "-":
            objects.append([])
        elif objects and line.startswith(" "):
            objects[-1].append(line)
    if objects:
        arguments["todos"] = [_fields(lines) for lines in objects]
    elif "todos" in arguments:
        arguments["todos"] = text.partition("todos:")[2]
    return arguments


def _fields(lines: list[str]) -> dict[str, str]:
    """Parse `key: value` lines into a dict. If a key is repeated, its first value counts."""
    pairs = (line.strip().partition(":") for line in reversed(lines))
    return {key: value.strip() for key, colon, value in pairs if colon}
