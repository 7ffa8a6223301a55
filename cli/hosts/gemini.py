"""Gemini CLI. It gives no ids for turns or tool calls."""

from __future__ import annotations

import os

from . import command_hooks
from .call import Call, Tool, items, project, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from ...pipeline.queue.draft import Draft
    from ..install.plan import Plan, Target
    from .call import Payload

NAME = PROVIDER = "gemini"
_REGISTERED = {
    "BeforeAgent": 30,
    "BeforeTool": 30,
    "AfterTool": 30,
    "AfterAgent": 10,
    "PreCompress": 10,
    "SessionEnd": 10,
}
EVENTS = _REGISTERED | dict.fromkeys(
    ("SessionStart", "BeforeModel", "BeforeToolSelection", "AfterModel", "Notification"), 10
)
CONTEXT_BYTES = 16_000
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = True, False, True, True
SCRIPT_LIMITS = (
    "takes no context from PreToolUse; a cancel from PostToolUse is only told to the model;"
    " TaskCancel runs at the end of every session"
)
TRANSCRIPT_GLOBS = ("*.jsonl",)


def locate(payload: Payload, root: str | None) -> str | None:
    return project(root, os.environ.get("GEMINI_PROJECT_DIR"), payload.get("cwd"))


def translate(event: str, payload: Payload, root: str | None) -> Call:
    call = Call(PROVIDER, text(payload.get("session_id")), payload.get("timestamp"))
    call.cwd = text(payload.get("cwd"))
    if event == "BeforeAgent":
        call.add_prompt(text(payload.get("prompt")))
    elif event == "AfterAgent":
        call.add_answer(text(payload.get("prompt_response")), prompt=text(payload.get("prompt")))
    elif event in ("BeforeTool", "AfterTool"):
        tool = Tool(text(payload.get("tool_name")), payload.get("tool_input"))
        if event == "AfterTool":
            response = payload.get("tool_response")
            fields = response if isinstance(response, dict) else {"llmContent": response}
            tool.outcome = _outcome(fields.get("llmContent"), fields.get("error"))
            code = text(fields.get("llmContent")).rpartition("\nExit Code: ")[2].partition("\n")[0]
            tool.failed = code.isdecimal() and code != "0"
        call.add_tool(tool)
    elif event == "SessionEnd":
        call.cancelled = "abandoned"
    # The automatic PreCompress fires before every model request, whether or not anything is compressed.
    call.compacted = event == "PreCompress" and payload.get("trigger") == "manual"
    return call


def _outcome(content: object, error: object) -> dict[str, object]:
    """Without the wrapper, and without the process group, which would make every rerun differ."""
    said = text(content).replace("<untrusted_context>\n", "").replace("\n</untrusted_context>", "")
    rest, found, group = said.rpartition("\nProcess Group PGID: ")
    result = rest if found and group.strip().isdigit() else said
    return {"result": result or content, "error": table(error).get("message", error)}


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    if refusal is not None and event in ("BeforeAgent", "BeforeTool"):
        return {"decision": "deny", "reason": refusal}
    return command_hooks.with_context(event, context, refusal) if event in ("BeforeAgent", "AfterTool") else {}


def plan(target: Target) -> Plan:
    from ..install.json_file import JsonFile, Member
    from ..install.plan import Plan

    hooks = command_hooks.entries(target, NAME, {event: 1000 * seconds for event, seconds in _REGISTERED.items()})
    settings = target.config or (target.home if target.user else target.root) / ".gemini/settings.json"
    notes = ["Gemini runs hooks only in a folder that you trust; it asks when you start it there."]
    if not target.user:
        notes.append("Gemini reads project settings only when started in this very folder. --user covers subfolders.")
    return Plan([JsonFile(settings, [*hooks, Member(("mcpServers", "membrick"), target.server(NAME))])], notes)


def find_transcripts(root: str) -> Iterator[Path]:
    from hashlib import sha256
    from pathlib import Path

    from .transcript import belongs, json_lines

    for path in sorted(Path.home().glob(".gemini/tmp/*/chats/*.jsonl")):
        named = path.parent.parent / ".project_root"
        if named.is_file():
            ours = belongs(os.fsdecode(named.read_bytes()).strip(), root)
        else:
            ours = next(json_lines(path, []), {}).get("projectHash") == sha256(os.fsencode(root)).hexdigest()
        if ours:
            yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:
    from ...stages.redact.echoes import remove_echoes
    from ...stages.text import encode
    from .transcript import Conversation

    session, messages = _replay(path, skipped)
    talk = Conversation(PROVIDER, session)
    for message in messages:
        said, when = text(message.get("displayContent") or message.get("content")), message.get("timestamp")
        if message.get("type") == "user" and remove_echoes(encode(said)).strip():
            yield from talk.prompt(said, when)
        elif message.get("type") == "gemini":
            talk.answer(said, when)
            for use in map(table, items(message.get("toolCalls"))):
                if use.get("name") and isinstance(use.get("result"), list) and use["result"]:
                    response = table(table(table(use["result"][0]).get("functionResponse")).get("response"))
                    outcome = _outcome(response.get("output"), response.get("error"))
                    yield talk.tool(Tool(text(use["name"]), use.get("args"), "", outcome), use.get("timestamp", when))
    yield from talk.end_turn()


def _replay(path: Path, skipped: list[str]) -> tuple[str, list[Payload]]:
    """The file is a log of changes, so a session's messages are known only at its end."""
    from .transcript import json_lines

    session, messages = "", dict[str, "Payload"]()
    for line in json_lines(path, skipped):
        session = session or text(line.get("sessionId"))
        patch = table(line.get("$patch"))
        if "id" in line:
            messages[text(line["id"])] = line
        for update in map(table, [patch, *items(patch.get("updates"))]):
            if text(update.get("id")) in messages and "content" in update:
                messages[text(update["id"])]["content"] = update["content"]
        dropped = [text(each) for each in items(patch.get("removeIds"))]
        if (rewound := text(line.get("$rewindTo"))) in messages:
            dropped += list(messages)[list(messages).index(rewound) :]
        for each in dropped:
            messages.pop(each, None)
    return session, list(messages.values())
