import json
import sys
import sysconfig
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.config.base.errors import InputError
from membrick.pipeline.capture.flatten import flatten
from membrick.stages.events import Event
from membrick.stages.redact import credentials, signs, survey
from membrick.stages.redact.injected import CLOSE, HEADER, OPEN, remove_injected
from membrick.stages.redact.stage import redact
from support.rule_examples import HITS, MISSES
from support.secrets import clean, private_key, provider_tokens, random_text

SECRET = random_text()
TOKENS = list(provider_tokens())


def staged(text, *patterns, emails=False):
    event = Event(source="s", kind="note", created_at=0, received=0, provenance={}, parts={"text": text.encode()})
    return redact(event, patterns, emails=emails).parts["text"].decode()


def test_at_least_sixty_providers_are_known_and_each_token_alone_is_removed():
    assert len({kind for kind, _ in TOKENS}) >= 60
    for kind, token in TOKENS:
        assert len(token) >= signs.SHORTEST_TOKEN
        assert clean(f"use {token} here") == f"use [REDACTED:{kind}] here"
        assert f"[REDACTED:{kind}]" not in clean(f"use {token[:-1]} here")


@given(st.lists(st.sampled_from(sorted(survey._SIGNS.values())) | st.binary(max_size=4)), st.integers(0, 5))
def test_an_import_sees_the_same_signs_as_a_hook(pieces, cut):
    pytest.importorskip("ahocorasick_rs")
    text = b"".join(pieces)[cut:]
    survey._Search.automaton = None
    seen_by_a_hook = survey._signs_in(text)
    survey.expect_much_text()
    assert survey._signs_in(text) == seen_by_a_hook


def test_an_import_finds_secrets_without_the_library_too(monkeypatch):
    monkeypatch.setitem(sys.modules, "ahocorasick_rs", None)
    survey.expect_much_text()
    assert SECRET not in clean(f"DB_PASSWORD={SECRET}")


@pytest.mark.parametrize("example", HITS)
def test_what_a_rule_must_match_goes(example):
    for text in (example.replace("SECRET", SECRET), json.dumps({"body": example.replace("SECRET", SECRET)})):
        cleaned = clean(text)
        assert SECRET not in cleaned
        assert "[REDACTED:" in cleaned
        assert clean(cleaned) == cleaned


@pytest.mark.parametrize("example", MISSES)
def test_what_a_rule_must_not_match_stays(example):
    assert clean(example.replace("SECRET", SECRET)) == example.replace("SECRET", SECRET)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("DB_PASSWORD=<> PORT=5432", "swordfish"),
        ("db:\n  password: <>\n  port: 1", "correct horse battery staple"),
        ("password = <>\n", "Tr0ub4dor&3"),
        ("my password is <>.", "swordfish"),
        ("the wifi password is <>, keep it", "correct-horse-battery"),
        ("Server=a;Password=<>;Port=1", "p@ss"),
        ("mongodb+srv://root:<>@cluster0.example.net/db", "p%40ss!word"),
        ('{"password": "<>", "user": "ann"}', 'a\\"b c9'),
        ("connect(host, password='<>')", "pw1"),
        ("PGPASSWORD=<> psql", "123456"),
        ("aws_secret_access_key = <>\n", f"{SECRET}/{SECRET[:8]}+x"),
        ("curl 'https://a.example/?api_key=<>&page=2'", SECRET),
        ("GITHUB_TOKEN=<>", "0123456789abcdef" * 2 + "01234567"),
        ("\x1b[31mPASSWORD\x1b[m=<> ok", SECRET),
    ],
)
def test_only_the_secret_goes(text, secret):
    before, after = text.replace("\x1b[31m", "").replace("\x1b[m", "").split("<>")
    cleaned = clean(text.replace("<>", secret))
    assert cleaned.startswith(f"{before}[REDACTED:")
    assert cleaned.partition("[REDACTED:")[2].partition("]")[2] == after


@pytest.mark.parametrize("opening", ["mysql -u root -p'", "sshpass -p ", 'password="'])
@pytest.mark.parametrize("character", "é密🙂")
def test_a_value_past_a_rules_reach_is_not_cut_inside_a_character(opening, character):
    assert staged(f"{opening}a{character * 300} and so on").startswith(f"{opening}[REDACTED:password]")


@pytest.mark.parametrize(
    "command",
    ["mysql -p<> db", 'sshpass -p "<>" ssh h', "redis-cli -a <> ping", "curl -u 'me:<>' x", "IDENTIFIED BY '<>';"],
)
def test_a_long_password_goes_to_its_end(command):
    assert clean(command.replace("<>", random_text(900))) == command.replace("<>", "[REDACTED:password]")


def test_a_long_token_in_a_url_goes_whole():
    url = "pip install -i https://aws:<>@packages.example/simple/ shop"
    assert clean(url.replace("<>", random_text(1500))) == url.replace("<>", "[REDACTED:url-password]")


