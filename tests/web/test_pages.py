"""What the pages say, read without a browser."""

import re
import time
from pathlib import Path

import pytest

from membrick.config.base import times
from membrick.pipeline.state import injections
from support.viewing import line


def walk(site, page):
    """It, and each page after it."""
    while True:
        yield page
        if not (later := page.links(rel="next")):
            return
        page = site.request(later[0])


def test_a_long_session_is_paged_with_each_event_once(shop):
    pages = list(walk(shop, shop.get("/session", id="old")))
    steps = [int(number) for page in pages for number in re.findall(r"command: step (\d+)", page.words)]
    assert len(pages) == 2
    assert steps == list(range(1, 401))


@pytest.mark.parametrize(("provider", "turn_at"), [("claude", 0), ("rooagi_runtime", 40_000)])
def test_each_turn_reads_in_order_whether_its_host_dates_it_by_its_start_or_its_end(
    site, monkeypatch, provider, turn_at
):
    labels = {"session_id": "s", "provider": provider}
    lines = []
    for n in range(40):
        start = 1_700_000_000_000 + n * 60_000
        lines.append(line(f"t{n}", "turn", f"User: ask-{n}\n\nAssistant: say-{n}", start + turn_at, **labels))
        lines.append(line(f"c{n}", "tool_result", f"Input:\nany\n\nResult:\nrun-{n}", start + 20_000, **labels))
        with monkeypatch.context() as patch:
            patch.setattr(times, "now", lambda start=start: start + 30)
            injections.record(site.project.workspace, "s", "prompt", ["gone"], 1, f"given-{n}")
    site.project.memory.import_lines(lines)
    pages = [page.words.partition("Forget the session")[2] for page in walk(site, site.get("/session", id="s"))]
    told = [f"{part}-{n}" for n in range(40) for part in ("ask", "given", "run", "say")]
    assert len(pages) == 3
    assert re.findall(r"(?:ask|given|run|say)-\d+", "".join(pages)) == told


def test_sessions_are_paged_and_filtered_by_local_date(site, monkeypatch):
    start = times.parse("2026-03-01T20:00:00Z")
    days = [line(f"t{n}", "turn", f"User: job {n}.", start + n * times.DAY, session_id=f"s{n}") for n in range(70)]
    site.project.memory.import_lines(days)
    listed = [int(n) for page in walk(site, site.get("/")) for n in re.findall(r"job (\d+)", page.words)]
    assert listed == list(range(69, -1, -1))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "SGT-8")
        time.tzset()
        words = site.get("/", since="2026-03-02", until="2026-03-02").words
    time.tzset()
    assert re.findall(r"job \d+", words) == ["job 0"]
    assert "04:00" in words
    assert "Times are in SGT" in words


def test_a_call_is_shown_only_while_it_has_no_result(site):
    project = site.project
    for name in ("answered", "refused"):
        project.queue("tool_call", session="s", key=name, tool="sh", input=f"command: {name}".encode())
    project.queue("tool_result", session="s", key="answered", tool="sh", input=b"command: answered", result=b"ok")
    project.memory.drain()
    shown = [(event.kind, event.command) for event in project.memory.conversation("s").events]
    assert shown == [("tool_call", "refused"), ("tool_result", "answered")]


def test_a_huge_text_is_shortened_in_its_session_and_whole_over_its_pages(site):
    rows = [f"row {number} of the 倉庫倉庫倉庫 🧱🧱" for number in range(6000)]
    rows[3000] = "a zeppelin in the middle"
    text = "Input:\ncommand: dump\n\nResult:\n" + "\n".join(rows)
    site.project.memory.import_lines([line("huge", "tool_result", text, 1.7e9, session_id="s")])
    session = site.get("/session", id="s")
    assert len(session.body) < 20_000
    assert "row 0 " in session.words
    assert "row 5999 " in session.words
    (hit,) = site.get("/search", q="zeppelin").links(**{"class": "card hit"})
    assert "<mark>zeppelin</mark>" in site.request(hit).body
    pages = list(walk(site, site.get("/memory", id=site.project.memory.list()[0].id)))
    assert len(pages) == 5
    assert (
        "".join(re.search(r'<pre class="block sought">\n(.*?)</pre>', page.body, re.DOTALL)[1] for page in pages)
        == text
    )


