"""How a prompt is read, what it is given and in which words; and the prompts that must get silence."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from membrick.config.base import times
from membrick.pipeline.derived.session_terms import Vector
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.rank import passages, sessions
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.block import Passage
from membrick.pipeline.recall.select import corrections
from membrick.pipeline.recall.select.corrections import Statement
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store.reader import open_for_reading
from support.hosts import Agent

NOW = times.local_date(2026, 3, 18)


def weighed(prompt):
    query = Query(prompt, NOW)
    for term in query.every:
        term.idf = 2.0
        term.frequency = 1
        term.rare = term.identifier
    query.terms = query.every
    return query


def candidate(query, words, seq=1, kind="turn", similarity=None):
    row = SimpleNamespace(seq=seq, kind=kind, session=str(seq), created_at=NOW, order=(NOW, seq), reply_at=1)
    row.superseded_by = None
    found = Candidate(row, text_score=len(words.split()))
    found.matched = [term for term in query.every if term.word in words.split()]
    found.similarity = similarity
    return found


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Which port does staging use?", {"is_question"}),
        ("can you move the exporter to a cursor?", set()),
        ("the exporter drops rows, can you check?", set()),
        ("the exporter had a row limit, can you remind me?", {"is_question"}),
        ("when exporting I get duplicates, can you check?", set()),
        ("when exporting we skip drafts can we just include them?", set()),
        ("when did the exporter get its cursor?", {"is_question"}),
        ("ok, commit and push", {"is_chatter"}),
        ("Morning. Where did we leave off?", {"is_question", "is_chatter"}),
        ("Where were we with the Kafka consumer?", {"is_question"}),
        ("what did we do today?", {"is_question", "is_chatter", "period"}),
        ("can we ship this today?", {"is_chatter"}),
        ("why does date.today() give us `2026-03-01`?", {"is_question"}),
        ("deploy the exporter on Friday", set()),
    ],
)
def test_what_kind_of_prompt_it_is(prompt, expected):
    query = Query(prompt, NOW)
    assert {name for name in ("is_question", "is_chatter", "period") if getattr(query, name)} == expected


def test_an_identifier_never_loses_to_a_paraphrase():
    query = weighed("what does E4417 mean for the cache?")
    found = [candidate(query, "e4417", 1, "tool_result", 0.05), candidate(query, "cache mean", 2, "note", 0.9)]
    fused = passages.fused(query, found, passages.by_words(query, found), 0.6)
    assert [each.row.seq for each in passages.ranked(query, found, fused)] == [1, 2]


def test_a_word_that_every_session_has_counts_for_less(project):
    for number in range(50):
        project.queue(prompt="A bug.", answer="Done." if number else "The colorbar.", session=f"s{number}")
    project.memory.drain()
    counts = {"bug": 1, "colorbar": 1}
    with closing(open_for_reading(project.workspace)) as store:
        task = sessions.Task(store, counts)
    common, rare = (task.cosine(Vector({term: 8}, 40)) for term in counts)
    assert 0 < 10 * common < rare


@pytest.mark.parametrize(
    ("reply", "contradicts", "belongs"),
    [
        ("No. We stay on Celery.", True, True),
        ("Ops will not run another broker.", True, True),
        ("Too heavy for us.", False, True),
        ("Yes, do that.", False, True),
        ("Which logo goes in the footer?", False, False),
    ],
)
def test_the_turn_after_some_advice(reply, contradicts, belongs):
    advice = Statement("How do we keep the order?", "I would move delivery to Kafka.")
    assert corrections.disputes(Statement(reply), advice) == contradicts
    assert corrections.may_reply(Statement(reply), advice) == belongs


def test_advice_comes_only_with_a_rejection_that_the_prompt_does_not_name(project):
    project.queue(prompt="The customer list is slow.", answer="I suggest a Memcached layer before the customer list.")
    project.queue(prompt="Forget Memcached, balances must be fresh.", answer="Done in SQL.")
    project.memory.drain()
    block = project.memory.recall("Why is the customer list slow?")
    assert block.index("Forget Memcached") < block.index("I suggest")


@pytest.mark.parametrize(
    ("before", "answer", "prompt"),
    [
        (
            "How do thumbnails work?",
            "A stage crops them and pushes to the main bucket.",
            "Stage it all and push to main.",
        ),
        ("¿Por qué falla el pago? Por favor revisa eso.", "Por el plazo.", "vale, sigue con eso por favor"),
        ("Warum ist das so langsam? Bitte schau dir das an.", "Das liegt am Index.", "ja, bitte mach das so weiter"),
        ("Tamam, devam et lütfen", "Ödeme tablosu taşındı.", "tamam devam et"),
    ],
)
def test_steering_gets_silence_in_any_language(project, before, answer, prompt):
    project.queue(prompt="Start.", answer="Started.", session="s")
    project.queue(prompt=before, answer=answer, session="s")
    project.memory.drain()
    assert project.memory.recall(prompt) == ""


def test_a_hosts_wrappers_are_neither_stored_nor_searched_for(project):
    opened = "<ide_opened_file>The user opened the file /srv/{} in the IDE.</ide_opened_file>\n"
    notice = "<task-notification>\n<summary>Background command ended</summary>\n</task-notification>\nRead the output."
    for session, prompt in enumerate([opened.format("a.py") + "Why are refunds late?", notice]):
        agent = Agent(project, "claude", str(session))
        agent.say(prompt)
        agent.answer("The bank batches them.")
    answer = "Assistant: The bank batches them."
    assert project.contents() == [f"User: Why are refunds late?\n\n{answer}", answer]
    later = Agent(project, "claude", "later")
    assert later.say(opened.format("refunds.py") + "ok continue").context == ""
    assert later.say(notice).context == ""


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("ระบบชำระเงินใช้ฐานข้อมูลแยกต่างหาก", "ชำระเงิน"),
        ("ລະບົບຈ່າຍເງິນໃຊ້ຖານຂໍ້ມູນ", "ຈ່າຍເງິນ"),
        ("İstanbul sunucusu", "ISTANBUL"),
        ("ılık istanbul", "İstanbul ILIK"),
        ("پایگاه\u200cداده بسته است", "پایگاهداده"),
        ("پایگاه\u200cداده بسته است", "پایگاه داده"),
        ("پایگاهداده بسته است", "پايگاه\u200cداده"),
    ],
)
def test_a_word_is_found_however_it_is_spelled(project, stored, query):
    project.memory.remember(stored)
    assert project.found(query) == [stored]


def test_a_task_gets_the_session_that_it_is_about_with_its_files(project):
    agent = Agent(project, "claude", "colours")
    agent.say("The colorbar ignores a changed norm after the mappable is updated.")
    agent.send("PostToolUse", tool_name="Edit", tool_input={"file_path": "lib/colorbar.py"}, tool_response="ok")
    agent.answer("The colorbar cached its norm, so I reset the locator whenever the mappable changes.")
    for subject in ("legend", "ticks", "fonts"):
        project.queue(prompt=f"The {subject} look wrong when saving a figure.", answer=f"I mended the {subject}.")
    project.memory.drain()
    task = (
        "Saving a figure whose mappable has a logarithmic norm draws a colorbar with linear spacing, both on"
        " screen and in exported documents, although autoscaling was requested before drawing anything."
    )
    block = project.memory.recall(task)
    assert "cached its norm" in block
    assert "Changed: lib/colorbar.py" in block
    assert "[2]" not in block
    assert "cached its norm" in project.found(task)[0]
    assert project.memory.recall("Write a parser for bank statements that reports each duplicated payment.") == ""


FILLER = "".join(f"Step {number} moved a helper into its own module.\n" for number in range(25))


@pytest.mark.parametrize(
    ("prompt", "answer", "is_shown"),
    [
        (
            "Tidy up.",
            f"The broker has a new logo.\n{FILLER}The invoices got a footer.\n{FILLER}Overnight it rained.",
            False,
        ),
        ("Tidy up.", f"{FILLER}Invoices go through the Pulsar broker overnight.", True),
        ("Rework how invoices travel overnight.", f"{FILLER}The broker is Pulsar.", True),
    ],
)
def test_a_long_turn_answers_only_with_words_that_stand_together(project, prompt, answer, is_shown):
    project.queue(prompt=prompt, answer=answer)
    project.memory.drain()
    block = project.memory.recall("Which broker carries invoices overnight?")
    if is_shown:
        assert "Pulsar" in block
    else:
        assert block == ""


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("ที่อยู่ผู้ใช้เก็บไว้ที่ตู้ห้า", "ที่อยู่ผู้ใช้เก็บไว้ที่ไหน?"),
        ("Отчёты по счетам хранятся в Pulsar.", "Где хранятся отчёты по счетам?"),
        ("订单数据库已经迁移到新集群", "订单数据库迁移到哪里?"),
    ],
)
def test_a_long_turn_answers_in_any_script(project, said, question):
    project.queue(prompt="Tidy up.", answer=f"{FILLER}{said}")
    project.memory.drain()
    assert said in project.memory.recall(question)


def test_a_quoted_phrase_is_looked_for_whole(project):
    project.queue(prompt="Rename the quota page and its banner.", answer=f"{FILLER}Uploads exceeded it.")
    project.queue(prompt="Word the banner.", answer=f"{FILLER}It says quota exceeded once a plan is full.")
    project.memory.drain()
    block = project.memory.recall('When does the banner say "quota exceeded"?')
    assert "plan is full" in block
    assert "[2]" not in block


def test_an_entry_names_the_request_that_a_bare_yes_went_on_with(project):
    project.queue(prompt="Should refunds leave the nightly job?", answer="Shall I move them?", session="s")
    project.queue(prompt="yes", answer="The ledger reconciler now settles chargebacks hourly.", session="s")
    project.memory.drain()
    block = project.memory.recall("make the ledger reconciler settle chargebacks daily")
    assert "User: Should refunds leave the nightly job? … yes" in block


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("## 1. Cause\nThe lock leaked.", "Cause: The lock leaked."),
        ("## Files\n| a | b |\n## Result\nIt works.", "Result: It works."),
        ("Run this:\n```\nmake\n```\nThen wait.", "Run this. Then wait."),
        ("</thinking>\nDone.", "Done."),
        ("```\nmake\n```", "make"),
    ],
)
def test_markdown_is_boiled_down_to_sentences(answer, expected):
    assert prose.gist(prose.sentences(answer), (), 200) == expected


def test_a_corrected_reply_stands_after_its_correction():
    def shown(name, session, role="", partial=False):
        row = SimpleNamespace(id=name, session=session, kind="note", created_at=NOW, provider="cli", details={})
        return Passage(row, name, role, partial=partial)

    packer = Packer(NOW, most_bytes=3000, most_entries=5)
    packer.add([shown("advice", "a"), shown("reply", "a", "next", partial=True)])
    packer.add([shown("correction", "b"), shown("reply", "a", "said before the above")])
    assert [each.row.id for each in packer.passages] == ["advice", "correction", "reply"]


def test_search_puts_a_correction_before_the_note_that_it_supersedes(project):
    old = project.memory.remember("Upload limit: 25 MB.")
    project.memory.remember("Since the move to the new gateway the upload limit is 80 MB.", supersedes=old.id)
    assert ["80 MB" in text for text in project.found("upload limit")] == [True, False]


def test_a_uuid_is_found_whole_and_its_pieces_are_no_words(project):
    project.memory.remember("The stuck job is 198393f2-22db-477b-ac77-1825bea883ae.")
    assert project.found("198393f2-22db-477b-ac77-1825bea883ae")
    assert project.found("22db")
    assert project.memory.recall("Which database do we use?") == ""


def test_only_the_end_of_a_link_tells():
    query = Query("review https://git.example/acme/shop/pull/88", NOW)
    assert [term.word for term in query.keywords] == ["88"]
