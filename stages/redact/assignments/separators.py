"""What may stand between a credential-like name and its value, in each syntax, and which reader takes it from there."""

from __future__ import annotations

from membrick.stages.redact.assignments import value_readers
from membrick.stages.redact.clues import names
from membrick.stages.redact.clues.values import BREAK, ITEM, VALUE_KEY
from membrick.stages.text import compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from re import Match

    from membrick.stages.redact.clues.names import Mention
    from membrick.stages.redact.span import Span

    Reader = Callable[[value_readers.Site], value_readers.Found]

_SIGN_REACH_BYTES = 1200


class Separator:
    """One syntax that joins a credential-like name to its value, such as ` = ` or `": "`.

    `pattern` is matched after a name whose next byte is in `lead`; `read` then finds the value. A `sign` is something
    that the pattern cannot match without. Looking for it costs less than compiling.
    """

    def __init__(self, lead: bytes, pattern: bytes, read: Reader, *, sign: bytes = b"") -> None:
        self.lead = lead
        self.pattern = pattern
        self.read = read
        self.sign = sign

    def match(self, text: bytes, at: int) -> Match[bytes] | None:
        """Return the match of this separator after a name that ends at offset `at`; None if it does not stand there."""
        if text[at] not in self.lead or text.find(self.sign, at, at + _SIGN_REACH_BYTES) < 0:
            return None
        return compiled(self.pattern).match(text, at)


def _read_element_if_tag(site: value_readers.Site) -> tuple[int, int] | None:
    """Return the span of the secret in an XML element's text, if the name is a tag or a `<key>`; or else None."""
    return value_readers.read_xml_element(site) if site.before.endswith((b"<", b":", b"<key>", b"<name>")) else None


# fmt: off
_CLOSE = rb"""(?:\\{0,8}["'`]\]?|\*\*)?"""
_TYPE = rb"""(?::[ \w\[\]|&.]{1,30}(?== ?[\\"'])|string (?==))?"""
_WRAPPER = rb"(?:&(?!mut )\w{1,40} |SecretStr\(|ConvertTo-SecureString (?:-String )?)?"
_NEW_LINE = rb"(?:\r?\n|(?:\\r)?\\n)"
_DEFAULT = rb"""(?:(?<![\w.-])|(?<=\\[nt]))[Dd]efault(?:Value)?[\\"']{0,9}[ \t]{0,40}+[:=][ \t]{0,9}+"""
_IN_BRACES = rb"(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,600}+\}){0,1000}?"  # a block's own text, past inner blocks
_FACT_OF_PARAMETER = rb"(?i:type|description|noecho|required|m(?:in|ax)length|allowedpattern): [^\n\\]{0,200}+"
# What a log or a container puts before each line.
_LOG_MARGIN = rb"[ \t]{0,40}+(?:[\w.-]{1,40} {0,20}\| {0,9}|\d{1,6}(?:\t|\xe2\x86\x92))?+(?:\[LF\]> ?)?+"

