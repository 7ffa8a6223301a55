"""What may stand between a telling name and its value, in each syntax, and which reader takes it from there."""

from __future__ import annotations

from membrick.stages.redact.assignments import value_readers
from membrick.stages.redact.clues import names
from membrick.stages.redact.clues.values import BREAK, ITEM, VALUE_KEY
from membrick.stages.text import compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from membrick.stages.redact.clues.names import Mention
    from membrick.stages.redact.span import Span


class Joint:
    """`pattern` is matched after a name whose next byte is in `lead`; `read` then finds the value."""

    def __init__(
        self, lead: bytes, pattern: bytes, read: Callable[[value_readers.Site], tuple[int, int] | None]
    ) -> None:
        self.lead, self.pattern, self.read = lead, pattern, read


def _xml_element(site: value_readers.Site) -> tuple[int, int] | None:
    """Reads an element's text, if the name is a tag or a key."""
    return value_readers.element(site) if site.before.endswith((b"<", b":", b"<key>", b"<name>")) else None


# fmt: off
_CLOSE = rb"""(?:\\{0,8}["'`]\]?|\*\*)?"""
_TYPE = rb"""(?::[ \w\[\]|&.]{1,30}(?== ?[\\"'])|string (?==))?"""
_WRAPPER = rb"(?:&(?!mut )\w{1,40} |SecretStr\(|ConvertTo-SecureString (?:-String )?)?"

JOINTS = (
    Joint(b"=", b"=", value_readers.parameter),
    Joint(b" \t:=?\"'`\\*[",
          _CLOSE + rb"(?:\[\d{0,5}\]| \d\d?(?=:))?[ \t]{0,40}+" + _TYPE
          + rb"(?::=|=>|\?=|=(?![=>])|:(?!:)(?:\*\*)?)[ \t]{0,40}+" + _WRAPPER + rb"(?=\S)", value_readers.assigned),
    Joint(b":\"'\\ ", rb"%s ?[:=](?: \()?(?:\r?\n|\\n)[ \t]{1,40}" % _CLOSE, value_readers.apart),
    Joint(b" `", rb"`? {1,40}\| {1,9}",
          lambda site: value_readers.apart(site) if site.before.rstrip(b"` ").endswith(b"|") else None),
    Joint(b":", rb":[ \t]*[|>][+-]?(?:\r?\n|\\n)[ \t]+", value_readers.block),
    Joint(b" \n\\", rb" {1,9}|" + ITEM, value_readers.flag),
    Joint(b"> <", rb"(?: [^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?!<)"
          rb"|</(?:key|name)>%s<(?:string|value)>" % BREAK,
          _xml_element),
    Joint(b'"\\', rb'\\?">', value_readers.entry),
    Joint(b"\"'\\\r\n", _CLOSE + VALUE_KEY + b" ?", value_readers.paired),
    Joint(b"(\"'= ",
          rb"""(?<=uth)=?\(\\?["'][\w.@-]{1,99}\\?["'], ?|\(|["'], ?| (?:\|\||\?\?|or) """,
          value_readers.argument),
    Joint(b"\"'\\<\r\n,",
          rb"%s(?:,%s|%s- | ?/>%s<\w{1,20} value=)|</[\w:]{1,20}>%s<[\w:]{1,20}>" % (_CLOSE, *[BREAK] * 4),
          value_readers.neighbour),
    Joint(b" \t",
          rb"(?:(?: (?:for|of|to|on)(?: [\w./@-]{1,40}){1,4}?)? (?:is|was|to|should be|will be)"
          rb"(?: now| still| set to| changed to)?:?| (?:for|of)(?: [\w./@-]{1,40}){1,4}?:)?[ \t]{1,9}",
          value_readers.stated),
)
# fmt: on


def find_after_names(text: bytes, offset: int, mentions: list[Mention]) -> Iterator[Span]:
    """`mentions` are those of the window at `offset`."""
    done = 0
    for first, last, name in mentions:
        start, end = offset + first, offset + last
        if start >= done and end < len(text) and (span := _value_after(text, start, end, name)):
            done = span[1]
            yield span


def _value_after(text: bytes, start: int, end: int, name: bytes) -> Span | None:
    strength = names.strength(name)
    for joint in JOINTS:
        if text[end] in joint.lead and (match := compiled(joint.pattern).match(text, end)):
            found = joint.read(value_readers.Site(text, start, end, match.end(), strong=strength == names.STRONG))
            if found and (strength > names.FAINT or _fits_faint_name(name, text[found[0] : found[1]])):
                return _after_user(text, name, *found), found[1], names.kind_of(name)
    return None


def _after_user(text: bytes, name: bytes, start: int, end: int) -> int:
    """Where the password begins, since creds are often `user:password`."""
    user = name.lower().endswith((b"cred", b"creds")) and compiled(rb"[a-z][a-z_.-]{0,30}:").match(text, start, end)
    return user.end() if user else start


def _fits_faint_name(name: bytes, value: bytes) -> bool:
    from membrick.stages.redact.clues.shapes import is_secret_under

    return is_secret_under(name, value)
