"""Passwords that only their place gives away: in a call, a file, a command or a program's output."""

import json

import pytest

from membrick.pipeline.capture.flatten import flatten
from membrick.stages.redact.credentials import clean_parts
from support.secret_places import ANNOUNCEMENTS, CALLS, LOOKALIKES, TEXTS
from support.secrets import clean, random_text

MADE_BY_MACHINES = [random_text(20), "7c1f09d4be2a48e6a35d90cb61f8e2a7", "Kq7!vx#29Lm"]
PASSWORDS = [*MADE_BY_MACHINES, "marmalade"]


def around_markers(text):
    """The text with <> for each marker."""
    first, *rest = text.split("[REDACTED:")
    return "<>".join([first, *(piece.partition("]")[2] for piece in rest)])


@pytest.mark.parametrize("text", TEXTS)
def test_the_password_goes_and_nothing_else(text):
    for password in PASSWORDS:
        assert around_markers(clean(text.replace("<>", password))) == text


@pytest.mark.parametrize("text", ANNOUNCEMENTS)
def test_a_password_that_a_program_announces_goes(text):
    for password in MADE_BY_MACHINES:
        assert around_markers(clean(text.replace("<>", password))) == text


@pytest.mark.parametrize("text", TEXTS + ANNOUNCEMENTS)
def test_it_goes_from_a_json_string_too(text):
    password = MADE_BY_MACHINES[0]
    assert password not in clean(json.dumps({"body": text.replace("<>", password)}))


@pytest.mark.parametrize(("tool_input", "output"), CALLS)
def test_it_goes_from_a_tool_call(tool_input, output):
    for password in PASSWORDS:
        parts = {"input": flatten(tool_input), "result": flatten({"stdout": output})}
        parts = {name: part.replace(b"<>", password.encode()) for name, part in parts.items()}
        clean_parts("tool_result", parts)
        assert password.encode() not in b"".join(parts.values())


@pytest.mark.parametrize("length", [300, 2500, 12_000])
@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_long_password_that_is_piped_goes_whole(length, quote):
    text = f"echo {quote}<>{quote} | docker login example.com --username ci --password-stdin"
    assert around_markers(clean(text.replace("<>", random_text(length)))) == text


@pytest.mark.parametrize("stored", ["md5" + "7c1f09d4" * 4, f"SCRAM-SHA-256$4096:{random_text(24)}${random_text(44)}"])
def test_a_hash_that_postgres_accepts_goes_wherever_it_stands(stored):
    assert around_markers(clean(f'"shop" "{stored}"')) == '"shop" "<>"'


@pytest.mark.parametrize("text", LOOKALIKES)
def test_a_lookalike_stays(text):
    assert clean(text) == text
