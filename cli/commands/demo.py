"""`membrick demo`"""

import json
import secrets
from typing import Any

from membrick.cli.commands import output
from membrick.cli.commands.trial import Trial, run_hook, trial
from membrick.cli.commands.usage import Commands
from membrick.cli.install.plan import our_executable
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.api import MemoryService

app = Commands()

_RULE = "Never push to main. Open a pull request."
_QUESTION = "What did we find out about the payment retry timeout?"
_ERROR = "E   TimeoutError: payment gateway stub gave no answer after {} s"
_HookEvent = tuple[str, dict[str, object]]


def _tool_event(call_id: str, tool: str, tool_input: dict[str, object], stdout: str, exit_code: int = 0) -> _HookEvent:
    """Return the name and payload of the AgentFlow hook event that reports a finished tool call."""
    fields = {"toolName": tool, "toolUseId": call_id, "toolInput": tool_input, "turnId": "t1"}
    return "post_tool_use", {**fields, "toolResponse": {"stdout": stdout, "exitCode": exit_code}}


def first_session(password: str) -> list[_HookEvent]:
    """Return the hook events of the demo's first session, which solves an error and prints `password` on the way."""
    ask = "The checkout tests hang on CI. Can you find out why?"
    tests: dict[str, object] = {"command": "pytest tests/test_checkout.py"}
    settings = f"PAYMENT_RETRY_TIMEOUT=300\nDATABASE_URL=postgres://shop:{password}@db.internal/shop"
    to_dos = [
        {"content": "Make the checkout tests pass on CI", "status": "completed"},
        {"content": "Give the refund tests the same stub", "status": "pending"},
    ]
    answer = (
        "The payment stub was never started on CI, so each retry waited out its 300 s timeout."
        " I start the stub in tests/conftest.py now, and the checkout tests pass."
    )
    return [
        ("agent_turn_start", {"turnId": "t1", "userMessage": ask}),
        _tool_event("c1", "shell", tests, f"tests/test_checkout.py:41: in test_pay\n{_ERROR.format(300)}\n1 failed", 1),
        _tool_event("c2", "shell", {"command": "cat .env.ci"}, settings),
        _tool_event("c3", "edit_file", {"path": "tests/conftest.py", "diff": "+    payment_stub.start()"}, "Edited."),
        _tool_event("c4", "shell", tests, "42 passed in 3.1 s"),
        _tool_event("c5", "todo_write", {"todos": to_dos}, "Saved."),
        ("agent_turn_end", {"turnId": "t1", "userMessage": ask, "assistantResponse": answer}),
    ]


@app.command(epilog="Example: membrick demo")
def demo() -> None:
    """Show what an agent is given. It plays a short conversation through real hooks, in a temporary workspace."""
    password = secrets.token_hex(8)
    with trial() as scratch:
        output.say("1. A first session in a temporary workspace, with one hook process for each event", "bold")
        for event, payload in first_session(password):
            seconds = scratch.fire(event, "monday", **payload)[1]
            output.say(f"   {seconds * 1000:5.0f} ms  {event:<17} {_describe_event(payload)}")
        output.say("\n2. The worker that the first hook started drains the queue", "bold")
        for pending, processed in scratch.watch_drain():
            output.say(f"   {pending} pending, {processed} processed")
        output.say("\n3. A tool printed a database password. This is what was stored", "bold")
        service = MemoryService(scratch.root)
        if any(password in line for line in service.export()):
            raise MembrickError("the password was stored")
        stored = service.get(service.search("DATABASE_URL")[0].id)
        output.say(f"   {stored.content.splitlines()[-2]}")
        _print_context(
            f"4. A new session asks: {_QUESTION}", *scratch.fire("agent_turn_start", "tuesday", userMessage=_QUESTION)
        )
        context, seconds = scratch.fire("agent_turn_start", "tuesday", userMessage="ok, continue")
        output.say(f'\n5. For "ok, continue" it is given {context or "nothing"}, in {seconds * 1000:.0f} ms.', "bold")
        event, payload = _tool_event("c1", "shell", {"command": "pytest tests/test_refund.py"}, _ERROR.format(120), 1)
        _print_context(
            "6. The error comes back in other tests, and gets its known fix", *scratch.fire(event, "tuesday", **payload)
        )
        output.say(f'\n7. In Claude Code, the person types "remember: {_RULE}" and sees', "bold")
        reply, _ = _fire_claude(scratch, "UserPromptSubmit", "thursday", prompt=f"remember: {_RULE}")
        output.say(f"   {reply['systemMessage']}")
        list(scratch.watch_drain())
        reply, seconds = _fire_claude(scratch, "SessionStart", "friday", source="startup")
        brief = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        _print_context("8. The next session starts with that rule, and with where work stood", brief, seconds)


def _fire_claude(scratch: Trial, event: str, session: str, **fields: str) -> tuple[dict[str, Any], float]:
    """Run one of Claude Code's hooks in the scratch workspace. Return its reply, and the seconds that it took."""
    payload = json.dumps({"session_id": session, "cwd": str(scratch.root), **fields})
    command = [our_executable(), "hook", "claude", event, str(scratch.root)]
    return run_hook(event, command, payload, env={"HOME": str(scratch.root.parent)})


def _describe_event(payload: dict[str, Any]) -> str:
    """Return a short label for a hook event: its prompt, or its tool's name with the command or file."""
    if "userMessage" in payload:
        return str(payload["userMessage"])
    tool_input = payload["toolInput"]
    return f"{payload['toolName']} {tool_input.get('command') or tool_input.get('path') or ''}".rstrip()


def _print_context(title: str, context: str, seconds: float) -> None:
    """Print a demo step's title, its hook's duration and `context`, the text for the agent. Raise if that is empty."""
    if not context:
        raise MembrickError(f"nothing was given at step {title}")
    output.say(f"\n{title}", "bold")
    output.say(f"   In {seconds * 1000:.0f} ms, the agent is given:\n")
    print(context)