def test_search_ranks_and_filters_as_the_service_does(shop):
    def found(**arguments):
        hits = shop.get("/search", q="payment checkout proxy zeppelin", **arguments).links(**{"class": "card hit"})
        return [re.search(r"(?:at|memory\?id)=(\w+)", hit)[1] for hit in hits]

    hits = shop.project.memory.search("payment checkout proxy zeppelin", limit=30)
    assert len(hits) == 4
    assert found() == [hit.id for hit in hits]
    assert len(found(host="claude")) == 2
    assert len(found(kind="note")) == 1
    assert len(found(tool="sh")) == 1
    assert len(found(session="old")) == 1
    assert len(found(since="2025-01-01")) == 3


@pytest.mark.parametrize("path", ["/search", "/injections"])
def test_a_page_says_when_it_is_narrowed_to_one_session(shop, path):
    assert "Only in one session" in shop.get(path, session="today").words
    assert "Only in one session" not in shop.get(path).words


def test_a_run_of_steps_is_folded_only_when_it_is_long(shop):
    def is_open(session):
        return ["open" in found for _, found in shop.get("/session", id=session).tags if found.get("class") == "steps"]

    assert is_open("old") == [False]
    assert is_open("today") == [True]


def test_forget_takes_what_was_shown_and_nothing_since(shop):
    preview = shop.post("/forget/choose", matching="staging proxy")
    assert "1 memory" in preview.words
    assert "port 8443" in preview.words
    shop.project.memory.remember("A later word on the staging proxy.")
    (erase,) = [found["formaction"] for _, found in preview.tags if "formaction" in found]
    assert "staging" not in erase
    assert "Forgot 1 for good" in shop.request(shop.request(erase, "POST").headers["location"]).words
    assert shop.project.found("staging proxy") == ["A later word on the staging proxy."]
    assert "carried out or cancelled" in shop.request(erase, "POST").words
    assert "1 memory no longer kept" in shop.get("/injections").words


def test_forget_says_when_no_backup_is_left(shop):
    shop.project.run("backup")
    shop.project.configure("[backup]\nautomatic = false")
    preview = shop.post("/forget/choose", matching="staging proxy")
    (erase,) = [found["formaction"] for _, found in preview.tags if "formaction" in found]
    assert "No backup is left" in shop.request(shop.request(erase, "POST").headers["location"]).words


def test_forget_says_when_a_team_note_still_has_the_text(shop):
    shop.project.run("share", shop.project.memory.remember("The quokka gate opens at nine.").id)
    preview = shop.post("/forget/choose", matching="quokka gate")
    (erase,) = [found["formaction"] for _, found in preview.tags if "formaction" in found]
    assert "A team note has this text too" in shop.request(shop.request(erase, "POST").headers["location"]).words


def test_pages_that_were_opened_neither_hold_up_a_forget_nor_keep_its_text(shop):
    preview = shop.request(shop.link("/forget/choose"), "POST", form={"matching": "zeppelin"}).headers["location"]
    targets = [preview, shop.link("/session", id="old", page=2), shop.link("/search", q="zeppelins")]
    assert all("found a zeppelin" in shop.request(target).words for target in targets)
    assert shop.project.memory.forget(matching="zeppelin") == 1
    assert b"zeppelin" not in shop.project.on_disk()
    assert not any("found a zeppelin" in shop.request(target).words for target in targets)


def test_activity_counts_by_day(shop):
    days = shop.project.memory.activity(days=3)
    assert len(days) == 3
    assert days[0].captures == 0
    assert days[0].injected_bytes == 0
    assert sum(day.captures for day in days) == 3
    assert sum(day.injected_bytes for day in days) == 321


def test_bad_input_gets_its_cause_and_loses_nothing(shop):
    replies = {
        "is not a number": shop.get("/", page="-1"),
        "is not a date": shop.get("/", until="9999-12-31"),
        "is not a kind": shop.get("/search", q="a", kind="b"),
        "No memory has the id": shop.post("/hide", id="none"),
        "The note is empty": shop.post("/remember", text=" "),
        "Nothing was chosen": shop.post("/forget/choose", matching=""),
        "a long note": shop.post("/remember", text="a long note", supersedes="none"),
    }
    assert [cause for cause, reply in replies.items() if reply.status != 400 or cause not in reply.words] == []
    assert shop.get("/session", id="old", page=99).status == 200
    assert shop.get("/notes", page=99).status == 200


def test_a_damaged_store_is_named_with_its_remedy(shop):
    Path(shop.project.workspace.store).write_bytes(b"not a database" * 1000)
    sessions = shop.get("/")
    health = shop.get("/health")
    assert sessions.status == 500
    assert health.status == 200
    assert "membrick repair" in sessions.words
    assert "membrick repair" in health.words
    assert "unhealthy" in health.words
