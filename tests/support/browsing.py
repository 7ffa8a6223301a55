"""Driving the viewer in a browser. A test file that imports this is skipped without the `browser` extra."""

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need the `browser` extra").expect
expect.set_options(timeout=20_000)


def show(page, site, path, **arguments):
    """Open a path of the viewer in the browser's page, with `arguments` as its query."""
    page.goto(site.origin + site.link(path, **arguments))


def button(within, name):
    """Return the locator of the button with exactly this name, within a page or an element."""
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    """Click the button with exactly this name, within a page or an element."""
    button(within, name).click()


def expect_outcome(page, words):
    """Wait until the page's status line, which tells what a form did, contains these words."""
    expect(page.get_by_role("status")).to_contain_text(words)
