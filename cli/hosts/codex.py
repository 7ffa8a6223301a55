"""OpenAI Codex CLI."""

from __future__ import annotations

import os

from ...config import jsontext, limits
from ...stages import layout
from . import command_hooks
from .call import Call, Tool, project, table, text
from .command_hooks import reply as reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from ...pipeline.queue.draft import Draft
    from ..install.plan import Plan, Target
    from .call import Payload

NAME = PROVIDER = "codex"
_REGISTERED = {
    "SessionStart": 10,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PostToolUse": 30,
    "Stop": 10,
    "PostCompact": 10,
    "SessionEnd": 3,  # Codex warns at each start if this is larger
}
EVENTS = _REGISTERED | dict.fromkeys(("PreCompact", "PermissionRequest", "SubagentStart", "SubagentStop"), 10)
CONTEXT_BYTES = 8000
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = True, False, True, True
SCRIPT_LIMITS = (
    "a cancel from PostToolUse is only told to the model; TaskCancel runs at the end of every session;"
    " a failed command looks like a successful one"
)
TRANSCRIPT_GLOBS = ("*.jsonl",)


def locate(payload: Payload, root: str | None) -> str | None:
    return project(root, payload.get("cwd"))


def translate(event: str, payload: Payload, root: str | None) -> Call:
    turn = text(payload.get("turn_id"))
    compacted = _last_compaction(text(payload.get("transcript_path"))) if event == "PostCompact" else {}
    call = Call(PROVIDER, text(payload.get("session_id")), compacted.get("timestamp"), turn_id=turn)
    if compacted:
        call.add(layout.SUMMARY, {"text": table(compacted.get("payload")).get("message")})
    return command_hooks.translate(call, event, payload, turn)


def _last_compaction(transcript: str) -> Payload:
    """The hook's payload has no summary, but the transcript has it by now."""
    if not os.path.isfile(transcript):
        return {}
    with open(transcript, "rb") as file:
        file.seek(max(0, os.path.getsize(transcript) - limits.STDIN_BYTES))
        for line in reversed(file.read().splitlines()):
            try:
                if b'"compacted"' in line[:200] and table(record := jsontext.loads(line)).get("type") == "compacted":
                    return table(record)
            except ValueError:
                continue
    return {}


def plan(target: Target) -> Plan:
    from ..install.json_file import JsonFile
    from ..install.plan import Plan
    from ..install.toml_file import TomlFile

    folder = _folder() if target.user else target.root / ".codex"
    steps = ["Codex skips hooks silently until you approve them: start `codex` and run /hooks."]
    if not target.user:
        table_name = f"[projects.{jsontext.dumps(str(target.root))}]"
        steps.insert(
            0, f'Trust this project in Codex: {table_name} with trust_level = "trusted" in {_folder()}/config.toml.'
        )
    return Plan(
        [
            JsonFile(target.config or folder / "hooks.json", command_hooks.entries(target, NAME, _REGISTERED)),
            TomlFile(folder / "config.toml", "mcp_servers", "membrick", target.server(NAME)),
        ],
        steps,
    )


def _folder() -> Path:
    from pathlib import Path

    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def find_transcripts(root: str) -> Iterator[Path]:
    from .transcript import belongs, json_lines

    for path in sorted(_folder().glob("*sessions/**/*.jsonl")):
        if belongs(table(next(json_lines(path, []), {}).get("payload")).get("cwd"), root):
            yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:
    from .transcript import Conversation, json_lines

    talk = Conversation(PROVIDER)
    turn = ""
    for line in json_lines(path, skipped):
        body, when = table(line.get("payload")), line.get("timestamp")
        if line.get("type") == "session_meta":
            talk.session = text(body.get("id"))
        elif line.get("type") == "compacted":
            yield talk.summary(text(body.get("message")), when, turn)
        elif line.get("type") == "event_msg":
            item, turn = (
                table(body.get("item")) if body.get("type") == "item_completed" else {},
                text(body.get("turn_id")) or turn,
            )
            kind, said = item.get("type", body.get("type")), text(item.get("content", body.get("message")))
            if kind in ("UserMessage", "user_message"):
                yield from talk.prompt(said, when, text(body.get("turn_id")))
            elif kind in ("AgentMessage", "agent_message"):
                talk.answer(said, when)
            elif tool := _tool(item):
                yield talk.tool(tool, when)
    yield from talk.end_turn()


def _tool(item: Payload) -> Tool | None:
    """Under the names that hooks use."""
    key = text(item.get("id"))
    if item.get("type") == "CommandExecution":
        words = item.get("command")
        command = (
            words[-1] if isinstance(words, list) and words[1:2] in (["-lc"], ["-c"]) else text(words).replace("\n", " ")
        )
        error = f"Exit code {item['exit_code']}" if item.get("exit_code") else None
        return Tool("Bash", {"command": command}, key, {"result": item.get("aggregated_output") or "", "error": error})
    if item.get("type") == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        return Tool(name, item.get("arguments"), key, {"result": item.get("result"), "error": item.get("error")})
    if item.get("type") == "FileChange":
        changes = [{"path": path, **table(change)} for path, change in table(item.get("changes")).items()]
        return Tool(
            "apply_patch", changes, key, {"result": item.get("stdout") or "", "error": item.get("stderr") or None}
        )
    return None
