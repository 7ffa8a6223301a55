"""The built-in rules beside `token_formats`, each with examples that it must and must not match.

In an example, SECRET stands for a random value that the tests make up.
A pattern is compiled only when its trigger appears, and is tried only there.
"""

from __future__ import annotations

from membrick.stages.redact import named, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


# Words that several rules need. A text is searched once for each, and most texts have none.
_SIGNS = (b"private", b"curl", b" -p", b"hooks", b"sig", b"@")


class Rule:
    """`pattern` is matched at each `trigger`, and its last matching group is the secret.

    With `behind`, it is searched for in that many bytes up to the trigger's end.
    With `near`, one of those words must stand close by. `accept` has the last word on the secret.
    """

    def __init__(
        self,
        kind: str,
        trigger: bytes,
        pattern: bytes,
        *,
        near: tuple[bytes, ...] = (),
        behind: int = 0,
        accept: Callable[[bytes], bool] = lambda secret: not values.is_placeholder(secret),
        hits: tuple[str, ...],
        misses: tuple[str, ...],
    ) -> None:
        self.kind, self.trigger, self.pattern, self.near, self.accept = kind, trigger, pattern, near, accept
        self.behind, self.hits, self.misses = behind, hits, misses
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
# The same key with anything before each line, as logs and grep print it.
_PREFIXED_KEY = (
    rb"(?:[^\n]{0,9}(?:\n|\\n)[^\n]{0,160}?[A-Za-z0-9+/=]{40,}+)++(?:(?:[^\n]{0,200}?\n){0,2}?[^\n]{0,200}?END%s)?"
    % (_KEY_LABEL)
)
_ITEM = rb"(?:\n|\\n) {0,20}- "  # the next word of a command that came as a JSON list
_WORDS = rb"(?:\\\r?\n|%s|[^\n|;&]){0,200}?" % _ITEM  # up to a later word of the same command
_NEXT = rb"(?: |%s)" % _ITEM
_USER = (
    rb"""(?:%s|=)?(?!\d+:\d+\s|\+%%)""" % _NEXT
    + rb"""(?:\\?"[^\s:"]{0,100}:([^"\\\n]{1,200})|'[^\s:']{0,100}:([^'\n]{1,200})|[^\s:]{0,100}:([^\s"'\\]+))"""
)
_BREAK = rb"(?:\s|\\{1,4}n){0,80}+"
_VALUE_KEY = rb""",?%s[\\"']{0,9}[vV]alue[\\"']{0,9} ?[:=]""" % _BREAK
_HEADER = rb"""[\\"'\]]{0,9}(?:%s|[ \t]{0,9}[:=,])(?:%s|[ \t]{0,9}\[?)[bf]?[\\"']{0,9}""" % (_VALUE_KEY, _ITEM)
_COOKIES = rb"""([\w.%-]{1,99}+(?==)(?:=\\?"[^"\\\s]{1,4096}\\?"|[^\r\n"'\\])++)"""


def _has_cookie(pairs: bytes) -> bool:
    return b"; " in pairs or not values.is_placeholder(pairs.partition(b"=")[2].partition(b";")[0])


