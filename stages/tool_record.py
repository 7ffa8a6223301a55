"""What a tool call did, as a typed record. It is parsed once, at capture, and stored beside the call's text."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from membrick.stages.details import ToDoUpdate, ToolDetails
    from membrick.stages.provenance import Provenance


RUN = "run"
READ = "read"
WRITE = "write"
EDIT = "edit"

PASSED = "passed"
FAILED = "failed"
UNKNOWN = "unknown"

CHECKED_BYTES = 1 << 17  # from the start of a call's text

_TOOL_NAMES = {
    RUN: "bash shell run_shell_command run_commands run_command exec_command execute_command",
    READ: "read read_file read_files view",
    WRITE: "write write_file write_to_file create create_file",
    EDIT: "edit multiedit notebookedit edit_file editor strreplace replace replace_in_file apply_diff apply_patch",
}
_ACTIONS = {name: action for action, names in _TOOL_NAMES.items() for name in names.split()}
_MOST_ADDED_LINES = 12
_LINE_CHARACTERS = 200
_COMMAND_CHARACTERS = 2000
_LEFT_OUT = "[REDACTED:context]"


class ToolRecord:
    """What one tool call did. `action` is RUN, READ, WRITE, EDIT or "", and `outcome` is PASSED, FAILED or UNKNOWN.

    `added_lines` are the first lines that the call wrote into a file, stripped, and cut if long. `to_dos` is its change
    to the agent's to-do list, and None for most tools.
    """

    def __init__(self, details: ToolDetails, provenance: Provenance) -> None:
        """Build the record from a call's stored tool details and its provenance."""
        self.action = details.get("action", "")
        self.command = details.get("command", "")
        self.folder = provenance.folder
        self.paths = provenance.paths
        self.changed_files = provenance.changed
        self.added_lines = details.get("added", [])
        self.to_dos = details.get("to_dos")
        if provenance.failed:
            self.outcome = FAILED
        elif provenance.lacks_exit_code:
            self.outcome = UNKNOWN
        else:
            self.outcome = PASSED

    @property
    def command_line(self) -> str:
        """Return the call's shell command on one line, with single spaces; "" if it ran none."""
        return " ".join(self.command.split())


def action_of(tool: str) -> str:
    """Return RUN, READ, WRITE or EDIT for the work that a tool of this name does; "" for any other tool."""
    return _ACTIONS.get(tool.lower(), "")


def new_details(action: str, command: str, added: Iterable[str], to_dos: ToDoUpdate | None) -> ToolDetails:
    """Build the dict stored for a tool call, cutting the command and lines to size and omitting empty fields.

    `action` is RUN, READ, WRITE, EDIT or "", and `added` has the lines that the call wrote into a file.
    """
    details: ToolDetails = {}
    if action:
        details["action"] = action
    if command.strip():
        details["command"] = command.strip()[:_COMMAND_CHARACTERS]
    lines = filter(None, (line.strip()[:_LINE_CHARACTERS] for line in added))
    if first_lines := [line for _, line in zip(range(_MOST_ADDED_LINES), lines, strict=False)]:
        details["added"] = first_lines
    if to_dos is not None:
        details["to_dos"] = to_dos
    return details


def lines_added(old: str, new: str) -> list[str]:
    """Return the lines of `new` that `old` lacks, whatever their indentation. Only the start of a huge text is read."""
    known = {line.strip() for line in old[:CHECKED_BYTES].splitlines()}
    return [line for line in new[:CHECKED_BYTES].splitlines() if line.strip() not in known]


def lines_added_by_patch(patch: str) -> list[str]:
    """Return the lines that a diff adds, without their plus. Only the start of a huge diff is read."""
    return [line[1:] for line in patch[:CHECKED_BYTES].splitlines() if line[:1] == "+" and line[:3] != "+++"]


def redacted(details: ToolDetails, parts: Iterable[bytes], clean: Callable[[bytes], bytes]) -> ToolDetails:
    """Return a copy of a tool call's details (command, added lines, to-dos) limited to words in its redacted `parts`.

    `clean` redacts one line, but out of context a secret may be missed, so the redacted text decides. This also lets
    `forget --matching` find everything in the details by searching that text.
    """
    text = b"\n".join(part[:CHECKED_BYTES] for part in parts).decode(errors="ignore")

    def as_stored(line: str) -> str:
        """Return a line as is if the call's redacted text contains it; else redact each word that the text lacks."""
        if line in text:
            return line
        stored_words = set(text.split())
        words = clean(line.encode(errors="replace")).decode().split()
        return " ".join(word if word in stored_words else _LEFT_OUT for word in words)

    command = "\n".join(map(as_stored, details.get("command", "").splitlines()))
    added = [line for line in details.get("added", []) if line in text]
    to_dos = details.get("to_dos")
    if to_dos is not None:
        to_dos = {"items": [item.copy() for item in to_dos["items"]], "merge": to_dos["merge"]}
        for item in to_dos["items"]:
            if "id" in item:
                item["id"] = as_stored(item["id"])
            if "text" in item:
                item["text"] = as_stored(item["text"])
    result = new_details(details.get("action", ""), command, added, to_dos)
    if details.get("from_text"):
        result["from_text"] = True
    return result
