"""The ids that come with an event: a call's own id is kept as it is, and no credential hides in its place."""

import pytest

from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from support.secrets import provider_tokens, random_text


def labels(key, session="s"):
    provenance = {"provider": "claude", "session_id": session, "tool_use_id": key}
    header = intake.sanitize(Draft("tool_result", {"input": "ls"}, provenance, scope=session, key=key)).header
    return header["source"], header["provenance"]["tool_use_id"]


@pytest.mark.parametrize("prefix", ["toolu_", "call_"])
@pytest.mark.parametrize("session", ["s", "de1ed521-f8fc-44f4-b8a3-970e99616ca2", "password", "ghp_" + random_text(36)])
def test_a_calls_id_comes_out_as_the_full_rules_would_leave_it(monkeypatch, prefix, session):
    keys = [prefix + random_text(24, seed) for seed in range(50)]
    quick = [labels(key, session) for key in keys]
    monkeypatch.setattr(intake, "_CALL_ID_PREFIXES", ())
    assert quick == [labels(key, session) for key in keys]


@pytest.mark.parametrize("prefix", ["", "toolu_", "call_"])
def test_a_token_in_the_place_of_a_calls_id_is_removed(prefix):
    kept = [token for _, token in provider_tokens() if token in str(labels(prefix + token))]
    assert kept == []
