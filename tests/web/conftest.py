import shutil

import pytest

from support.project import Project
from support.viewing import fill, serving


@pytest.fixture
def site(project):
    """A viewer on an empty workspace."""
    with serving(project) as running:
        yield running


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
