"""The signs that call for each group of rules, and cheap ways to look for them.

A sign, or trigger string, is a short string that a rule cannot match without. A run is an unbroken stretch of the bytes
that tokens are made of.
"""

from __future__ import annotations

from membrick.stages.text import BASE64_BYTES, DIGITS, LETTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# In lower case. A rule can match only in a text that has one of its group's signs.
NAME_TRIGGERS = (
    b"pass", b"pw", b"secret", b"token", b"key", b"cred", b"auth", b"_pat",
    b"session", b"salt", b"pepper", b"seed", b"recovery", b"backup", b"sonar", b"psk",
)  # fmt: skip
# Calls that take a password, and its place among their arguments.
CALLS = {
    b"pdo(": 3, b"mysqli(": 3, b"mysqli_connect(": 3, b"mysql_connect(": 3, b"oci_connect(": 2, b"odbc_connect(": 3,
    b"mysql.connect(": 3, b"mysqldb.connect(": 3, b"oracle.connect(": 2, b"dbi->connect(": 3, b"sequelize(": 3,
    b"getconnection(": 3, b"source.getconnection(": 2, b"ds.getconnection(": 2,
    b"login(": 2, b"ftp_login(": 3, b"ldap_bind(": 3, b"simple_bind_s(": 2, b"authenticate(": 2, b"plainauth(": 3,
    b"basicauth(": 2, b"digestauth(": 2, b"networkcredential(": 2, b"plaincredentials(": 2, b"credentials.basic(": 2,
    b"passwordcredentials(": 2, b"passwordauthentication(": 2, b"passwordauthenticationtoken(": 2,
}  # fmt: skip
# How a browser test types into a field.
OF_TYPING = (
    b".fill(", b"fill_in", b"fillfield(", b".type(", b"typetext(", b"send_keys(", b"sendkeys(", b".setvalue(",
    b".presssequentially(",
)  # fmt: skip
OF_ORACLE = (b"sqlplus", b"sqlldr ", b"expdp ", b"impdp ", b"rman target ", b"conn ", b"connect ")
RULE_TRIGGERS = (
    b"private key", b"private-lines", b"eyj", b"://", b"@tcp(", b"jdbc:oracle", b"hooks.slack", b"/api/webhooks/",
    b":aa", b"sig=", b"signature=", b"?key=", b"&key=", b"authorization", b"bearer ", b"cookie", b"curl",
    b"-password-stdin", b" -p", b"redis-cli", b"identified by", b"mnemonic", b"seed", b"recovery", b"backup",
    *CALLS, *OF_TYPING, *OF_ORACLE, b"-securestring", b"userlist", b"pgbouncer", b'"md5', b"scram-sha-256$",
    b"password field", b"password input", b"password textbox",
)  # fmt: skip
OF_MARKS = (b"secret", b"secure", b"sensitive", b"masked", b"conceal", b"encrypted", b"password", b"noecho")
# Commands that take a password with no user beside it, or as an operand.
OF_PROGRAMS = (
    b"passwd", b"ssh-keygen", b"rabbitmqctl", b"alias set", b"config host add", b"admin user add", b"wpa_passphrase ",
    b"admin-password ", b"mysqladmin",
)  # fmt: skip
OF_PIPING = (b"sudo -", b"kinit", b"-stdin")  # commands that read one
OF_LOGINS = (b" -p", b" -w", b" -u", b" --user", b'"-p', b"'-p", b'"-u', b"'-u", b"zip -", *OF_PROGRAMS, *OF_PIPING)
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
OF_ASKING = (
    b"secret", b"pass", b"token", b"key", b"cred", b"vault", b"crypt", b"op://", b"_pw", b"sops", b"userlist",
    b"pgbouncer",
)  # fmt: skip
HOOK = b"hook"
PRIVATE = b"<private>"

CONTEXT_TRIGGERS = frozenset((*OF_MARKS, *OF_LOGINS, *OF_STORING, *OF_SENTENCES, HOOK))

TOKEN_BYTES = BASE64_BYTES + b"_-.~|"
SHORTEST_TOKEN = 18
_CASELESS_SHAPE = bytes.maketrans(LETTERS + DIGITS + b"#$%^&*@", b"a" * 52 + b"0" * 10 + b"!" * 7)


def lines_with(lower: bytes, sign: bytes) -> list[tuple[int, int]]:
    """Return (start, end) for each line of the lower-case text `lower` that contains the keyword `sign`."""
    found = []
    at = lower.find(sign)
    while at >= 0:
        found.append(line_at(lower, at))
        at = lower.find(sign, found[-1][1])
    return found


def lines_with_any(lower: bytes, wanted: Iterable[bytes]) -> set[tuple[int, int]]:
    """Return the start and end offsets of each line of the text `lower` that contains any of the `wanted` strings."""
    return {line for sign in wanted for line in lines_with(lower, sign)}


def line_at(text: bytes, at: int) -> tuple[int, int]:
    """Return the start and end offsets of the line that holds the offset `at`, without its line break."""
    end = text.find(b"\n", at)
    return text.rfind(b"\n", 0, at) + 1, len(text) if end < 0 else end


def has_mixed_word(text: bytes) -> bool:
    """Return whether a text has letters next to digits or symbols as in a password, not merely as in `utf8` or `v2`."""
    shape = text.translate(_CASELESS_SHAPE).decode("latin-1")
    return "0a" in shape or "a00" in shape or "aaaaa0" in shape or "a!0" in shape or "a!a" in shape


def has_long_run(text: bytes) -> bool:
    """Return True if a text has a digit followed by a letter, and 13 letters or digits in a row (a UUID has 12)."""
    shape = text.translate(_CASELESS_SHAPE)
    return b"0a" in shape and b"a" * 13 in shape.replace(b"0", b"a")
