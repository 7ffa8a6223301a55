"""Recorded payloads, and the same small conversation in each host's own words."""

import itertools
import json
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORDINGS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini-cli": "gemini",
    "cline": "cline",
    "cline-classic": "cline",
}
_clock = itertools.count(1_798_000_000_000, 1000)


def relocated(path, project):
    return path.read_text().replace("/workspace", json.dumps(str(project.root))[1:-1])


def recorded(folder, project):
    """Each payload's number, event and JSON."""
    for path in sorted((FIXTURES / "payloads" / folder).iterdir()):
        number, event = path.stem.split("-")
        yield int(number), event, json.loads(relocated(path, project))


class Agent:
    """One session on a host that keeps its context."""

    def __init__(self, project, host, session, cwd=None):
        self.project, self.host, self.session, self.cwd = project, host, session, str(cwd or project.root)
        self.turn, self.prompt = "", ""

    def send(self, event, **fields):
        common = {"session_id": self.session, "cwd": self.cwd, "prompt_id": self.turn, "turn_id": self.turn}
        if self.host in ("cline", "roo-code"):
            common = {"taskId": self.session, "workspaceRoots": [self.cwd]}
        self.last = (self.host, event, common | {"timestamp": next(_clock)} | fields)
        return self.project.hook(*self.last)

    def say(self, prompt):
        self.turn, self.prompt = f"turn-{next(_clock)}", prompt
        if self.host == "roo-code":
            return self.send("TaskStart", taskStart={"taskMetadata": {"initialTask": prompt}})
        if self.host == "cline":
            return self.send("UserPromptSubmit", userPromptSubmit={"prompt": prompt})
        return self.send("BeforeAgent" if self.host == "gemini" else "UserPromptSubmit", prompt=prompt)

    def answer(self, answer):
        if self.host == "cline":
            return self.send("TaskComplete", taskComplete={"taskMetadata": {"result": answer}})
        if self.host == "gemini":
            return self.send("AfterAgent", prompt=self.prompt, prompt_response=answer)
        return self.send("Stop", last_assistant_message=answer)

    def shell(self, command, output=None):
        """Before the command runs, or with `output`, after."""
        stage = "Pre" if output is None else "Post"
        if self.host in ("cline", "roo-code"):
            body = {"toolName": "execute_command", "parameters": {"command": command}, "result": output}
            return self.send(f"{stage}ToolUse", **{f"{stage.lower()}ToolUse": body})
        if self.host == "gemini":
            fields = {"tool_name": "run_shell_command", "tool_response": {"llmContent": output}}
            return self.send("BeforeTool" if output is None else "AfterTool", tool_input={"command": command}, **fields)
        fields = {"tool_name": "Bash", "tool_use_id": f"call-{next(_clock)}", "tool_response": output}
        return self.send(f"{stage}ToolUse", tool_input={"command": command}, **fields)
