"""That pages say what is so: of health, rules, trials, searches, erasure and long texts. No browser is needed."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from markupsafe import Markup

from membrick.cli.web import markup
from membrick.pipeline.ingest import drain, steps
from membrick.pipeline.state import injections
from support.hosts import Agent, capture, command
from support.project import Project
from support.sessions import Played
from support.viewing import line


def heading(reply):
    return Markup(re.search("<h1.*?</h1>", reply.body, re.DOTALL)[0]).striptags()


def confirm(site, preview):
    (erase,) = [found["formaction"] for _, found in preview.tags if "formaction" in found]
    return site.request(site.request(erase, "POST").headers["location"])


def hits(reply):
    return [found["id"] for _, found in reply.tags if found.get("class") == "card hit"]


def test_health_says_when_nothing_is_captured_and_why(site):
    assert heading(site.get("/health")) == "Health not connected"
    command(site.project, "install", "claude")
    assert heading(site.get("/health")) == "Health healthy"
    command(site.project, "disable", "claude")
    assert heading(site.get("/health")) == "Health not capturing"
    assert "membrick enable" in site.get("/health").words
    assert "agents are given nothing" in site.get("/try").words


def test_health_tells_of_a_refused_capture_until_one_is_taken(site):
    command(site.project, "install", "claude")
    site.project.hook("claude", "Stop", b'{"cwd": "%s", "session_id": ' % bytes(site.project.root))
    assert heading(site.get("/health")) == "Health not capturing"
    assert "JSON" in site.get("/health").words
    Agent(site.project, "claude", "s").say("Hello")
    assert heading(site.get("/health")) == "Health healthy"


def test_a_backlog_without_a_worker_is_stored_by_a_button(site):
    site.project.queue(prompt="waiting")
    assert "Store the backlog" in site.get("/health").words
    assert "nothing is waiting" in site.post("/drain").words


def test_a_dead_letter_is_put_in_words_and_is_not_retried_once_discarded(site, monkeypatch):
    def fail(event):
        raise RuntimeError("run `mend` first")

    Played(site.project).passes("make")
    monkeypatch.setattr(steps, "chunk", fail)
    for now in (100, 101, 110):
        drain.work(site.project.workspace, lambda now=now: now, lambda: False)
    assert "`" not in site.get("/health").words
    assert "Tool result from claude" in site.get("/health").words
    site.project.memory.discard_dead_letters(site.project.memory.dead_letters()[0]["id"])
    assert "Nothing to retry" in site.post("/retry").words


def test_a_recall_that_ran_out_of_time_is_no_silence(shop):
    injections.record(shop.project.workspace, "today", "prompt", [], 0, injections.FAILED, source="")
    assert injections.FAILED in shop.get("/injections", show="failed").words
    assert injections.FAILED not in shop.get("/injections", show="silent").words
    assert injections.FAILED in shop.get("/session", id="today").words


def test_a_prompt_that_got_silence_gets_it_again_when_it_is_tried(site):
    prompt = "Which port does the zeppelin proxy listen on?"
    agent = Agent(site.project, "claude", "s")
    assert agent.say(prompt).context == ""
    agent.answer("The zeppelin proxy listens on port 8443.")
    site.project.memory.drain()
    assert "would stay silent" in site.get("/try", prompt=prompt).words
    assert "would be given" in site.get("/try", prompt=prompt, anew=1).words


def test_no_brief_is_promised_while_the_setting_is_off(site):
    site.project.configure(recall="brief = false")
    assert "recall.brief is false" in site.post("/remember", text="Use pnpm.", pin="on").words
    assert "would be given nothing" in site.get("/try").words


def test_each_rule_is_marked_by_whether_the_brief_has_it(site):
    for number in range(12):
        reply = site.post("/remember", text=f"Rule {number}: " + "mind the gap " * 50, pin="on")
    assert "out of the brief" in reply.words
    cards = re.findall("<article.*?</article>", site.get("/rules").body, re.DOTALL)
    marked = {re.search(r"Rule \d+:", card)[0] for card in cards if "not in the brief" not in card}
    assert 0 < len(marked) < len(cards)
    assert marked == set(re.findall(r"Rule \d+:", site.project.memory.brief()))


def test_a_dropped_rule_waits_where_the_page_says(site):
    rule = site.project.memory.remember("Lint first.", pin=True)
    assert "Restore it under Notes, Hidden" in site.post("/drop", id=rule.id).words
    assert "Lint first." in site.get("/notes", show="hidden").words
    site.post("/restore", id=rule.id)
    assert "Lint first." in site.project.memory.brief()


def test_a_form_that_arrives_twice_is_acted_on_once(site):
    with ThreadPoolExecutor() as senders:
        replies = list(senders.map(lambda once: site.post("/remember", text="Use pnpm.", once=once), "aab"))
    assert ["The note is saved" in reply.words for reply in replies] == [True] * 3
    assert site.project.contents() == ["Use pnpm."] * 2


def test_a_preview_marks_each_match_in_a_text_or_a_label(site):
    site.project.queue(prompt="filler " * 500 + "for ACME, today")
    site.project.queue(prompt="Nothing to see", branch="acme-launch")
    preview = site.post("/forget/choose", matching="acme ")
    assert "for <mark>ACME</mark>, today" in preview.body
    assert "<mark>acme</mark>-launch" in preview.body


def test_an_answer_that_arrives_after_the_preview_is_kept(site):
    turn = {"session_id": "s", "cwd": str(site.project.root), "prompt_id": "t"}
    capture(site.project, "claude", "UserPromptSubmit", turn | {"prompt": "Ask about the zeppelin"})
    preview = site.post("/forget/choose", matching="zeppelin")
    capture(site.project, "claude", "Stop", turn | {"last_assistant_message": "A later answer."})
    assert "Forgot 1" in confirm(site, preview).words
    assert site.project.contents() == ["Assistant: A later answer."]
    assert b"zeppelin" not in site.project.on_disk()


@pytest.mark.parametrize("path", ["/memory", "/session"])
def test_a_link_to_what_is_gone_gets_a_plain_word(shop, path):
    reply = shop.get(path, id="nothinghere0")
    assert reply.status == 200
    assert "forgotten" in reply.words


def test_search_takes_an_id_a_tool_in_any_case_and_a_typo(shop):
    (note,) = shop.project.memory.list(kind="note")
    assert "port 8443" in shop.get("/search", q=note.id).words
    assert len(hits(shop.get("/search", q="payment", tool="bash"))) == 1
    assert "No memory has paymemt. Did you mean payment?" in shop.get("/search", q="paymemt retry").words


def test_no_hit_is_on_two_pages(shop):
    found = [hit for page in (1, 2, 3) for hit in hits(shop.get("/search", q="step done", page=page))]
    assert len(set(found)) == len(found) > 30


@pytest.mark.parametrize("path", ["/", "/search", "/injections", "/notes"])
def test_past_its_last_page_a_list_does_not_claim_to_be_empty(shop, path):
    assert "The list ends before this page" in shop.get(path, q="proxy", page=9).words


def test_the_pinned_tab_has_only_rules_in_force_and_only_their_openings(site):
    old = site.project.memory.remember("Use yarn.", pin=True)
    site.project.memory.remember("Use pnpm.\n" * 500, supersedes=old.id)
    words = site.get("/notes", show="pinned").words
    assert "yarn" not in words
    assert words.count("Use pnpm.") == 12


def test_an_answer_that_is_cut_inside_a_fence_keeps_code_and_prose_apart(site):
    code = "\n".join(f"# step {number} of *many*" for number in range(1000))
    turn = f"User: Show it\n\nAssistant: Here:\n\n```\n{code}\n```\n\nThe **end**."
    site.project.memory.import_lines([line("t", "turn", turn, 1.7e9, session_id="s")])
    reply = site.get("/session", id="s")
    assert "# step 999 of *many*" in reply.words
    assert "The <strong>end</strong>." in reply.body
    assert reply.words.count("Text is left out here") == 1


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Look in src/**/*.py and lib/**/*.py", "src/**/*.py and lib/**/*.py"),
        ("Both *.py and *.md, or 2*3*4", "*.py and *.md, or 2*3*4"),
        ("| a | b |\n|-|-|\n| `x|y` | last |", "x|ylast"),
        ("| a | b |\n|-|-|\n| x | y | last |", "last"),
    ],
)
def test_markdown_loses_nothing(text, kept):
    assert kept in markup.prose(text).striptags()


def test_an_export_keeps_where_a_prompt_with_a_label_in_it_ends(project, tmp_path):
    typed = "It printed:\n\nAssistant: not mine"
    Played(project, "s").says(typed, "Mine.")
    project.memory.drain()
    other = Project(tmp_path, "other").configure()
    other.memory.import_lines(project.memory.export())
    (turn,) = other.memory.conversation("s").events
    assert turn.content == typed
    assert turn.reply == ("Mine.",)
