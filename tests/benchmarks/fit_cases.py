"""The labelled prompts that recall's score is fitted on. Each is yielded while its store is as the prompt found it."""

import json
import os
import tomllib
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import data_file, load, model_setting, scratch_project
from benchmarks.real_work import events_by_session, first_prompt
from benchmarks.recall import locomo_questions, locomo_turns
from benchmarks.replay import PROMPT, Replay
from membrick.cli import hosts
from membrick.config.base import system
from membrick.config.snapshot import snapshot
from membrick.pipeline.client import events
from membrick.pipeline.client.context import new_request
from membrick.pipeline.recall.request import Answer

_FEWEST_MEMORIES = 3
_SCATTERED_QUESTIONS = 4
_OTHER_WORK = (("Centre the logo.", "The logo is centred."), ("A bit larger.", "It is 48 pixels wide now."))


@dataclass
class Case:
    """A labelled prompt. A memory is wanted if it is of one of `sessions`, or has one of `answers`.

    Cross-validation leaves out the cases of a `group` together.
    """

    set_name: str
    group: str
    project: object
    prompt: str
    sessions: set = field(default_factory=set)
    answers: list = field(default_factory=list)
    useful: set = field(default_factory=set)  # those of `sessions` that were needed, and not just on topic
    session: str = "asking"
    branch: str = ""
    given: list = field(default_factory=list)


def team(folder, model):
    """Yield a case for each prompt of the team's later sessions, then for questions, foreign tasks and small stores."""
    replay = Replay(folder)
    briefed = {}
    with _project(model) as project:
        replay.import_the_past(project)
        for step in replay.steps():
            payload = step.payload(project)
            if step.event == "SessionStart":
                briefed[step.session] = _brief_ids(project, step.session)
            elif step.event == PROMPT:
                project.memory.drain()
                asker = {"session": step.session, "branch": step.branch, "given": briefed[step.session]}
                labels = {"sessions": replay.on_topic(step), "useful": replay.useful(step)}
                yield Case("every prompt", step.session, project, payload["prompt"], **labels, **asker)
            _capture(project, "claude", step.event, payload)
        questions = list(replay.questions())
        for step in (step for _, steps in questions for step in steps[:-1]):
            _capture(project, "claude", step.event, step.payload(project))
        project.memory.drain()
        for (question, (*_, step)), busy in zip(questions, cycle(briefed)):
            group = question.get("session", step.session)
            answers = question.get("answer", [])
            yield Case("questions", group, project, question["prompt"], answers=answers, session=step.session)
            if busy != group:
                yield Case("questions in mid-work", group, project, question["prompt"], answers=answers, session=busy)
        branches = [step.branch for step in replay.steps() if step.event == "SessionStart"]
        for (session, recorded), branch in zip(events_by_session(folder).items(), cycle(branches)):
            yield Case("foreign", session, project, first_prompt(recorded)[:400], branch=branch)
        stores = _small_stores()
        for store in stores.values():
            _store(project, store["memories"], outputs=store.get("outputs", ()))
        for name, store in stores.items():
            yield from _asked("few in a large store", name, store, len(store["memories"]), project)


def next_task(folder, model):
    """Yield a case for each task's first prompt, which wants the earlier tasks that changed the files of its fix."""
    recorded = events_by_session(folder)
    by_project = defaultdict(list)
    for task in map(json.loads, data_file(folder, "next-task").read_text().splitlines()):
        by_project[task["session"].partition("__")[0]].append(task)
    for tasks in by_project.values():
        with _project(None) as project:
            for number, task in enumerate(tasks):
                fixed = set(task["fixed_in"])
                related = {old["session"] for old in tasks[:number] if fixed & {*old["fixed_in"], *old["agent_edited"]}}
                own = recorded[task["session"]]
                if number:
                    yield Case("next task", task["session"], project, first_prompt(own), related)
                for event in own:
                    _capture_recorded(project, event)
                project.memory.drain()


def first_lines(folder, model):
    """Yield a case for each task's first line, which wants that task, and for chatter, which wants nothing."""
    turns = [event for event in load(data_file(folder, "coding-sessions")) if event["event"] == "agent_turn_end"]
    sessions_of = defaultdict(set)
    with _project(None) as project:
        for turn in turns:
            _capture_recorded(project, turn)
            sessions_of[turn["payload"]["userMessage"].partition("\n")[0]].add(turn["payload"]["sessionId"])
        project.memory.drain()
        for line, sessions in sessions_of.items():
            if len(line.split()) >= 5:
                yield Case("first lines", line, project, line, sessions)
        for line in data_file(folder, "chatter").read_text().splitlines():
            yield Case("chatter", line, project, line)


def locomo(folder, model):
    """Yield a case for each LoCoMo question, which wants the utterances that are its evidence."""
    for number, sample in enumerate(load(data_file(folder, "locomo"))):
        with _project(model) as project:
            for session, at, prompt, answer in locomo_turns(sample["conversation"]):
                project.queue(prompt=prompt, answer=answer, session=session, at=at)
            project.memory.drain()
            for question, evidence in locomo_questions(sample):
                yield Case("locomo", f"locomo-{number}", project, question, answers=evidence)


