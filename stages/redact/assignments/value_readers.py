"""Reading the value that follows a credential-like name, in each syntax that `separators` lists.

Every look ahead or back is bounded, so that hostile text costs linear time.
"""

from __future__ import annotations

from membrick.stages.redact.clues import values
from membrick.stages.text import DIGITS, compiled, has_digit

TYPE_CHECKING = False
if TYPE_CHECKING:
    Found = tuple[int, int] | None

_BARE = rb"""(?:[^\s"'`\\]|\\(?![nrt"'\\])|["'`](?=[A-Za-z0-9]))*+"""
_ERROR_SIGNS = (b"error", b"failed", b"cannot", b"could not", b"unable")
_SUBCOMMANDS = (b"create", b"set", b"get", b"list", b"add", b"delete", b"push")  # as in `secret:create`
_CODE_ROOTS = (b"self.", b"this.", b"os.", b"args.", b"config.", b"settings.", b"process.", b"var.", b"request.")
_BARE_REACH = 512  # a bare value is judged by this much of it
_MAY_BE_CUT = 500  # one this long may go on past that reach
_LONGEST_STRING = 16384
_MOST_ESCAPED_QUOTES = 64


class Site:
    """A credential-like name in a text, and where its value would begin."""

    def __init__(self, text: bytes, start: int, end: int, value: int, *, strong: bool) -> None:
        self.text = text
        self.name = text[start:end]
        self.before = text[max(0, start - 200) : start]
        self.separator = text[end:value]
        self.value = value
        self.strong = strong

    def quoted(self) -> Found:
        """The inside of a string that starts at the value. Inside nested JSON its quotes carry backslashes."""
        head = self.text[self.value : self.value + 24]
        prefix = 1 if head[:1] in (b"b", b"r", b"u", b"f") else 0
        slashes = len(head) - prefix - len(head[prefix:].lstrip(b"\\"))
        mark = head[prefix + slashes : prefix + slashes + 1]
        if not mark or mark not in b"\"'`":
            return None
        quote = mark * 3 if head.startswith(mark * 3, prefix) else b"\\" * slashes + mark
        start = end = self.value + prefix + len(quote)
        is_in_string = (self.before.rpartition(b"\n")[2] + self.separator).count(quote) % 2
        if is_in_string and self.text[start : start + 1] in b",) +":
            return start, start  # this quote closes a string that holds the name, as in input("Password: ")
        for _ in range(_MOST_ESCAPED_QUOTES):
            end = self.text.find(quote, end, start + _LONGEST_STRING)
            if end < 0 or (quote != mark * 3 and b"\n" in self.text[start:end]):
                break
            if self.text[end - 1 : end] != b"\\" or (not slashes and self.text[end - 2 : end] == b"\\\\"):
                return start, end
            end += 1
        return self.bare(start)  # cut short

    def bare(self, start: int) -> tuple[int, int]:
        """The span of an unquoted value that begins at `start`."""
        found = compiled(_BARE).match(self.text, start, start + _BARE_REACH)
        word = found[0] if found else b""
        if self.before[-1:] in (b"?", b"&"):
            word = word.partition(b"&")[0]
        if b"=" in word.rstrip(b"=") and (next_pair := compiled(rb"[;&,][A-Za-z_]{2,30}+=").search(word)):
            word = word[: next_pair.start()]
        elif b";" in word and self.before[-1:] == b";":
            word = word.rpartition(b";")[0]
        return start, start + len(word.partition(b"</")[0].rstrip(b",;"))

    def at(self, span: tuple[int, int]) -> bytes:
        """The text of a span."""
        return self.text[span[0] : span[1]]

    def rest_of_line(self, start: int) -> bytes:
        return self.text[start : start + 120].partition(b"\n")[0].partition(b"\\n")[0].rstrip()

    def keep_if(self, span: tuple[int, int], wanted: bool) -> Found:
        """The span if it is `wanted`, taken to the value's true end where `bare` stopped short of it."""
        if not wanted:
            return None
        start, end = span
        if end - start >= _MAY_BE_CUT and (whole := compiled(_BARE).match(self.text, end)):
            return start, whole.end()
        return span

    def literal(self, span: tuple[int, int]) -> Found:
        """The span, if it holds a secret and not a placeholder."""
        return span if values.is_secret_literal(self.at(span), strong=self.strong) else None


