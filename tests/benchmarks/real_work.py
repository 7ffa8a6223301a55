"""Recall on real coding work: the next task in a project, and a team's history. Part of the recall benchmark."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from itertools import groupby
from statistics import mean

from benchmarks.common import data_file, load, report, scratch_project, stdin_for

_SESSIONS_BEFORE_MEASURING = 40
_EDIT_TOOLS = ("Edit", "Write", "MultiEdit")


def cited_sessions(project, context):
    """Return the ids of the sessions whose memories an injected context cites."""
    return {
        project.memory.get(memory).provenance["session_id"]
        for memory in re.findall(r"(?m)^[^>].*\bid (\w{12})$", context)
    }


def events_by_session(folder):
    """Return the turns and tool results of the recorded coding sessions, by session id."""
    events = defaultdict(list)
    for event in load(data_file(folder, "coding-sessions")):
        if event["event"] in ("agent_turn_end", "post_tool_use"):
            events[event["payload"]["sessionId"]].append(event)
    return events


def first_prompt(events):
    """Return the prompt of the first turn among a session's recorded events."""
    return next(event["payload"]["userMessage"] for event in events if event["event"] == "agent_turn_end")


def next_task(folder, prepare):
    """Play each project's tasks in order, and report how well a task's first prompt recalls related earlier tasks."""
    events = events_by_session(folder)
    by_project = defaultdict(list)
    for task in map(json.loads, data_file(folder, "next-task").read_text().splitlines()):
        by_project[task["session"].partition("__")[0]].append(task)
    found = []
    precise = []
    wasted = []
    for tasks in by_project.values():
        with scratch_project() as project:
            prepare(project)
            for number, task in enumerate(tasks):
                fixed = set(task["fixed_in"])
                related = {
                    each["session"] for each in tasks[:number] if fixed & {*each["fixed_in"], *each["agent_edited"]}
                }
                context = project.ask(first_prompt(events[task["session"]]), run=f"task-{number}")
                cited = cited_sessions(project, context)
                precise += [session in related for session in cited]
                if related:
                    found.append(bool(cited & related))
                else:
                    wasted.append(len(context.encode()))
                for event in events[task["session"]]:
                    project.send(event["event"], stdin_for(project, event))
                project.memory.drain()
    report(f"Next task: found ({len(found)} tasks with a related one)", f"{mean(found):.1%}", "at least 55%")
    report(f"Next task: precision ({len(precise)} sessions cited)", f"{mean(precise):.1%}", "at least 14%")
    report("Next task: bytes when nothing is related", f"{mean(wasted):,.0f}", "at most 1,200")


class PastSession:
    """One Claude Code transcript of the team's history, with its branch, edited files and first typed prompt."""

    def __init__(self, lines):
        self.lines = lines
        self.id = lines[0]["sessionId"]
        self.branch = next(line["gitBranch"] for line in lines if line.get("gitBranch"))
        contents = [(line, line["message"]["content"]) for line in lines if "message" in line]
        blocks = [block for _, content in contents if isinstance(content, list) for block in content]
        self.edited = {block["input"].get("file_path") for block in blocks if block.get("name") in _EDIT_TOOLS}
        said = (
            content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
            for line, content in contents
            if line["type"] == "user" and not (line.get("isMeta") or line.get("isCompactSummary"))
        )
        generated = ("<command-", "<local-command", "[Request interrupted", "<bash-")
        self.prompt = next((text for text in said if text.strip() and not text.startswith(generated)), "")

    def continues(self, earlier):
        """Return whether this session is on the same branch as `earlier`, and that branch is not main."""
        return self.branch == earlier.branch != "main"

    def saved_for(self, project):
        """Write the transcript where Claude Code would keep it for the project, and return its path."""
        path = project.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.root)) / f"{self.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(map(json.dumps, self.lines)).replace("/workspace", str(project.root)))
        return path


def past_sessions(folder):
    """Return the sessions of the team's history, with all times shifted so that the history ends now."""
    lines = load(data_file(folder, "team-history"))
    dated = [line for line in lines if "timestamp" in line]
    shift = datetime.now(UTC) - max(datetime.fromisoformat(line["timestamp"]) for line in dated)
    for line in dated:
        line["timestamp"] = (datetime.fromisoformat(line["timestamp"]) + shift).isoformat()
    return [PastSession(list(group)) for _, group in groupby(lines, lambda line: line["sessionId"])]


def open_session(project, session):
    """Start a past session again on its branch, and return its brief and the context given for its first prompt."""
    (project.root / ".git").mkdir(exist_ok=True)
    (project.root / ".git/HEAD").write_text(f"ref: refs/heads/{session.branch}\n")
    common = {"session_id": session.id, "cwd": str(project.root)}
    brief = project.hook("claude", "SessionStart", common | {"source": "startup"}).context
    return brief, project.hook("claude", "UserPromptSubmit", common | {"prompt": session.prompt}).context


def team_history(folder, prepare):
    """Import the team's sessions in order, and report how well the opening of each later one recalls related work."""
    sessions = past_sessions(folder)
    picked_up = []
    for_prompt = []
    for_opening = []
    sizes = []
    with scratch_project() as project:
        prepare(project)
        for number, session in enumerate(sessions):
            if number >= _SESSIONS_BEFORE_MEASURING:
                project.memory.drain()
                continued = {each.id for each in sessions[:number] if session.continues(each)}
                related = continued | {each.id for each in sessions[:number] if each.edited & session.edited}
                brief, block = open_session(project, session)
                by_brief = cited_sessions(project, brief)
                by_prompt = cited_sessions(project, block)
                sizes.append(len(brief.encode()) + len(block.encode()))
                if continued:
                    picked_up.append(bool(continued & (by_brief | by_prompt)))
                if session.edited:
                    for_prompt += [each in related for each in by_prompt]
                    for_opening += [each in related for each in by_prompt | (by_brief if continued else set())]
            project.run("import", "--from", "claude", session.saved_for(project))
        project.memory.drain()
        foreign = [first_prompt(events)[:400] for events in events_by_session(folder).values()]
        quiet = [not project.ask(prompt, run=f"foreign-{number}") for number, prompt in enumerate(foreign)]
    report(
        f"Team history: picked up ({len(picked_up)} openings that continue a branch)",
        f"{mean(picked_up):.1%}",
        "at least 92%",
    )
    report(
        f"Team history: precision of the prompt's block ({len(for_prompt)} cited)",
        f"{mean(for_prompt):.1%}",
    )
    report(
        f"Team history: precision with the brief ({len(for_opening)} cited)", f"{mean(for_opening):.1%}", "at least 55%"
    )
    report("Team history: bytes for brief and first prompt", f"{mean(sizes):,.0f}", "at most 3,200")
    report(f"Team history: silence on another project's tasks ({len(quiet)})", f"{mean(quiet):.1%}", "at least 90%")
