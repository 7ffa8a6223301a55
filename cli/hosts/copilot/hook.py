"""GitHub Copilot CLI. It gives no ids for turns or tool calls, and its answers are only in its transcript."""

from __future__ import annotations

import time

from membrick.cli.protocols import command_hooks, rule_files
from membrick.cli.protocols.call import HookRequest, is_notification, locate_by_cwd
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.host import Host, told_to_model
from membrick.cli.protocols.tool_use import ToolUse, mcp_name
from membrick.config import limits
from membrick.stages import layout

NAME = PROVIDER = "copilot"
REGISTERED = {
    "sessionStart": 10,
    "userPromptSubmitted": 30,
    "preToolUse": 30,
    "postToolUse": 30,
    "postToolUseFailure": 30,
    "agentStop": 10,
    "subagentStart": 10,
    "subagentStop": 10,
    "preCompact": 10,
    "sessionEnd": 10,
}
EVENTS = REGISTERED | dict.fromkeys(("errorOccurred", "userPromptTransformed"), 10)
COMPACTION = "session.compaction_complete"
ANSWERING_TOOL = "task_complete"  # in autopilot, its summary is the turn's last word
_FLUSH_SECONDS = 2
_POLL_SECONDS = 0.02
_RECENT_BYTES = 1 << 16
_WANTED_LINES = tuple(f'"{kind}"'.encode() for kind in ("user.message", "assistant.message", COMPACTION))


def translate(event: str, payload: Payload, root: str | None) -> HookRequest:
    """Turn a Copilot CLI hook event into a `HookRequest`, which says what to store and what to recall for.

    At the end of a turn this waits briefly for the transcript, which alone has the answer.
    """
    subagent = (as_text(payload.get("agentType")) or "subagent") if payload.get("agentId") else ""
    parent = payload.get("parentAgentId") if subagent else None  # a subagent's own session is not the person's
    session = as_text(parent or payload.get("sessionId"))
    call = HookRequest(PROVIDER, session, payload.get("timestamp"), subagent=subagent)
    call.cwd = as_text(payload.get("cwd"))
    if event == "sessionStart":
        call.start_session()
        call.lost_start = payload.get("source") == "resume"
    elif event == "userPromptSubmitted":
        call.add_prompt(as_text(payload.get("prompt")))
    elif event in ("preToolUse", "postToolUse", "postToolUseFailure"):
        tool = parse_tool_use(payload.get("toolName"), payload.get("toolArgs"))
        if event != "preToolUse":
            result = as_dict(payload.get("toolResult"))
            set_outcome(tool, as_text(result.get("textResultForLlm")), as_text(payload.get("error")))
            tool.exited_badly |= result.get("resultType") in ("failure", "denied")
        if tool.name != ANSWERING_TOOL:
            call.add_tool(tool)
    elif event == "agentStop" and not subagent:
        _await_transcript(payload.get("transcriptPath"), payload.get("timestamp"))
        _add_from_transcript(call, payload.get("transcriptPath"))
    elif event == "subagentStart":
        call.subagent = True
        call.subagent_starts = True
    elif event == "subagentStop":
        call.add(layout.TURN, {"answer": payload.get("response")}, as_text(payload.get("agentId")))
    elif event == "sessionEnd":
        call.end_session()
        call.cancelled = "" if payload.get("reason") == "complete" else "abandoned"
    call.compacted = event == "preCompact" and not subagent
    return call


def parse_tool_use(name: object, arguments: object) -> ToolUse:
    """Return the `ToolUse`, with no outcome yet, for a Copilot tool's name and arguments.

    Older versions send the arguments as JSON inside a string.
    """
    return ToolUse(mcp_name(as_text(name), "-"), unpacked(arguments, "{"))


def is_typed(message: Payload) -> bool:
    """Return True if the user wrote this `user.message` record; False if it is empty or Copilot generated it.

    Copilot generates such records for autopilot, skills and notifications.
    """
    text = as_text(message.get("content"))
    has_words = bool(text.strip() or message.get("attachments")) and not is_notification(text)
    return has_words and message.get("source") in (None, "user") and not message.get("isAutopilotContinuation")


