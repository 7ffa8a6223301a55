import tomllib
from pathlib import Path

import pytest

from membrick.config import settings, snapshot
from membrick.config.base import times
from membrick.config.base.errors import InputError


def test_a_bad_value_gets_its_default_and_is_named_while_capture_goes_on(cold):
    cold.configure('[redact]\npatterns = ["ACME-\\\\d+"]\n[nonsense]\nx = 1', recall='limit = "many"\nbudget_ms = 4000')
    assert not cold.turn("ticket ACME-17 is open").warning
    assert cold.contents() == ["User: ticket [REDACTED:custom] is open\n\nAssistant: Noted."]
    warnings = " ".join(cold.json("queue", "status")["warnings"])
    assert "recall.limit" in warnings
    assert "nonsense" in warnings
    assert "recall.limit" in cold.text("doctor", code=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_and_switches_are_read_as_editors_save_them(project, encoding):
    (project.folder / "config.toml").write_bytes("[recall]\r\nlimit = 2 # é\r\n".encode(encoding))
    (project.folder / "codex-state").mkdir()
    (project.folder / "codex-state/integration.json").write_bytes('{\r\n "enabled": false\r\n}'.encode(encoding))
    assert snapshot.snapshot(project.workspace)["recall"]["limit"] == 2
    assert not project.workspace.enabled("codex")


def test_the_snapshot_follows_an_edit(project):
    for limit in (3, 4):
        (project.folder / "config.toml").write_text(f"[recall]\nlimit = {limit}\n")
        assert snapshot.snapshot(project.workspace)["recall"]["limit"] == limit


def test_the_example_file_states_the_defaults(project):
    example = (Path(settings.__file__).parent / "examples/config.toml").read_text()
    (project.folder / "config.toml").write_text(example)
    loaded, problems, _ = settings.load(project.workspace)
    assert loaded.model_dump() == snapshot.DEFAULTS
    assert problems == []
    assert tomllib.loads(example).keys() == snapshot.DEFAULTS.keys()


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-01T09:30:00Z", "2026-03-01T10:30:00+01:00", "2026-03-01 09:30:00", "20260301T093000Z"),
        *("2026-03-01t09:30:00.000000000z", "2026-W09-7T09:30Z", "2026-060T09:30:00Z", "2026-03-01T09:29:60Z"),
        *(1772357400, 1772357400.0, "1772357400000", 1772357400000000, 1772357400000000000),
    ],
)
def test_any_iso_or_epoch_time_is_understood(spelling):
    assert times.iso(times.parse(spelling)) == "2026-03-01T09:30:00Z"


@pytest.mark.parametrize("text", ["soon", "2026", "01/02/2026", "nan"])
def test_a_time_that_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="not a time"):
        times.parse_when(text)
