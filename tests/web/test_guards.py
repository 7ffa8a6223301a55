"""Who gets an answer, what a GET may do, and that stored text stays text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from membrick.cli.web import markup, search_marks
from membrick.cli.web.server import ROUTES
from membrick.config.base import times
from membrick.pipeline.state import injections
from support.viewing import line, serving

READS = [route.path for route in ROUTES if "GET" in route.methods]
CHANGES = [route.path for route in ROUTES if "POST" in route.methods]
HOSTILE = "\"'><script>zebra()</script><img src=x onerror=zebra()>[a](javascript:zebra()) ![b](x.png) {{7*191}}\u202e"


def note_of(site):
    return site.project.memory.list(kind="note")[0].id


def test_nothing_works_without_this_runs_token(shop):
    before = shop.project.exported()
    note = note_of(shop)
    with serving(shop.project) as earlier:
        pass
    for query in (
        "",
        "?token=",
        f"?token={earlier.token}",
        f"?token={shop.token[:-1]}",
        "?token=%C3%A9%ff",
        "?ticket=",
    ):
        for method, paths in (("GET", [*READS, "/static/viewer.js"]), ("POST", CHANGES)):
            for path in paths:
                reply = shop.request(path + query, method, form={"id": note, "text": "new"})
                assert reply.status == 403
                assert "membrick ui" in reply.body
                assert shop.token not in reply.body
    assert shop.project.exported() == before


def test_only_this_machines_names_and_the_viewers_own_origin_are_answered(site):
    for host in ("localhost:9000", "127.0.0.1:1", "[::1]:8080", "LOCALHOST"):  # as through a forwarded port
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert site.request(site.link("/"), headers=headers).status == 200
        saved = site.request(site.link("/remember"), "POST", headers, {"text": host})
        assert saved.headers["location"].startswith("/notes?")
    foreign = {
        "Host": ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost:80@example.com", ""],
        "Origin": ["http://example.com", "null", "http://127.0.0.1:1", f"{site.origin}.example.com"],
    }
    for header, values in foreign.items():
        for value in values:
            reply = site.request(site.link("/remember"), "POST", {header: value}, {"text": "foreign"})
            assert reply.status == 403
            assert f"the {header} header" in reply.body
    assert len(site.project.contents()) == 4


def test_the_address_that_a_browser_is_started_with_works_once(site):
    target = site.viewer.address_for_one_use.removeprefix(site.origin)
    assert site.token not in target
    assert site.request(site.request(target).headers["location"]).status == 200
    assert site.request(target).status == 403


def test_a_get_changes_nothing(shop):
    before = shop.project.exported()
    arguments = {"id": note_of(shop), "text": "new", "matching": "proxy", "q": "proxy", "prompt": "staging proxy port"}
    assert {shop.get(path, **arguments).status for path in CHANGES} == {405}
    assert {shop.get(path, **arguments).status for path in READS} == {200}
    assert shop.project.exported() == before
    assert len(shop.project.memory.injected()) == 2


def test_looking_at_an_untouched_workspace_leaves_it_so(cold):
    with serving(cold) as site:
        assert {site.get(path, q="any", prompt="any").status for path in READS} == {200}
    assert list(cold.root.iterdir()) == []


def test_every_reply_has_the_policy_and_is_not_cached(site):
    for reply in (site.get("/"), site.get("/static/frame.css"), site.get("/nowhere"), site.request("/")):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["cache-control"] == "no-store"
        assert "set-cookie" not in reply.headers


def test_a_form_leads_back_only_to_the_viewer(shop):
    for back in ("//example.com/a", "http://example.com", "/\\example.com", "/\t/example.com/a", "javascript:a"):
        reply = shop.request(shop.link("/unpin"), "POST", form={"id": note_of(shop), "back": back})
        assert re.match(r"/[a-z]*\?", reply.headers["location"])


def test_stored_text_is_text_on_every_page(site):
    memory = site.project.memory
    now = times.now()
    labels = dict.fromkeys(("session_id", "provider", "branch"), "\"'><script>zebra()</script>")
    session = labels["session_id"]
    answer = f"{HOSTILE}\n\n```{HOSTILE}\n{HOSTILE}\n```\n\n```html\n{HOSTILE}\n```\n\n|{HOSTILE}|\n|-|\n|`{HOSTILE}`|"
    call = f"Input:\nold_string: {HOSTILE}\n\nError:\n@@\n+{HOSTILE}"
    memory.import_lines(
        [
            line("a", "turn", f"User: {HOSTILE}\n\nAssistant: {answer}", now, **labels),
            line("b", "tool_result", call, now + 1, tool_name=session, paths=[HOSTILE], **labels),
            line("c", "summary", HOSTILE, now + 2, **labels),
        ]
    )
    note = memory.remember(f"</textarea>{HOSTILE}", pin=True)
    memory.share(memory.remember(f"For the team: {HOSTILE[:-1]}").id)
    memory.propose_rule(f"Never {HOSTILE}", HOSTILE[:-1])
    injections.record(site.project.workspace, session, HOSTILE, [note.id], 1, HOSTILE, text_name="a")
    injections.keep_text(site.project.workspace, "a", HOSTILE, [])
    found = site.get("/search", q=HOSTILE)
    pages = [
        found,
        *map(site.request, found.links(**{"class": "card hit"})),
        *map(site.get, ("/", "/notes", "/rules", "/sharing", "/injections", "/try")),
        site.get("/", branch=HOSTILE),
        site.get("/session", id=session),
        site.get("/try", prompt=f"</textarea>{HOSTILE}"),
        site.post("/forget/choose", matching="zebra", back=HOSTILE),
    ]
    assert len(pages) == 16
    assert {page.status for page in pages} == {200}
    for page in (*pages, site.get("/memory", id=HOSTILE), site.post("/remember", text=HOSTILE, supersedes="none")):
        assert "zebra()" in page.words
        assert "\u202e" not in page.body
        assert "1337" not in page.words
        assert [tag for tag, _ in page.tags if tag in ("script", "img")] == [*["script"] * 3, "img"]  # ours
        for _, attributes in page.tags:
            assert not any(name.startswith("on") or name == "style" for name in attributes)
            for name in attributes.keys() & {"href", "src", "action", "formaction"}:
                assert re.match(r"/(?!/)|#main", attributes[name])


_PIECES = [*"<>&\"'`*_|#-\n 1.:", "<i>", "```", "\n```html\n", "[a](b)", "&lt;", "@@", "\n+", "new_string:", "ré", "İ"]
_OUR_TAG = (
    r'</?(p|pre|code|mark|br|hr|h4|em|strong|ul|ol|li|blockquote|table|t[rhd]|thead|tbody|span)( \w+="[\w -]*")?>'
)


@pytest.mark.parametrize(
    "render", [search_marks.marked, search_marks.search_excerpt, markup.prose, markup.arguments, markup.output]
)
@given(st.lists(st.sampled_from(_PIECES)).map("".join), st.lists(st.sampled_from(["re", "lt", "<i", "amp", "i", ""])))
def test_no_text_becomes_a_tag(render, text, stems):
    html = render(text, stems)
    assert isinstance(html, Markup)
    assert not re.search("[<>]", re.sub(_OUR_TAG, "", html))
    if render is search_marks.marked:
        assert Markup(re.sub("</?mark>", "", html)).unescape() == text
