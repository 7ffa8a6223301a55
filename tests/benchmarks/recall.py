"""Recall quality with the shipped defaults, through the hook. `docs/benchmarks.md` gives the methods."""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from statistics import mean

from benchmarks.common import MODEL_LOAD_SECONDS, data_file, load, model_setting, print_machine, report, scratch_project
from benchmarks.every_prompt import every_prompt
from benchmarks.real_work import cited_sessions, next_task, team_history


def folded(text):
    """Return the text with each run of white space made one space."""
    return " ".join(text.split())


def locomo_turns(conversation):
    """Yield the session, the date and the two texts of each pair of consecutive utterances."""
    for name, utterances in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            at = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
            said = [
                f"{each['speaker']}: {each['text']}" + (f" [{each['blip_caption']}]" if "blip_caption" in each else "")
                for each in utterances
            ]
            for first in range(0, len(said), 2):
                yield name, at, said[first], "".join(said[first + 1 : first + 2])


def locomo_questions(sample):
    """Yield each question of categories 1 to 4, with the opening of each utterance that is its evidence."""
    sessions = [value for value in sample["conversation"].values() if isinstance(value, list)]
    openings = {each["dia_id"]: folded(each["text"])[:60] for session in sessions for each in session}
    for entry in sample["qa"]:
        names = re.findall(r"D\d+:\d+", " ".join(entry["evidence"]))
        if entry["category"] <= 4 and (evidence := [openings[name] for name in names if name in openings]):
            yield entry["question"], evidence


def ask_all(project, prompts):
    """Return the context that is injected for each prompt, each in a new session, once the worker is ready."""
    project.memory.drain()
    project.ask("Is the worker up?")
    if project.memory.status()["model"]["in_use"]:
        time.sleep(MODEL_LOAD_SECONDS)
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda each: project.ask(each[1], run=f"question-{each[0]}"), enumerate(prompts)))


def locomo(folder, prepare):
    """Report how much of the evidence for LoCoMo's questions is in the injected context, and that context's size."""
    scores = []
    sizes = []
    for sample in load(data_file(folder, "locomo")):
        with scratch_project() as project:
            prepare(project)
            for session, at, prompt, answer in locomo_turns(sample["conversation"]):
                project.turn(prompt, answer, run=session, sessionId=session, at=at)
            questions = list(locomo_questions(sample))
            for (_, evidence), context in zip(questions, ask_all(project, [q for q, _ in questions]), strict=True):
                scores.append(mean(opening in folded(context) for opening in evidence))
                sizes.append(len(context.encode()))
    report(
        f"LoCoMo evidence in the injected context ({len(scores)} questions)",
        f"{mean(scores):.1%}",
        "at least 70%",
    )
    report("  mean context", f"{mean(sizes):,.0f} bytes", "at most 3,000")


def cosqa(folder, prepare):
    """Report how often a search for a CoSQA query has the right function in its top five."""
    data = load(data_file(folder, "cosqa"))
    with scratch_project() as project:
        prepare(project)

        def capture(number):
            """Capture the function with this number as a tool result, in a session of its own."""
            project.tool(data["functions"][number], run=f"f{number}", toolName="read_file", toolInput={})

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(capture, range(len(data["functions"]))))
        project.memory.drain()
        hits = [
            f"f{query['answer']}" in [hit.provenance["session_id"] for hit in project.memory.search(query["query"])]
            for query in data["queries"]
        ]
    report(f"CoSQA hit in the top 5 ({len(hits)} queries)", f"{mean(hits):.1%}", "at least 50%; with the model 70%")


def silence(folder, prepare):
    """Report how often chatter recalls nothing, and how often a session's first line recalls that session."""
    turns = [event for event in load(data_file(folder, "coding-sessions")) if event["event"] == "agent_turn_end"]
    chatter = data_file(folder, "chatter").read_text().splitlines()
    lines = [(turn["payload"]["userMessage"].partition("\n")[0], turn["payload"]["sessionId"]) for turn in turns]
    lines = [(line, session) for line, session in lines if len(line.split()) >= 5]
    with scratch_project() as project:
        prepare(project)
        for turn in turns:
            project.fire(turn["event"], run=turn["runId"], at=turn["timestamp"], **turn["payload"])
        quiet = [not context for context in ask_all(project, chatter)]
        own = [
            session in cited_sessions(project, context)
            for (_, session), context in zip(lines, ask_all(project, [line for line, _ in lines]), strict=True)
        ]
    report(f"Chatter answered with silence ({len(quiet)} prompts)", f"{mean(quiet):.1%}", "at least 95%")
    report(f"A session's first line recalls that session ({len(own)} lines)", f"{mean(own):.1%}", "at least 97%")


PARTS = {part.__name__: part for part in (every_prompt, next_task, team_history, locomo, silence, cosqa)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the files that docs/benchmarks.md lists")
    parser.add_argument(
        "--model", help="a folder made by `membrick model fetch --to`; without it, recall goes by words"
    )
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    print_machine()
    for part in args.only:
        PARTS[part](args.data, lambda project: project.configure(model_setting(args.model), autostart=True))
