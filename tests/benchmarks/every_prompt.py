"""Every prompt and tool call of a team's later sessions, through Claude Code's hooks. Part of the recall benchmark."""

from collections import defaultdict
from statistics import mean

from benchmarks.common import report, scratch_project
from benchmarks.real_work import cited_sessions
from benchmarks.replay import PROMPT, Replay, holds_any


def every_prompt(folder, prepare):
    """Import the team's earlier sessions, then report on recall in its later sessions and for labelled questions."""
    replay = Replay(folder)
    with scratch_project() as project:
        prepare(project)
        replay.import_the_past(project)
        project.memory.drain()
        _sessions(replay, project)
        project.memory.drain()
        _questions(replay, project)


def _play(project, step):
    """Send a step to Claude Code's hook, and return the context that the hook injects."""
    return project.hook("claude", step.event, step.payload(project)).context


def _sessions(replay, project):
    """Play the later sessions, and report how relevant and how large the injected context is."""
    known = defaultdict(set)
    on_topic = []
    helped = []
    needless = []
    size = 0
    for step in replay.steps():
        block = _play(project, step)
        cited = cited_sessions(project, block)
        known[step.session] |= cited
        size += len(block.encode())
        if step.event != PROMPT:
            continue
        on_topic += [session in replay.on_topic(step) for session in cited]
        if useful := replay.useful(step):
            helped.append(bool(useful & known[step.session]))
        if not replay.on_topic(step):
            needless.append(bool(block))
    _report("cited sessions that are on topic", on_topic, "at least 60%")
    _report("need nothing and get something", needless, "at most 4%")
    _report("have a useful session and were given one", helped, "at least 48%")
    report(
        f"Every prompt: bytes a session, brief included ({len(known)})", f"{size / len(known):,.0f}", "at most 2,000"
    )


def _questions(replay, project):
    """Ask the labelled questions, and report how many are answered and how many rightly get nothing."""
    answered = []
    silent = []
    for question, steps in replay.questions():
        *_, block = (_play(project, step) for step in steps)
        if question.get("answer"):
            answered.append(holds_any(block, question["answer"]))
        else:
            silent.append(not block)
    _report("questions answered by the block", answered, "at least 50%; with the model 55%")
    _report("silence on things never discussed", silent, "at least 75%; with the model 80%")


def _report(measure, outcomes, target):
    """Print the share of `outcomes` that are true, with their number."""
    report(f"Every prompt: {measure} ({len(outcomes)})", f"{mean(outcomes):.1%}", target)
