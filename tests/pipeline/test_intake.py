"""The ids that come with an event: a call's own id is kept as it is, and no credential hides in its place."""

import random
import uuid

import pytest

from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from support.secrets import provider_tokens, random_text


def labels(key, session="s"):
    provenance = {"provider": "claude", "session_id": session, "tool_use_id": key}
    header = intake.sanitize(Draft("tool_result", {"input": "ls"}, provenance, scope=session, key=key)).header
    return header["source"], header["provenance"]["tool_use_id"]


def random_uuid(seed):
    return str(uuid.UUID(int=random.Random(seed).getrandbits(128)))


@pytest.mark.parametrize("session", ["s", random_uuid("session"), "password", "ghp_" + random_text(36)])
def test_generated_ids_come_out_as_the_full_rules_would_leave_them(monkeypatch, session):
    endings = ["", "Pwd", "Pw", "Key", "Pat"]
    keys = [f"{prefix}_{random_text(24 - len(end), end)}{end}" for prefix in ("toolu", "call") for end in endings]
    keys += map(random_uuid, range(50))
    quick = [labels(key, session) for key in keys]
    monkeypatch.setattr(intake, "_is_generated_id", lambda _: False)
    assert quick == [labels(key, session) for key in keys]


@pytest.mark.parametrize("prefix", ["", "toolu_", "call_"])
def test_a_token_in_the_place_of_a_calls_id_is_removed(prefix):
    kept = [token for _, token in provider_tokens() if token in str(labels(prefix + token))]
    assert kept == []
