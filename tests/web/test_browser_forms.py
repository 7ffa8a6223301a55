"""Forms in Chromium: each acts once, says what it did, and loses nothing."""

from pathlib import Path

import pytest

from support.browsing import button, expect, expect_outcome, press, show
from support.sessions import Played


def propose(project, rule, quote):
    Played(project).says(f"That was close. Please {quote}. Now the next ticket.")
    project.memory.propose_rule(rule, quote)


def test_a_double_click_acts_once(page, site):
    show(page, site, "/notes")
    page.get_by_label("A new note").fill("Use yarn.")
    button(page, "Remember").dblclick()
    expect_outcome(page, "saved")
    assert site.project.contents() == ["Use yarn."]
    page.get_by_role("link", name="Correct").click()
    page.get_by_role("textbox").fill("Use pnpm.")
    button(page, "Save the correction").dblclick()
    expect_outcome(page, "correction is saved")
    assert site.project.contents() == ["Use yarn.", "Use pnpm."]
    press(page.locator("article", has_text="Use yarn"), "Forget…")
    button(page, "Forget for good").dblclick()
    expect_outcome(page, "Forgot 1 for good")


def test_forms_work_without_scripts(browser, site):
    page = browser.new_page(java_script_enabled=False)
    show(page, site, "/rules")
    page.get_by_label("A new rule").fill("Never push to main.")
    press(page, "Add the rule")
    expect(page.locator("article")).to_contain_text("in the brief")
    page.close()


def test_a_draft_outlasts_another_form_and_a_look_at_another_page(page, site):
    site.project.memory.remember("Use pnpm.")
    show(page, site, "/notes")
    page.get_by_label("A new note").fill("Half a tho")
    press(page, "Pin")
    expect_outcome(page, "Pinned")
    page.get_by_role("link", name="Pinned").click()
    page.wait_for_url("**show=pinned**")
    expect(page.get_by_label("A new note")).to_have_value("Half a tho")


def test_a_form_that_fails_says_why_and_keeps_what_was_written(page, site):
    note = site.project.memory.remember("Use yarn.")
    show(page, site, "/memory", id=note.id)
    page.keyboard.press("p")
    page.get_by_role("textbox").fill("Use pnpm.")
    site.project.memory.forget(note.id)
    press(page, "Save the correction")
    expect_outcome(page, "No memory has the id")
    expect(page.get_by_role("textbox")).to_have_value("Use pnpm.")


def test_proposals_are_kept_by_keyboard_and_dropped_by_mouse(page, site):
    propose(site.project, "No emojis in commits.", "stop putting emojis in commits")
    propose(site.project, "Lint before each commit.", "always lint before you commit")
    show(page, site, "/rules")
    expect(page.locator(".proposal blockquote")).to_contain_text(["Please always lint before you", "stop putting"])
    for key in ("j", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect_outcome(page, "fits in the brief")
    expect(page.locator("#in-force + article blockquote .typed")).to_have_text("Please always lint before you commit.")
    expect(page.locator(".proposal")).to_be_focused()
    press(page.locator(".proposal"), "Drop")
    expect_outcome(page, "not be proposed again")
    assert [rule.content for rule in site.project.memory.rules()] == ["Lint before each commit."]
    assert site.project.memory.proposals() == []


def test_a_double_click_on_drop_spares_the_proposal_that_moves_up(page, site):
    propose(site.project, "No emojis in commits.", "stop putting emojis in commits")
    propose(site.project, "Lint before each commit.", "always lint before you commit")
    show(page, site, "/rules")
    button(page, "Drop").first.click()
    expect(page.locator(".proposal")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert len(site.project.memory.proposals()) == 1


def test_a_note_is_shared_and_the_team_is_switched_off(page, site):
    site.project.memory.remember("Deploys freeze on Fridays.")
    show(page, site, "/notes")
    press(page, "Share with the team")
    expect_outcome(page, "Commit the file")
    (written,) = site.project.root.glob(".membrick-team/notes/*")
    page.keyboard.press("8")
    expect(page.locator("article")).to_contain_text(written.name)
    press(page, "Switch off")
    expect(page.locator("article")).to_have_count(0)
    assert not site.project.memory.team_status()["on"]


def test_sync_is_run_and_its_failure_is_shown(page, site, tmp_path):
    (folder := tmp_path / "synced").mkdir()
    site.project.memory.remember("Use pnpm.")
    site.project.memory.sync(folder)
    show(page, site, "/sharing")
    press(page, "Sync now")
    expect_outcome(page, "Synced")
    Path(folder).rename(tmp_path / "unmounted")
    press(page, "Sync now")
    expect(page.locator("#sync-project")).to_contain_text("failing")


@pytest.mark.parametrize("way", ["Forget…", "Forget the session…"])
def test_forgetting_a_sessions_only_turn_leads_on(page, site, way):
    Played(site.project, "short").says("Hello")
    site.project.memory.drain()
    show(page, site, "/session", id="short")
    press(page, way)
    press(page, "Forget for good")
    expect_outcome(page, "Forgot 1")
    expect(page.locator(".empty")).to_be_visible()
