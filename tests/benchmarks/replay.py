"""A team's history as the hook events that Claude Code would have sent, and the labels of its prompts."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from benchmarks.common import data_file, load

PROMPT = "UserPromptSubmit"
_OTHER_WORK = (
    ("Rename the licence badge in the readme, please.", "Done: the badge now has the new name."),
    ("Thanks. Make its colour blue too.", "The badge is blue now."),
)


@dataclass(frozen=True)
class Step:
    """One hook event. `line` is the id of the transcript line that it stands for."""

    event: str
    session: str
    branch: str
    fields: dict
    at: str = ""
    line: str = ""

    def payload(self, project):
        """Check out the step's branch in the project, and return what the hook is sent."""
        (project.root / ".git").mkdir(exist_ok=True)
        (project.root / ".git/HEAD").write_text(f"ref: refs/heads/{self.branch}\n")
        body = {"session_id": self.session, "cwd": "/workspace", "hook_event_name": self.event, **self.fields}
        return json.loads(_moved_to(project, body))


class Replay:
    """The sessions before the labels' `replay_from` are imported, and the later ones are played as `steps`."""

    def __init__(self, folder):
        self.labels = json.loads(data_file(folder, "every-prompt").read_text())
        self._start = self.labels["replay_from"]
        lines = load(data_file(folder, "team-history"))
        self._sessions = [list(group) for _, group in groupby(lines, lambda line: line["sessionId"])]

    def import_the_past(self, project):
        """Import the sessions before `replay_from` into the project."""
        project.run("import", "--from", "claude", self.save_the_past(project))

    def save_the_past(self, project):
        """Write the earlier sessions as transcripts, and return their folder."""
        shift = datetime.now(UTC) - datetime.fromisoformat(self._start)
        folder = project.home / "transcripts"
        folder.mkdir()
        for session in self._sessions:
            past = [
                line | {"timestamp": (datetime.fromisoformat(line["timestamp"]) + shift).isoformat()}
                for line in session
                if line["timestamp"] < self._start
            ]
            if past:
                text = "\n".join(_moved_to(project, line) for line in past)
                (folder / f"{past[0]['sessionId']}.jsonl").write_text(text)
        return folder

    def steps(self):
        """Return the hook events of all the later sessions, in order of time."""
        later = [session for session in self._sessions if session[0]["timestamp"] >= self._start]
        return sorted((step for session in later for step in _steps_of(session)), key=lambda step: step.at)

    def conversation_steps(self):
        """Return only the steps that start a session, send a prompt or end a turn."""
        return [step for step in self.steps() if step.event in ("SessionStart", PROMPT, "Stop")]

    def useful(self, step):
        """Return the ids of the sessions that are labelled as needed for the step's prompt."""
        return set(self.labels["useful"].get(step.line, ()))

    def on_topic(self, step):
        """Return the ids of the sessions that are labelled as needed for the step's prompt, or as related to it."""
        return self.useful(step) | set(self.labels["related"].get(step.line, ()))

    def questions(self):
        """Yield each labelled question with the steps of its session, the last of which asks it."""
        for number, question in enumerate(self.labels["questions"]):
            session = f"question-{number}"
            steps = []
            for turn, (prompt, answer) in enumerate(_OTHER_WORK if question.get("mid_session") else ()):
                key = {"prompt_id": f"{session}-{turn}"}
                steps.append(Step(PROMPT, session, "fresh", key | {"prompt": prompt}))
                steps.append(Step("Stop", session, "fresh", key | {"last_assistant_message": answer}))
            asking = Step(PROMPT, session, "fresh", {"prompt_id": session, "prompt": question["prompt"]})
            yield question, [*steps, asking]


def holds_any(text, answers):
    """Return whether the text has one of the answers, whatever its case, quoting and line breaks."""

    def plain(words):
        """Return the words in lower case, without Markdown's marks and with single spaces."""
        return " ".join(words.translate(str.maketrans("`*>", "   ")).lower().split())

    return any(plain(answer) in plain(text) for answer in answers)


def _moved_to(project, value):
    """Return the value as JSON, with the project's root in place of /workspace."""
    return json.dumps(value).replace("/workspace", str(project.root))


def _steps_of(session):
    """Yield the hook events that Claude Code would have sent for a session's transcript lines."""

    def step(line, event, **fields):
        """Return the step for a hook event at this transcript line."""
        return Step(event, line["sessionId"], line.get("gitBranch") or "main", fields, line["timestamp"], line["uuid"])

    calls = {}
    answer = ""
    turn = ""
    yield step(session[0], "SessionStart", source="startup")
    for previous, line in zip([session[0], *session], session, strict=False):
        content = line["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                calls[block["id"]] = {"tool_name": block["name"], "tool_input": block["input"], "prompt_id": turn}
            elif block["type"] == "tool_result" and block["tool_use_id"] in calls:
                call = calls[block["tool_use_id"]] | {"tool_use_id": block["tool_use_id"]}
                if block.get("is_error"):
                    yield step(line, "PostToolUseFailure", error=block["content"], **call)
                else:
                    yield step(line, "PostToolUse", tool_response=block["content"], **call)
            elif block["type"] == "text" and line["type"] == "assistant":
                answer = block["text"]
            elif block["type"] == "text" and _is_typed(line, block["text"]):
                if answer:
                    yield step(previous, "Stop", last_assistant_message=answer, prompt_id=turn)
                answer = ""
                turn = line["uuid"]
                yield step(line, PROMPT, prompt=block["text"], prompt_id=turn)
    yield step(session[-1], "Stop", last_assistant_message=answer, prompt_id=turn)
    yield step(session[-1], "SessionEnd", reason="other")


def _is_typed(line, text):
    """Return whether the person typed this text of a transcript line, rather than Claude Code adding it."""
    return not line.get("isMeta") and not line.get("isCompactSummary") and text[:1] not in "<["
