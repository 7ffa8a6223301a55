"""How long the viewer's pages take on a large store, turn about with `membrick search`."""

import argparse
import tempfile
from statistics import median
from time import perf_counter
from urllib.request import ProxyHandler, build_opener

from benchmarks.common import MB, data_file, load, print_machine, report
from benchmarks.loads import LARGE, Stores
from membrick.pipeline.state import injections
from support.viewing import serving

EVENTS = 5000
INJECTIONS = 5000
QUERY = "migration fails with a foreign key"


def add_extremes(project, stores):
    """Add a long session, a huge tool result and a full record of injections. Return that result's id."""
    for number in range(EVENTS):
        prompt = stores.prompts[number % len(stores.prompts)]
        if number % 10:
            project.queue("tool_result", session="long", tool="shell", input={"n": number}, result=prompt)
        else:
            project.queue(session="long", prompt=f"Step {number}.", answer=prompt)
    lines = (f"line {number} of the build's log\n" for number in range(100 * MB // 30))
    project.queue("tool_result", session="huge", tool="shell", input={}, result="".join(lines))
    project.settle()
    given = [memory.id for memory in project.memory.list(session_id="long", kind="turn", limit=2)]
    for _ in range(INJECTIONS):
        injections.record(project.workspace, "long", "prompt", given, 900, "2 telling terms match")
    return project.memory.list(session_id="huge")[0].id


def download(address):
    """Fetch the whole page at this address, through no proxy."""
    with build_opener(ProxyHandler({})).open(address) as response:
        response.read()


def seconds(step, *args):
    """Call `step` with the arguments, and return the seconds that it took."""
    started = perf_counter()
    step(*args)
    return perf_counter() - started


def measure(project, site, huge):
    """Report each page's median time against that of `membrick search`. `huge` is the id of the huge tool result."""
    pages = {
        "sessions": site.link("/"),
        "a session of 5,000 events": site.link("/session", id="long"),
        "a session with a 100 MB result": site.link("/session", id="huge"),
        "that result": site.link("/memory", id=huge),
        "search": site.link("/search", q=QUERY),
        "injections": site.link("/injections"),
        "a tried prompt": site.link("/try", prompt=QUERY),
        "notes": site.link("/notes"),
        "rules": site.link("/rules"),
        "health": site.link("/health"),
    }
    for name, link in pages.items():
        assert site.request(link).status == 200
        pairs = [(seconds(download, site.origin + link), seconds(project.run, "search", QUERY)) for _ in range(9)]
        page, search = map(median, zip(*pairs, strict=True))
        report(f"Viewer, {name}: to the command's search", f"{page / search:.2f} x ({page * 1e3:.0f} ms)", "about 1 x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with coding-sessions.jsonl.xz")
    parser.add_argument("--stores", help="a folder that keeps the store for the next run")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory(prefix="membrick-bench-") as scratch:
        stores = Stores(args.stores or scratch, load(data_file(args.data, "coding-sessions")), None)
        with stores.served(LARGE) as project:
            huge = add_extremes(project, stores)
            with serving(project) as site:
                measure(project, site, huge)
