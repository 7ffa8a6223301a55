"""Large stores and backlogs, made from the text of the recorded sessions."""

import json
import random
import shutil
import time
from contextlib import contextmanager

from benchmarks.common import MODEL_LOAD_SECONDS, model_setting, scratch_project
from support.project import Project

SMALL = 10_000
LARGE = 100_000
MILLION = 1_000_000


class Stores:
    """Stores of given sizes, each made once and kept in `folder`. A measurement works on a copy."""

    def __init__(self, folder, events, model):
        self.folder = folder
        self.events = events
        self.model = model
        self.prompts = [each["payload"]["userMessage"] for each in events if each["event"] == "agent_turn_start"][::3]

    def made(self, size, *, embedded=False):
        """Return the kept project with `size` memories, making it if need be. With `embedded`, it has vectors too."""
        project = Project(self.folder, f"{size}{'-embedded' * embedded}")
        if embedded and not project.folder.exists():
            shutil.copytree(self.made(size).folder, project.folder)
        self._configure(project, with_model=embedded)
        if not embedded and not project.memory.list(limit=1):
            fill(project, self.events, 0, size)
        project.memory.drain()
        return project

    @contextmanager
    def served(self, size, *, with_model=False, embedded=False):
        """Yield a scratch copy of the project with `size` memories, with its worker running and warm."""
        with scratch_project() as project:
            shutil.copytree(self.made(size, embedded=embedded).folder, project.folder)
            self._configure(project, with_model=with_model)
            project.turn("Start the worker.")
            project.settle()
            time.sleep(MODEL_LOAD_SECONDS)  # in which it also checks the index
            yield project

    def _configure(self, project, *, with_model):
        """Create the project's workspace, and turn the model on or off in its settings."""
        project.workspace.create()
        (project.folder / "config.toml").write_text(model_setting(self.model if with_model else None))


def texts_of(events):
    """Yield the text of each turn and tool result among the recorded events."""
    for event in events:
        body = event["payload"]
        if event["event"] == "agent_turn_end":
            yield f"{body['userMessage']}\n{body['assistantResponse']}"
        elif event["event"] == "post_tool_use":
            yield "\n".join(map(str, body["toolResponse"].values()))


def fill(project, events, start, stop):
    """Import distinct memories of about 1 KB, numbered from `start` up to `stop`: one turn to two tool results."""
    texts = [text for text in texts_of(events) if len(text) > 1000]
    chance = random.Random(start)

    def lines():
        """Yield each memory as a line of JSON, with text cut at random from the recorded sessions."""
        for number in range(start, stop):
            text = chance.choice(texts)
            at = chance.randrange(len(text) - 999)
            first = f"{text[at : at + 300]} #{number}"
            second = text[at + 300 : at + 1000]
            talk = number % 3 == 0
            yield json.dumps(
                {
                    "source": f"bench:{number}",
                    "kind": "turn" if talk else "tool_result",
                    "created_at": 1_700_000_000 + number * 60,
                    "provenance": {"session_id": f"s{number // 30}"},
                    "content": f"User: {first}\n\nAssistant: {second}"
                    if talk
                    else f"Input:\n{first}\n\nResult:\n{second}",
                }
            )

    assert not project.memory.import_lines(lines()).problems


def queue_backlog(project, events, copies):
    """Queue `copies` copies of the events' texts as tool results, and return the queued texts.

    Each line of each copy is marked, so that dedup saves nothing that tantivy alone has to do.
    """
    texts = [text.replace("\n", f" {copy}\n") for copy in range(copies) for text in texts_of(events)]
    for number, text in enumerate(texts):
        project.queue("tool_result", session=f"s{number // 10}", tool="shell", input={"n": number}, result=text)
    return texts
