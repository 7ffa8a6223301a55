"""Rules that one pattern can state. A pattern is compiled only when its trigger appears, and is tried only there."""

from __future__ import annotations

from membrick.stages.redact import signs
from membrick.stages.redact.clues import values
from membrick.stages.redact.clues.values import BREAK, ITEM, VALUE_KEY
from membrick.stages.text import BASE64_BYTES, compiled, has_digit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from re import Match

    from membrick.stages.redact.span import Span

_SIGNS = frozenset(signs.RULE_TRIGGERS)
_NEAR_BYTES = 400
_USER_LIST_BYTES = 4000
_KEY_FOOTER_END = b"private key-----"
_LONGEST_KEY_BYTES = 16384
_SHORTEST_KEY_LINE_BYTES = 16  # only the last line of a key may be shorter


class Rule:
    """`pattern` is matched at each `trigger`, and its last matching group is the secret.

    With `behind`, it is searched for in that many bytes up to the trigger's end.
    With `near`, one of those words must stand within `reach` bytes. `accept` has the last word on the secret.
    The trigger or the first of `near` must hold one of `signs.RULE_TRIGGERS`.
    """

    def __init__(
        self,
        kind: str,
        trigger: bytes,
        pattern: bytes,
        *,
        near: tuple[bytes, ...] = (),
        reach: int = _NEAR_BYTES,
        behind: int = 0,
        accept: Callable[[bytes], bool] = lambda secret: not values.is_placeholder(secret),
    ) -> None:
        """Store a redaction rule's settings, and set `sign` to a keyword without which a text cannot match the rule."""
        self.kind = kind
        self.trigger = trigger
        self.pattern = pattern
        self.near = near
        self.reach = reach
        self.behind = behind
        self.accept = accept
        needed = b"\n".join((trigger, *near[:1]))
        self.sign = trigger if trigger in _SIGNS else next(sign for sign in signs.RULE_TRIGGERS if sign in needed)

    def match(self, text: bytes, at: int) -> Match[bytes] | None:
        """Match the rule's pattern at its trigger string (offset `at`), or up to `behind` bytes before; else None."""
        if self.behind:
            return compiled(self.pattern).search(text, max(0, at - self.behind), at + len(self.trigger))
        return compiled(self.pattern).match(text, at)

    def is_near(self, lower: bytes, at: int) -> bool:
        """Return True if the rule needs no `near` word, or one is within `reach` bytes of offset `at`.

        `lower` is the text being searched, in lower case.
        """
        start = max(0, at - self.reach)
        end = at + self.reach
        return not self.near or any(lower.find(word, start, end) >= 0 for word in self.near)


def _is_random(secret: bytes) -> bool:
    """Return whether a matched value has 12 bytes or more, looks random, and is no placeholder."""
    return values.looks_random(secret, 12) and not values.is_placeholder(secret)


