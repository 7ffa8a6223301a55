"""Speed, memory and disk. "Bare" is `python -c pass`, timed turn about with each hook."""

import argparse
import json
import os
import random
import tempfile
import time
from itertools import cycle
from statistics import median

import tantivy

from benchmarks import versus
from benchmarks.common import (
    MB,
    data_file,
    load,
    percentile,
    print_machine,
    report,
    scratch_project,
    stdin_for,
)
from benchmarks.processes import BARE, hook, timed, timed_hook, weighed
from membrick.config.limits import FIELD_BYTES
from support.project import MEMBRICK, wait_for


def texts_of(events):
    for event in events:
        body = event["payload"]
        if event["event"] == "agent_turn_end":
            yield f"{body['userMessage']}\n{body['assistantResponse']}"
        elif event["event"] == "post_tool_use":
            yield "\n".join(map(str, body["toolResponse"].values()))


def fill(project, events, start, stop):
    """Distinct memories of about 1 KB, cut at random from the sessions' text: one turn to two tool results."""
    texts, chance = [text for text in texts_of(events) if len(text) > 1000], random.Random(start)

    def lines():
        for number in range(start, stop):
            at = chance.randrange(len(text := chance.choice(texts)) - 999)
            first, second = f"{text[at : at + 300]} #{number}", text[at + 300 : at + 1000]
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


def tool_payloads(project, number, output):
    root, key, command = str(project.root), f"c{number}", {"command": "make test"}
    shell = {"session_id": "s", "cwd": root, "tool_name": "Bash", "tool_input": command, "timestamp": number}
    classic = {"taskId": "s", "timestamp": number, "workspaceRoots": [root]}
    classic["postToolUse"] = {"toolName": "execute_command", "parameters": command, "result": output}
    fields = {"toolName": "shell", "toolUseId": key, "toolInput": command, "toolResponse": {"stdout": output}}
    return {
        "roo-runtime": ("post-tool-use", project.envelope("post_tool_use", **fields)),
        "roo-code": ("PostToolUse", classic),
        "cline": ("PostToolUse", classic),
        "claude": ("PostToolUse", shell | {"tool_use_id": key, "tool_response": {"stdout": output}}),
        "codex": ("PostToolUse", shell | {"tool_use_id": key, "tool_response": output}),
        "gemini": ("AfterTool", shell | {"tool_response": {"llmContent": output}}),
    }


def capture_hooks(project, events, size):
    """With the worker running, and storing each event while the next hook is timed."""
    outputs = [text[:2000] for text in texts_of(events) if len(text) >= 2000][:100]
    project.turn("Start the worker.")
    project.settle()
    for host in tool_payloads(project, 0, ""):
        bare, ours = [], []
        for number, output in enumerate(outputs, size + 1):
            event, payload = tool_payloads(project, number, output)[host]
            bare.append(timed(BARE)[0])
            ours.append(timed_hook(hook(event, host), payload)[0])
        peak = weighed(hook(event, host), json.dumps(payload).encode())[1]
        figure = (
            f"{median(ours) / median(bare):.2f} x, {percentile(ours, 0.99) / median(bare):.2f} x, {peak / MB:.0f} MB"
        )
        report(f"Capture hook at {size:,} memories, {host}: p50, p99, peak", figure, "1.8 x, 4 x, 30 MB")
    report("  bare", f"{median(bare) * 1e3:.1f} ms")
    project.settle()
    project.stop_worker()


def brief_and_drain(project, events, prompts):
    bare, briefs = [], []
    for number in range(50):
        bare.append(timed(BARE)[0])
        start = {"session_id": f"new{number}", "cwd": str(project.root), "source": "startup"}
        seconds, reply = timed_hook(hook("SessionStart", "claude"), start)
        assert "membrick-memory" in json.dumps(reply)
        briefs.append(seconds)
    report("The brief at 100,000: to bare", f"{median(briefs) / median(bare):.2f} x", "a turn start's")
    project.stop_worker()
    queue_backlog(project, events, 2)
    project.turn("Start the drain.")
    waits, late = [], 0
    for prompt in cycle(prompts):
        if not os.listdir(project.workspace.inbox):
            break
        stdin = json.dumps(project.envelope("agent_turn_start", userMessage=prompt)).encode()
        seconds, done = timed(hook("agent-turn-start"), stdin)
        waits.append(seconds)
        late += bool(done.stderr)
    figure = f"{percentile(waits, 0.99) * 1e3:.0f} ms, {late}"
    report(f"Turn start during a drain ({len(waits)}): p99, time-outs", figure, "the budget")


def hooks(events):
    prompts = [event["payload"]["userMessage"] for event in events if event["event"] == "agent_turn_start"][::3]
    with scratch_project() as small, scratch_project() as large:
        fill(small, events, 0, 10_000)
        fill(large, events, 0, 100_000)
        for project in (small, large):
            project.turn("Start the worker.")
            project.settle()
        for name, asked in ("whole prompts", prompts), ("first lines", [each.partition("\n")[0] for each in prompts]):
            bare, seconds = [], {small: [], large: []}
            for prompt in asked:
                bare.append(timed(BARE)[0])
                for project, taken in seconds.items():
                    stdin = project.envelope("agent_turn_start", userMessage=prompt)
                    taken.append(timed_hook(hook("agent-turn-start"), stdin)[0])
            p50 = median(seconds[large])
            figure = f"{p50 / median(bare):.2f} x, {p50 / median(seconds[small]):.2f} x ({p50 * 1e3:.0f} ms)"
            report(f"Turn start with a worker at 100,000, {name}: to bare, to 10,000", figure, "2.5 x, 1.25 x")
        report("  time-outs", str(large.memory.status()["recall_timeouts"]), "none")
        brief_and_drain(large, events, prompts)
        capture_hooks(large, events, 100_000)
        queue_backlog(large, events, 1)
        report("Worker's peak on that store", f"{weighed(once(large))[1] / MB:.0f} MB", "150 MB")