# fmt: off
RULES = (
    Rule("private", b"<private>", rb"(?is)(<private>.*?(?:</private>|\Z))", accept=bool,
         hits=("a <private>SECRET</private> b", "a <PRIVATE>never closed\nSECRET"), misses=("a private matter",)),
    Rule("private-key", b"-----begin", rb"(-----BEGIN%s%s%s%s)" % (_KEY_LABEL, _KEY_HEADERS, _KEY_LINES, _KEY_END),
         near=(b"private key",), accept=bool,
         hits=("-----BEGIN RSA PRIVATE KEY-----\nSECRET\nAb==\n-----END RSA PRIVATE KEY-----",
               '"-----BEGIN PRIVATE KEY-----\\nSECRET\\nSECRET', " 1\t-----BEGIN EC PRIVATE KEY-----\n 2\tSECRET"),
         misses=("-----BEGIN PUBLIC KEY-----\nSECRET", "if line == '-----BEGIN PRIVATE KEY-----': pass")),
    Rule("private-key", b"-----begin", rb"(-----BEGIN%s%s)" % (_KEY_LABEL, _PREFIXED_KEY),
         near=(b"private key",), accept=bool,
         hits=("web | -----BEGIN PRIVATE KEY-----\nweb | SECRETSECRET\nweb | SECRET\nweb | -----END PRIVATE KEY-----",),
         misses=("# -----BEGIN PRIVATE KEY-----\n# your key goes here\n# -----END PRIVATE KEY-----",)),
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
    Rule("url-password", b"@tcp(", rb"""\w:([^\s:"'/]{1,200})@tcp\(\Z""", behind=210,
         hits=("app:SECRET@tcp(db:3306)/shop",), misses=("%s:%s@tcp(db)/shop", "root@tcp(db)/shop")),
    Rule("url-password", b"jdbc:oracle:", rb"jdbc:oracle:\w{1,9}:\w{1,99}/([^\s@]{1,200})@", near=(b"@",),
         hits=("jdbc:oracle:thin:scott/SECRET@db:1521/x",), misses=("jdbc:oracle:thin:@db:1521/x",)),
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
         accept=_header_value,
         hits=("Authorization: Basic SECRET", '{\\"authorization\\": \\"token SECRET\\"}',
               "Authorization:\n  - Basic SECRET", "name: Authorization\n  value: Basic SECRET"),
         misses=("Authorization: Bearer $TOKEN", 'h["Authorization"] = f"Bearer {token}"')),
    Rule("authorization", b"authorization", rb"(?i)authorization%s(?:[\w-]{1,20} )?([\w+/=.:~-]{1,4096})" % _HEADER,
         accept=_random, hits=("Authorization: SECRET",), misses=("authorization: required for admins",)),
    Rule("authorization", b"bearer ", rb"(?i)bearer +([\w+/=.~-]{1,4096})", accept=_random,
         hits=("send Bearer SECRET",), misses=("Bearer authentication is used",)),
    Rule("cookie", b"cookie", rb"""(?i)cookie(?:(?! =|=)%s| \\?["'])%s""" % (_HEADER, _COOKIES), accept=_has_cookie,
         near=(b"cookie:", b'cookie"', b"cookie'", b"cookie\\", b"-cookie ", b": cookie"),
         hits=("Cookie: a=1; sid=SECRET", "Set-Cookie: sid=SECRET; Path=/", 'Cookie: theme="dark"; sid="SECRET"',
               'headers["Cookie"] = "sid=SECRET"', "name: Cookie\n  value: sid=SECRET"),
         misses=("cookie: the session cookie",)),
    Rule("cookie", b" -b ", rb""" -b \\?["']?%s""" % _COOKIES.replace(rb"[^\r\n", rb"; |[^\s"), near=(b"curl",),
         accept=_has_cookie, hits=("curl -b 'a=1; sid=SECRET' x",), misses=("curl -b jar.txt x",)),
    Rule("password", b" -u", b" -u(?:ser)?" + _USER, near=(b"curl",),
         hits=("curl -s -u admin:SECRET https://x", "curl -u 'me:a SECRET' x", "- curl\n  - -u\n  - me:SECRET"),
         misses=("docker run -u 1000:1000 curlimages/curl", "curl x; date -u +%H:%M:%S")),
    Rule("password", b"curl", rb"curl%s -[a-zA-Z]{1,6}u(?= )%s" % (_WORDS, _USER),
         hits=("curl -sSu admin:SECRET x",), misses=("curl -s x | sort -nu a:bcdef",)),
    Rule("api-key", b" -u ", rb""" -u \\?["']?([\w-]{16,200}):[\s"'\\]""", near=(b"curl",), accept=_random,
         hits=("curl -u SECRET: x",), misses=("curl -u a-rather-long-user-name: x",)),
    Rule("password", b"-user", b"-user" + _USER, near=(b"curl",),
         hits=("curl --user admin:SECRET x",), misses=("curl --user-agent a:bcdef x", "curl --user me:$PASS x")),
    *(Rule("password", client, rb"%s%s -p(?!rint|rune|ath |erm |\d+:\d)%s" % (client, _WORDS, _ARGUMENT),
           near=(b" -p",), hits=(f"{client.decode()} -u root -pSECRET db", f"{client.decode()} -h db \\\n  -pSECRET"),
           misses=("mysql -u root -p db", "docker run mysql -p3306:3306", "find /var/lib/mysql -print"))
      for client in (b"mysql", b"mariadb")),
    Rule("password", b"mongo", rb"mongo(?:sh|dump|restore|import|export)%s -p%s%s" % (_WORDS, _NEXT, _ARGUMENT),
         near=(b" -p",), hits=("mongosh -u admin -p SECRET",), misses=("docker run mongo -p 27017:27017",)),
    Rule("password", b"sqlcmd", rb"sqlcmd%s -P%s?%s" % (_WORDS, _NEXT, _ARGUMENT), near=(b" -p",),
         hits=("sqlcmd -U sa -P SECRET",), misses=("sqlcmd -U sa -P $SA_PASSWORD",)),
    Rule("password", b"sshpass ", rb"sshpass -p ?" + _ARGUMENT, near=(b" -p",),
         hits=("sshpass -p 'SECRET' ssh host",), misses=("sshpass -f file ssh -p 2222 host",)),
    Rule("password", b" login ", rb" login%s -p%s%s" % (_WORDS, _NEXT, _ARGUMENT), near=(b" -p ",),
         hits=("docker login -u me -p SECRET", "docker login \\\n -u me \\\n -p SECRET"),
         misses=("docker login -u me; mkdir -p build",)),
    Rule("password", b"-password-stdin", rb"""echo (?:-n )?%s\\?["']? ?\|[^|\n]{0,200}\Z""" % _ARGUMENT, behind=400,
         hits=("echo SECRET | docker login -u me --password-stdin",),
         misses=('echo "$TOKEN" | docker login -u me --password-stdin',)),
    Rule("password", b"redis-cli ", rb"redis-cli%s -a %s" % (_WORDS, _ARGUMENT),
         hits=("redis-cli -h db -a SECRET ping",), misses=("redis-cli ping; ls -a folder",)),
    Rule("password", b"identified by ", rb"""(?i)identified by \\?["']([^"'\\\n]{1,200})""",
         hits=("CREATE USER a IDENTIFIED BY 'SECRET'",), misses=("a row is identified by its key",)),
)

