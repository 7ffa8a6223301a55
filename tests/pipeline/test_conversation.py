"""A prompt is judged against its conversation: a follow-up gets nothing, and a new matter gets its memory."""

import sqlite3
from contextlib import closing

import pytest

from membrick.pipeline.queue.ledger import Ledger
from support.hosts import Agent
from support.memories import store_turns

EARLIER = [
    (
        "The release archive has binary files that differ on each build.",
        "The archive's binary files now have fixed times.",
    ),
    ("Which port does the staging database listen on?", "The staging database listens on port 6543."),
    (
        "The sitemap generator skips translated product pages.",
        "The sitemap generator read only the default locale. It now walks every locale in locales.toml.",
    ),
]
FOLLOW_UP = "doesn't git know which are the binary files?"


@pytest.fixture
def hurried(project):
    """An agent in the middle of other work, in a project with three memories. Its last turn is still queued."""
    store_turns(project, *EARLIER)
    agent = Agent(project, "claude", "busy")
    agent.say("The diff view hangs on large commits.")
    agent.answer("It reads binary files as text. I skip them by their extension, since git lists the files.")
    return agent


@pytest.fixture
def busy(hurried):
    hurried.project.memory.drain()
    return hurried


def assert_silent(reply):
    """A hook that fails open gives nothing too, but it warns."""
    assert reply.context == ""
    assert not reply.warning


def test_a_follow_up_gets_nothing(busy):
    assert_silent(busy.say(FOLLOW_UP))


def test_the_same_words_get_a_memory_as_a_first_prompt(busy):
    assert "fixed times" in Agent(busy.project, "claude", "fresh").say(FOLLOW_UP).context


def test_a_follow_up_gets_nothing_while_the_answer_waits_in_the_inbox(hurried):
    assert_silent(hurried.say(FOLLOW_UP))


def test_a_follow_up_gets_nothing_while_the_answer_is_being_stored(hurried):
    with closing(Ledger(hurried.project.workspace)) as ledger:
        assert ledger.claim(now=0)
        assert_silent(hurried.say(FOLLOW_UP))


def test_a_follow_up_gets_nothing_while_the_ledger_is_locked(hurried):
    with closing(sqlite3.connect(hurried.project.workspace.ledger)) as opening:
        opening.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert_silent(hurried.say(FOLLOW_UP))


def test_a_question_that_stands_alone_is_answered_while_the_last_turn_is_queued(hurried):
    assert "port 6543" in hurried.say("Which port does the staging database use?").context


def test_a_question_that_stands_alone_is_answered_in_mid_session(busy):
    assert "port 6543" in busy.say("Which port does the staging database use?").context


def test_a_new_task_gets_its_session_in_mid_session(busy):
    assert "locales.toml" in busy.say("Now make the sitemap generator list translated blog pages as well.").context


def test_a_thing_never_discussed_gets_nothing(busy):
    assert_silent(busy.say("Which region does the staging Kubernetes cluster run in?"))


def test_the_person_is_told_in_one_line_when_memory_is_given(busy):
    (line,) = busy.say("Which port does the staging database use?").json["systemMessage"].splitlines()
    assert line.startswith("Membrick")


def test_explain_shows_shares_that_add_up_to_the_score(busy):
    best = busy.project.json("recall", "Which port does the staging database use?", "--explain")["candidates"][0]
    assert sum(best["inputs"].values()) == pytest.approx(best["worth"], abs=0.1)
    printed = busy.project.text("recall", "Which port does the staging database use?", "--explain")
    assert f"BM25 {best['inputs']['BM25']:+.2f}" in printed
