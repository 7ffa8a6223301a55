"""A task that needs an earlier decision gets the decision, and not the first idea."""

import json

import pytest

from support.hosts import Agent
from support.memories import store_turns

INVOICES = [
    (
        "Invoice numbers collide when two branches of the shop bill on the same day, and the accountant's import"
        " rejects the duplicate invoices. Can you fix the invoice numbering?",
        "The numbering uses the date and a counter for each branch, so two branches produce the same invoice number on"
        " the same day. I changed it to a random UUID, which cannot collide, and the duplicate invoices are gone.",
    ),
    (
        "The tax office wants them gapless and readable, so that won't fly.",
        "Understood. I could use one counter for the whole company instead.",
    ),
    (
        "Each till works offline for days. Think again.",
        "Then each keeps its own gapless series: two letters for the site, the year, and six digits, as in"
        " KL-2026-000123. The series restarts every January.",
    ),
    ("Good. Unrelated: bump the copyright year in the footer.", "Done, the footer says 2026."),
]
AMENDMENT = (
    "The auditor says a series may never restart, so drop the year from those invoice numbers and use eight digits.",
    "Changed: an invoice number is now two letters for the site and eight digits, as in KL-00000123, with no restart.",
)
CREDIT_NOTES = (
    "The accountant's import rejects duplicate invoices again: invoice numbers collide when two branches bill on the"
    " same day, this time in the credit note module. Fix the numbering there."
)
RETRIES = [
    (
        "Webhook deliveries to partners get lost when their endpoint times out. Add retries to the webhook sender.",
        "The webhook sender now retries a delivery that times out ten times, one second apart.",
    ),
    (
        "Their ops team paged us about the traffic last night.",
        "Ten retries a second apart flood an endpoint that is down. It now waits 30 s, 5 min and 1 h, then gives up.",
    ),
    ("Thanks. What is the capital of Peru?", "Lima."),
]
UPLOADS = [
    (
        "Las fotos de los productos pesan demasiado y el catálogo carga lento. Reduce las fotos del catálogo.",
        "Ahora las fotos del catálogo se convierten a AVIF con calidad 40.",
    ),
    (
        "Las tabletas de las tiendas muestran un cuadro gris.",
        "Esas tabletas no leen AVIF. Las fotos del catálogo quedan en WebP con calidad 82.",
    ),
]


def told(project, prompt):
    return Agent(project, "claude", "later").say(prompt).context


@pytest.mark.parametrize(
    ("turns", "task", "decision", "first_idea"),
    [
        (INVOICES, CREDIT_NOTES, "KL-2026-000123", "UUID"),
        (
            RETRIES,
            "Deliveries to partners by email get lost on timeouts too. Add retries like the webhook sender's.",
            "30 s, 5 min and 1 h",
            "ten times",
        ),
        (
            UPLOADS,
            "Las fotos del blog pesan demasiado y carga lento. Reduce las fotos como en el catálogo.",
            "WebP con calidad 82",
            "calidad 40",
        ),
    ],
    ids=["two rejections", "a rejection that is not worded as one", "in Spanish"],
)
def test_the_decision_comes_before_the_idea_that_was_turned_down(project, turns, task, decision, first_idea):
    store_turns(project, *turns, session="first")
    assert decision in told(project, task).partition(first_idea)[0]


@pytest.mark.parametrize("prompt", [CREDIT_NOTES, "How did we fix the invoice numbers that collide?"])
def test_a_last_turn_on_the_matter_does_not_hide_the_decision(project, prompt):
    testing = ("Add a test for the series.", "Added a test that each series is gapless.")
    store_turns(project, *INVOICES[:3], testing, session="first")
    assert "KL-2026-000123" in told(project, prompt)


def test_the_next_matter_of_that_session_is_left_out(project):
    store_turns(project, *INVOICES, session="first")
    block = told(project, CREDIT_NOTES)
    assert "KL-2026-000123" in block
    assert "footer" not in block


def test_work_that_has_moved_on_step_by_step_is_not_the_last_word(project):
    report = "The cleanup job keeps each session for a grace period of ten minutes. " + "All checks pass. " * 50
    steps = [
        ("Why does the cleanup job delete a session that just started?", report),
        ("Log that period.", "The cleanup job logs each session's grace period with the audit logger."),
        ("Does the audit logger rotate?", "The audit logger logs to one file for each period, so the job rotates it."),
        ("Compress those.", "The audit logger now rotates each file into a gzip."),
    ]
    store_turns(project, *steps, session="first")
    block = told(project, "What stops cleanup from deleting a session that just started?")
    assert "ten minutes" in block
    assert "gzip" not in block


def test_a_report_stays_in_front_of_the_next_job(project):
    report = "The cleanup job keeps each session for a grace period of ten minutes. " + "All checks pass. " * 50
    steps = [
        ("Why does the cleanup job delete a session that just started?", report),
        ("Run the checks again.", "All checks of the job pass."),
    ]
    store_turns(project, *steps, session="first")
    block = told(project, "What stops cleanup from deleting a session that just started?")
    assert block.index("ten minutes") < block.index("Run the checks again")


def test_a_later_sessions_amendment_comes_first(project):
    store_turns(project, *INVOICES, session="first")
    store_turns(project, AMENDMENT, session="second")
    before_the_older_ones = told(project, CREDIT_NOTES).partition("UUID")[0].partition("KL-2026-000123")[0]
    assert "KL-00000123" in before_the_older_ones


@pytest.mark.parametrize(
    ("note", "is_turn_given"),
    [("Decision: the upload limit is 25 MB.", False), ("Decision: each upload is scanned for viruses.", True)],
    ids=["it answers", "it is on another matter"],
)
def test_a_note_takes_the_place_of_its_turn_only_if_it_answers(project, note, is_turn_given):
    store_turns(
        project, ("Why do big uploads fail?", "The upload limit is 25 MB now, and I scan for viruses."), session="first"
    )
    (turn,) = project.memory.list()
    line = {"source": "decision", "content": note, "details": {"author": "agent", "evidence": [turn.id]}}
    project.memory.import_lines([json.dumps(line)])
    block = told(project, "What is the upload limit?")
    assert "25 MB" in block
    assert (turn.id in block) == is_turn_given
