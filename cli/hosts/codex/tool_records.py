"""The tool calls of a Codex rollout, under the names that hooks use. Codex records them in two ways."""

from __future__ import annotations

import re

from membrick.cli.protocols.fields import Payload, as_dict, as_text, unpacked
from membrick.cli.protocols.tool_use import ToolUse

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell")
# The lines before a command's output, which would make every rerun differ.
_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process |Original token count|Total output lines|Script ).*\n)+Output:\n?"
)
_EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d+)")
_NEVER_RAN = ("apply_patch verification failed", "failed in sandbox", "exec command rejected", "execution error")


def from_item(item: Payload) -> ToolUse | None:
    """Return the tool use, with its result, in the item of an `item_completed` event; None if it is no tool call."""
    key = as_text(item.get("id"))
    if item.get("type") == "CommandExecution":
        outcome = _outcome(item.get("aggregated_output") or "", item.get("exit_code"))
        return ToolUse("Bash", {"command": _command_text(item.get("command"))}, key, outcome)
    if item.get("type") == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        return ToolUse(name, item.get("arguments"), key, {"result": item.get("result"), "error": item.get("error")})
    if item.get("type") == "FileChange":
        changes = [{"path": path, **as_dict(change)} for path, change in as_dict(item.get("changes")).items()]
        outcome = {"result": item.get("stdout") or "", "error": item.get("stderr") or None}
        return ToolUse("apply_patch", changes, key, outcome)
    return None


def from_response(call: Payload, output: object) -> ToolUse:
    """Return the tool use of a `response_item` call, with the output that a later item gave for it."""
    name = as_text(call.get("name")) or as_text(call.get("type")).removesuffix("_call")
    arguments = unpacked(call.get("arguments", call.get("input", call.get("action"))), "{")
    if name in _SHELLS:
        words = as_dict(arguments).get("cmd", as_dict(arguments).get("command", arguments))
        name = "Bash"
        arguments = {"command": _command_text(words)}
    elif name == "apply_patch":
        arguments = {"command": as_dict(arguments).get("input", arguments)}
    elif namespace := as_text(call.get("namespace")):
        name = f"{namespace.removesuffix('__')}__{name}"
    return ToolUse(name, arguments, as_text(call.get("call_id") or call.get("id")), _parsed_output(output))


def _parsed_output(output: object) -> dict[str, object]:
    """Return a tool's outcome ("result", "error" or both) from its output, in any form that Codex has written."""
    fields = as_dict(unpacked(output, "{"))  # as the oldest versions wrote it
    if "output" in fields and "metadata" in fields:
        return _outcome(fields["output"], as_dict(fields["metadata"]).get("exit_code"))
    text = as_text(as_dict(output).get("content", output))
    if preamble := _PREAMBLE.match(text):
        code = _EXIT_CODE.search(preamble[0])
        return _outcome(text[preamble.end() :], code and int(code[1]))
    failed = text.startswith(_NEVER_RAN) or as_dict(output).get("success") is False
    return {"error" if failed else "result": text}


def _outcome(result: object, exit_code: object) -> dict[str, object]:
    """Return a command's outcome: its output as "result", and as "error" any exit code other than 0."""
    return {"result": result, "error": f"Exit code {exit_code}" if exit_code else None}


def _command_text(words: object) -> str:
    """Return a command, given as a string or a list of arguments, as one string without a shell's `-lc` around it."""
    if not isinstance(words, list):
        return as_text(words)
    through_shell = words[1:2] in (["-lc"], ["-c"])
    return as_text(words[-1]) if through_shell else " ".join(map(as_text, words))
