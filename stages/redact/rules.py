"""The built-in rules beside `providers`, each with examples that it must and must not match.

In an example, SECRET stands for a random value that the tests make up.
A pattern is compiled only when its trigger appears, and is tried only there.
"""

from __future__ import annotations

from . import named, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


# Words that several rules need. A text is searched once for each, and most texts have none.
_SIGNS = (b"private", b"curl", b" -p", b"hooks", b"sig", b"@")


class Rule:
    """`pattern` is matched at each `trigger`, and its last matching group is the secret.

    With `near`, one of those words must stand close by. `accept` has the last word on the secret.
    """

    def __init__(
        self,
        kind: str,
        trigger: bytes,
        pattern: bytes,
        *,
        near: tuple[bytes, ...] = (),
        accept: Callable[[bytes], bool] = lambda secret: not values.is_placeholder(secret),
        hits: tuple[str, ...],
        misses: tuple[str, ...],
    ) -> None:
        self.kind, self.trigger, self.pattern, self.near, self.accept = kind, trigger, pattern, near, accept
        self.hits, self.misses = hits, misses
        needed = trigger + b"\n" + (near[0] if len(near) == 1 else b"")
        self.sign = next((sign for sign in _SIGNS if sign in needed), trigger)


class NamedRule:
    """`joint` is matched after a credential-like name whose next byte is in `lead`; `read` then finds the value."""

    def __init__(
        self,
        kind: str,
        lead: bytes,
        joint: bytes,
        read: Callable[[named.Site], tuple[int, int] | None],
        *,
        hits: tuple[str, ...],
        misses: tuple[str, ...],
    ) -> None:
        self.kind, self.lead, self.joint, self.read, self.hits, self.misses = kind, lead, joint, read, hits, misses


def _random(secret: bytes) -> bool:
    return values.looks_random(secret, 12) and not values.is_placeholder(secret)


def _header_value(secret: bytes) -> bool:
    word = secret.lower() in values.COMMON or (secret.isalpha() and secret.islower() and len(secret) < 15)
    return not (word or values.is_placeholder(secret) or secret.startswith((b"{", b"%s", b"<")))


_KEY_LABEL = rb"[ A-Z0-9]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# Between two lines of a key: breaks, real or escaped, and the quotes, line numbers or diff signs that tools add.
_GAP = rb"""(?:\\{1,8}+[nrt]|[\s"',>#*|:\\-]|\xe2\x86\x92|\d{1,6}+(?=[\s|:\\\xe2-])|\+(?=[\s"'])){0,60}+"""
_KEY_HEADERS = rb"(?:%s(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+){0,4}+" % _GAP
_KEY_LINES = rb"(?:%s[A-Za-z0-9+/=]{16,}+)++" % _GAP
_KEY_END = rb"(?:(?:%s[A-Za-z0-9+/=]{1,15}+){0,2}?%sEND%s|(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?![^\r\n]))?" % (
    _GAP, _GAP, _KEY_LABEL,
)  # fmt: skip
_ARGUMENT = rb"""(?:\\?"([^"\\\n]{1,200})|'([^'\n]{1,200})|([^\s"'\\-][^\s"'\\]{0,200}))"""
_USER = rb"""[ =]?(?:\\?"[^\s:"]{0,100}:([^"\\\n]{1,200})|'[^\s:']{0,100}:([^'\n]{1,200})|[^\s:]{0,100}:([^\s"'\\]+))"""
_HEADER = rb"""[\\"'\]]{0,9}[ \t]{0,9}[:=,][ \t]{0,9}[bf]?[\\"']{0,9}"""

