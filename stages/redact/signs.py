"""The cheap look that decides which rules a text needs, so that a hook loads only those. Most texts need none.

A sign is a short string that a rule cannot match without. A run is an unbroken stretch of the bytes of tokens.
"""

from __future__ import annotations

from membrick.stages.text import BASE64_BYTES, DIGITS, LETTERS, byte_mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# In lower case. A rule can match only in a text that has one of its group's signs.
OF_NAMES = (
    b"pass", b"pw", b"secret", b"token", b"key", b"cred", b"auth", b"_pat",
    b"session", b"salt", b"pepper", b"seed", b"recovery", b"backup", b"sonar",
)  # fmt: skip
OF_RULES = (
    b"private key", b"private-lines", b"eyj", b"://", b"@tcp(", b"jdbc:oracle", b"hooks.slack", b"/api/webhooks/",
    b":aa", b"sig=", b"signature=", b"?key=", b"&key=", b"authorization", b"bearer ", b"cookie", b"curl",
    b"-password-stdin", b" -p", b"redis-cli", b"identified by", b"mnemonic", b"seed", b"recovery", b"backup",
)  # fmt: skip
OF_MARKS = (b"secret", b"secure", b"sensitive", b"masked", b"conceal", b"encrypted", b"password", b"noecho")
OF_LOGINS = (b" -p", b" -w", b" -u", b" --user", b'"-p', b"'-p", b'"-u', b"'-u", b"passwd", b"zip -")
OF_STORING = (
    b"secret",
    b"securestring",
    b"sensitive",
    b"password",
    b"passwd",
    b"cred",
    b"keyring",
    b"vault",
    b"pass ",
    b"masked",
)
OF_SENTENCES = (
    b"login", b"logon", b"log in", b"log on", b"logged ", b"logging in", b"logs in", b"sign in", b"signin", b"sign-in",
    b"sign on", b"signed in", b"unlock", b"authenticat", b"cred", b"password", b"passphrase", b"passcode",
)  # fmt: skip
OF_ASKING = (b"secret", b"pass", b"token", b"key", b"cred", b"vault", b"crypt", b"op://", b"_pw", b"sops")
HOOK, PRIVATE = b"hook", b"<private>"

OF_SURROUNDINGS = frozenset((*OF_MARKS, *OF_LOGINS, *OF_STORING, *OF_SENTENCES, HOOK))
_ONLY_OF_NAMES = frozenset(OF_NAMES).difference(OF_RULES, OF_SURROUNDINGS)
_GAPS_IN_A_PHRASE = 11  # a wallet's phrase has twelve words or more
# Common signs, and what else their line must have.
_CONFIRMED_BY: dict[bytes, Callable[[bytes], bool]] = {
    b"://": lambda line: b"@" in line,
    HOOK: lambda line: b"://" in line,
    b"seed": lambda line: (
        b"phrase" in line or b"word" in line or line.count(b" ", line.find(b"seed")) >= _GAPS_IN_A_PHRASE
    ),
}

# A sign with one of these in it is searched for only where that is found.
_STEMS = (b"pass", b"key", b"auth", b"private", b"hook", b"sig", b"log", b"sec", b" -", b"-p", b"-u", b"@")
_BY_STEM: dict[str, list[bytes]] = {}
for _sign in {*OF_NAMES, *OF_RULES, *OF_SURROUNDINGS, PRIVATE}:
    _BY_STEM.setdefault(next((stem for stem in _STEMS if _sign.find(stem) >= 0), _sign).decode(), []).append(_sign)

TOKEN_BYTES = BASE64_BYTES + b"_-.~|"
SHORTEST_TOKEN = 18
_TOKEN_MASK = byte_mask(TOKEN_BYTES)
_SHAPE = bytes.maketrans(LETTERS + DIGITS, b"a" * 26 + b"A" * 26 + b"0" * 10)
_CASELESS_SHAPE = bytes.maketrans(LETTERS + DIGITS + b"#$%^&*@", b"a" * 52 + b"0" * 10 + b"!" * 7)
# What a token has, and a path or a name seldom: a digit before a letter, restless case, or one kind of byte for long.
_NOISE = ("0a", "0A", "aAA", "AAa", "aAaA", "a" * 16, "A" * 14, "0" * 10)

_MOST_QUIET_BYTES = 16 << 20
_BYTES_PER_LINE = 64  # what Python spends on each
_MOST_RUNS_TO_PLACE = 20  # each costs a search
_MOST_QUIET_RUNS, _LONGEST_QUIET_RUN = 20_000, 200


