"""Pages that refresh in Chromium: they keep the reader's place, and say when they are not live."""

from pathlib import Path

from support.browsing import expect, show
from support.sessions import Played


def add_sessions(project, count):
    for number in range(count):
        project.queue(prompt=f"Job {number}")
    project.memory.drain()


def top_of(element):
    return element.bounding_box()["y"]


def test_new_rows_leave_the_focus_the_selection_and_the_place_as_they_were(page, site):
    add_sessions(site.project, 24)
    show(page, site, "/")
    page.evaluate("scrollTo(0, 600)")
    page.keyboard.press("j")
    row = page.locator(f"[id='{page.locator(':focus').get_attribute('id')}']")
    row.evaluate("row => getSelection().selectAllChildren(row.querySelector('.title'))")
    before = top_of(row)
    add_sessions(site.project, 5)
    expect(page.locator(".session")).to_have_count(29)
    expect(row).to_be_focused()
    assert abs(top_of(row) - before) <= 1
    assert page.evaluate("String(getSelection())") == row.locator(".title").inner_text()


def test_an_output_stays_unfolded_and_scrolled_as_its_run_grows_long(page, site):
    session = Played(site.project, "live").says("Build it").passes("make", "\n".join(map(str, range(300))))
    site.project.memory.drain()
    show(page, site, "/session", id="live")
    page.locator(".step > summary").click()
    output = page.locator(".step pre").nth(1)
    output.evaluate("output => output.scrollTop = 700")
    before = top_of(output)
    for number in range(6):
        session.passes(f"make part{number}")
    site.project.memory.drain()
    expect(page.locator(".step")).to_have_count(7)
    assert output.evaluate("output => output.scrollTop") == 700
    assert abs(top_of(output) - before) <= 1


def test_a_session_that_outgrows_its_page_links_to_the_next_and_goes_when_it_is_forgotten(page, site):
    session = Played(site.project, "live")
    for number in range(20):
        session.says(f"Zeppelin {number}")
    site.project.memory.drain()
    show(page, site, "/session", id="live")
    session.says("One more")
    site.project.memory.drain()
    expect(page.get_by_role("link", name="The session goes on")).to_be_visible()
    site.project.memory.forget(session_id="live")
    expect(page.get_by_role("main")).to_contain_text("Nothing is kept of it")
    assert "Zeppelin" not in page.content()


def test_a_page_says_when_it_is_paused_when_a_refresh_fails_and_when_the_viewer_stops(page, site):
    add_sessions(site.project, 1)
    show(page, site, "/")
    page.keyboard.press("p")
    expect(page.get_by_text("Updates are paused")).to_be_in_viewport()
    Path(site.project.workspace.store).write_bytes(b"not a database" * 1000)
    page.keyboard.press("p")
    expect(page.locator("#failed")).to_contain_text("membrick repair")
    expect(page.locator("#failed")).to_be_in_viewport()
    site.viewer.stop()
    expect(page.get_by_text("The viewer has stopped")).to_be_in_viewport()
