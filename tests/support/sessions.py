"""Claude Code sessions played in this process, for tests that need many tool calls."""

from uuid import uuid4

from support.hosts import capture


class Played:
    """One session. Its methods only queue events and return the session, but `meets` goes through a real hook."""

    def __init__(self, project, session=None, cwd=None):
        self.project = project
        self.session = session or uuid4().hex
        self.cwd = str(cwd or project.root)
        self.turn = ""

    def says(self, prompt, answer="Done."):
        """Queue a turn: the person's prompt and the agent's answer."""
        self.turn = uuid4().hex
        self._queue("UserPromptSubmit", prompt=prompt)
        return self._queue("Stop", last_assistant_message=answer)

    def passes(self, command, output="", **options):
        """Queue a shell command that the host reports as a success. `options` join the tool's input."""
        given = {"command": command, **options}
        return self._queue("PostToolUse", **_call("Bash", given), tool_response={"stdout": output, "stderr": ""})

    def fails(self, command, output):
        """Queue a shell command that ends with exit code 1."""
        return self._queue("PostToolUseFailure", **_failure(command, output))

    def edits(self, path, new, old=""):
        """Queue an edit that replaces `old` with `new` in a file. The file itself is not touched."""
        given = {"file_path": f"{self.project.root}/{path}", "old_string": old, "new_string": new}
        return self._queue("PostToolUse", **_call("Edit", given), tool_response={})

    def meets(self, command, output):
        """Drain the queue, and return the text that the agent is given when this command fails with this output."""
        self.project.memory.drain()
        reply = self.project.hook("claude", "PostToolUseFailure", self._payload(**_failure(command, output)))
        assert not reply.warning, reply.warning
        return reply.context

    def _payload(self, **fields):
        return {"session_id": self.session, "cwd": self.cwd, "prompt_id": self.turn, **fields}

    def _queue(self, event, **fields):
        capture(self.project, "claude", event, self._payload(**fields))
        return self


def _call(tool, given):
    """Return a hook payload's fields for a call of the tool with the input `given`."""
    return {"tool_name": tool, "tool_input": given, "tool_use_id": uuid4().hex}


def _failure(command, output):
    """Return a hook payload's fields for a shell command that failed."""
    return _call("Bash", {"command": command}) | {"error": f"Exit code 1\n{output}"}