_CLOSE = rb"""(?:\\{0,8}["'`]\]?|\*\*)?"""
_TYPE = rb"""(?::[ \w\[\]|&.]{1,30}(?== ?[\\"'])|string (?==))?"""
_WRAPPER = rb"(?:&(?!mut )\w{1,40} |SecretStr\(|ConvertTo-SecureString (?:-String )?)?"

NAMED = (
    NamedRule("credential", b"=", b"=", named.parameter,
              hits=("/cb?access_token=SECRET&x=1", "/a?b=1&token=SECRET"), misses=("/a?token={token}&b=1",)),
    NamedRule("credential", b" \t:=?\"'`\\*[",
              _CLOSE + rb"(?:\[\d{0,5}\])?[ \t]{0,40}+" + _TYPE
              + rb"(?::=|=>|\?=|=(?![=>])|:(?!:)(?:\*\*)?)[ \t]{0,40}+" + _WRAPPER + rb"(?=\S)", named.assigned,
              hits=("export DB_PASSWORD=SECRET", "password: SECRET", '{"apiKey": "SECRET"}', "secret = 'a SECRET'",
                    '"{\\"client_secret\\":\\"SECRET\\"}"', "Server=db;Pwd=SECRET;Port=1", "X-Api-Key: SECRET",
                    "//registry.example/:_authToken=SECRET", 'token: str = "SECRET"', "API key: SECRET",
                    "EMAIL_HOST_PASSWORD=SECRET", "S3_PASSWORD=SECRET", "API_KEY_OPENAI=SECRET", "GITHUB_PAT=SECRET",
                    "ADMIN_PW=SECRET", "client-key-data: SECRET", "DB_PASSWORD=a(b)SECRET", "password: &pw SECRET",
                    'char password[] = "SECRET";', 'var password string = "SECRET"', 'secret = SecretStr("SECRET")'),
              misses=("max_tokens = 4096", "tokenizer: SECRET", "secretary=SECRET", "password = get_password()",
                      "connect(password=password)", "password: str", "API_KEY=<your key>", "token = tokens[0]",
                      "PASSWORD=${DB_PASSWORD}", 'input("Password: ")', "password: the user's password",
                      "self.password = new_password", "if password == other:", "--- PASS: TestV2Api (0.1s)",
                      "cat: /etc/passwd: Permission denied", "failed to read secret: context deadline exceeded",
                      '"registry-auth-token": "^5.0.2"', "api_key: Option<String>,", "SET password = :password",
                      "self.password = value", "secret: process.env.SIGNER!,", "MAX_OUTPUT_TOKEN=4096",
                      'PASSWORD_RESET_PAGE = "accounts/reset2.html"', "API_KEY_ID=SECRET",
                      'HEX_PAT = "[0-9A-F]{1,4}"')),
    NamedRule("credential", b":\"'\\ ", rb"%s ?[:=](?: \()?(?:\r?\n|\\n)[ \t]{1,40}" % _CLOSE, named.apart,
              hits=("password:\n  SECRET\nport: 1", '"password":\n  "SECRET",'),
              misses=("if not password:\n    check2fa(user)", "secret:\n  name: SECRET")),
    NamedRule("credential", b" `", rb"`? {1,40}\| {1,9}",
              lambda site: named.apart(site) if site.before.rstrip(b"` ").endswith(b"|") else None,
              hits=("| DB_PASSWORD | SECRET |",), misses=("| password | The user's own |", "x: ApiKey | SECRET")),
    NamedRule("credential", b":", rb":[ \t]*[|>][+-]?(?:\r?\n|\\n)[ \t]+", named.block,
              hits=("password: |\n  SECRET\nnext: 1",), misses=("description: |\n  SECRET",)),
    NamedRule("credential", b" \n\\", rb" {1,9}|" + _ITEM, named.flag,
              hits=("deploy --password SECRET", "- --password\n  - SECRET", "x --api-key 'SECRET'"),
              misses=("x --password --verbose", "--password PASSWORD", "--max-tokens 4096")),
    NamedRule("credential", b"> <", rb"(?: [^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?!<)"
              rb"|</(?:key|name)>%s<(?:string|value)>" % _BREAK,
              lambda site: named.element(site) if site.before.endswith((b"<", b":", b"<key>", b"<name>")) else None,
              hits=("<password>SECRET</password>", "<key>ApiToken</key><string>SECRET</string>",
                    "<name>db.password</name><value>SECRET</value>"),
              misses=("<password>${env.PASSWORD}</password>", "login <password> now")),
    NamedRule("credential", b'"\\', rb'\\?">', named.entry,
              hits=('<entry key="db.password">SECRET</entry>',), misses=('<string name="password">Passwort</string>',)),
    NamedRule("credential", b"\"'\\\r\n", _CLOSE + _VALUE_KEY + b" ?", named.paired,
              hits=("- name: DB_PASSWORD\n  value: SECRET", '<add key="ApiKey" value="SECRET"/>'),
              misses=("- name: DB_PASSWORD\n  valueFrom: vault",)),
    NamedRule("credential", b"(\"'= ",
              rb"""(?<=uth)=?\(\\?["'][\w.@-]{1,99}\\?["'], ?|\(|["'], ?| (?:\|\||\?\?|or) """,
              named.argument,
              hits=('user.setPassword("SECRET")', "define('DB_PASSWORD', 'SECRET')", 'env.DB_PASSWORD || "SECRET"',
                    'get(url, auth=("admin", "SECRET"))'),
              misses=("fields = ('password', 'email')", "check_password(raw)")),
    NamedRule("credential", b" \t",
              rb"(?:(?: (?:for|of|to|on)(?: [\w./@-]{1,40}){1,4}?)? (?:is|was|to|should be|will be)"
              rb"(?: now| still| set to| changed to)?:?| (?:for|of)(?: [\w./@-]{1,40}){1,4}?:)?[ \t]{1,9}",
              named.stated,
              hits=("the password is SECRET.", "my API key for the staging box is `SECRET`",
                    "machine a.example login me password SECRET", "ALTER USER a PASSWORD 'SECRET'"),
              misses=("the password is incorrect", "the token is expired.", "the secret is to keep it simple",
                      "the password is stored in the vault", "the password is hashed.",
                      "password VARCHAR(255) NOT NULL", "Switch the password to argon2id.",
                      "the request token 550e8400-e29b-41d4-a716-446655440000 was logged")),
)
# fmt: on
