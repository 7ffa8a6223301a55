import os
import re
import shutil

import pytest

from support.project import Project
from support.viewing import fill, serving


@pytest.fixture
def site(project):
    """A viewer on an empty workspace."""
    with serving(project) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("the browser tests need `chromium` on the PATH, or in $CHROMIUM")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Any error in its console, such as a breach of the policy, fails the test. A request that fails does not."""
    errors = []
    page = browser.new_page()
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    yield page
    page.close()
    assert [each for each in errors if not re.search("ERR_CONNECTION|status of (400|500)", each)] == []


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(project.home))
        fill(project.configure())
    return project


@pytest.fixture
def shop(_shop, cold):
    """A viewer on its own copy of the workspace that `fill` makes."""
    shutil.copytree(_shop.folder, cold.folder)
    with serving(cold.configure()) as running:
        yield running