def assigned(site: Site) -> Found:
    """Finds the secret in `name = value`, unless the value is code or prose."""
    if span := site.quoted():
        return site.literal(span)
    start, end = site.bare(site.value)
    word = site.text[start:end]
    rest = site.rest_of_line(end)
    if word.startswith((b"{{", b"${", b"$(")) or (word[:1] in b"<[{(" and not has_digit(word)):
        return None
    if site.separator == b":" and (word in _SUBCOMMANDS or compiled(rb"arn:[\w:-]+:\Z").search(site.before)):
        return None
    inner = word.rstrip(b")]}:")
    if inner != word and not set(inner) & set(b"([{") and (set(site.before) & set(b"([{") or word.endswith(b"):")):
        word, rest, end = inner, word[len(inner) :] + rest, start + len(inner)  # those brackets opened before the name
    if not values.is_secret_literal(word, strong=site.strong) or _is_code(site, word, rest):
        return None
    if word.rstrip(b".").isalpha() and b":" in site.separator and rest[:1] == b" " and rest[1:2].isalnum():
        said = (word + rest).lower().split()
        if not site.before.rpartition(b"\n")[2].strip() and len(said) >= 3 and site.strong:
            sentence = values.names_a_credential(rest) or values.GRAMMAR.intersection(said) or word.istitle()
            return None if sentence else (start, end + len(rest))  # a docstring, or else a passphrase
        line = site.before.rpartition(b"\n")[2].lower()
        if values.names_a_credential(rest) or line.endswith(b"/") or any(sign in line for sign in _ERROR_SIGNS):
            return None
    if word.rstrip(b".").lower() in values.COMMON:
        return None
    return site.keep_if((start, end), site.strong or values.looks_random(word))


def _is_code(site: Site, word: bytes, rest: bytes) -> bool:
    """Whether an unquoted value is an expression, and not the secret itself."""
    generic = word.partition(b"<")[0] if word.endswith(b">") else word
    head = generic.partition(b"(")[0].partition(b"[")[0].lstrip(b"&*@!:")
    head = head.replace(b"::", b".").replace(b"->", b".").replace(b"?.", b".")
    head = head.removesuffix(b"!") if b"." in head else head
    if not (values.is_identifier(head) or (b"." in head and head.islower() and values.is_wordy(head))):
        return False
    if generic != word or site.name.startswith((b"self.", b"this.")):
        return True
    if b"(" in word or b"[" in word:
        if compiled(rb"[)\]][A-Za-z0-9]").search(word) and site.separator == b"=":
            return False  # no expression goes on like that
        return word[-1:] in b"([" or b")" in word + rest or b"]" in word + rest
    if head.startswith(_CODE_ROOTS) or head == site.name.rpartition(b".")[2] or rest.startswith(b" = "):
        return True
    if has_digit(head) and b"." not in head:
        return head.rstrip(DIGITS).lower() == site.name.rstrip(DIGITS).lower()
    if site.name.isupper() and site.separator == b"=" and rest[:1] not in (b",", b")"):
        return False  # an environment variable holds data
    compound = b"_" in head or b"." in head or not (head.islower() or head.istitle())
    if compound and len(head) >= 16 and head.isalpha() and not values.names_a_credential(head):
        return False
    spaced = site.separator.endswith(b"= ")
    if rest[:1] in (b",", b")") or (spaced and rest.startswith((b" if ", b" or ", b" and ", b" + ", b" % ", b";"))):
        return True
    return compound and (spaced or values.names_a_credential(head))


def parameter(site: Site) -> Found:
    """Finds the secret in a URL's `?name=value`."""
    if site.before[-1:] not in (b"?", b"&"):
        return None
    span = site.bare(site.value)
    return site.keep_if(span, not values.is_placeholder(site.at(span)))


def flag(site: Site) -> Found:
    """Finds the secret in `--name value`."""
    if not site.name.startswith(b"-"):
        return None
    span = site.quoted() or site.bare(site.value)
    word = site.at(span)
    explained = word.startswith((b"-", b"<", b"[")) or word.lower() in (*values.COMMON, b"flag", b"option", b"argument")
    names_it = site.name == b"--secret" and (
        word.startswith(b"id=") or (b" set " in site.before[-20:] and word.isalpha())
    )
    is_metavariable = word.isupper() and values.is_identifier(word)
    return None if explained or names_it or is_metavariable else site.literal(span)


def element(site: Site) -> Found:
    """Finds the secret in `<name>value</name>`."""
    end = site.text.find(b"]]>" if site.separator.endswith(b"[") else b"</", site.value, site.value + 8192)
    inside = site.text[site.value : max(end, 0)].rstrip()
    return None if b"\n" in inside or b"><" in inside else site.literal((site.value, site.value + len(inside)))


def entry(site: Site) -> Found:
    """The text of `<entry key="password">`. Such elements mostly hold labels, so it must look random."""
    span = element(site) if site.before.removesuffix(b'"').rstrip(b"\\").endswith((b"key=", b"name=")) else None
    return span if span and values.looks_random(site.at(span)) else None