def _is_secret_header_value(secret: bytes) -> bool:
    """Return whether the value after a scheme such as `Bearer` is a secret, and not a plain word or a placeholder."""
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
# A quote may never close, so a quoted value is taken for 200 bytes and then only to the end of that word.
_REST_OF_WORD = rb"""[^\s"'\\]{0,4096}"""
_IN_DOUBLE_QUOTES = rb"""([^"\\\n]{200}%s+|[^"\\\n]{1,200})""" % _REST_OF_WORD
_IN_SINGLE_QUOTES = rb"([^'\n]{200}%s+|[^'\n]{1,200})" % _REST_OF_WORD
_ARGUMENT = rb"""(?:\\?"%s|'%s|([^\s"'\\-]%s))""" % (_IN_DOUBLE_QUOTES, _IN_SINGLE_QUOTES, _REST_OF_WORD)
# The same key with anything before each line, as logs and grep print it.
_PREFIXED_KEY = (
    rb"(?:[^\n]{0,9}(?:\n|\\n)[^\n]{0,160}?[A-Za-z0-9+/=]{40,}+)++(?:(?:[^\n]{0,200}?\n){0,2}?[^\n]{0,200}?END%s)?"
    % (_KEY_LABEL)
)
_WORDS = rb"(?:\\\r?\n|%s|[^\n|;&]){0,200}?" % ITEM  # up to a later word of the same command
_NEXT = rb"(?: |%s)" % ITEM
_USER = (
    rb"""(?:%s|=)?(?!\d+:\d+\s|\+%%)""" % _NEXT
    + rb"""(?:\\?"[^\s:"]{0,100}:%s|'[^\s:']{0,100}:%s""" % (_IN_DOUBLE_QUOTES, _IN_SINGLE_QUOTES)
    + rb"""|[^\s:]{0,100}:([^\s"'\\]+))"""
)
_HEADER = rb"""[\\"'\]]{0,9}(?:%s|[ \t]{0,9}[:=,])(?:%s|[ \t]{0,9}\[?)[bf]?[\\"']{0,9}""" % (VALUE_KEY, ITEM)
_COOKIES = rb"""([\w.%-]{1,99}+(?==)(?:=\\?"[^"\\\s]{1,4096}\\?"|[^\r\n"'\\])++)"""
# A wallet's phrase has 12 to 25 words of 3 to 8 letters, which may stand in a list.
_PHRASE = (
    rb"(?i:mnemonic|seed|recovery)(?:[^\n]|\n(?= {0,20}\W?value)){0,60}?(?:\\n|[^\w\\]){1,24}+"
    rb"""([a-z]{3,8}+(?:(?:\\?["'])?,?(?: |\r?\n {0,12}+(?:- )?)(?:\\?["'])?[a-z]{3,8}+\b(?![:=])){11,24}+)"""
)
_NOT_IN_A_PHRASE = frozenset(b"the and for with are not from was has its which but".split())
_CODE = (
    rb"(?=[A-Za-z-]{0,12}\d|[A-Z]{4}|[a-z]{4,5}-)(?!\d{4}-\d\d-)"
    rb"[A-Za-z0-9]{4,12}+(?:-[A-Za-z0-9]{4,8}+){0,7}+(?<=[\w-]{8})(?![\w(:=]|\.\w)"
)
_BETWEEN_CODES = rb"""(?:\\n|\d{1,6}(?:[.)] |\t|\xe2\x86\x92)|[\s"'\\,\[*-]){1,40}+"""
_CODES = rb"""(?i:(?:recovery|backup)[ _-]?codes)[\w "'\\]{0,24}[:=]%s(%s(?:%s%s){0,30}+)""" % (
    _BETWEEN_CODES, _CODE, _BETWEEN_CODES, _CODE,
)  # fmt: skip

# A string in code, which may itself stand in a JSON string. One that a variable starts is no literal.
_STRING = rb"""[bu@]?(?:\\?"(?!\$[A-Za-z_{(])((?:[^"\\\n]|\\[^"n]){1,4096}+)\\?"|'((?:[^'\\\n]|\\.){1,4096}+)')"""
_ANY_STRING = rb"""\\?"[^"\n]{0,400}+"|'[^'\n]{0,400}+'"""
_EXPRESSION = rb"""(?:%s|\((?:%s|[^()"']){0,200}+\)|[^,()"']){1,200}+""" % (_ANY_STRING, _ANY_STRING)
_PASSWORD_WORDS = (b"pass", b"pwd")
_PASSWORD_FIELD = rb"(?i:(?<![a-z])(?:pass|pwd)(?![a-z])|passw|passphrase|passcode)"
# Between a field's name and the call that types into it: the rest of one chain of calls.
_CHAIN = rb"(?:(?:\n|\\n)%s(?=\.)|(?!\\n)[^\n;]){0,120}?" % BREAK
_TYPES = rb"(?i:\.(?:fill|type|send_?keys|setvalue|presssequentially|typetext))\(%s" % BREAK
_FIELD_THEN_TEXT = rb"[( ]%s(?=(?:(?!, )[^\n]){0,120}?%s)%s,%s(?:with: )?%s" % (
    BREAK, _PASSWORD_FIELD, _EXPRESSION, BREAK, _STRING,
)  # fmt: skip
_ORACLE_LOGIN = (
    rb"""(?i)[a-z]{1,9}+(?:\.exe| target)?(?: {1,9}-[a-z]{1,9}){0,4}+ {1,9}+(?:userid=)?[\\"']{0,3}[\w$#{}]{1,99}+/"""
    rb"""(?:\\?"([^"\\\n]{1,200})\\?"|([^\s@"'\\/]{1,200}+))"""
)
_PLAIN_TEXT_SWITCHES = rb"(?i:(?: {1,9}-(?:string|asplaintext|force)){0,3}+) {1,9}+"
_USER_AND_PASSWORD = (
    rb"""(?:(?<![^\n\t'+\x92])|(?<=[: ] )|(?<=["'n]\\))"[\w.@-]{1,99}+\\?"[ \t]{1,40}+\\?"((?:[^"\\\n]|""){1,400}+)"""
)


