"""How fast the pipeline takes events in, and the memory and disk that it needs."""

import argparse
import json
import tempfile
import time
from statistics import median

import tantivy

from benchmarks import versus
from benchmarks.common import (
    MB,
    data_file,
    load,
    print_machine,
    report,
    scratch_project,
    stdin_for,
)
from benchmarks.loads import queue_backlog, texts_of
from benchmarks.processes import hook, once, timed_hook, weighed
from membrick.config.limits import FIELD_BYTES
from support.project import wait_for


def freshness(_events):
    """Report the time from a capture until it can be recalled, with and without a running worker."""
    with scratch_project() as project:

        def until_recallable(word):
            """Capture a turn with this word, and return the seconds until a prompt recalls it."""
            started = time.perf_counter()
            project.turn(f"What is {word}?")
            wait_for(lambda: project.ask(word))
            return time.perf_counter() - started

        cold = []
        warm = []
        for number in range(10):
            project.stop_worker()
            cold.append(until_recallable(f"cold_{number}x"))
            time.sleep(0.3)
            warm.append(until_recallable(f"warm_{number}x"))
    report("Capture until recalled, with a worker: median, worst", f"{median(warm):.2f} s, {max(warm):.2f} s", "0.25 s")
    report("Capture until recalled, without: median, worst", f"{median(cold):.2f} s, {max(cold):.2f} s", "2 s")


def tantivy_alone(texts, threads=0):
    """Return the seconds that tantivy alone takes to index the texts. With `threads` 0, it has one for each core."""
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
    """Report the rate and the peak memory of draining a backlog of two sizes, against tantivy alone."""
    for copies in (1, 10):
        with scratch_project() as project:
            texts = queue_backlog(project, events, copies)
            size = sum(len(text.encode()) for text in texts)
            (seconds, peak) = weighed(once(project))
            status = project.memory.status()
            assert status["processed"] == len(texts)
        figure = f"{tantivy_alone(texts) / seconds:.0%}, {size / seconds / MB:.1f} MB/s, {peak / MB:.0f} MB"
        report(f"Draining {size / MB:.0f} MB: share of tantivy alone, rate, peak", figure, "20%, no slower, 150 MB")
        report("  share of tantivy alone on one thread", f"{tantivy_alone(texts, 1) / seconds:.0%}")
        report("  time", ", ".join(f"{step} {spent / seconds:.0%}" for step, spent in status["stage_seconds"].items()))


def huge_fields(events):
    """Report the time and the memory that a hook takes for a tool result of the largest size allowed."""
    text = "\n".join(texts_of(events)).encode("ascii", "ignore").decode()
    unit = json.dumps(text)[1:-1].encode()

    def string(size, extra=b""):
        """Return a JSON string of about `size` bytes that starts with `extra` and ends with a marker."""
        body = (unit * (size // len(unit) + 1))[: size - 100]
        return b'"' + extra + body[: body.rfind(b" ")] + b' final_marker"'

    def objects(size):
        """Return a JSON array of small objects, of about `size` bytes, that ends with a marker."""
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
    """Report the workspace's size on disk against the bytes that were captured."""
    with scratch_project() as project:
        for event in events:
            timed_hook(hook(event["event"]), stdin_for(project, event))
        captured = sum(len(content.encode()) for content in project.contents())
        used = sum(path.stat().st_size for path in project.folder.rglob("*"))
    report(
        "Disk after coding-sessions, to bytes captured", f"{used / captured:.2f} x ({used / MB:.1f} MB)", "at most 1 x"
    )


PARTS = {part.__name__: part for part in (freshness, backlog, huge_fields, disk)}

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