SEPARATORS = (
    Separator(b"\"'\\: ", rb"%s:? \{%s%s" % (_CLOSE, _IN_BRACES, _DEFAULT), value_readers.read_default, sign=b"efault"),
    Separator(b":", rb":%s(?:%s%s){0,6}+%s" % (BREAK, _FACT_OF_PARAMETER, BREAK, _DEFAULT), value_readers.read_default,
              sign=b"efault"),
    Separator(b"\"'\\", rb"%s,[^()]{0,200}?%s" % (_CLOSE, _DEFAULT), value_readers.read_option_default, sign=b"efault"),
    Separator(b"=", b"=", value_readers.read_url_parameter),
    Separator(b" \t:=?\"'`\\*[",
          _CLOSE + rb"(?:\[\d{0,5}\]| \d\d?(?=:))?[ \t]{0,40}+" + _TYPE
          + rb"(?::=|=>|\?=|=(?![=>])|:(?!:)(?:\*\*)?)[ \t]{0,40}+" + _WRAPPER + rb"(?=\S)",
          value_readers.read_assignment),
    Separator(b":\"'\\ ", rb"%s ?[:=](?: \()?(?:\r?\n|\\n)[ \t]{1,40}" % _CLOSE, value_readers.read_lone_value),
    Separator(b" `", rb"`? {1,40}\| {1,9}",
          lambda site: value_readers.read_lone_value(site) if site.before.rstrip(b"` ").endswith(b"|") else None),
    Separator(b":", rb":[ \t]*[|>][+-]?(?:\r?\n|\\n)[ \t]+", value_readers.read_yaml_block),
    Separator(b" \n\\", rb" {1,9}|" + ITEM, value_readers.read_flag_value),
    Separator(b"> <", rb"(?: [^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?!<)"
          rb"|</(?:key|name)>%s<(?:string|value)>" % BREAK,
          _read_element_if_tag),
    Separator(b'"\\', rb'\\?">', value_readers.read_xml_entry),
    Separator(b"\"'\\\r\n", _CLOSE + VALUE_KEY + b" ?", value_readers.read_value_field),
    Separator(b"(\"'= ",
          rb"""(?<=uth)=?\(\\?["'][\w.@-]{1,99}\\?["'], ?|\(|["'], ?| (?:\|\||\?\?|or) """,
          value_readers.read_call_argument),
    Separator(b"\"'\\<\r\n,",
          rb"%s(?:,%s|%s- | ?/>%s<\w{1,20} value=)|</[\w:]{1,20}>%s<[\w:]{1,20}>" % (_CLOSE, *[BREAK] * 4),
          value_readers.read_next_item),
    Separator(b" \t",
          rb"(?:(?: (?:for|of|to|on)(?: [\w./@-]{1,40}){1,4}?)? (?:is|was|to|should be|will be)"
          rb"(?: now| still| set to| changed to)?:?| (?:for|of)(?: [\w./@-]{1,40}){1,4}?:)?[ \t]{1,9}",
          value_readers.read_prose),
    Separator(b'"\\\r\n', rb'\\{0,8}"%s\d{1,4}\) |%s' % (BREAK, _NEW_LINE), value_readers.read_redis_reply),
    Separator(b" ", rb"(?: is generated for \S{1,80}: | [^\n:\\]{1,120}+:(?:%s%s){1,3}+)" % (_NEW_LINE, _LOG_MARGIN),
              value_readers.read_announced_password, sign=b":"),
)
# fmt: on


def find_after_names(text: bytes, offset: int, mentions: list[Mention]) -> Iterator[Span]:
    """Yield the span of the secret that follows each credential-like name, as in `password = x`.

    The positions in `mentions` count from `offset` in `text`.
    """
    done = 0
    for first, last, name in mentions:
        start = offset + first
        end = offset + last
        if start >= done and end < len(text) and (span := _value_after(text, start, end, name)):
            done = span[1]
            yield span


def _value_after(text: bytes, start: int, end: int, name: bytes) -> Span | None:
    """Return the span of the secret after the name at `start:end`, by the first syntax that finds one; or else None."""
    strength = names.strength(name)
    for separator in SEPARATORS:
        if match := separator.match(text, end):
            found = separator.read(value_readers.Site(text, start, end, match.end(), strong=strength == names.STRONG))
            if found and (strength > names.FAINT or _fits_faint_name(name, text[found[0] : found[1]])):
                return _secret_start(text, name, *found), found[1], names.kind_of(name)
    return None


def _secret_start(text: bytes, name: bytes, start: int, end: int) -> int:
    """Return the offset of the secret in the value at `start:end`, skipping the `user:` in `creds=user:secret`."""
    user = name.lower().endswith((b"cred", b"creds")) and compiled(rb"[a-z][a-z_.-]{0,30}:").match(text, start, end)
    return user.end() if user else start


def _fits_faint_name(name: bytes, value: bytes) -> bool:
    """Return True if a value looks secret enough to redact under a name such as "salt", which is seldom a secret's."""
    from membrick.stages.redact.clues.shapes import is_secret_under

    return is_secret_under(name, value)
