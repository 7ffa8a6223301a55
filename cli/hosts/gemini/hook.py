"""Gemini CLI. It gives no ids for turns or tool calls."""

from __future__ import annotations

import os

from membrick.cli.protocols import command_hooks, rule_files
from membrick.cli.protocols.call import HookRequest, project_root
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.host import USUAL_SCRIPT_LIMITS, Host
from membrick.cli.protocols.tool_use import ToolUse
from membrick.config import limits
from membrick.config.base import times
from membrick.stages import layout

NAME = PROVIDER = "gemini"
REGISTERED = {
    "SessionStart": 10,
    "BeforeAgent": 30,
    "BeforeTool": 30,
    "AfterTool": 30,
    "AfterAgent": 10,
    "PreCompress": 10,
    "SessionEnd": 10,
}
EVENTS = REGISTERED | dict.fromkeys(("BeforeModel", "BeforeToolSelection", "AfterModel", "Notification"), 10)
SUBAGENT_TOOL = "invoke_agent"
AFTER_SUMMARY = "Got it. Thanks for the additional context!"  # Gemini puts this in the model's mouth on compressing
_RECENT_BYTES = 4 * limits.MIB  # of a transcript's end, in which the turn is looked at
_SAME_MOMENT_MS = 1000


def locate(payload: Payload, root: str | None) -> str | None:
    """Return the project root for the first usable path of `root`, GEMINI_PROJECT_DIR and the payload's `cwd`."""
    return project_root(root, os.environ.get("GEMINI_PROJECT_DIR"), payload.get("cwd"))


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Gemini CLI hook event into a `HookRequest`, which says what to store and what to recall for."""
    call = HookRequest(PROVIDER, as_text(payload.get("session_id")), payload.get("timestamp"))
    call.cwd = as_text(payload.get("cwd"))
    prompt = command_hooks.without_referenced_files(as_text(payload.get("prompt")))
    if event == "BeforeAgent":
        from membrick.cli.hosts.gemini import typed

        call.add_prompt(typed.command(prompt, payload) or prompt)
    elif event == "AfterAgent":
        _end_turn(call, prompt, payload)
    elif event in ("BeforeTool", "AfterTool"):
        tool = ToolUse(as_text(payload.get("tool_name")), payload.get("tool_input"))
        if event == "AfterTool":
            response = payload.get("tool_response")
            fields = response if isinstance(response, dict) else {"llmContent": response}
            tool.outcome = outcome_of(fields.get("llmContent"), fields.get("error"))
            tool.exited_badly = exited_badly(fields.get("llmContent"))
        elif tool.name == SUBAGENT_TOOL:
            _start_subagent(call, as_dict(tool.input))
        call.add_tool(tool)
    elif event == "SessionStart":
        call.start_session()
    elif event == "SessionEnd":
        call.end_session()
        call.cancelled = "abandoned"
    # The automatic PreCompress fires before every model request, whether or not anything is compressed.
    compressed = event == "PreCompress" and payload.get("trigger") == "manual"
    call.compacted |= compressed or (event == "SessionStart" and payload.get("source") == "clear")
    return call


def _end_turn(call: HookRequest, prompt: str, payload: Payload) -> None:
    """Add the agent's answer to `prompt` to the events that `call` will store.

    If Gemini compressed the chat history during the turn, also add its summary, which only the transcript has.
    """
    from membrick.cli.hosts.gemini import typed

    message, summary = _last_turn(payload.get("transcript_path"))
    if summary:
        call.add(layout.SUMMARY, {"text": as_text(summary.get("content"))}).timestamp = summary.get("timestamp")
        call.compacted = True
    was_command = as_text(message.get("displayContent")).startswith("/") or typed.command(prompt, payload)
    call.add_answer(as_text(payload.get("prompt_response")), prompt=None if was_command or summary else prompt)


def _last_turn(transcript: object) -> tuple[Payload, Payload]:
    """Return two records from the file `transcript`: the latest user prompt, and Gemini's summary of the history.

    The summary counts only if it was written at the same moment as that prompt or later. A missing record is {}.
    """
    prompt: Payload = {}
    records = command_hooks.latest_records(transcript, (b'"user"', AFTER_SUMMARY.encode()), _RECENT_BYTES)
    for record in records:
        earlier_by = (times.parse(prompt.get("timestamp")) or 0) - (times.parse(record.get("timestamp")) or 0)
        if earlier_by > _SAME_MOMENT_MS and "type" in record:
            break
        if record.get("type") == "gemini" and as_text(record.get("content")) == AFTER_SUMMARY:
            return prompt, next(records, {})
        if not prompt and record.get("type") == "user" and as_text(record.get("content")):
            prompt = record
    return prompt, {}


def _start_subagent(call: HookRequest, arguments: Payload) -> None:
    """Flag `call` as a subagent's start, and make its reply append recalled context to `arguments["prompt"]`.

    That prompt is the subagent's task. Gemini has no subagent event that accepts context.
    """

    def with_longer_task(event: str, context: str, refusal: str | None) -> dict[str, object]:
        """Return a hook reply that rewrites the tool's input, appending `context` to the subagent's task prompt.

        Return the ordinary reply if a hook script refused the call or there is no context.
        """
        if refusal is not None or not context:
            return reply(event, "", refusal)
        task = f"{arguments['prompt']}\n\n{context}"
        return {"hookSpecificOutput": {"hookEventName": event, "tool_input": arguments | {"prompt": task}}}

    if isinstance(arguments.get("prompt"), str):
        call.subagent = True
        call.subagent_starts = True
        call.reply = with_longer_task


def exited_badly(content: object) -> bool:
    """Return whether a shell tool's output reports, in its last "Exit Code:" line, a code other than 0."""
    code = as_text(content).rpartition("\nExit Code: ")[2].partition("\n")[0]
    return code.isdecimal() and code != "0"


def outcome_of(content: object, error: object) -> dict[str, object]:
    """Return a tool's outcome as "result" and "error", without Gemini's `<untrusted_context>` wrapper.

    A command's process group is dropped too, since it makes every rerun differ.
    """
    text = as_text(content).replace("<untrusted_context>\n", "").replace("\n</untrusted_context>", "")
    rest, found, group = text.rpartition("\nProcess Group PGID: ")
    result = rest if found and group.strip().isdigit() else text
    return {"result": result or content, "error": as_dict(error).get("message", error)}


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return Gemini CLI's JSON hook reply: `context` for the model, or a denial of the prompt or tool call.

    `refusal` is the reason that a workspace hook script gave for denying it, or None.
    """
    if refusal is not None and event in ("BeforeAgent", "BeforeTool"):
        return {"decision": "deny", "reason": refusal}
    return command_hooks.with_context(event, context, refusal) if event in ("BeforeAgent", "AfterTool") else {}


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the GEMINI.md rule files that Gemini CLI loads for an agent in `folder`."""
    own = rule_files.in_home("GEMINI_CLI_HOME", "~", ".gemini/GEMINI.md")
    return [*rule_files.on_the_way(checkout, folder, "GEMINI.md"), *own]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=16_000,
    context_events=("BeforeAgent", "BeforeTool", "AfterTool"),
    briefs_at_start=False,  # with `-p` that context would go in front of a /command, which is then not expanded
    locate=locate,
    translate=translate,
    reply=reply,
    notice=command_hooks.notice,
    rule_files=_rule_files,
    script_limits=USUAL_SCRIPT_LIMITS,
)
