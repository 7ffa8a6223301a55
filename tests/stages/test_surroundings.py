import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.capture.flatten import flatten
from membrick.pipeline.capture.intake import sanitize
from membrick.stages.events import Event
from membrick.stages.redact import credentials
from membrick.stages.redact.context import fields
from membrick.stages.redact.stage import redact
from support.secret_cases import cases, ways_in
from support.secrets import random_text

SECRET = random_text()
CASES = list(cases(1))


def queued(kind, parts):
    return sanitize(Draft(kind, dict(parts), {})).parts


def as_text(parts):
    return b"\n".join(map(flatten, parts.values())).decode()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}: {case['name']}")
def test_on_every_way_in_the_secret_goes_and_a_lookalike_stays(case):
    secret = case["secret"]
    for way, kind, parts in ways_in(case["command"], case["output"]):
        cleaned = queued(kind, parts)
        text = b"\n".join(cleaned.values()).decode()
        if secret is None:
            assert "[REDACTED" not in text, way
            continue
        assert not any(secret[at : at + 8] in text for at in range(len(secret) - 7)), way
        assert queued(kind, cleaned) == cleaned, way
        if way == "plain":
            assert re.sub(r"\[REDACTED:[\w-]+\]", "", text) == as_text(parts).replace(secret, "")


def test_a_secret_is_found_after_its_lines_were_seen_in_harmless_company():
    assert SECRET.encode() in queued("tool_result", {"input": "date", "result": SECRET})["result"]
    assert queued("tool_result", {"input": "pass show a", "result": SECRET})["result"] == b"[REDACTED:secret]"


def test_a_description_is_not_the_command():
    call = {"command": "cat REVISION", "description": "Read the secret key"}
    assert queued("tool_result", {"input": call, "result": SECRET})["result"] == SECRET.encode()


@pytest.mark.parametrize("offset", [-9000, -30, 0, 700])
def test_a_record_that_crosses_a_windows_edge_is_read_whole(offset):
    filler = ("lorem ipsum\n" * (credentials.WINDOW // 10))[: credentials.WINDOW + offset]
    record = json.dumps({"value": SECRET, "note": "x " * 5000, "sensitive": True}, indent=1)
    assert SECRET.encode() not in credentials.remove_credentials(f"{filler}\n{record}\n".encode())


LOG = "conn from <private> accepted\nerror: refused"


@pytest.mark.parametrize(
    ("kind", "parts", "kept"),
    [
        ("tool_result", {"input": "log", "result": LOG}, LOG),
        ("tool_result", {"input": "log", "error": f"{LOG} <private>a</private>b"}, f"{LOG} [REDACTED:private]b"),
        ("tool_result", {"text": f"Input:\nlog\n\nResult:\n{LOG}"}, f"Input:\nlog\n\nResult:\n{LOG}"),
        ("tool_result", {"text": "Input:\na <private>b\n\nResult:\nc"}, "Input:\na [REDACTED:private]\n\nResult:\nc"),
        ("turn", {"prompt": LOG}, "conn from [REDACTED:private]"),
        ("note", {"text": f"Input:\na\n\nResult:\n{LOG}"}, "Input:\na\n\nResult:\nconn from [REDACTED:private]"),
    ],
)
def test_an_unclosed_private_tag_is_text_only_in_a_tools_output(kind, parts, kept):
    event = Event(source="s", kind=kind, created_at=0, received=0, provenance={}, parts=queued(kind, parts))
    assert [*redact(event).parts.values()][-1].decode() == kept


PIECES = [
    *'{}[]",:=|\n\t\\ ',
    "- ",
    "\n  ",
    "<a>",
    "</a>",
    "value",
    "secret",
    "true",
    "password",
    " -u ",
    " set ",
    SECRET,
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode))
def test_any_text_is_read_without_failing_and_stays_text(text):
    assert all(text[field.start : field.end] == field.value for field in fields.parse(text).all_fields())
    assert credentials.remove_credentials(text, output_of=b"pass show a").isascii()


def test_an_ordinary_capture_loads_no_rules():
    code = (
        "import sys; from membrick.stages.redact.credentials import clean_parts;"
        "clean_parts('tool_result', {'input': b'command: make', 'result': b'built src/parser/grammar_rules.c in 4 s'});"
        "print(*sorted(name.rpartition('.')[2] for name in sys.modules if '.redact.' in name))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "credentials signs span survey\n"