def _string_argument_pattern(position: int) -> bytes:
    """Return a regular expression for a function call that captures the string which is its argument at `position`.

    Positions count from 1.
    """
    return rb"[^(]{1,40}\((?:%s,){%d}%s%s" % (_EXPRESSION, position - 1, BREAK, _STRING)


def _is_password_literal(secret: bytes) -> bool:
    """Return whether a string found where a password belongs is a secret, and not a placeholder or a sentence."""
    return values.is_secret_literal(secret, strong=True)


def _is_recovery_phrase(words: bytes) -> bool:
    """Return whether some words could be a wallet's recovery phrase: they include none such as "the" or "and"."""
    return _NOT_IN_A_PHRASE.isdisjoint(words.split())


def _has_real_cookie(pairs: bytes) -> bool:
    """Return True if a cookie header has several `name=value` pairs, or one whose value is not a placeholder."""
    return b"; " in pairs or not values.is_placeholder(pairs.partition(b"=")[2].partition(b";")[0])


# fmt: off
RULES = (
    Rule("private-key", b"-----begin", rb"(-----BEGIN%s%s%s%s)" % (_KEY_LABEL, _KEY_HEADERS, _KEY_LINES, _KEY_END),
         near=(b"private key",), accept=bool),
    Rule("private-key", b"-----begin", rb"(-----BEGIN%s%s)" % (_KEY_LABEL, _PREFIXED_KEY),
         near=(b"private key",), accept=bool),
    Rule("private-key", b"private-lines:", rb"Private-Lines: \d+(%s)" % _KEY_LINES),
    Rule("jwt", b"eyj", rb"(eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?)|[\w-]*+"),
    Rule("url-password", b"://",
         rb"""://[^\s:/"'<>\[]{0,128}+:(?!\d{1,5}[/?#,])([^\s"<>]{1,200}?)@(?=[\w.\[$%{/-]{1,99}+(?![@!#^&*]))""",
         near=(b"@",)),
    Rule("url-password", b"://", rb"://([\w-]{20,200}+)(?::x-oauth-basic)?@", near=(b"@",), accept=_is_random),
    Rule("url-password", b"://", rb"://[\w.%-]{0,128}+:([\w%+/=.~-]{200,8192}+)@(?=\w)"),  # a registry's signed token
    Rule("url-password", b"@tcp(", rb"""\w:([^\s:"'/]{1,200})@tcp\(\Z""", behind=210),
    Rule("url-password", b"jdbc:oracle:", rb"jdbc:oracle:\w{1,9}:\w{1,99}/([^\s@]{1,200})@", near=(b"@",)),
    Rule("webhook", b"hooks.slack.com/", rb"hooks\.slack\.com/\w{1,20}/([\w/]{20,})"),
    Rule("webhook", b"/api/webhooks/", rb"/api/webhooks/\d{15,22}/([\w-]{20,})"),
    Rule("telegram", b":aa", rb"(?<=\d{8}):(AA[\w-]{30,})"),
    Rule("signature", b"sig=", rb"(?<=[?&;])sig=([\w%+/=-]{20,})"),
    Rule("signature", b"signature=", rb"(?i)(?<=[?&;-])signature=([\w%+/=-]{20,})"),
    *(Rule("api-key", trigger, rb".key=([\w-]{20,})", accept=_is_random) for trigger in (b"?key=", b"&key=")),
    Rule("authorization", b"authorization",
         rb"""(?i)authorization%s(?:bearer|basic|token|bot|apikey|negotiate|ntlm|key) +([^\s"'\\,;`]+)""" % _HEADER,
         accept=_is_secret_header_value),
    Rule("authorization", b"authorization", rb"(?i)authorization%s(?:[\w-]{1,20} )?([\w+/=.:~-]{1,4096})" % _HEADER,
         accept=_is_random),
    Rule("authorization", b"bearer ", rb"(?i)bearer +([\w+/=.~-]{1,4096})", accept=_is_random),
    Rule("cookie", b"cookie", rb"""(?i)cookie(?:(?! =|=)%s| \\?["'])%s""" % (_HEADER, _COOKIES),
         accept=_has_real_cookie,
         near=(b"cookie:", b'cookie"', b"cookie'", b"cookie\\", b"-cookie ", b": cookie")),
    Rule("cookie", b" -b ", rb""" -b \\?["']?%s""" % _COOKIES.replace(rb"[^\r\n", rb"; |[^\s"), near=(b"curl",),
         accept=_has_real_cookie),
    Rule("password", b" -u", b" -u(?:ser)?" + _USER, near=(b"curl",)),
    Rule("password", b"curl", rb"curl%s -[a-zA-Z]{1,6}u(?= )%s" % (_WORDS, _USER)),
    Rule("api-key", b" -u ", rb""" -u \\?["']?([\w-]{16,200}):[\s"'\\]""", near=(b"curl",), accept=_is_random),
    Rule("password", b"-user", b"-user" + _USER, near=(b"curl",)),
    *(Rule("password", client, rb"%s%s -p(?!rint|rune|ath |erm |\d+:\d)%s" % (client, _WORDS, _ARGUMENT),
           near=(b" -p",))
      for client in (b"mysql", b"mariadb")),
    Rule("password", b"mongo", rb"mongo(?:sh|dump|restore|import|export)%s -p%s%s" % (_WORDS, _NEXT, _ARGUMENT),
         near=(b" -p",)),
    Rule("password", b"sqlcmd", rb"sqlcmd%s -P%s?%s" % (_WORDS, _NEXT, _ARGUMENT), near=(b" -p",)),
    Rule("password", b"sshpass ", rb"sshpass -p ?" + _ARGUMENT, near=(b" -p",)),
    Rule("password", b" login ", rb" login%s -p%s%s" % (_WORDS, _NEXT, _ARGUMENT), near=(b" -p ",)),
    Rule("password", b"-password-stdin", rb"""echo (?:-n )?%s\\?["']? ?\|[^|\n]{0,200}\Z""" % _ARGUMENT, behind=400),
    Rule("password", b"redis-cli ", rb"redis-cli%s -a %s" % (_WORDS, _ARGUMENT)),
    Rule("password", b"identified by ", rb"""(?i)identified by \\?["']([^"'\\\n]{1,200}%s)""" % _REST_OF_WORD),
    *(Rule("password", call, _string_argument_pattern(position), accept=_is_password_literal)
      for call, position in signs.CALLS.items()),
    *(Rule("password", verb, rb"\.?\w{1,20}+" + _FIELD_THEN_TEXT, near=_PASSWORD_WORDS, accept=_is_password_literal)
      for verb in signs.OF_TYPING),
    *(Rule("password", word, _PASSWORD_FIELD + _CHAIN + _TYPES + _STRING + rb"(?!, ?[\\\"'])", near=(verb,),
           accept=_is_password_literal)
      for verb in signs.OF_TYPING for word in _PASSWORD_WORDS),
    *(Rule("password", field, rb"[^\n]{1,80}+(?:\n {0,9}(?:ref|uid): \S{1,40})?\n {0,9}(?:text|value): ([^\n]{1,400})",
           accept=_is_password_literal)
      for field in (b"password field", b"password input", b"password textbox")),  # an agent's browser tool
    *(Rule("password", client, _ORACLE_LOGIN + (b"@" if client.startswith(b"conn") else b"(?!/)"))
      for client in signs.OF_ORACLE),
    Rule("password", b"-securestring", rb"""(?i:(?<=to)-securestring)%s(?:%s|(?![-$(])([^\s"'\\;)|`]{1,4096}) -)"""
         % (_PLAIN_TEXT_SWITCHES, _STRING), near=(b"-asplain",)),
    Rule("password", b"-securestring", rb"%s ?\| ?(?i:convertto-securestring)\Z" % _STRING, behind=300),
    *(Rule("password", b'"', _USER_AND_PASSWORD, near=(file,), reach=_USER_LIST_BYTES)
      for file in (b"userlist", b"pgbouncer")),
    Rule("password", b'"md5', rb'"(md5[0-9a-f]{32})\b'),
    Rule("password", b"scram-sha-256$", rb"(SCRAM-SHA-256\$\d{1,9}:[\w+/=$:]{40,400})"),
    *(Rule("mnemonic", trigger, _PHRASE, accept=_is_recovery_phrase)
      for trigger in (b"mnemonic", b"seed", b"recovery")),
    *(Rule("recovery-code", trigger, _CODES, near=(b"code",), accept=has_digit)
      for trigger in (b"recovery", b"backup")),
)
# fmt: on


