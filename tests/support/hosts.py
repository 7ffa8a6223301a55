"""Recorded payloads, and the same small conversation in each host's own words."""

import itertools
import json
import os
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest import mock

import pytest

from membrick.cli import commands, hosts
from membrick.config.snapshot import snapshot
from membrick.pipeline.client import events

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORDINGS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini-cli": "gemini",
    "cline": "cline",
    "cline-classic": "cline",
}
PLUGGED = ("opencode", "pi")
PROMPT_EVENTS = {"gemini": "BeforeAgent", "copilot": "userPromptSubmitted", "cursor": "beforeSubmitPrompt"}
_clock = itertools.count(1_798_000_000_000, 1000)


def relocated(path, project):
    """Return a fixture's text with the recorded `/workspace` replaced by the project's root."""
    return path.read_text().replace("/workspace", json.dumps(str(project.root))[1:-1])


def recorded(folder, project):
    """Yield the number, event name and JSON of each hook payload in a folder of `fixtures/payloads`."""
    for path in sorted((FIXTURES / "payloads" / folder).iterdir()):
        number, event = path.stem.split("-")
        yield int(number), event, json.loads(relocated(path, project))


def command(project, *args, code=0, cwd=None, terminal=False, **variables):
    """Run a `membrick` command in this process, check its exit code, and return its stdout and stderr as one text.

    `variables` are added to its environment. This takes a hundredth of the time of `Project.run`.
    """
    printed = StringIO()
    with (
        mock.patch.dict(os.environ, project.env | {name: str(value) for name, value in variables.items()}, clear=True),
        mock.patch("sys.stdin", mock.Mock(isatty=lambda: terminal)),
        mock.patch("compileall.compile_dir"),
        chdir(cwd or project.root),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ended,
    ):
        commands.run(list(map(str, args)))
    assert ended.value.code == code, printed.getvalue()
    return printed.getvalue()


def allow_script(project, name="PreToolUse.d/no"):
    """Write a script under `.roo/hooks` that refuses everything with "not here", and allow it to run."""
    script = project.root / ".roo/hooks" / name
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text("""#!/bin/sh\necho '{"cancel": true, "errorMessage": "not here"}'\n""")
    script.chmod(0o755)
    command(project, "scripts", "allow", "--yes")


def capture(project, host, event, payload):
    """Queue what the hook would, in this process, and return the adapter's reading of the event."""
    call = hosts.load(host).translate(event, payload, str(project.root))
    events.capture(project.workspace, call.drafts, snapshot(project.workspace))
    return call


def context_of(reply):
    """Return the text that a hook's reply gives the model, whichever host it is for; "" if it gives none."""
    return reply.context or reply.json.get("additional_context") or reply.json.get("context") or ""


class Agent:
    """One session on a host that keeps its context. Each method runs a real hook and returns its `Reply`."""

    def __init__(self, project, host, session, cwd=None):
        self.project = project
        self.host = host
        self.session = session
        self.cwd = str(cwd or project.root)
        self.turn = ""
        self.prompt = ""

    def send(self, event, **fields):
        """Run the hook for an event, with `fields` and this session's ids, and keep its arguments in `last`."""
        common = {"session_id": self.session, "cwd": self.cwd, "prompt_id": self.turn, "turn_id": self.turn}
        if self.host in ("cline", "roo-code"):
            common = {"taskId": self.session, "workspaceRoots": [self.cwd]}
        elif self.host == "copilot":
            common = {"sessionId": self.session, "cwd": self.cwd}
        elif self.host == "cursor":
            common = {"conversation_id": self.session, "generation_id": self.turn, "workspace_roots": [self.cwd]}
        elif self.host in PLUGGED:
            common = {"session": self.session, "turn": self.turn, "cwd": self.cwd}
        self.last = (self.host, event, common | {"timestamp": next(_clock)} | fields)
        return self.project.hook(*self.last)

    def say(self, prompt):
        """Start a new turn with the person's prompt. A recall that failed must not pass for silence."""
        reply = self._send_prompt(prompt)
        assert "recall" not in reply.warning, reply.warning
        return reply

    def _send_prompt(self, prompt):
        self.turn = f"turn-{next(_clock)}"
        self.prompt = prompt
        if self.host == "roo-code":
            return self.send("TaskStart", taskStart={"taskMetadata": {"initialTask": prompt}})
        if self.host == "cline":
            return self.send("UserPromptSubmit", userPromptSubmit={"prompt": prompt})
        if self.host in PLUGGED:
            return self.send("Prompt", text=prompt)
        return self.send(PROMPT_EVENTS.get(self.host, "UserPromptSubmit"), prompt=prompt)

    def answer(self, answer):
        """End the turn with the agent's answer."""
        if self.host == "cline":
            return self.send("TaskComplete", taskComplete={"taskMetadata": {"result": answer}})
        if self.host == "gemini":
            return self.send("AfterAgent", prompt=self.prompt, prompt_response=answer)
        if self.host in (*PLUGGED, "cursor"):
            return self.send("afterAgentResponse" if self.host == "cursor" else "Answer", text=answer)
        if self.host == "copilot":
            lines = [("user.message", self.prompt), ("assistant.message", answer)]
            path = self.project.home / "events.jsonl"
            path.write_text(
                "".join(json.dumps({"type": kind, "data": {"content": said}}) + "\n" for kind, said in lines)
            )
            return self.send("agentStop", transcriptPath=str(path))
        return self.send("Stop", last_assistant_message=answer)

    def shell(self, command, output=None):
        """Send the event that comes before a shell command runs, or with `output`, the event that comes after."""
        stage = "Pre" if output is None else "Post"
        if self.host in ("cline", "roo-code"):
            body = {"toolName": "execute_command", "parameters": {"command": command}, "result": output}
            return self.send(f"{stage}ToolUse", **{f"{stage.lower()}ToolUse": body})
        if self.host == "gemini":
            fields = {"tool_name": "run_shell_command", "tool_response": {"llmContent": output}}
            return self.send("BeforeTool" if output is None else "AfterTool", tool_input={"command": command}, **fields)
        key = f"call-{next(_clock)}"
        given = {"command": command}
        plugged = "BeforeTool" if output is None else "AfterTool"
        if self.host == "opencode":
            return self.send(plugged, tool="bash", callID=key, state={"input": given, "output": output})
        if self.host == "pi":
            return self.send(plugged, toolName="bash", toolCallId=key, input=given, content=output)
        if self.host == "copilot":
            result = {"textResultForLlm": output}
            return self.send(f"{stage.lower()}ToolUse", toolName="bash", toolArgs=given, toolResult=result)
        if self.host == "cursor":
            fields = {"tool_name": "Shell", "tool_use_id": key, "tool_output": output}
            return self.send(f"{stage.lower()}ToolUse", tool_input=given, **fields)
        fields = {"tool_name": "Bash", "tool_use_id": key, "tool_response": output}
        return self.send(f"{stage}ToolUse", tool_input={"command": command}, **fields)