def workweek(folder, model):
    """Yield cases for the work week's paraphrases and for what it never discussed. Its probes stay out, as a check."""
    week = json.loads(data_file(folder, "workweek").read_text())
    with _project(model) as project:
        for step in week["steps"]:
            if "hook" in step:
                _capture(project, "claude", step["hook"], step["payload"] | {"cwd": str(project.root)})
            elif step.get("command", [""])[0] == "remember" and "--user" not in step["command"]:
                project.memory.remember(step["command"][1])
        project.memory.drain()
        for each in week["semantic"]["answerable"] if model else ():
            answers = [each["answer"]] if isinstance(each["answer"], str) else each["answer"]
            yield Case("paraphrases", each["question"], project, each["question"], answers=answers)
        for question in week["semantic"]["never_discussed"]:
            yield Case("paraphrases", question, project, question)


def small_stores(folder, model):
    """Yield cases for each small store with its first three memories, and with all. It also gets the team's prompts."""
    strange = [step.fields["prompt"] for step in Replay(folder).steps() if step.event == PROMPT]
    for number, (name, store) in enumerate(_small_stores().items()):
        for count in {_FEWEST_MEMORIES, len(store["memories"])}:
            with _project(model) as project:
                _store(project, store["memories"][:count], outputs=store.get("outputs", ()))
                for prompt in strange[number::3] if count > _FEWEST_MEMORIES else ():
                    yield Case("strange to a small store", prompt, project, prompt)
                yield from _asked("small stores", name, store, count, project)


def scattered(folder, model):
    """Yield cases in which a question wants nothing from a long report that has its words only here and there."""
    filler = "".join(f"Part {number} of the clean-up is finished.\n" for number in range(20))
    for name, store in _small_stores().items():
        questions = [prompt for prompt, *_ in store["prompts"] if prompt.endswith("?") and prompt.count(" ") >= 4]
        for question in questions[:_SCATTERED_QUESTIONS]:
            report = filler.join(f"One file mentions {word}.\n" for word in question.rstrip("?").split())
            with _project(None) as project:
                _store(project, [("Report on the clean-up.", report)])
                yield Case("scattered words", name, project, question)


def _small_stores():
    """Return the stores of `small_stores.toml`, by name."""
    return tomllib.loads(Path(__file__).with_name("small_stores.toml").read_text())


def _store(project, memories, session=None, outputs=()):
    """Store `memories`, each a note or a prompt with its answer, and `outputs`, each a command and a line it prints."""
    passing = "".join(f"step {number} ok\n" for number in range(400))
    for command, line in outputs:
        project.queue("tool_result", tool="shell", input={"command": command}, result=f"{passing}{line}\n{passing}")
    for memory in memories:
        if len(memory) == 1:
            project.memory.remember(memory[0])
        else:
            project.queue(prompt=memory[0], answer=memory[1], session=session)
    project.memory.drain()


def _asked(set_name, name, store, count, project):
    """Yield cases for the prompts and follow-ups of a small store, of which the first `count` memories are stored.

    Each prompt opens a session, and is also asked after two turns on something else.
    """
    stored = json.dumps([store["memories"][:count], store.get("outputs")], ensure_ascii=False)
    for session in ("asking", f"busy-{name}"):
        if session != "asking":
            _store(project, _OTHER_WORK, session)
        for prompt, *answers in store["prompts"]:
            wanted = [answer for answer in answers if answer in stored]
            yield Case(set_name, name, project, prompt, answers=wanted, session=session)
    for number, (*turn, prompt) in enumerate(store.get("follow_ups", ())):
        session = f"follow-up-{name}-{number}"
        _store(project, [turn], session)
        yield Case("follow-ups", name, project, prompt, session=session)
        project.memory.forget(session_id=session)


SETS = (team, next_task, first_lines, locomo, workweek, small_stores, scattered)


@contextmanager
def _project(model):
    """Yield a scratch project, with its environment set in this process and syncing to disk turned off."""
    with scratch_project() as project, patch.dict(os.environ, project.env, clear=True), patch.object(system, "sync"):
        yield project.configure(model_setting(model))


def _capture(project, host, event, payload):
    """Queue a host's event as its hook would, without starting a process."""
    call = hosts.load(host).translate(event, payload, str(project.root))
    events.capture(project.workspace, call.drafts, snapshot(project.workspace))


def _capture_recorded(project, event):
    """Queue an event of the recorded coding sessions, as AgentFlow's hook would."""
    envelope = project.envelope(event["event"], event["runId"], event["timestamp"], **event["payload"])
    host = hosts.load("roo-runtime")
    _capture(project, "roo-runtime", hosts.canonical_event(host, event["event"].replace("_", "-")), envelope)


def _brief_ids(project, session):
    """Return the ids of the memories that the session's brief would give."""
    project.memory.drain()
    request = new_request(project.workspace, snapshot(project.workspace), str(project.root))
    reply = Answer(request | {"session": session, "brief": "due"}).reply
    return [memory for each in reply["injections"] for memory in each["ids"]]