def find_by_rules(text: bytes, start: int, lower: bytes, seen: set[bytes], resume: dict[int, int]) -> Iterator[Span]:
    """Yield the span of each secret that `RULES` match in one slice of `text`, and of truncated private keys.

    `lower` is the slice at `start` in lower case, and `seen` holds the redaction keywords found in it. `resume` is
    updated with the end of each rule's last match, so that the next slice continues from there.
    """
    for number, rule in enumerate(RULES):
        if rule.sign not in seen:
            continue
        at = lower.find(rule.trigger, max(0, resume.get(number, 0) - start))
        while at >= 0:
            if rule.is_near(lower, at) and (match := rule.match(text, start + at)):
                resume[number] = match.end()
                if match.lastindex and rule.accept(match[match.lastindex]):
                    yield *match.span(match.lastindex), rule.kind
            at = lower.find(rule.trigger, max(at + 1, resume.get(number, 0) - start))
    if b"private key" in seen:
        yield from _find_key_tails(text, start, lower)


def _find_key_tails(text: bytes, start: int, lower: bytes) -> Iterator[Span]:
    """Yield the span of each private key's base64 lines and END line, even if `tail` cut off its BEGIN line.

    `lower` is the slice of `text` to search, starting at `start`, in lower case.
    """
    done = 0
    at = lower.find(_KEY_FOOTER_END)
    while at >= 0:
        footer = lower.rfind(b"-----end", max(done, at - 40), at)
        if footer >= 0:
            first = end = start + footer
            for line in reversed(text[max(start + done, end - _LONGEST_KEY_BYTES) : end].splitlines(keepends=True)):
                body = line.strip()
                is_base64 = body and not body.translate(None, BASE64_BYTES + b"=")
                if not is_base64 or (len(body) < _SHORTEST_KEY_LINE_BYTES and first < end):
                    break
                first -= len(line)
            if end - first > _SHORTEST_KEY_LINE_BYTES:
                yield first, start + at + len(_KEY_FOOTER_END), "private-key"
        done = at
        at = lower.find(_KEY_FOOTER_END, at + 1)