# fmt: off
RULES = (
    Rule("private", b"<private>", rb"(?is)(<private>.*?(?:</private>|\Z))", accept=bool,
         hits=("a <private>SECRET</private> b", "a <PRIVATE>never closed\nSECRET"), misses=("a private matter",)),
    Rule("private-key", b"-----begin", rb"(-----BEGIN%s%s%s%s)" % (_KEY_LABEL, _KEY_HEADERS, _KEY_LINES, _KEY_END),
         near=(b"private key",), accept=bool,
         hits=("-----BEGIN RSA PRIVATE KEY-----\nSECRET\nAb==\n-----END RSA PRIVATE KEY-----",
               '"-----BEGIN PRIVATE KEY-----\\nSECRET\\nSECRET', " 1\t-----BEGIN EC PRIVATE KEY-----\n 2\tSECRET"),
         misses=("-----BEGIN PUBLIC KEY-----\nSECRET", "if line == '-----BEGIN PRIVATE KEY-----': pass")),
    Rule("private-key", b"private-lines:", rb"Private-Lines: \d+(%s)" % _KEY_LINES,
         hits=("Private-Lines: 1\nSECRET",), misses=("Public-Lines: 1\nSECRET",)),
    Rule("jwt", b"eyj", rb"(eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?)|[\w-]*+",
         hits=("jwt eyJhbGciOiJub25lIn0.eyJzdWIiOjF9.SECRET",), misses=("eyJhbGciOiJub25lIn0 alone", "keyJoin.a.b")),
    Rule("url-password", b"://",
         rb"""://[^\s:/"'<>\[]{0,128}+:(?!\d{1,5}[/?#,])([^\s"<>]{1,200}?)@(?=[\w.\[$%{/-]{1,99}+(?![@!#^&*]))""",
         near=(b"@",), hits=("postgres://app:SECRET@db:5432/x", "redis://:a@SECRET@cache", "amqp://u:a/SECRET@mq"),
         misses=("http://localhost:8080/@scope/pkg", "postgres://app:${DB_PASSWORD}@db", "ssh://git@host:22/x")),
    Rule("url-password", b"://", rb"://([\w-]{20,200}+)(?::x-oauth-basic)?@", near=(b"@",), accept=_random,
         hits=("https://SECRET@git.example.com/x.git",), misses=("https://a-rather-long-user-name@example.com",)),
    Rule("webhook", b"hooks.slack.com/", rb"hooks\.slack\.com/\w{1,20}/([\w/]{20,})",
         hits=("https://hooks.slack.com/services/T01/B02/SECRET",), misses=("https://hooks.slack.com/services/",)),
    Rule("webhook", b"/api/webhooks/", rb"/api/webhooks/\d{15,22}/([\w-]{20,})",
         hits=("discord.com/api/webhooks/123456789012345678/SECRET",), misses=("/api/webhooks/12/deliveries",)),
    Rule("telegram", b":aa", rb"(?<=\d{8}):(AA[\w-]{30,})",
         hits=("bot123456789:AASECRETSECRET",), misses=("00:1B:44:AA:3A:B7",)),
    Rule("signature", b"sig=", rb"(?<=[?&;])sig=([\w%+/=-]{20,})",
         hits=("https://x.blob.example/a?sv=1&sig=SECRET",), misses=("f(sig=inspect.signature_of_function)",)),
    Rule("signature", b"signature=", rb"(?i)(?<=[?&;-])signature=([\w%+/=-]{20,})",
         hits=("/a?X-Amz-Signature=SECRET&b=1",), misses=("signature=inspect_the_function_here",)),
    Rule("api-key", b"key=", rb"(?<=[?&])key=([\w-]{20,})", accept=_random,
         hits=("/maps?key=SECRET&z=3",), misses=("/list?key=name", "sorted(x, key=by_last_name_then_first)")),
    Rule("authorization", b"authorization",
         rb"""(?i)authorization%s(?:bearer|basic|token|bot|apikey|negotiate|ntlm|key) +([^\s"'\\,;`]+)""" % _HEADER,
         accept=_header_value, hits=("Authorization: Basic SECRET", '{\\"authorization\\": \\"token SECRET\\"}'),
         misses=("Authorization: Bearer $TOKEN", 'h["Authorization"] = f"Bearer {token}"')),
    Rule("authorization", b"authorization", rb"(?i)authorization%s(?:[\w-]{1,20} )?([\w+/=.:~-]{1,4096})" % _HEADER,
         accept=_random, hits=("Authorization: SECRET",), misses=("authorization: required for admins",)),
    Rule("authorization", b"bearer ", rb"(?i)bearer +([\w+/=.~-]{1,4096})", accept=_random,
         hits=("send Bearer SECRET",), misses=("Bearer authentication is used",)),
    Rule("cookie", b"cookie", rb"""(?i)cookie[\\"']{0,9}(?:: ?| (?=\\?["']))[\\"']{0,9}([\w.%-]{1,99}+=[^\r\n"'\\]+)""",
         near=(b"cookie:", b'cookie"', b"cookie'", b"cookie\\", b"-cookie "),
         accept=lambda pair: not values.is_placeholder(pair.partition(b"=")[2].partition(b";")[0]) or b"; " in pair,
         hits=("Cookie: a=1; sid=SECRET", "Set-Cookie: sid=SECRET; Path=/"), misses=("cookie: the session cookie",)),
    Rule("password", b" -u", b" -u(?:ser)?" + _USER, near=(b"curl",),
         hits=("curl -s -u admin:SECRET https://x", "curl -u 'me:a SECRET' x"), misses=("docker run -u 1000:1000",)),
    Rule("password", b"-user", b"-user" + _USER, near=(b"curl",),
         hits=("curl --user admin:SECRET x",), misses=("curl --user-agent a:bcdef x", "curl --user me:$PASS x")),
    Rule("password", b"mysql", rb"mysql[^\n|;&]{0,200}? -p" + _ARGUMENT, near=(b" -p",),
         hits=("mysql -u root -pSECRET db",), misses=("mysql -u root -p db", "docker run mysql -p 3306:3306")),
    Rule("password", b"sshpass ", rb"sshpass -p ?" + _ARGUMENT, near=(b" -p",),
         hits=("sshpass -p 'SECRET' ssh host",), misses=("sshpass -f file ssh -p 2222 host",)),
    Rule("password", b" login ", rb" login (?:[^\n|;&]{0,200}? )?-p " + _ARGUMENT, near=(b" -p ",),
         hits=("docker login -u me -p SECRET",), misses=("docker login -u me; mkdir -p build",)),
    Rule("password", b"redis-cli ", rb"redis-cli (?:[^\n|;&]{0,200}? )?-a " + _ARGUMENT,
         hits=("redis-cli -h db -a SECRET ping",), misses=("redis-cli ping; ls -a folder",)),
    Rule("password", b"identified by ", rb"""(?i)identified by \\?["']([^"'\\\n]{1,200})""",
         hits=("CREATE USER a IDENTIFIED BY 'SECRET'",), misses=("a row is identified by its key",)),
)

