"""`membrick demo`"""

import secrets

import typer

from membrick.cli.commands import output
from membrick.cli.commands.trial import trial
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.api import MemoryService

app = typer.Typer()

_QUESTION = "The checkout tests hang again. What did we find out about the payment retry timeout?"


def _conversation(password: str) -> list[tuple[str, dict[str, object]]]:
    ask = "The checkout tests hang on CI. Can you find out why?"
    run: dict[str, object] = {
        "toolName": "shell",
        "toolUseId": "c1",
        "toolInput": {"command": "pytest tests/test_checkout.py"},
    }
    failure = (
        "FAILED tests/test_checkout.py::test_pay - TimeoutError: payment retry gave up after 300 s\n1 failed, 41 passed"
    )
    read: dict[str, object] = {"toolName": "shell", "toolUseId": "c2", "toolInput": {"command": "cat .env.ci"}}
    settings = f"PAYMENT_RETRY_TIMEOUT=300\nDATABASE_URL=postgres://shop:{password}@db.internal/shop"
    answer = (
        "The payment stub never answers on CI, and PAYMENT_RETRY_TIMEOUT was 300 seconds, so each retry hung."
        " I set the timeout to 5 in .env.ci and the checkout tests pass."
    )
    other = {"userMessage": "Which logo goes in the footer?", "assistantResponse": "Use the monochrome SVG."}
    return [
        ("agent_turn_start", {"turnId": "t1", "userMessage": ask}),
        ("pre_tool_use", run),
        ("post_tool_use", run | {"toolResponse": {"stdout": failure, "exitCode": 1}}),
        ("pre_tool_use", read),
        ("post_tool_use", read | {"toolResponse": {"stdout": settings, "exitCode": 0}}),
        ("agent_turn_end", {"turnId": "t1", "userMessage": ask, "assistantResponse": answer}),
        ("agent_turn_end", {"turnId": "t2", **other}),
    ]


@app.command(epilog="Example: membrick demo")
def demo() -> None:
    """Play a short conversation through real hooks in a temporary workspace, and show what is remembered."""
    password = secrets.token_hex(8)
    with trial() as stage:
        output.say(f"1. Installed AgentFlow's hooks in {stage.hooks}", "bold")
        output.say("\n2. A first session, one hook process for each event", "bold")
        for event, payload in _conversation(password):
            seconds = stage.fire(event, "monday", **payload)[1]
            output.say(f"   {seconds * 1000:5.0f} ms  {event:<17} {payload.get('userMessage') or payload['toolInput']}")
        output.say("\n3. The worker that the first hook started drains the queue", "bold")
        for pending, processed in stage.watch_drain():
            output.say(f"   {pending} pending, {processed} processed")
        output.say("\n4. A tool printed a database password. This is what was stored", "bold")
        service = MemoryService(stage.root)
        if any(password in line for line in service.export()):
            raise MembrickError("the password was stored")
        output.say(f"   {service.get(service.search('DATABASE_URL')[0].id).content.splitlines()[-2]}")
        context, seconds = stage.fire("agent_turn_start", "friday", userMessage=_QUESTION)
        if not context:
            raise MembrickError("nothing was recalled")
        output.say(f"\n5. A new session asks: {_QUESTION}", "bold")
        output.say(f"   In {seconds * 1000:.0f} ms, the agent is given:\n\n{context}")
        context, seconds = stage.fire("agent_turn_start", "friday", userMessage="ok, continue")
        output.say(f'\n6. For "ok, continue" it is given {context or "nothing"}, in {seconds * 1000:.0f} ms.', "bold")