def freshness(_events):
    with scratch_project() as project:

        def until_recallable(word):
            started = time.perf_counter()
            project.turn(f"What is {word}?")
            wait_for(lambda: project.ask(word))
            return time.perf_counter() - started

        cold, warm = [], []
        for number in range(10):
            project.stop_worker()
            cold.append(until_recallable(f"cold_{number}x"))
            time.sleep(0.3)
            warm.append(until_recallable(f"warm_{number}x"))
    report("Capture until recalled, with a worker: median, worst", f"{median(warm):.2f} s, {max(warm):.2f} s", "0.25 s")
    report("Capture until recalled, without: median, worst", f"{median(cold):.2f} s, {max(cold):.2f} s", "2 s")


def once(project):
    return [MEMBRICK, "worker", "--once", str(project.root)]


def queue_backlog(project, events, copies):
    """Each line of each copy is marked, so that dedup saves nothing that tantivy alone has to do."""
    texts = [text.replace("\n", f" {copy}\n") for copy in range(copies) for text in texts_of(events)]
    for number, text in enumerate(texts):
        project.queue("tool_result", session=f"s{number // 10}", tool="shell", input={"n": number}, result=text)
    return texts


def tantivy_alone(texts, threads=0):
    """By default with a thread for each core."""
    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem").build()
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        writer = tantivy.Index(schema, folder).writer(num_threads=threads)
        for text in texts:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        return time.perf_counter() - started


def backlog(events):
    for copies in (1, 10):
        with scratch_project() as project:
            texts = queue_backlog(project, events, copies)
            size, (seconds, peak) = sum(len(text.encode()) for text in texts), weighed(once(project))
            status = project.memory.status()
            assert status["processed"] == len(texts)
        figure = f"{tantivy_alone(texts) / seconds:.0%}, {size / seconds / MB:.1f} MB/s, {peak / MB:.0f} MB"
        report(f"Draining {size / MB:.0f} MB: share of tantivy alone, rate, peak", figure, "20%, no slower, 150 MB")
        report("  share of tantivy alone on one thread", f"{tantivy_alone(texts, 1) / seconds:.0%}")
        report("  time", ", ".join(f"{step} {spent / seconds:.0%}" for step, spent in status["stage_seconds"].items()))


def huge_fields(events):
    text = "\n".join(texts_of(events)).encode("ascii", "ignore").decode()
    unit = json.dumps(text)[1:-1].encode()

    def string(size, extra=b""):
        body = (unit * (size // len(unit) + 1))[: size - 100]
        return b'"' + extra + body[: body.rfind(b" ")] + b' final_marker"'

    def objects(size):
        row = '{"id": %7d, "name": "item %7d", "path": "src/module_%04d/file.py", "ok": true, '
        row += '"note": "passes after a retry or two"}'
        rows = (row % (number, number, number % 5000) for number in range(size // (len(row % (0, 0, 0)) + 2) - 1))
        return f'[{", ".join(rows)}, "final_marker"]'.encode()

    for name, build in (
        ("one string", string),
        ("with emoji", lambda size: string(size, "🙂".encode())),
        ("a million objects", objects),
    ):
        taken = []
        for size in (FIELD_BYTES // 10, FIELD_BYTES):
            with scratch_project() as project:
                references = {"toolResponse": project.configure().reference(build(size))}
                stdin = project.envelope("post_tool_use", toolName="shell", toolUseId="c", payloadReferences=references)
                taken.append(weighed(hook("post-tool-use"), json.dumps(stdin).encode()))
                project.memory.drain()
                assert "final_marker" in project.found("final_marker")[0]
        (tenth, _), (seconds, peak) = taken
        figure = f"{seconds:.1f} s, {peak / FIELD_BYTES:.1f} x, {seconds / tenth:.1f} x"
        report(f"128 MiB, {name}: time, peak to field, time to a tenth's", figure, "15 s, 6 x, about 10 x")


def disk(events):
    with scratch_project() as project:
        for event in events:
            timed_hook(hook(event["event"]), stdin_for(project, event))
        captured = sum(len(content.encode()) for content in project.contents())
        used = sum(path.stat().st_size for path in project.folder.rglob("*"))
    report(
        "Disk after coding-sessions, to bytes captured", f"{used / captured:.2f} x ({used / MB:.1f} MB)", "at most 1 x"
    )


PARTS = {part.__name__: part for part in (hooks, freshness, backlog, huge_fields, disk)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with coding-sessions.jsonl.xz")
    parser.add_argument("--original", help="the original's executable; without it the comparison is skipped")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    recorded = load(data_file(args.data, "coding-sessions"))
    print_machine()
    if args.original:
        versus.compare(recorded, args.original)
    for part in args.only:
        PARTS[part](recorded)
