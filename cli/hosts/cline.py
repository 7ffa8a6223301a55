"""Cline, in three dialects: the classic extension, the SDK extension and CLI 3."""

from __future__ import annotations

from ...stages import layout
from . import classic
from .call import Call, Tool, items, table, text
from .classic import locate as locate
from .classic import reply as reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from ...pipeline.queue.draft import Draft
    from ..install.plan import Plan, Target
    from .call import Payload
    from .transcript import Conversation

NAME = PROVIDER = "cline"
_REGISTERED = (
    "TaskStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "TaskComplete",
    "TaskCancel",
    "TaskError",
    "PreCompact",
)
EVENTS = dict.fromkeys((*_REGISTERED, "TaskResume", "SessionShutdown", "Notification"), 30)
CONTEXT_BYTES = 16_000
KEEPS_CONTEXT, PREVIEWS, RUNS_SCRIPTS, REFUSES = True, False, True, True
SCRIPT_LIMITS = (
    "a cancel stops the whole task, not one tool; in CLI 3, TaskStart needs our plugin;"
    " the classic CLI also runs TaskCancel at a normal exit"
)
TRANSCRIPT_GLOBS = ("*.messages.json", "api_conversation_history.json")


def translate(event: str, payload: Payload, root: str | None) -> Call:
    session = text(table(payload.get("sessionContext")).get("rootSessionId") or payload.get("taskId"))
    call = Call(PROVIDER, session, payload.get("timestamp"))
    call.cwd = classic.first_root(payload)
    if use := table(payload.get("tool_call") or payload.get("tool_result")):  # CLI 3, which has ids
        outcome = {"result": use.get("output"), "error": use.get("error")} if event == "PostToolUse" else None
        tool = Tool(text(use.get("name")), use.get("input"), text(use.get("id")), outcome)
        tool.failed = any(table(each).get("success") is False for each in items(use.get("output")))
        classic.add_tool(call, tool)
        return call
    if event == "TaskStart":  # UserPromptSubmit follows with the same text
        call.task = text(classic.metadata(payload, "taskStart").get("initialTask"))
    elif event == "UserPromptSubmit":
        prompt = text(table(payload.get("userPromptSubmit")).get("prompt"))
        if not (prompt.startswith("[SYSTEM]") and payload.get("hookName") == "prompt_submit"):  # CLI 3's reminders
            call.add_prompt(_typed(prompt) or prompt)
    elif event == "TaskComplete":
        answer = _answer(
            text(
                table(payload.get("turn")).get("outputText") or classic.metadata(payload, "taskComplete").get("result")
            )
        )
        if payload.get("parent_agent_id"):
            call.add(layout.TURN, {"answer": answer})
        else:
            call.add_answer(answer)
    elif event == "TaskError":
        call.add(layout.RUN, {"text": f"The task failed: {text(table(payload.get('error')).get('message'))}"})
    call.compacted = event == "PreCompact"
    return classic.translate(call, event, payload)


def _typed(said: str) -> str:
    """What the user typed, if `said` wraps it in one of Cline's tags."""
    for tag in ("user_input", "task", "user_message", "feedback", "answer"):
        before, opened, rest = said.partition(f"<{tag}")
        leads = not before.strip() or (before.endswith("\n") and tag in ("user_message", "feedback"))
        if opened and leads and rest[:1] in (">", " ") and said.rstrip().endswith(f"</{tag}>"):
            return rest.partition(">")[2].rpartition(f"</{tag}>")[0].strip()
    return ""


def _answer(said: str) -> str:
    return said.partition("): ")[2] if said.startswith("Submission recorded (") else said