def test_a_marker_takes_whole_characters_at_both_ends():
    assert credentials.replace("a密b密c".encode(), [(2, 6, "key")]) == b"a[REDACTED:key]c"


def test_a_private_key_goes_even_when_cut_short_at_either_end():
    block, lines = private_key()
    for text in (
        block,
        block[:200],
        block[100:],
        json.dumps(block),
        block.replace("\n", "\n+"),
        block.replace("\n", " "),
    ):
        cleaned = clean(f"before\n{text}\nafter that")
        assert not any(line[-20:] in cleaned or line[:20] in cleaned for line in lines)
        assert cleaned.startswith("before\n")
        assert cleaned.endswith("\nafter that")


def test_values_under_credential_keys_go_and_their_neighbours_stay():
    value = {"apiKey": "two words", "auth": {"password": 123456, "user": "ann"}, "secrets": [SECRET], "max_tokens": 9}
    assert flatten(value).decode() == (
        "apiKey: [REDACTED:key]\nauth:\n  password: [REDACTED:password]\n  user: ann\n"
        "secrets:\n  - [REDACTED:secret]\nmax_tokens: 9"
    )


@pytest.mark.parametrize(
    "text",
    [
        f"commit {'0123456789abcdef' * 2}01234567 changed the key handling",
        f"sha256: {'0123456789abcdef' * 4}  secret.tar.gz",
        f"request {uuid.UUID(int=7**40)} used a token",
        "use sk-learn-compatible-estimator-interface and npm_config_registry_override_setting",
        "API_KEY=your-api-key-here TOKEN=xxxxxxxx SECRET=$MY_SECRET",
        "def login(user: str, password: str | None = None) -> Token:",
        "const token = await getToken(); const secret = process.env.SECRET;",
        "12 passed, PWD=/home/ann/shop, primary_key=True, cache_key='user:17:profile'",
    ],
)
def test_lookalikes_are_left_alone(text):
    assert staged(text) == text


def test_the_standard_library_is_all_but_untouched():
    lines = changed = 0
    for path in Path(sysconfig.get_path("stdlib")).glob("*.py"):
        source = path.read_text(errors="replace")
        kept = set(staged(source).splitlines())
        lines += source.count("\n")
        changed += sum(line not in kept for line in source.splitlines())
    assert lines > 50_000
    assert changed <= lines / 10_000


PLANTED = [token for _, token in TOKENS] + [f"PASSWORD={SECRET}", f"pg://a:{SECRET}@h", private_key()[0]]


@given(st.sampled_from(PLANTED), st.integers(-400, 40), st.text(max_size=50))
def test_a_secret_planted_at_any_offset_around_a_window_edge_is_gone(planted, offset, noise):
    filler = "lorem ipsum\n" * (credentials.WINDOW // 12 + 100)
    at = credentials.WINDOW + offset
    cleaned = clean(f"{filler[:at]} {planted} {noise}")
    assert (planted[40:60] if "KEY-----" in planted else planted[-16:-2]) not in cleaned
    assert cleaned.startswith(filler[:at])


FRAGMENTS = [
    "password",
    "token",
    "=",
    ": ",
    '"',
    "\\",
    " ",
    "\n",
    "://",
    "@",
    " is ",
    "--",
    "<private>",
    "[",
    "]",
    SECRET,
    TOKENS[0][1],
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert clean(clean(text)) == clean(text)


def test_the_worker_adds_entropy_patterns_and_addresses():
    text = f"é the signing key we use now, {SECRET}, belongs to ann@example.com in ACME-42"
    assert clean(text) == text
    assert staged(text, r"ACME-\d+", emails=True) == (
        "é the signing key we use now, [REDACTED:high-entropy], belongs to [REDACTED:email] in [REDACTED:custom]"
    )


def test_colour_does_not_hide_a_match_from_a_pattern():
    assert staged("\x1b[31mcust_\x1b[m12345 \x1b[1mpaid", r"cust_\w+") == "[REDACTED:custom] paid"


def test_a_slow_pattern_fails_the_event_and_does_not_hang():
    with pytest.raises(InputError, match=r"patterns\[0\] ran out of time"):
        staged("a" * 5000 + "!", r"(a|aa)+\1$")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"a {OPEN}\n{HEADER}. x\n{CLOSE} b", "a  b"),
        (f"a {OPEN}\n{HEADER}. cut off", "a "),
        (f"a {OPEN}\nwith no header\n{CLOSE} b", "a  b"),
        (f"the {OPEN} tag {OPEN}\n{HEADER}{CLOSE} b", f"the {OPEN} tag  b"),
        (f"from {OPEN} to {CLOSE} is ours", f"from {OPEN} to {CLOSE} is ours"),
        ('a<system-reminder>x</system-reminder>b<hook_context source="y">z</hook_context>', "ab"),
        ("a <system-reminder> stray <roo-compaction-summary>s</roo-compaction-summary>", "a <system-reminder> stray "),
    ],
)
def test_injected_blocks_go_and_text_after_a_stray_tag_stays(text, kept):
    assert remove_injected(text.encode()).decode() == kept
