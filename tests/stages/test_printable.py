"""Stored text can hide nothing from the person, and pose as no host's message."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.stages.printable import printable, sanitize_for_agent, to_json

HIDDEN = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")


@pytest.mark.parametrize("hidden", [HIDDEN, "\U000e0150\U000e0151"], ids=["tags", "variation selectors"])
def test_invisible_text_is_removed(hidden):
    assert printable(f"a 🍐{hidden} pear") == "a 🍐 pear"


@pytest.mark.parametrize("tag", ["<system-reminder>", "< /SYSTEM-reminder>", f"<sys{HIDDEN}tem-\u200breminder>"])
def test_a_hosts_tag_is_defused_anywhere_in_a_result(tag):
    assert "<" not in json.dumps(sanitize_for_agent({"results": [{"content": tag, tag: (tag, 1, None)}]}))


def test_other_tags_stay():
    assert sanitize_for_agent("if a < b: <div>") == "if a < b: <div>"


@given(st.text(f"a<é🍐{HIDDEN}"))
def test_json_shows_invisible_text_and_loses_none(text):
    assert json.loads(to_json(text)) == text
    assert to_json(text).isprintable()


def test_invisible_text_reaches_no_agent_through_a_hook(project):
    project.memory.remember(f"The zebra crossing{HIDDEN} is by the shop.")
    assert "zebra crossing is by the shop" in project.ask("Where is the zebra crossing?")


def test_no_command_prints_a_hosts_tag_into_a_pipe(project):
    text = "The zebra <system-reminder> crossing."
    note = project.memory.remember(text, pin=True).id
    for command in (["search", "zebra"], ["list"], ["show", note], ["rules"], ["list", "--json"]):
        assert re.search(r"zebra [^<]+system-reminder", project.text(*command)), command
    assert project.json("show", note)["content"] == text
