"""A tool call, parsed once: what kind of work it is, and which files it names."""

from __future__ import annotations

from membrick.cli.protocols.fields import as_dict, as_list, as_text, unpacked
from membrick.stages import layout, tool_record
from membrick.stages.tool_record import EDIT, RUN, WRITE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.stages.details import ToolDetails

_PATH_KEYS = ("path", "file_path", "filePath", "absolute_path", "notebook_path", "files", "file_paths", "paths")
_LIST_ARGUMENTS = ("commands", "files", "file_paths")  # Cline's SDK extension sends these as JSON inside strings
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
# How hosts repeat an edit in its result: as fields, or as a listing after these words.
_COPY_KEYS = frozenset("content oldString newString originalFile structuredPatch gitDiff edits diff new_source".split())
_LISTING_OPENINGS = (
    "Showing lines ",
    "Here is the updated code",
    "Here is the full, updated content",
    "Here's the result of running",
    "```diff",
)
# Where hosts and MCP put a picture's bytes: in the block itself, or in one of its members.
_MEDIA_TYPES = ("image", "input_image", "pdf", "document", "audio")
_MEDIA_HOLDERS = ("file", "source", "inlineData")
# Limits on the search for media. A deeper or longer structure is a tool's data, and too slow to walk.
_MEDIA_DEPTH = 5
_MOST_BLOCKS = 500
_MEDIA_TYPE_CHARACTERS = 100


class ToolUse:
    """One call of a tool by an agent, on any host: its name, its input, the host's id for it (`key`) and its outcome.

    `outcome` is None before the call has run, and then has a "result", an "error" or both.
    `action` is RUN, READ, WRITE, EDIT or "". `paths` are as the agent spelled them.
    """

    def __init__(self, name: str, tool_input: object, key: str = "", outcome: dict[str, object] | None = None) -> None:
        """Work out the call's `arguments`, `action`, `patch` and `paths` from the tool's name and input."""
        self.name = name
        self.input = tool_input
        self.key = key
        self.outcome = outcome
        self.exited_badly = False  # though the host gives a result and no error, as most do for a non-zero exit
        given = tool_input if isinstance(tool_input, dict) else {"input": tool_input}
        self.arguments = {
            name: unpacked(value, "[") if name in _LIST_ARGUMENTS else value for name, value in given.items()
        }
        self.action = tool_record.action_of(name)
        if name.lower() == "editor" and not self.first("old_text", "insert_line"):
            self.action = WRITE
        patch = self.first("command", "input", "patch", "patchText")
        self.patch = patch if isinstance(patch, str) and "*** Begin Patch" in patch else ""
        self.paths = self._named_files() if self.action or self.patch else []

    @property
    def failed(self) -> bool:
        """Return whether the call's outcome has an error, or its command exited with a failure."""
        return self.exited_badly or (self.outcome or {}).get("error") not in (None, "", False, b"")

    @property
    def changes_files(self) -> bool:
        """Return whether the call is one that writes, edits or patches files, whether or not it succeeded."""
        return self.action in (WRITE, EDIT) or bool(self.patch)

    def first(self, *keys: str) -> object:
        """Return the value of the first of the named arguments that the call has and that is not None, or else ""."""
        return next((self.arguments[key] for key in keys if self.arguments.get(key) is not None), "")

    def paths_as_input(self) -> str:
        """Return a `path: ...` line for each of the call's files.

        This is stored as an edit's input when another event holds the change.
        """
        return "\n".join(f"path: {path}" for path in self.paths)

    def details(self) -> ToolDetails:
        """Return the call's action, command, added lines and to-dos, as the record that is stored beside its text.

        The record is not redacted yet.
        """
        to_dos = None
        if layout.is_to_do(self.name):
            from membrick.stages.to_dos import read_update

            to_dos = read_update(self.arguments, (self.outcome or {}).get("result", ""))
        action = self.action or (EDIT if self.patch else "")
        if self.changes_files:
            return tool_record.new_details(action, "", self._added_lines(), None)
        return tool_record.new_details(action, self._command(), (), to_dos)

    def replacements(self) -> list[tuple[str, str]]:
        """Return the old and the new text of each edit in the call, with "" for a text that is not given."""
        edits = as_list(self.first("edits")) or [self.arguments]
        return [(_edit_text(as_dict(edit), "old"), _edit_text(as_dict(edit), "new")) for edit in edits]

    def written_text(self) -> str:
        """Return the whole text of the file that the call writes, or "" if its arguments have none."""
        return as_text(self.first("content", "contents", "new_text", "file_text"))

    def command_lines(self, *more_keys: str) -> list[str]:
        """Return each shell command in the call's arguments as one string, joining any that is a list of words.

        `more_keys` name further arguments that may hold the command.
        """
        commands = self.first("commands") or [self.first("command", "cmd", *more_keys)]
        return [_joined_command(each) for each in (commands if isinstance(commands, list) else [commands])]

    def _command(self) -> str:
        """Return the call's shell commands, a line each and without a `bash -lc` around them; "" if it has none."""
        arguments = as_list(self.first("command"))
        if len(arguments) == 3 and arguments[1] in ("-c", "-lc"):
            return as_text(arguments[2])
        return "\n".join(self.command_lines())

    def _added_lines(self) -> list[str]:
        """Return the lines that a write, an edit or a patch brings into its files."""
        if diff := self.patch or as_text(self.first("diff")):
            searched, divider, replacement = diff.partition("\n=======\n")
            if divider:
                return tool_record.lines_added(searched, replacement.partition("\n+++++++ REPLACE")[0])
            return tool_record.lines_added_by_patch(diff)
        if self.action == WRITE:
            return tool_record.lines_added("", self.written_text())
        return [line for old, new in self.replacements() for line in tool_record.lines_added(old, new)]

    def _named_files(self) -> list[str]:
        """Return the file paths that the call's patch or arguments name; [] for a shell command that is no patch."""
        if self.patch:
            return [
                line.partition(": ")[2].strip() for line in self.patch.splitlines() if line.startswith(_PATCH_HEADERS)
            ]
        if self.action == RUN:
            return []
        named = self.input if isinstance(self.input, list) else self.first(*_PATH_KEYS)
        each = named if isinstance(named, list) else [named]
        paths = [as_dict(one).get("path", one) for one in each]
        return [path for path in paths if isinstance(path, str) and path]