class _Quiet:
    """Lines known to have no sign, and runs known to hold no token.

    Agents read the same files and run the same tests again and again.
    """

    lines: set[bytes] = set()  # noqa: RUF012
    size = 0
    runs: set[bytes] = set()  # noqa: RUF012


def survey(window: bytes) -> tuple[set[bytes], set[bytes]]:
    """The signs in `window`, and its runs of bytes that could hold a token."""
    lines = set(window.split(b"\n")) - _Quiet.lines
    if not lines:
        return set(), set()
    fresh = b"\n".join(lines)
    lower = fresh.lower()
    found, runs = _signs(lower), _noisy_runs(fresh)
    signed = {sign: _confirmed_lines(lower, sign) for sign in found - _ONLY_OF_NAMES}
    if not found.isdisjoint(OF_NAMES):  # most that have such a sign are mere words
        from membrick.stages.redact.names import lines_with_names

        for sign, line in lines_with_names(fresh, lower, found):
            signed.setdefault(sign, []).append(line)
    if len(runs) <= _MOST_RUNS_TO_PLACE:
        for places in [*signed.values(), *[lines_with(fresh, run) for run in runs]]:
            lines.difference_update([fresh[start:end] for start, end in set(places)])
        _note_quiet(lines, len(fresh))
    return {sign for sign, places in signed.items() if places}, runs


def _confirmed_lines(lower: bytes, sign: bytes) -> list[tuple[int, int]]:
    lines = lines_with(lower, sign)
    if confirms := _CONFIRMED_BY.get(sign):
        return [(start, end) for start, end in lines if confirms(lower[start:end])]
    return lines


def _note_quiet(lines: set[bytes], size: int) -> None:
    if _Quiet.size > _MOST_QUIET_BYTES:
        _Quiet.lines, _Quiet.size = set(), 0
    _Quiet.lines |= lines
    _Quiet.size += size + _BYTES_PER_LINE * len(lines)


def lines_with(lower: bytes, sign: bytes) -> list[tuple[int, int]]:
    """The start and end of each line that has `sign`."""
    found = []
    at = lower.find(sign)
    while at >= 0:
        found.append(line_at(lower, at))
        at = lower.find(sign, found[-1][1])
    return found


def lines_with_any(lower: bytes, wanted: Iterable[bytes]) -> set[tuple[int, int]]:
    return {line for sign in wanted for line in lines_with(lower, sign)}


def line_at(text: bytes, at: int) -> tuple[int, int]:
    end = text.find(b"\n", at)
    return text.rfind(b"\n", 0, at) + 1, len(text) if end < 0 else end


def has_mixed_word(text: bytes) -> bool:
    """Whether letters meet digits or symbols as in a password, and not merely as in `utf8` or `v2`."""
    shape = text.translate(_CASELESS_SHAPE).decode("latin-1")
    return "0a" in shape or "a00" in shape or "aaaaa0" in shape or "a!0" in shape or "a!a" in shape


def has_long_run(text: bytes) -> bool:
    """Whether it has a stretch of letters and digits that is longer than any in a UUID, and is not a word."""
    shape = text.translate(_CASELESS_SHAPE)
    return b"0a" in shape and b"a" * 13 in shape.replace(b"0", b"a")


def _signs(lower: bytes) -> set[bytes]:
    text = lower.decode("latin-1")  # `in` starts several times faster on a string than on bytes
    return {sign for stem in filter(text.__contains__, _BY_STEM) for sign in _BY_STEM[stem] if lower.find(sign) >= 0}


def _noisy_runs(window: bytes) -> set[bytes]:
    mask, long = window.translate(_TOKEN_MASK) + b" ", b"x" * SHORTEST_TOKEN
    runs = set()
    start = mask.find(long)
    while start >= 0:
        end = mask.find(b" ", start)
        runs.add(window[start:end])
        start = mask.find(long, end)
    runs = runs - _Quiet.runs
    if not runs:
        return runs
    noisy = {run for run in runs if any(map(run.translate(_SHAPE).decode().__contains__, _NOISE))}
    note_harmless(runs - noisy)
    return noisy


def note_harmless(runs: set[bytes]) -> None:
    if len(_Quiet.runs) > _MOST_QUIET_RUNS:
        _Quiet.runs = set()
    _Quiet.runs.update(run for run in runs if len(run) <= _LONGEST_QUIET_RUN)