_CLOSE = rb"""(?:\\{0,8}["'`]\]?|\*\*)?"""
_BREAK = rb"(?:\s|\\{1,4}n){0,80}+"

NAMED = (
    NamedRule("credential", b"=", b"=", named.parameter,
              hits=("/cb?access_token=SECRET&x=1", "/a?b=1&token=SECRET"), misses=("/a?token={token}&b=1",)),
    NamedRule("credential", b" \t:=?\"'`\\*",
              _CLOSE + rb"""[ \t]{0,40}+(?::[ \w\[\]|&.]{1,30}(?== ?[\\"']))?(?::=|=>|\?=|=(?![=>])|:(?!:)(?:\*\*)?)"""
              rb"""[ \t]{0,40}+(?=\S)""", named.assigned,
              hits=("export DB_PASSWORD=SECRET", "password: SECRET", '{"apiKey": "SECRET"}', "secret = 'a SECRET'",
                    '"{\\"client_secret\\":\\"SECRET\\"}"', "Server=db;Pwd=SECRET;Port=1", "X-Api-Key: SECRET",
                    "//registry.example/:_authToken=SECRET", 'token: str = "SECRET"', "API key: SECRET"),
              misses=("max_tokens = 4096", "tokenizer: SECRET", "secretary=SECRET", "password = get_password()",
                      "connect(password=password)", "password: str", "API_KEY=<your key>", "token = tokens[0]",
                      "PASSWORD=${DB_PASSWORD}", 'input("Password: ")', "password: the user's password",
                      "self.password = new_password", "if password == other:", "--- PASS: TestV2Api (0.1s)")),
    NamedRule("credential", b":", rb":[ \t]*[|>][+-]?(?:\r?\n|\\n)[ \t]+", named.block,
              hits=("password: |\n  SECRET\nnext: 1",), misses=("description: |\n  SECRET",)),
    NamedRule("credential", b" ", rb" {1,9}", named.flag,
              hits=("deploy --password SECRET", "x --api-key 'SECRET'"),
              misses=("x --password --verbose", "--password PASSWORD", "--max-tokens 4096")),
    NamedRule("credential", b"> <", rb"(?: [^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?!<)|</key>\s{0,40}<string>",
              lambda site: named.element(site) if site.before.endswith((b"<", b":", b"<key>")) else None,
              hits=("<password>SECRET</password>", "<key>ApiToken</key><string>SECRET</string>"),
              misses=("<password>${env.PASSWORD}</password>", "login <password> now")),
    NamedRule("credential", b"\"'\\\r\n",
              rb"""%s,?%s[\\"']{0,9}[vV]alue[\\"']{0,9} ?[:=] ?""" % (_CLOSE, _BREAK), named.paired,
              hits=("- name: DB_PASSWORD\n  value: SECRET", '<add key="ApiKey" value="SECRET"/>'),
              misses=("- name: DB_PASSWORD\n  valueFrom: vault",)),
    NamedRule("credential", b"(\"'", rb"""\(|["'], ?""", named.argument,
              hits=('user.setPassword("SECRET")', "define('DB_PASSWORD', 'SECRET')"),
              misses=("fields = ('password', 'email')", "check_password(raw)")),
    NamedRule("credential", b" \t",
              rb"(?:(?: (?:for|of|to|on)(?: [\w./@-]{1,40}){1,4}?)? (?:is|was|to|should be|will be)"
              rb"(?: now| still| set to| changed to)?:?| (?:for|of)(?: [\w./@-]{1,40}){1,4}?:)?[ \t]{1,9}",
              named.stated,
              hits=("the password is SECRET.", "my API key for the staging box is `SECRET`",
                    "machine a.example login me password SECRET", "ALTER USER a PASSWORD 'SECRET'"),
              misses=("the password is incorrect", "the token is expired.", "the secret is to keep it simple",
                      "the password is stored in the vault", "the password is hashed.")),
)
# fmt: on
