"""pi's events, as `extension.js` passes them on."""

from __future__ import annotations

from membrick.cli.protocols import plugin, rule_files
from membrick.cli.protocols.call import HookRequest, locate_by_cwd
from membrick.cli.protocols.fields import Payload, as_text
from membrick.cli.protocols.host import USUAL_SCRIPT_LIMITS, Host
from membrick.cli.protocols.tool_use import ToolUse

NAME = PROVIDER = "pi"
_SKILL_OPEN = '<skill name="'
_SKILL_CLOSE = "\n</skill>"
_FILE_OPEN = '<file name="/'
_FILE_CLOSE = "</file>\n"


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn an event from our pi extension into a `HookRequest`, which says what to store and what to recall for."""
    if event == "Prompt":
        payload["text"] = typed(as_text(payload.get("text")))
    return plugin.translate(PROVIDER, event, payload, parse_tool_use)


def typed(prompt: str) -> str:
    """Return a prompt as it was typed: with `/skill:NAME` for a skill's text, and `@PATH` for each attached file."""
    if prompt.startswith(_SKILL_OPEN) and _SKILL_CLOSE in prompt:
        name = prompt.removeprefix(_SKILL_OPEN).partition('"')[0]
        return f"/skill:{name} {prompt.rpartition(_SKILL_CLOSE)[2].strip()}".rstrip()
    piped, opened, rest = prompt.partition(_FILE_OPEN)
    if not opened or _FILE_CLOSE not in f"{rest}\n":
        return prompt
    # Up to the last closing tag, since a file may have that tag in its own text.
    files, _, words = f"{rest}\n".rpartition(_FILE_CLOSE)
    paths = ["@/" + file.partition('">')[0] for file in files.split(_FILE_CLOSE + _FILE_OPEN)]
    return " ".join(filter(None, [piped.strip(), *paths, words.strip()]))


def parse_tool_use(message: Payload, has_run: bool) -> ToolUse:
    """Return the `ToolUse` of a pi tool message, with its outcome if it `has_run`.

    `message` is shaped as pi stores a result, and has the call's `input` too.
    """
    tool = ToolUse(as_text(message.get("toolName")), message.get("input"), as_text(message.get("toolCallId")))
    if has_run:
        tool.exited_badly = bool(message.get("isError"))
        tool.outcome = {"error" if tool.exited_badly else "result": as_text(message.get("content"))}
    return tool


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as AGENTS.md, that pi loads for an agent in `folder`."""
    names = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
    own = rule_files.in_home("PI_CODING_AGENT_DIR", "~/.pi/agent", *names)
    return [*rule_files.on_the_way(checkout, folder, *names), *own]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=plugin.EVENTS,
    context_bytes=16_000,
    context_events=plugin.CONTEXT_EVENTS,
    locate=locate_by_cwd,
    translate=translate,
    reply=plugin.reply,
    notice=plugin.notice,
    rule_files=_rule_files,
    script_limits=USUAL_SCRIPT_LIMITS,
)
