"""Leaks and false positives beside detect-secrets, on one corpus; and how time grows on hostile text.

The planted settings below are model-written, by the authors of the rules, so they favour Membrick.
"""

import argparse
import base64
import random
import sysconfig
import tempfile
import timeit
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import mean

from detect_secrets import SecretsCollection
from detect_secrets.settings import default_settings

from benchmarks.common import MB, print_machine, report
from membrick.stages.events import Event
from membrick.stages.redact.stage import redact
from support.secret_cases import cases
from support.secret_places import LOOKALIKES as PLACES_WITHOUT_SECRETS
from support.secret_places import TEXTS
from support.secrets import private_key, provider_tokens, random_text

SEEDS = range(5)
SETTINGS = {
    "assignments": [
        "export STRIPE_WEBHOOK_SECRET=@@",
        "      POSTGRES_PASSWORD: @@",
        '  "client_secret": "@@",',
        "smtp_password = '@@'",
        '<property name="jdbc.password" value="@@"/>',
        "spring.datasource.password=@@",
        "const API_TOKEN = `@@`;",
        "ENV NPM_TOKEN @@",
        "machine git.example.com login deploy password @@",
    ],
    "URLs and headers": [
        "DATABASE_URL=mysql://shop:@@@db.internal:3306/shop",
        "jdbc:sqlserver://db;user=sa;password=@@;encrypt=true",
        "> Authorization: Bearer @@",
        "< set-cookie: session=@@; HttpOnly",
        "GET /v1/orders?api_key=@@&limit=5 HTTP/1.1",
    ],
    "command lines": [
        "curl -u deploy:@@ https://ci.example.com/job",
        "mysqldump -h db -u root -p@@ shop",
        "helm install shop . --set postgresql.auth.password=@@",
        "gh auth login --with-token <<< @@",
        "htpasswd -b .htpasswd ann @@",
    ],
    "prose": [
        "The admin password is @@, please don't share it.",
        "Use this token for the staging API: @@",
        "I rotated the key, the new one is @@",
        "log in as root with @@",
    ],
}
LOOKALIKES = [
    "commit {hex40} Merge branch 'token-refresh'",
    "{hex64}  shop-1.4.2.tar.gz",
    '"integrity": "sha512-{base64}"',
    'request_id = "{uuid}"',
    "image: registry.example/shop@sha256:{hex64}",
    'ETag: "{hex40}"',
    "max_tokens = {number}",
    'password = os.environ["DB_PASSWORD"]',
    'api_key = "<your-api-key>"',
    'PASSWORD_FIELD = "password"',
    "DATABASE_URL=postgres://shop:${{DB_PASSWORD}}@db/shop",
    "ssh-ed25519 {base64} ann@laptop",
]
HOSTILE = [
    "a",
    "secret",
    "password=",
    "password: '",
    "token is ",
    "://a:",
    "://a:b@",
    "eyJ",
    "sk-",
    "-----BEGIN PRIVATE KEY-----\n",
    "-----END PRIVATE KEY-----\n",
    "Authorization: ",
    "Cookie: a=",
    "curl -u ",
    "mysql -p",
    "curl",
    " login -p",
    "echo --password-stdin",
    "@tcp(",
    'cookie: a="',
    "-----BEGIN PRIVATE KEY-----\nweb | " + "Aa" * 30,
    "<password>",
    "key Aa1",
    "\x1b[",
    "\\",
    "<private>",
    "sensitive: true\n",
    '{"secret":true,"value":{',
    "kind: Secret\ndata:\n a: |\n",
    "- name: password a1b\n",
    "user,password\na,b2c\n",
    "password | a1b2c3d4\n",
    "a secret set b1c ",
    "x -u a -p 1b\n",
    "log in with a1b ",
    "://hook/a1b",
    '"\\\\\\"token 1a\\n',
    "seed abc ",
    "recovery codes: ",
    "s.a1A",
    "new PDO(",
    'login("a", ',
    "pass.fill(",
    'password" { default ',
    'userlist "a" ',
    "sqlplus ",
    "echo a | sudo -u ",
    "mc alias set ",
    "'a' | ConvertTo-SecureString ",
    "password a:\n",
]


def planted():
    """Yield a group's name, a text and the secret in that text, for each planted secret."""
    for seed in SEEDS:
        for _, token in provider_tokens(seed):
            yield "provider tokens", f"retrying the upload with {token} after a 401", token
        block, lines = private_key(seed)
        yield "private keys", block, lines[2]
        for group, settings in (SETTINGS | {"calls, files, operands": TEXTS}).items():
            for setting in settings:
                secret = random_text(12 + 8 * seed, f"{seed}{setting}")
                yield group, setting.replace("@@", secret, 1).replace("<>", secret), secret


