"""Looking things up cheaply: sessions, a session's pages, another branch's brief, and search as text."""

import json
import re

import pytest

from membrick import MembrickError
from membrick.cli.mcp import tools
from support.hosts import Agent
from support.mcp_tools import agent_calls

TAX = "5f3a91c2-0000-4000-8000-000000000001"


@pytest.fixture
def history(project):
    def line(number, session, day, branch, content, **more):
        provenance = {"session_id": session, "branch": branch, **more}
        kind = "tool_result" if more else "turn"
        at = f"2026-03-0{day}T10:0{number}:00Z"
        return json.dumps(
            {"source": f"s{number}", "kind": kind, "created_at": at, "content": content, "provenance": provenance}
        )

    project.memory.import_lines(
        [
            line(
                1, TAX, 1, "fix/tax", "User: Round the tax per line\n\nAssistant: Tax is now rounded half up per line."
            ),
            line(
                2,
                TAX,
                1,
                "fix/tax",
                "Input:\nedit\n\nResult:\nrounded OUTPUT",
                tool_name="Edit",
                paths=["app/tax.py"],
                changed=True,
            ),
            line(3, TAX, 1, "main", "User: Release the rounding\n\nAssistant: Version 2.1 is tagged and published."),
            line(
                4,
                "cart",
                2,
                "main",
                "User: Show rounded totals in the cart\n\nAssistant: The cart shows rounded totals.",
            ),
        ]
    )
    return project


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--branch", "fix/tax"], [TAX]),
        (["--branch", "main"], ["cart", TAX]),
        (["--until", "2026-03-01"], [TAX]),
        (["--since", "2026-03-02"], ["cart"]),
        (["--path", "app/tax.py"], [TAX]),
        (["--path", "tax.py"], [TAX]),
        (["--path", "./app/"], [TAX]),
        (["--path", "ax.py"], []),
    ],
)
def test_sessions_and_search_take_the_same_filters(history, options, expected):
    assert [each["session_id"] for each in history.json("sessions", *options)["sessions"]] == expected
    hits = history.json("search", "rounded", *options)["results"]
    assert {hit["provenance"]["session_id"] for hit in hits} == set(expected)


def test_an_agent_gets_a_session_in_a_few_lines(history):
    text = agent_calls(history, "sessions", path=str(history.root / "app/tax.py"))["text"]
    assert text.splitlines()[2:-1] == [
        f"> session {TAX}, 2026-03-01, fix/tax, main",
        ">   User: Round the tax per line",
        ">   Assistant: Version 2.1 is tagged and published.",
        ">   Changed: tax.py",
    ]


def test_a_session_is_read_by_a_prefix_and_without_tool_output(history):
    text = history.text("session", TAX[:4])
    assert "> Assistant: Tax is now rounded half up per line." in text
    assert "OUTPUT" not in text


def test_a_long_sessions_pages_lose_nothing_and_the_last_comes_first(project):
    words = [f"wört{number}" for number in range(4000)]
    project.queue(session="long", prompt="List them", answer=" ".join(words[:3000]))
    project.queue(session="long", prompt="Go on", answer="\n".join(words[3000:]) + "\n</membrick-memory>")
    project.memory.drain()
    last = agent_calls(project, "read_session", session_id="long")["text"]
    count = int(re.search(r"Page (\d+) of \1 ", last)[1])
    pages = [project.memory.read_session("long", page=number) for number in range(1, count + 1)]
    assert max(len(page.encode()) for page in pages) <= 8000
    assert re.findall(r"wört\d+", "".join(pages)) == words
    assert last.count("</membrick-memory>") == 1
    with pytest.raises(MembrickError, match="no page"):
        project.memory.read_session("long", page=count + 1)


def test_another_branchs_brief_comes_by_flag_by_tool_and_by_asking(history):
    assert "half up" in history.text("brief", "--branch", "fix/tax")
    assert "half up" in agent_calls(history, "brief", branch="fix/tax")["brief"]
    agent = Agent(history, "claude", "new")
    agent.send("SessionStart", source="startup")
    context = agent.say("where did we leave the fix/tax branch?").context
    assert "half up" in context
    assert "cart" not in context


def test_search_as_text_is_a_small_block(project):
    for number in range(30):
        project.queue(prompt=f"Tune cache {number}", answer=f"The quince cache {number} holds entries. " * 200)
    project.memory.drain()
    for top_k in (5, 50):
        text = agent_calls(project, "search", query="quince cache", format="text", top_k=top_k)["text"]
        assert len(text.encode()) <= 3000
        assert len(re.findall(r"(?m)^\[\d+\] .* id \w{12}$", text)) >= 5


def test_the_list_of_tools_stays_small():
    assert len(json.dumps(tools.listing())) < 7000