def plan(target: Target) -> Plan:
    import json
    from pathlib import Path

    from ..install.json_file import JsonFile, Member
    from ..install.plan import Plan
    from ..install.script_file import ScriptFile, hook_script

    base = target.home if target.user else target.root
    hooks = target.home / "Documents/Cline/Hooks" if target.user else target.root / ".clinerules/hooks"
    notes = ["Cline's MCP settings are per user, so the server there serves the folder that Cline starts it in."]
    if hooks.parent.is_file():
        hooks = base / ".cline/hooks"
        notes.append(".clinerules is a file, so the hooks are in .cline/hooks, which only CLI 3 reads.")
    plugin = (
        Path(__file__).with_name("cline_plugin.js").read_text().replace('"EXECUTABLE"', json.dumps(target.executable))
    )
    server = Member(("mcpServers", "membrick"), target.server(NAME, anywhere=True))
    servers = target.config or target.home / ".cline/data/settings/cline_mcp_settings.json"
    return Plan(
        [
            *(hook_script(hooks / event, target.command(NAME, event)) for event in _REGISTERED),
            ScriptFile(base / ".cline/plugins/membrick.js", plugin, "Move it away and install again."),
            JsonFile(servers, [server], shared=True),
        ],
        notes,
    )


def find_transcripts(root: str) -> Iterator[Path]:
    from pathlib import Path

    from ...config.system import editor_data_folder
    from .transcript import belongs, json_document

    data = Path.home() / ".cline/data"
    for path in sorted(data.glob("sessions/*/*.messages.json")):
        manifest = table(json_document(path.with_name(f"{path.parent.name}.json"), []))
        if belongs(manifest.get("workspace_root") or manifest.get("cwd"), root):
            yield path
    for folder in (data, Path(editor_data_folder(), "saoudrizwan.claude-dev")):
        for task in map(table, json_document(folder / "state/taskHistory.json", []) or ()):
            path = folder / "tasks" / text(task.get("id")) / "api_conversation_history.json"
            if belongs(task.get("cwdOnTaskInitialization"), root) and path.is_file():
                yield path


def read_transcript(path: Path, skipped: list[str]) -> Iterator[Draft]:
    from .transcript import Conversation, json_document

    document = json_document(path, skipped)
    messages = document if isinstance(document, list) else table(document).get("messages") or []
    session = text(table(document).get("sessionId")) or path.parent.name
    if isinstance(document, list) and not session.isdigit() and messages:  # copied out of its task's folder
        session = text(table(messages[0]).get("ts")) or session
    talk = Conversation(PROVIDER, session)
    calls: dict[str, tuple[Tool, object]] = {}
    for message in map(table, messages):
        if table(message.get("metadata")).get("displayRole") != "system":
            content = message.get("content")
            for block in map(table, content if isinstance(content, list) else [{"text": content}]):
                yield from _read_block(talk, calls, message, block, has_ids=isinstance(document, dict))
    yield from talk.end_turn()


def _read_block(
    talk: Conversation, calls: dict[str, tuple[Tool, object]], message: Payload, block: Payload, *, has_ids: bool
) -> Iterator[Draft]:
    """`calls` holds each call until its result comes, by id; a call written as XML has the id ""."""
    said, when, key = text(block), message.get("ts"), text(block.get("id") or block.get("tool_use_id"))
    if message.get("role") == "assistant":
        if block.get("type") == "tool_use":
            use: Tool | None = classic.tool(text(block.get("name")), table(block.get("input")))
        else:
            said, use = (said, None) if has_ids else _xml_call(said)
        talk.answer(said.strip(), when)
        if use and classic.is_answer(use):
            talk.answer(text(table(use.input).get("result") or table(use.input).get("summary")), when)
        elif use and use.name:
            use.key = key if has_ids else ""
            calls[key] = use, when
    elif key in calls and (block.get("type") == "tool_result" or (said.startswith("[") and "] Result:" in said)):
        use, called = calls.pop(key)
        use.outcome = {"result": block.get("content", said.partition("] Result:")[2].removeprefix("\n"))}
        yield talk.tool(use, called)
    elif prompt := _typed(said):
        yield from talk.prompt(prompt, when)


def _xml_call(said: str) -> tuple[str, Tool | None]:
    """The text before a call that is written as XML, and the call."""
    import re

    name = said.rstrip().rpartition("</")[2].removesuffix(">")
    before, opened, inside = said.partition(f"<{name}>")
    if not opened or "_" not in name:
        return said, None
    return before, classic.tool(
        name, {key: value.strip() for key, value in re.findall(r"(?s)<(\w+)>(.*?)</\1>", inside)}
    )