def lookalikes():
    """Yield texts that look as if they held a secret, and hold none."""
    yield from PLACES_WITHOUT_SECRETS
    chance = random.Random(0)
    for _ in SEEDS:
        for line in LOOKALIKES:
            yield line.format(
                hex40=chance.randbytes(20).hex(),
                hex64=chance.randbytes(32).hex(),
                base64=base64.b64encode(chance.randbytes(64)).decode(),
                uuid=uuid.UUID(int=chance.getrandbits(128), version=4),
                number=chance.randrange(100_000),
            )


def ours(text):
    """Return the text as Membrick redacts it."""
    event = Event(source="s", kind="note", created_at=0, received=0, provenance={}, parts={"text": text.encode()})
    return redact(event).parts["text"].decode()


def detect_secrets_lines(text, name="capture.txt"):
    """Return the numbers of the lines that detect-secrets flags with its default plugins and filters."""
    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")  # no network
        Path(folder, name).write_text(f"{text}\n")
        found = SecretsCollection(folder)
        found.scan_file(name)
        return {secret.line_number for _, secret in found}


def leaks():
    """Report the share of planted secrets that each tool misses, by group.

    Any finding in a text counts as a catch for detect-secrets; for Membrick the secret itself must be gone.
    """
    groups = defaultdict(list)
    for group, text, secret in planted():
        groups[group].append((secret[-10:] in ours(text), not detect_secrets_lines(text)))
    for group, results in groups.items():
        mine, theirs = map(mean, zip(*results, strict=True))
        report(f"Leaked, {group} ({len(results)}): ours, detect-secrets", f"{mine:.1%}, {theirs:.1%}")


def surroundings():
    """Report each tool's leaks and false alarms on secrets that only their command, output or prompt gives away."""
    leaked = []
    changed = []
    for case in (case for seed in SEEDS for case in cases(seed)):
        text = f"Input:\n{case['command']}\n\nResult:\n{case['output']}" if case["command"] else case["output"]
        if secret := case["secret"]:
            leaked.append((secret[-8:] in ours(text), not detect_secrets_lines(text)))
        else:
            changed.append((ours(text) != text, bool(detect_secrets_lines(text))))
    for label, results in (("Leaked, known by their surroundings", leaked), ("Flagged, their lookalikes", changed)):
        mine, theirs = map(mean, zip(*results, strict=True))
        report(f"{label} ({len(results)}): ours, detect-secrets", f"{mine:.1%}, {theirs:.1%}")


def false_positives():
    """Report how many lookalikes, and how many lines of the standard library, each tool flags."""
    lines = list(lookalikes())
    mine = sum(ours(line) != line for line in lines)
    theirs = sum(bool(detect_secrets_lines(line)) for line in lines)
    report(f"Flagged, of {len(lines)} lookalikes: ours, detect-secrets", f"{mine}, {theirs}")
    total = mine = theirs = 0
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        source = path.read_text(errors="replace")
        kept = set(ours(source).splitlines())
        total += len(source.splitlines())
        mine += sum(line not in kept for line in source.splitlines())
        theirs += len(detect_secrets_lines(source, path.name))
    report(f"Flagged, of {total:,} standard library lines: the same", f"{mine}, {theirs}", "ours 1 in 10,000")


def hostile():
    """Report the worst growth of redaction's time with the size of hostile text, and the slowest megabyte."""

    def seconds(unit, size):
        """Return the best of three times to redact `unit`, repeated to `size` characters."""
        text = unit * (size // len(unit))
        return min(timeit.repeat(lambda: ours(text), number=1, repeat=3))

    large = {unit: seconds(unit, MB) for unit in HOSTILE}
    growth = {unit: large[unit] / seconds(unit, MB // 10) for unit in HOSTILE}
    steepest = max(growth, key=growth.get)
    slowest = max(large, key=large.get)
    report(
        f"Hostile text ({len(HOSTILE)} kinds), time at 10 x the size, worst",
        f"{growth[steepest]:.1f} x",
        repr(steepest),
    )
    report("  slowest for 1 MB", f"{large[slowest]:.2f} s", repr(slowest))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (leaks, surroundings, false_positives, hostile)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures, help="run this measure alone")
    only = parser.parse_args().only
    print_machine()
    for name in [only] if only else measures:
        measures[name]()
