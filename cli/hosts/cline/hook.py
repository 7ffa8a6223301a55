"""Cline's hook events."""

from __future__ import annotations

from membrick.cli.protocols import classic, rule_files
from membrick.cli.protocols.call import HookRequest
from membrick.cli.protocols.classic import locate, reply
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import Host
from membrick.cli.protocols.tool_use import ToolUse
from membrick.config.base.errors import MembrickError
from membrick.stages import layout

NAME = PROVIDER = "cline"
REGISTERED = (
    "TaskStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "TaskComplete",
    "TaskCancel",
    "TaskError",
    "PreCompact",
)
EVENTS = dict.fromkeys((*REGISTERED, "TaskResume", "SessionShutdown", "Notification"), 30)
_OWN_TOOLS = "membrick__"
_TURN_ENDS = ("TaskComplete", "TaskCancel", "TaskError")


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Cline hook event into a `HookRequest`, which says what to store and what to recall for.

    For one of Membrick's own tools, also tell the MCP server which project is calling.
    """
    call = _build_call(event, payload)
    own_tool = call.tool is not None and call.tool.name.startswith(_OWN_TOOLS)
    if own_tool or event in _TURN_ENDS:
        try:
            _update_tickets(event, as_text(payload.get("taskId")), call, root)
        except (OSError, MembrickError):
            pass  # the server then refuses the call, and says why
    return call


def _update_tickets(event: str, task: str, call: HookRequest, root: str | None) -> None:
    """Write or remove the ticket file by which the MCP server learns which project a tool call comes from.

    A ticket is written before the call and removed after it. The end of a turn removes all of the task's tickets.
    """
    from membrick.cli.hosts.cline import callers

    if call.tool is None:
        callers.withdraw(task)
        return
    tool = call.tool.name.removeprefix(_OWN_TOOLS)
    arguments = classic.server_arguments(call.tool)
    if event == "PostToolUse":
        callers.withdraw(task, tool, arguments)
    elif root and call.cwd:  # without a folder in the payload, the root is only a guess
        callers.announce(task, tool, arguments, root)


def _calling_project(tool: str, arguments: Payload) -> str:
    """Return the root folder of the project that made this MCP tool call.

    Cline's pre-tool hook wrote that folder to a small file (a ticket) just before the call.
    """
    from membrick.cli.hosts.cline import callers

    return callers.calling_project(tool, arguments)


def _build_call(event: str, payload: Payload) -> HookRequest:
    """Convert a Cline hook event, in the classic or the CLI 3 payload format, to a `HookRequest`. Write no files."""
    session = as_text(as_dict(payload.get("sessionContext")).get("rootSessionId") or payload.get("taskId"))
    call = HookRequest(PROVIDER, session, payload.get("timestamp"))
    call.cwd = classic.first_root(payload)
    if use := as_dict(payload.get("tool_call") or payload.get("tool_result")):  # CLI 3, which has ids
        outcome = {"result": use.get("output"), "error": use.get("error")} if event == "PostToolUse" else None
        tool = ToolUse(as_text(use.get("name")), use.get("input"), as_text(use.get("id")), outcome)
        tool.exited_badly = classic.exited_badly(use.get("output"))
        classic.add_tool(call, tool)
        return call
    if event == "TaskStart":  # UserPromptSubmit follows with the same text
        call.task = as_text(classic.metadata(payload, "taskStart").get("initialTask"))
    elif event == "UserPromptSubmit":
        prompt = as_text(as_dict(payload.get("userPromptSubmit")).get("prompt"))
        is_reminder = prompt.startswith("[SYSTEM]") and payload.get("hookName") == "prompt_submit"  # from CLI 3
        call.subagent = bool(payload.get("parent_agent_id"))
        if not is_reminder:
            call.add_prompt(typed_in_tag(prompt) or prompt)
    elif event == "TaskComplete":
        answer = _final_answer(payload)
        if payload.get("parent_agent_id"):
            call.add(layout.TURN, {"answer": answer}, subagent="subagent")
        else:
            call.add_answer(answer)
    elif event == "TaskError":
        call.add(layout.RUN, {"text": f"The task failed: {as_text(as_dict(payload.get('error')).get('message'))}"})
    elif event == "SessionShutdown":
        call.end_session()
    call.compacted = event == "PreCompact"
    return classic.translate(call, event, payload)


def typed_in_tag(text: str) -> str:
    """Return what the user typed, if the text wraps it in one of Cline's tags such as `<task>`; else ""."""
    for tag in ("user_input", "user_command", "task", "user_message", "feedback", "answer"):
        before, opened, rest = text.partition(f"<{tag}")
        leads = not before.strip() or (before.endswith("\n") and tag in ("user_message", "feedback"))
        is_whole_name = rest[:1] in (">", " ")
        closes_last = text.rstrip().endswith(f"</{tag}>")
        if opened and leads and is_whole_name and closes_last:
            return rest.partition(">")[2].rpartition(f"</{tag}>")[0].strip()
    return ""


def _final_answer(payload: Payload) -> str:
    """Return the agent's answer from a TaskComplete event, without any "Submission recorded (...): " before it."""
    from_turn = as_dict(payload.get("turn")).get("outputText")
    text = as_text(from_turn or classic.metadata(payload, "taskComplete").get("result"))
    return text.partition("): ")[2] if text.startswith("Submission recorded (") else text


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files that Cline always loads in a checkout: `.clinerules` and AGENTS.md."""
    own = [*rule_files.first_in(checkout, ".clinerules"), *rule_files.unconditional(f"{checkout}/.clinerules")]
    always = [path for path in own if "/.clinerules/workflows/" not in path and "/.clinerules/skills/" not in path]
    return [*always, *rule_files.first_in(checkout, "AGENTS.md")]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=16_000,
    context_events=("UserPromptSubmit", "PostToolUse"),
    locate=locate,
    translate=translate,
    reply=reply,
    rule_files=_rule_files,
    briefs_at_start=False,
    calling_project=_calling_project,
    script_limits=(
        "a cancel stops the whole task, not one tool; in CLI 3, TaskStart needs our plugin;"
        " the classic CLI also runs TaskCancel at a normal exit"
    ),
)