def assistant_text(message: Payload) -> str:
    """Return the text of an `assistant.message`, followed by the summary of any `task_complete` call in it."""
    requests = [as_dict(each) for each in as_list(message.get("toolRequests"))]
    endings = [unpacked(each.get("arguments"), "{") for each in requests if each.get("name") == ANSWERING_TOOL]
    words = [as_text(message.get("content")), *(as_text(as_dict(each).get("summary")) for each in endings)]
    return "\n\n".join(filter(None, dict.fromkeys(words)))


def set_outcome(tool: ToolUse, result: str, error: str) -> None:
    """Set `tool.outcome` from a result or an error, and `tool.exited_badly` from a shell result's last line.

    That line, `<shellId: ... exit code 1>`, varies by run, so it becomes "Exit code 1", or is dropped for code 0.
    """
    output, _, last = result.rpartition("\n")
    code = last.removesuffix(">").rpartition(" exit code ")[2]
    if last.startswith(("<shellId: ", "<exited with ")) and code.removeprefix("-").isdecimal():
        tool.exited_badly = code != "0"
        result = _whole_output(output) + (f"\nExit code {code}" if tool.exited_badly else "")
    tool.outcome = {"error": error} if error else {"result": result}


def _whole_output(output: str) -> str:
    """Return all of a command's output, from Copilot's own file if `output` says that it was cut and saved there."""
    notice, _, path = output.partition("\n")[0].partition(". Saved to: ")
    is_cut = notice.startswith("Output too large") and "-copilot-tool-output-" in path.rpartition("/")[2]
    return (command_hooks.saved_output(path) if is_cut else None) or output


def _await_transcript(transcript: object, stopped_at: object) -> None:
    """Wait until the transcript has the turn's answer, for at most 2 seconds after `stopped_at` (epoch milliseconds).

    Copilot writes lines in batches. Once a line with the `stopped_at` timestamp is on disk, the answer is too.
    """
    if not isinstance(stopped_at, int):
        return
    deadline = min(stopped_at / 1000, time.time()) + _FLUSH_SECONDS
    this_event = (b"%d" % stopped_at,)
    while time.time() < deadline and not any(command_hooks.latest_records(transcript, this_event, _RECENT_BYTES)):
        time.sleep(_POLL_SECONDS)


def _add_from_transcript(call: HookRequest, transcript: object) -> None:
    """Read the last turn's answer from the file `transcript`, and add it to the events that `call` will store.

    Also add any summary that Copilot wrote on compacting the conversation since the previous turn.
    """
    answer = ""
    prompt = None
    for line in command_hooks.latest_records(transcript, _WANTED_LINES, limits.STDIN_BYTES):
        kind = line.get("type")
        data = as_dict(line.get("data"))
        if line.get("agentId"):
            continue
        if kind == COMPACTION:
            summary = call.add(layout.SUMMARY, {"text": data.get("summaryContent")})
            summary.timestamp = line.get("timestamp")
        elif prompt is not None:
            break
        elif kind == "user.message" and is_typed(data):
            prompt = as_text(data.get("content"))
        elif kind == "assistant.message":
            answer = answer or assistant_text(data)
    if answer:
        call.add_answer(answer, prompt=prompt)


def reply(event: str, context: str, refusal: str | None) -> dict[str, object]:
    """Return Copilot CLI's JSON hook reply: `context` for the model, or a denial of the tool call.

    `refusal` is a workspace hook script's reason to deny. Only `preToolUse` can deny; elsewhere it joins the context.
    """
    if refusal is not None and event == "preToolUse":
        return {"permissionDecision": "deny", "permissionDecisionReason": refusal}
    told = told_to_model(context, refusal)
    return {"additionalContext": told} if told and event in (*HOST.context_events, "preToolUse") else {}


def _rule_files(checkout: str, folder: str) -> list[str]:
    """Return the paths of the rule files, such as AGENTS.md, that Copilot CLI loads for an agent in `folder`."""
    names = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
    return [
        *(path for name in names for path in rule_files.on_the_way(checkout, folder, name)),
        *rule_files.in_home("COPILOT_HOME", "~/.copilot", "copilot-instructions.md"),
    ]


HOST = Host(
    name=NAME,
    provider=PROVIDER,
    events=EVENTS,
    context_bytes=8000,
    context_events=("sessionStart", "subagentStart", "userPromptSubmitted", "postToolUse", "postToolUseFailure"),
    locate=locate_by_cwd,
    translate=translate,
    reply=reply,
    rule_files=_rule_files,
    script_limits="a cancel from TaskStart or PostToolUse is only told to the model",
)