def apart(site: Site) -> Found:
    """Finds a secret on a line of its own or in a table's last cell, where code or prose could stand as well."""
    span = site.quoted() or site.bare(site.value)
    alone = not values.has_letter(site.rest_of_line(span[1]))
    return span if alone and values.is_noise(site.at(span)) else None


def paired(site: Site) -> Found:
    """Finds the secret in a `value` field that follows a `name` field."""
    return site.literal(site.quoted() or site.bare(site.value))


def argument(site: Site) -> Found:
    """Finds the secret in a call such as `set("name", "value")`."""
    span = site.quoted()
    word = site.at(span) if span else b""
    is_field = b"," in site.separator and site.name.islower() and _is_field_name(word)
    return span if values.looks_random(word, 6) and not values.names_a_credential(word[:8]) and not is_field else None


def _is_field_name(word: bytes) -> bool:
    return bool(compiled(rb"[a-z]+\d?(?:_[a-z]+\d?)+|(?:address|line|name|email|phone)\d|sha\d+[a-z]*").fullmatch(word))


def neighbour(site: Site) -> Found:
    """Finds a secret in the next item of a list: in quotes, after a dash or in an element of its own."""
    from membrick.stages.redact.clues.shapes import could_be_password, has_symbols, is_random

    span = element(site) if site.separator.endswith(b">") else site.quoted()
    if site.name.startswith(b"--") or (site.separator.endswith(b"- ") and site.before.endswith(b"- ")):
        span = span or site.bare(site.value)
        span = span[0], span[0] + len(site.at(span).rstrip(b"]"))
    word = site.at(span) if span else b""
    is_key = span is not None and site.text[span[1] : span[1] + 9].lstrip(b"\\\"'").startswith(b":")
    # In <name>password</name><type>text64</type> the elements are fields, not items.
    tags = compiled(rb"[\w:]+(?=>)").findall(site.separator)
    fits = could_be_password(word) if site.name.startswith(b"-") else is_random(word, 10) or has_symbols(word)
    return span if fits and not is_key and len(set(tags)) <= 1 else None


def block(site: Site) -> Found:
    """Finds the secret in a YAML block scalar."""
    lines = compiled(rb"[^\s\\]++(?:(?:\r?\n|\\n)[ \t]++[\w+/=-]{16,}+(?![^\r\n\\]))*+").match(site.text, site.value)
    return site.literal(lines.span()) if lines and site.strong and not lines[0].startswith(b"-----") else None


def stated(site: Site) -> Found:
    """Finds a secret in prose, where it must stand out from the sentence: by quotes, by its shape, or by ending it."""
    if span := site.quoted():
        return site.literal(span) if site.separator.strip() or site.name.isupper() else argument(site)
    start, end = site.bare(site.value)
    word = site.text[start:end].removesuffix(b".").removesuffix(b")").removesuffix(b"?")
    span = start, start + len(word)
    if values.is_placeholder(word) or compiled(rb"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?").fullmatch(word):
        return None
    if (
        site.separator.isspace()
        and site.name == b"password"
        and compiled(rb"\b(?:login|machine)\s+\S+\s+$").search(site.before)
    ):
        return span  # netrc
    in_table = site.separator.isspace() and site.separator != b" " and site.before.endswith(b"\n")
    if (in_table and compiled(rb"[0-9a-f]{12,}").fullmatch(word)) or site.name.lower() == b"session":
        return None  # as likely a digest or an id; a table's heading tells
    is_subcommand = (
        site.name == b"secret" and site.separator == b" " and b" -" in site.before[-40:] + site.rest_of_line(end)
    )
    if is_subcommand and not values.is_noise(word):
        return None
    if not site.strong:
        mere_id = site.separator.isspace() and len(word) == 36 and word.count(b"-") == 4
        return site.keep_if(span, values.looks_random(word, 12) and b"(" not in word and not mere_id)
    if (
        values.looks_random(word, 6)
        and word[:1] not in b"([<{"
        and not compiled(rb"\d+-[a-z]+$|[A-Za-z_.]+\(").match(word)
    ):
        return site.keep_if(span, True)
    if b" is" not in site.separator and b" was" not in site.separator:
        return None
    if word.isdigit() or values.is_wordy(word) or compiled(rb"\w[!@#$%^&*]+\w").search(word):
        return site.keep_if(span, len(word) >= 4 and site.rest_of_line(end)[1:5] not in (b"char", b"byte", b"bits"))
    ends_sentence = span[1] < end or site.rest_of_line(end)[:1] in (b"", b",", b";")
    described = word.lower() in values.COMMON or word.endswith((b"ed", b"ing", b"ly", b"ble", b"ive", b"al", b"en"))
    plain = word.replace(b"-", b"").isalpha() and len(word) >= 5
    return site.keep_if(span, b"pass" in site.name.lower() and plain and ends_sentence and not described)