def _joined_command(command: object) -> str:
    """Return a command as one string, whether it comes as a string, a list of words or `command` and `args`."""
    if isinstance(command, dict):
        command = [command.get("command"), *as_list(command.get("args"))]
    return " ".join(map(as_text, command)) if isinstance(command, list) else as_text(command)


def _edit_text(edit: dict[str, object], side: str) -> str:
    """Return an edit's "old" or "new" text, as `side` says, under any host's name for it; "" if it has none."""
    keys = (side + ending for ending in ("_string", "_text", "_str", "String", "Text"))
    return next((as_text(edit[key]) for key in keys if key in edit), "")


def mcp_name(name: str, separator: str) -> str:
    """Normalize a Membrick MCP tool's name: with `separator` "-", `membrick-TOOL` becomes `membrick__TOOL`.

    Capture recognizes Membrick's own tools by that form. Other names are returned unchanged.
    """
    return name.replace(separator, "__", 1) if name.startswith(f"membrick{separator}") else name


def without_copies(result: object) -> object:
    """Return a file-editing tool's result without the parts that only repeat the edit or the file's content.

    An example is Cline's `<final_file_content>` listing.
    """
    if isinstance(result, dict):
        return {key: without_copies(value) for key, value in result.items() if key not in _COPY_KEYS}
    if isinstance(result, list):
        return [without_copies(each) for each in result]
    if isinstance(result, str):
        for opening in _LISTING_OPENINGS:
            before, found, listing = result.partition(opening)
            if found:
                return before.rstrip() + listing.partition("</final_file_content>")[2]
    return result


def without_media(result: object, depth: int = 0) -> object:
    """Return a tool's result with the data of each image, document or audio block replaced by its size.

    The data would otherwise be stored as text. A very long or deep structure is unchanged; `depth` counts recursion.
    """
    if not isinstance(result, dict | list) or depth > _MEDIA_DEPTH or len(result) > _MOST_BLOCKS:
        return result
    if isinstance(result, list):
        return [without_media(each, depth + 1) for each in result]
    if result.get("type") in _MEDIA_TYPES or "inlineData" in result:
        return _describe_media(result)
    return {key: without_media(value, depth + 1) for key, value in result.items()}


def _describe_media(block: dict[str, object]) -> dict[str, object]:
    """Return a copy of a media block, such as a picture's, with its size in `bytes` in place of its base64 data."""
    described: dict[str, object] = {}
    for key, value in block.items():
        if key in _MEDIA_HOLDERS and isinstance(value, dict) and value.get("type") != "text":
            described[key] = _describe_media(value)
        elif key in ("base64", "data") and isinstance(value, str):
            described["bytes"] = len(value.rstrip("=")) * 3 // 4  # four base64 digits hold three bytes
        elif key == "image_url" and isinstance(value, str) and value.startswith("data:"):
            kind, _, encoded = value.removeprefix("data:").partition(";base64,")
            described |= _describe_media({"mimeType": kind[:_MEDIA_TYPE_CHARACTERS], "data": encoded})
        else:
            described[key] = value
    return described
