import pytest
from hypothesis import HealthCheck, settings

from support.project import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """A workspace that Membrick has never touched."""
    project = Project(tmp_path)
    monkeypatch.setenv("HOME", str(project.home))
    yield project
    project.stop_worker()


@pytest.fixture
def project(cold):
    """A workspace in which hooks start no worker, so that the test decides when the queue is drained."""
    return cold.configure()
