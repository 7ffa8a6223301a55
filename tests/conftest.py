import os

import pytest
from hypothesis import HealthCheck, settings

from membrick.stages.redact import survey
from support.project import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def temporary_home(tmp_path, monkeypatch):
    """Nothing of the person who runs the tests is read or written."""
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "home"))
    for name in [name for name in os.environ if name.startswith("XDG_") or name.endswith(("_HOME", "_DIR"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("MEMBRICK_DISABLE", raising=False)


@pytest.fixture(autouse=True)
def search_as_a_hook_does(monkeypatch):
    """An import in one test does not change how the next one looks for credentials."""
    monkeypatch.setattr(survey._Search, "automaton", None)


@pytest.fixture
def cold(tmp_path):
    """A workspace that Membrick has never touched."""
    project = Project(tmp_path)
    yield project
    project.stop_worker()


@pytest.fixture
def project(cold):
    """A workspace in which hooks start no worker, so that the test decides when the queue is drained."""
    return cold.configure()
