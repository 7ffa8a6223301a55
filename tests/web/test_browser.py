"""Each screen in headless Chromium."""

import re

from membrick.pipeline.ingest import drain, steps
from support.browsing import expect, expect_outcome, press, show

SCREENS = ("/", "/search", "/injections", "/try", "/notes", "/forget", "/health", "/rules", "/sharing")


def test_sessions_are_filtered_and_read_as_conversations(page, shop):
    page.goto(shop.address)
    expect(page.locator(".session .title")).to_have_text(["Why does checkout hang?", "Migrate the warehouse"])
    page.get_by_label("Branch").select_option("fix/pay")
    press(page, "Filter")
    expect(page.locator(".session")).to_have_count(1)
    page.locator(".session").click()
    expect(page.locator(".prompt")).to_contain_text("Why does checkout hang?")
    expect(page.locator("div.given")).to_contain_text("port 8443")
    expect(page.locator(".answer")).to_contain_text("The stub never answers, so see __init__.py and RETRY")
    expect(page.locator(".answer pre .t-k").first).to_have_text("def")
    expect(page.get_by_text("TimeoutError")).to_be_hidden()
    page.locator(".step > summary", has_text="failed").click()
    expect(page.get_by_text("TimeoutError")).to_be_visible()

    shop.project.queue(session="today", prompt=b"And the refunds?")
    shop.project.memory.drain()
    expect(page.locator(".prompt")).to_have_count(2)
    expect(page.get_by_text("TimeoutError")).to_be_visible()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Branch")).to_have_value("fix/pay")


def test_by_keyboard_alone_a_hit_opens_at_its_place(page, shop):
    page.goto(shop.address)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("zeppelins\n")
    expect(page.locator(".hit mark")).to_have_text("zeppelin")
    page.wait_for_load_state()
    page.keyboard.type("j\n")
    expect(page.locator(".step.sought mark")).to_be_in_viewport()
    expect(page.locator(".pager").first).to_contain_text("Page 2 of 2")
    page.wait_for_load_state()
    page.keyboard.press("[")
    expect(page.locator(".pager").first).to_contain_text("Page 1 of 2")


def test_injections_are_listed_and_a_prompt_is_tried(page, shop):
    show(page, shop, "/injections")
    given = re.compile(r"Why does checkout hang.*321 bytes.*two telling terms.*port 8443", re.DOTALL)
    expect(page.locator(".injection")).to_contain_text(["no telling term", given])
    page.get_by_role("link", name="Silent").click()
    expect(page.locator(".injection")).to_have_count(1)
    page.get_by_label("A prompt to try").fill("Which port does the staging proxy listen on?")
    press(page, "Try it")
    expect(page.locator(".block")).to_contain_text(re.compile("<membrick-memory>.*port 8443", re.DOTALL))
    expect(page.locator(".candidates")).to_contain_text("given")
    page.wait_for_load_state()  # the keys work once the page's script has run
    page.get_by_label("A prompt to try").fill("ok")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".empty")).to_contain_text("stay silent")


def test_a_note_is_written_pinned_corrected_hidden_restored_and_forgotten(page, site):
    memory = site.project.memory
    note = page.locator("article", has_text="Use pnpm")
    show(page, site, "/notes")
    page.get_by_label("A new note").fill("Use yarn.")
    press(page, "Remember")
    press(page, "Pin")
    expect_outcome(page, "Pinned")
    page.get_by_role("link", name="Correct").click()
    expect(page.get_by_role("textbox")).to_have_value("Use yarn.")
    page.get_by_role("textbox").fill("Use pnpm,\nnever npm.")
    press(page, "Save the correction")
    expect(page.locator("article", has_text="Use yarn")).to_contain_text("superseded")
    assert "Use pnpm" in memory.brief()
    assert "yarn" not in memory.brief()
    press(note, "Unpin")
    expect(note).not_to_contain_text("Rule")
    press(note, "Hide")
    expect(note).to_have_count(0)
    page.get_by_role("link", name="Hidden").click()
    press(note, "Restore")
    expect(page.locator(".empty")).to_contain_text("Nothing is hidden")
    assert site.project.found("pnpm") == ["Use pnpm,\nnever npm."]

    page.get_by_role("link", name="All notes").click()
    for answer, outcome in (("Keep it", "Nothing was forgotten"), ("Forget for good", "Forgot 1")):
        press(note, "Forget…")
        expect(page.locator("article")).to_contain_text(["Use pnpm"])
        press(page, answer)
        expect_outcome(page, outcome)
    assert site.project.contents() == ["Use yarn."]


def test_health_is_live_and_retries_a_dead_letter(page, site, monkeypatch):
    def fail(event):
        raise RuntimeError("cannot chunk this")

    show(page, site, "/health")
    site.project.queue(prompt=b"a stubborn event")
    expect(page.locator(".tile", has_text="Backlog").first.locator(".figure")).to_have_text("1")
    with monkeypatch.context() as patch:
        patch.setattr(steps, "chunk", fail)
        for now in (100, 101, 110):
            drain.work(site.project.workspace, lambda now=now: now, lambda: False)
    expect(page.locator(".letter")).to_contain_text("cannot chunk this")
    press(page, "Retry")
    expect_outcome(page, "stored")
    expect(page.locator("h1 .tag")).to_have_text("not connected")
    expect(page.locator(".chart rect:not(.none)")).to_have_count(1)
    site.viewer.stop()
    expect(page.get_by_role("alert")).to_contain_text("The viewer has stopped")


def test_an_empty_store_says_what_to_do(page, site):
    advice = (
        "membrick install",
        "membrick import",
        "Send a prompt",
        "Pin a note",
        "Write one",
        "Show what",
        "membrick backup",
        "membrick reflect",
        "membrick sync",
    )
    for path, words in zip(SCREENS, advice, strict=True):
        show(page, site, path)
        expect(page.get_by_role("main")).to_contain_text(words)


def test_every_screen_fits_a_phone_with_large_text_in_the_dark(page, shop):
    note = shop.project.memory.remember("checkout " + "unbroken" * 60, pin=True)
    page.set_viewport_size({"width": 320, "height": 700})
    page.emulate_media(color_scheme="dark")
    for path in (*SCREENS, "/session", "/memory"):
        show(page, shop, path, id="today" if path == "/session" else note.id, q="checkout", prompt="checkout hang")
        page.locator("html").evaluate("html => html.style.fontSize = '24px'")
        assert page.locator("html").evaluate("html => html.scrollWidth") <= 320, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(24, 23, 22)")
