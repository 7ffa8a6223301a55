"""A tool call, parsed once: what kind of work it is, and which files it names."""

from __future__ import annotations

from membrick.cli.protocols.fields import as_dict, unpacked

RUN, READ, WRITE, EDIT = "run", "read", "write", "edit"
_NAMES = {
    RUN: "bash shell run_shell_command run_commands run_command exec_command execute_command",
    READ: "read read_file read_files view",
    WRITE: "write write_file write_to_file create create_file",
    EDIT: "edit multiedit notebookedit edit_file editor strreplace replace replace_in_file apply_diff apply_patch",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_PATH_KEYS = ("path", "file_path", "filePath", "absolute_path", "notebook_path", "files", "file_paths", "paths")
_LISTS = ("commands", "files", "file_paths")  # Cline's SDK extension sends these as JSON inside strings
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
# How hosts repeat an edit in its result: as fields, or as a listing after these words.
_COPIES = frozenset("content oldString newString originalFile structuredPatch gitDiff edits diff new_source".split())
_LISTINGS = (
    "Showing lines ",
    "Here is the updated code",
    "Here is the full, updated content",
    "Here's the result of running",
    "```diff",
)
# Where hosts and MCP put a picture's bytes: in the block itself, or in one of its members.
_MEDIA_TYPES = ("image", "input_image", "pdf", "document", "audio")
_MEDIA_HOLDERS = ("file", "source", "inlineData")
_MEDIA_DEPTH, _MOST_BLOCKS = 5, 500  # a larger structure is a tool's data, and too slow to walk
_LONGEST_MEDIA_TYPE = 100


class ToolUse:
    """`outcome` is None before the call has run, and then has a "result", an "error" or both.

    `action` is RUN, READ, WRITE, EDIT or "". `paths` are as the agent spelled them.
    """

    def __init__(self, name: str, tool_input: object, key: str = "", outcome: dict[str, object] | None = None) -> None:
        self.name = name
        self.input = tool_input
        self.key = key
        self.outcome = outcome
        self.exited_badly = False  # though the host gives a result and no error, as most do for a non-zero exit
        given = tool_input if isinstance(tool_input, dict) else {"input": tool_input}
        self.arguments = {name: unpacked(value, "[") if name in _LISTS else value for name, value in given.items()}
        self.action = _ACTIONS.get(name.lower(), "")
        if name.lower() == "editor" and not self.first("old_text", "insert_line"):
            self.action = WRITE
        patch = self.first("command", "input", "patch", "patchText")
        self.patch = patch if isinstance(patch, str) and "*** Begin Patch" in patch else ""
        self.paths = self._named_files() if self.action or self.patch else []

    @property
    def failed(self) -> bool:
        return self.exited_badly or (self.outcome or {}).get("error") not in (None, "", False, b"")

    @property
    def changes_files(self) -> bool:
        return self.action in (WRITE, EDIT) or bool(self.patch)

    def first(self, *keys: str) -> object:
        """The first of these arguments that is given, or ""."""
        return next((self.arguments[key] for key in keys if self.arguments.get(key) is not None), "")

    def paths_as_input(self) -> str:
        """What is stored as an edit's input when another event holds the change."""
        return "\n".join(f"path: {path}" for path in self.paths)

    def _named_files(self) -> list[str]:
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


def mcp_name(name: str, joint: str) -> str:
    """Our own tools under the names by which capture knows them, from a host that puts `joint` after a server's."""
    return name.replace(joint, "__", 1) if name.startswith(f"membrick{joint}") else name


def without_copies(result: object) -> object:
    """An edit's result, less what only repeats the change or the file."""
    if isinstance(result, dict):
        return {key: without_copies(value) for key, value in result.items() if key not in _COPIES}
    if isinstance(result, list):
        return [without_copies(each) for each in result]
    if isinstance(result, str):
        for opening in _LISTINGS:
            before, found, listing = result.partition(opening)
            if found:
                return before.rstrip() + listing.partition("</final_file_content>")[2]
    return result


def without_media(result: object, depth: int = 0) -> object:
    """A result with only the type and size of each picture, whose bytes would be stored as text."""
    if not isinstance(result, dict | list) or depth > _MEDIA_DEPTH or len(result) > _MOST_BLOCKS:
        return result
    if isinstance(result, list):
        return [without_media(each, depth + 1) for each in result]
    if result.get("type") in _MEDIA_TYPES or "inlineData" in result:
        return _described(result)
    return {key: without_media(value, depth + 1) for key, value in result.items()}


def _described(block: dict[str, object]) -> dict[str, object]:
    told: dict[str, object] = {}
    for key, value in block.items():
        if key in _MEDIA_HOLDERS and isinstance(value, dict) and value.get("type") != "text":
            told[key] = _described(value)
        elif key in ("base64", "data") and isinstance(value, str):
            told["bytes"] = len(value.rstrip("=")) * 3 // 4  # four base64 digits hold three bytes
        elif key == "image_url" and isinstance(value, str) and value.startswith("data:"):
            kind, _, encoded = value.removeprefix("data:").partition(";base64,")
            told |= _described({"mimeType": kind[:_LONGEST_MEDIA_TYPE], "data": encoded})
        else:
            told[key] = value
    return told
