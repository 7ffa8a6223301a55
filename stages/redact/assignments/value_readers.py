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
_EXPRESSION_GOES_ON = (b" if ", b" or ", b" and ", b" + ", b" % ", b";")
_UNITS_OF_LENGTH = (b"char", b"byte", b"bits")
_ADJECTIVE_ENDINGS = (b"ed", b"ing", b"ly", b"ble", b"ive", b"al", b"en")
_NAME_SERVICES = frozenset(b"files compat systemd sss ldap nis nisplus db winbind cache mymachines altfiles".split())
_REDIS_SECRETS = (b"requirepass", b"masterauth")
_DATE = rb"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?"
_BARE_REACH_BYTES = 512  # a bare value is judged by this much of it
_MAY_BE_CUT_BYTES = 500  # one this long may go on past that reach
_LONGEST_STRING_BYTES = 16384
_MOST_ESCAPED_QUOTES = 64


class Site:
    """A credential-like name in a text, the separator after it, and the offset `value` at which its value would begin.

    `strong` says that the name clearly announces a secret, as `password` does and `token` does not.
    """

    def __init__(self, text: bytes, start: int, end: int, value: int, *, strong: bool) -> None:
        """Record a credential-like name at `start:end`, the 200 bytes before it, and the separator before its value.

        `value` is the offset at which the value starts. `strong` means an unambiguous name, such as `password`.
        """
        self.text = text
        self.name = text[start:end]
        self.before = text[max(0, start - 200) : start]
        self.separator = text[end:value]
        self.value = value
        self.strong = strong

    @property
    def line_before(self) -> bytes:
        """Return the text that stands before the name on its line."""
        return self.before.rpartition(b"\n")[2]

    def quoted(self) -> Found:
        """Return the span inside the quotes of the value; None if the value does not start with a quote.

        Inside nested JSON the quotes carry backslashes. A string that never closes is read as an unquoted value.
        """
        head = self.text[self.value : self.value + 24]
        prefix = 1 if head[:1] in (b"b", b"r", b"u", b"f") else 0
        slashes = len(head) - prefix - len(head[prefix:].lstrip(b"\\"))
        mark = head[prefix + slashes : prefix + slashes + 1]
        if not mark or mark not in b"\"'`":
            return None
        quote = mark * 3 if head.startswith(mark * 3, prefix) else b"\\" * slashes + mark
        start = end = self.value + prefix + len(quote)
        is_in_string = (self.line_before + self.separator).count(quote) % 2
        if is_in_string and self.text[start : start + 1] in b",) +":
            return start, start  # this quote closes a string that holds the name, as in input("Password: ")
        for _ in range(_MOST_ESCAPED_QUOTES):
            end = self.text.find(quote, end, start + _LONGEST_STRING_BYTES)
            if end < 0 or (quote != mark * 3 and b"\n" in self.text[start:end]):
                break
            if self.text[end - 1 : end] != b"\\" or (not slashes and self.text[end - 2 : end] == b"\\\\"):
                return start, end
            end += 1
        return self.bare(start)  # cut short

    def bare(self, start: int) -> tuple[int, int]:
        """Return the span of the unquoted value that begins at offset `start`, reading `_BARE_REACH_BYTES` at most."""
        found = compiled(_BARE).match(self.text, start, start + _BARE_REACH_BYTES)
        word = found[0] if found else b""
        if self.before[-1:] in (b"?", b"&"):
            word = word.partition(b"&")[0]
        if b"=" in word.rstrip(b"=") and (next_pair := compiled(rb"[;&,][A-Za-z_]{2,30}+=").search(word)):
            word = word[: next_pair.start()]
        elif b";" in word and self.before[-1:] == b";":
            word = word.rpartition(b";")[0]
        return start, start + len(word.partition(b"</")[0].rstrip(b",;"))

    def at(self, span: tuple[int, int]) -> bytes:
        """Return the bytes of the text between a span's start and end."""
        return self.text[span[0] : span[1]]

    def rest_of_line(self, start: int) -> bytes:
        """Return the text from offset `start` to the next line break, real or escaped, and 120 bytes at most."""
        return self.text[start : start + 120].partition(b"\n")[0].partition(b"\\n")[0].rstrip()

    def keep_if(self, span: tuple[int, int], wanted: bool) -> Found:
        """Return an unquoted value's span if `wanted`, else None.

        `bare` reads only the start of a very long value, so such a span is extended to the value's real end.
        """
        if not wanted:
            return None
        start, end = span
        if end - start >= _MAY_BE_CUT_BYTES and (whole := compiled(_BARE).match(self.text, end)):
            return start, whole.end()
        return span

    def literal(self, span: tuple[int, int]) -> Found:
        """Return `span` if the value there is a secret, else None.

        A placeholder is never one. After an ambiguous name such as `token`, the value must be long or look random.
        """
        return span if values.is_secret_literal(self.at(span), strong=self.strong) else None


def read_assignment(site: Site) -> Found:
    """Return the span of the secret in `name = value` or `name: value`; None for code, prose or a placeholder."""
    if span := site.quoted():
        return site.literal(span)
    start, end = site.bare(site.value)
    whole = site.text[start:end]
    if _is_template(whole) or _is_part_of_a_name(site, whole) or _is_name_service(site, whole):
        return None
    word = _without_outer_brackets(site, whole)
    rest = whole[len(word) :] + site.rest_of_line(end)
    end = start + len(word)
    if not values.is_secret_literal(word, strong=site.strong) or _is_code(site, word, rest):
        return None
    if _starts_several_words(site, word, rest):
        if _could_be_passphrase(site, word + rest):
            return None if _is_docstring(word, rest) else (start, end + len(rest))
        if _is_message(site, rest):
            return None
    if word.rstrip(b".").lower() in values.COMMON:
        return None
    return site.keep_if((start, end), site.strong or values.looks_random(word))


def _is_template(word: bytes) -> bool:
    """Return whether a word opens a template such as `${`, or a placeholder or a structure in brackets."""
    opens_bracket = word[:1] in b"<[{(" and not has_digit(word)
    return opens_bracket or word.startswith((b"{{", b"${", b"$("))


def _is_part_of_a_name(site: Site, word: bytes) -> bool:
    """Return True if `name:word` is a subcommand such as `secret:create` or part of an AWS ARN, not an assignment."""
    if site.separator != b":":
        return False
    return word in _SUBCOMMANDS or bool(compiled(rb"arn:[\w:-]+:\Z").search(site.before))


def _is_name_service(site: Site, word: bytes) -> bool:
    """Return whether the name and `word` are nsswitch.conf's `passwd: files`, which says where accounts are kept."""
    return site.name == b"passwd" and site.separator.startswith(b":") and word in _NAME_SERVICES


def _without_outer_brackets(site: Site, word: bytes) -> bytes:
    """Strip the surrounding code's closing brackets from a value: in `f(token=abc)`, `abc)` gives `abc`."""
    inner = word.rstrip(b")]}:")
    opened_before = _opens_a_bracket(site.before) or word.endswith(b"):")
    return inner if opened_before and not _opens_a_bracket(inner) else word


def _opens_a_bracket(text: bytes) -> bool:
    """Return whether a text contains `(`, `[` or `{`."""
    return text.translate(None, b"([{") != text


def _starts_several_words(site: Site, word: bytes, rest: bytes) -> bool:
    """Return True if the value after `name:` starts with an alphabetic `word` and has more words in `rest`."""
    goes_on = rest[:1] == b" " and rest[1:2].isalnum()
    return goes_on and b":" in site.separator and word.rstrip(b".").isalpha()


def _could_be_passphrase(site: Site, words: bytes) -> bool:
    """Return True if the value has three or more words, and an unambiguous name such as `password` starts its line."""
    return site.strong and not site.line_before.strip() and len(words.split()) >= 3


def _is_docstring(word: bytes, rest: bytes) -> bool:
    """Return whether a value's first `word` and the `rest` describe a parameter, as in `password: The one to use`."""
    has_grammar = not values.GRAMMAR.isdisjoint((word + rest).lower().split())
    return has_grammar or word.istitle() or values.names_a_credential(rest)


def _is_message(site: Site, rest: bytes) -> bool:
    """Return whether a line talks about a credential or its file, as `cannot read token: access denied` does.

    `rest` is what follows the value's first word on the line.
    """
    line = site.line_before.lower()
    reports_error = any(sign in line for sign in _ERROR_SIGNS)
    return reports_error or line.endswith(b"/") or values.names_a_credential(rest)


def _is_code(site: Site, word: bytes, rest: bytes) -> bool:
    """Return whether the unquoted value `word`, with the `rest` of its line, is an expression and not the secret."""
    is_generic_type = word.endswith(b">") and b"<" in word
    head = _leading_name(word.partition(b"<")[0] if is_generic_type else word)
    if not _is_a_programmers_name(head):
        return False
    if is_generic_type or site.name.startswith((b"self.", b"this.")):
        return True
    if b"(" in word or b"[" in word:
        return _is_call_or_index(site, word, rest)
    if _is_known_variable(site, head, rest):
        return True
    if has_digit(head) and b"." not in head:
        return head.rstrip(DIGITS).lower() == site.name.rstrip(DIGITS).lower()  # as in `password1 = password2`
    return _is_used_as_variable(site, head, rest)


def _leading_name(expression: bytes) -> bytes:
    """Return the name that an expression starts with, with a dot in place of `::`, `->` and `?.`."""
    head = expression.partition(b"(")[0].partition(b"[")[0].lstrip(b"&*@!:")
    head = head.replace(b"::", b".").replace(b"->", b".").replace(b"?.", b".")
    return head.removesuffix(b"!") if b"." in head else head


def _is_a_programmers_name(head: bytes) -> bool:
    """Return True if `head`, the start of an expression, is an identifier or a dotted path of lower-case words."""
    if values.is_identifier(head):
        return True
    return b"." in head and head.islower() and values.is_wordy(head)


def _is_call_or_index(site: Site, word: bytes, rest: bytes) -> bool:
    """Return whether the brackets in the value `word` make a call or a subscript, given the `rest` of its line."""
    if site.separator == b"=" and compiled(rb"[)\]][A-Za-z0-9]").search(word):
        return False  # no expression goes on like that
    is_closed = b")" in word + rest or b"]" in word + rest
    return is_closed or word[-1:] in b"(["


def _is_known_variable(site: Site, head: bytes, rest: bytes) -> bool:
    """Return True if `head`, the identifier assigned to a credential-like name, is clearly a variable.

    Examples: `password = self.pw`, `password=password` and `password = pw = x`. `rest` is the remainder of the line.
    """
    repeats_name = head == site.name.rpartition(b".")[2]
    return repeats_name or head.startswith(_CODE_ROOTS) or rest.startswith(b" = ")


def _is_used_as_variable(site: Site, head: bytes, rest: bytes) -> bool:
    """Return True if `head`, the identifier assigned to a credential-like name, is used as a variable would be.

    Examples: `f(password=pw)` and `password = user_input`. `rest` is the remainder of the line.
    """
    is_argument = rest[:1] in (b",", b")")
    is_environment = site.name.isupper() and site.separator == b"="
    if is_environment and not is_argument:
        return False  # an environment variable holds data
    is_one_word = head.islower() or head.istitle()
    is_compound = b"_" in head or b"." in head or not is_one_word
    is_run_of_letters = is_compound and len(head) >= 16 and head.isalpha()
    if is_run_of_letters and not values.names_a_credential(head):
        return False
    is_spaced = site.separator.endswith(b"= ")
    if is_argument or (is_spaced and rest.startswith(_EXPRESSION_GOES_ON)):
        return True
    return is_compound and (is_spaced or values.names_a_credential(head))


def read_url_parameter(site: Site) -> Found:
    """Return the span of the secret in a URL's `?name=value`; None outside a query, or for a placeholder."""
    if site.before[-1:] not in (b"?", b"&"):
        return None
    span = site.bare(site.value)
    return site.keep_if(span, not values.is_placeholder(site.at(span)))


def read_flag_value(site: Site) -> Found:
    """Return the span of the secret in `--name value`; None if the name is no flag, or the value is no secret."""
    if not site.name.startswith(b"-"):
        return None
    span = site.quoted() or site.bare(site.value)
    word = site.at(span)
    is_metavariable = word.isupper() and values.is_identifier(word)
    is_cmdlet = word[:1] == b"(" and word[1:].replace(b"-", b"").isalpha()
    if is_metavariable or is_cmdlet or _explains_a_flag(word) or _names_a_secret(site, word):
        return None
    return site.literal(span)


def _explains_a_flag(word: bytes) -> bool:
    """Return whether the word after a flag is another flag or belongs to a usage text, and so is not its value."""
    return word.startswith((b"-", b"<", b"[")) or word.lower() in (*values.COMMON, b"flag", b"option", b"argument")


def _names_a_secret(site: Site, word: bytes) -> bool:
    """Return whether the `word` after `--secret` is a secret's name, as in `--secret id=npmrc` or `set --secret x`."""
    is_being_set = b" set " in site.before[-20:] and word.isalpha()
    return site.name == b"--secret" and (is_being_set or word.startswith(b"id="))


def read_xml_element(site: Site) -> Found:
    """Return the span of the secret in `<name>value</name>`; None if the text is no secret, or is not on one line."""
    end = site.text.find(b"]]>" if site.separator.endswith(b"[") else b"</", site.value, site.value + 8192)
    inside = site.text[site.value : max(end, 0)].rstrip()
    return None if b"\n" in inside or b"><" in inside else site.literal((site.value, site.value + len(inside)))


def read_xml_entry(site: Site) -> Found:
    """Return the span of `x` in `<entry key="password">x</entry>` if it looks random, else None: most are labels."""
    is_key_attribute = site.before.removesuffix(b'"').rstrip(b"\\").endswith((b"key=", b"name="))
    span = read_xml_element(site) if is_key_attribute else None
    return span if span and values.looks_random(site.at(span)) else None


def read_lone_value(site: Site) -> Found:
    """Return the span of a random-looking value that has a line to itself or is a table's last cell, or else None.

    The test is strict, since code or prose could stand there as well.
    """
    span = site.quoted() or site.bare(site.value)
    alone = not values.has_letter(site.rest_of_line(span[1]))
    return span if alone and values.is_noise(site.at(span)) else None


def read_value_field(site: Site) -> Found:
    """Return the span of the secret in a `value` field that follows a `name` field; None if it is no secret."""
    return site.literal(site.quoted() or site.bare(site.value))


def read_call_argument(site: Site) -> Found:
    """Return the span of the quoted secret in a call such as `set("name", "value")`; None unless it looks random."""
    span = site.quoted()
    word = site.at(span) if span else b""
    is_field = b"," in site.separator and site.name.islower() and _is_field_name(word)
    is_another_name = is_field or values.names_a_credential(word[:8])
    return span if values.looks_random(word, 6) and not is_another_name else None


def _is_field_name(word: bytes) -> bool:
    """Return whether a word looks like the name of a form's or a table's field, as `first_name` or `address2` does."""
    return bool(compiled(rb"[a-z]+\d?(?:_[a-z]+\d?)+|(?:address|line|name|email|phone)\d|sha\d+[a-z]*").fullmatch(word))


def read_next_item(site: Site) -> Found:
    """Return the span of a secret in the list item after the name, or else None.

    The item may stand in quotes, after a dash or in an XML element of its own.
    """
    from membrick.stages.redact.clues.shapes import could_be_password, has_symbols, is_random

    span = read_xml_element(site) if site.separator.endswith(b">") else site.quoted()
    is_in_dashed_list = site.separator.endswith(b"- ") and site.before.endswith(b"- ")
    if is_in_dashed_list or site.name.startswith(b"--"):
        span = span or site.bare(site.value)
        span = span[0], span[0] + len(site.at(span).rstrip(b"]"))
    word = site.at(span) if span else b""
    is_key = span is not None and site.text[span[1] : span[1] + 9].lstrip(b"\\\"'").startswith(b":")
    # In <name>password</name><type>text64</type> the elements are fields, not items.
    tags = compiled(rb"[\w:]+(?=>)").findall(site.separator)
    fits = could_be_password(word) if site.name.startswith(b"-") else is_random(word, 10) or has_symbols(word)
    return span if fits and not is_key and len(set(tags)) <= 1 else None


def read_yaml_block(site: Site) -> Found:
    """Return the span of the secret in a YAML block scalar (`password: |`), or None.

    PEM blocks are skipped, and so are ambiguous names such as `token`.
    """
    lines = compiled(rb"[^\s\\]++(?:(?:\r?\n|\\n)[ \t]++[\w+/=-]{16,}+(?![^\r\n\\]))*+").match(site.text, site.value)
    return site.literal(lines.span()) if lines and site.strong and not lines[0].startswith(b"-----") else None


def read_default(site: Site) -> Found:
    """Return the span of a secret that is the default in a variable's, parameter's or option's declaration, or None."""
    if span := site.quoted():
        return site.literal(span)
    is_yaml = site.separator.startswith(b":") and b"{" not in site.separator
    return read_assignment(site) if is_yaml else None


def read_option_default(site: Site) -> Found:
    """Return the span of the secret in a call such as `add_argument("--password", default="x")`, or else None."""
    return read_default(site) if site.name.startswith(b"--") else None


def read_redis_reply(site: Site) -> Found:
    """Return the span of the secret after a setting such as `requirepass` in Redis's `CONFIG GET` output, or None.

    Lines may be numbered, as in `2) "x"`, or bare, since Redis numbers them only on a terminal.
    """
    if site.separator.endswith(b") "):
        is_name = compiled(rb'[13579]\) \\*"\Z').search(site.before)  # the even items are values
        span = site.quoted() if is_name else None
        return site.literal(span) if span else None
    starts_line = not site.line_before or site.before.endswith((b"\\n", b": ", b'"'))
    if not starts_line or site.name not in _REDIS_SECRETS:
        return None
    span = site.bare(site.value)
    is_alone = site.rest_of_line(span[1])[:1] in (b"", b'"', b"\\")
    return site.literal(span) if is_alone and site.at(span) not in _REDIS_SECRETS else None


def read_announced_password(site: Site) -> Found:
    """Return the span of `x` in a message such as "A temporary password is generated for root: x", or else None.

    Servers print such a sentence when they make their first password.
    """
    if not site.strong or b"pass" not in site.name.lower():
        return None
    from membrick.stages.redact.clues.shapes import has_symbols, is_random

    line = site.rest_of_line(site.value).partition(b"\\r")[0].removesuffix(b'"}')
    span = site.value, site.value + len(line)
    if b"generated" in site.separator and b"temporary" in site.line_before:  # MySQL's, which has any punctuation
        return None if b" " in line else site.literal(span)
    return span if is_random(line, 10) or has_symbols(line) else None


def read_prose(site: Site) -> Found:
    """Return the span of a secret that follows its name in prose, as in "the password is x", or else None.

    The secret must stand out from the sentence: by quotes, by its shape, or by ending it.
    """
    if span := site.quoted():
        return site.literal(span) if site.separator.strip() or site.name.isupper() else read_call_argument(site)
    start, end = site.bare(site.value)
    word = site.text[start:end].removesuffix(b".").removesuffix(b")").removesuffix(b"?")
    span = start, start + len(word)
    rest = site.rest_of_line(end)
    if values.is_placeholder(word) or compiled(_DATE).fullmatch(word):
        return None
    if _is_netrc(site):
        return span
    if _may_be_an_id(site, word) or _is_operand_of_subcommand(site, word, rest):
        return None
    if not site.strong:
        return site.keep_if(span, _stands_out_after_weak_name(site, word))
    if _stands_out(word):
        return site.keep_if(span, True)
    if b" is" not in site.separator and b" was" not in site.separator:
        return None
    if _is_no_single_word(word):
        return site.keep_if(span, len(word) >= 4 and rest[1:5] not in _UNITS_OF_LENGTH)
    ends_sentence = span[1] < end or rest[:1] in (b"", b",", b";")
    return site.keep_if(span, ends_sentence and b"pass" in site.name.lower() and _is_plain_noun(word))


def _is_netrc(site: Site) -> bool:
    """Return whether the name is the `password` of a .netrc entry, which follows `login NAME` or `machine NAME`."""
    if site.name != b"password" or not site.separator.isspace():
        return False
    return bool(compiled(rb"\b(?:login|machine)\s+\S+\s+$").search(site.before))


def _may_be_an_id(site: Site, word: bytes) -> bool:
    """Return True if `word` may be an id, not a secret: it follows "session", or is a hex hash in an aligned table.

    Tables are judged elsewhere, by the column's heading.
    """
    is_padded = site.separator.isspace() and site.separator != b" "
    starts_row = is_padded and site.before.endswith(b"\n")
    is_digest = starts_row and bool(compiled(rb"[0-9a-f]{12,}").fullmatch(word))
    return is_digest or site.name.lower() == b"session"


def _is_operand_of_subcommand(site: Site, word: bytes, rest: bytes) -> bool:
    """Return whether `word` is a secret's name in a command, as `web2` is in `kubectl get secret web2 -o yaml`."""
    has_options = b" -" in site.before[-40:] + rest
    is_subcommand = site.name == b"secret" and site.separator == b" " and has_options
    return is_subcommand and not values.is_noise(word)


def _stands_out_after_weak_name(site: Site, word: bytes) -> bool:
    """Return True if a word in prose looks random enough to be a secret after an ambiguous name such as `token`."""
    is_uuid = len(word) == 36 and word.count(b"-") == 4
    if is_uuid and site.separator.isspace():
        return False
    return values.looks_random(word, 12) and b"(" not in word


def _stands_out(word: bytes) -> bool:
    """Return True if a word looks random, unless it starts with a bracket or looks like `256-bit` or a call."""
    if not values.looks_random(word, 6) or word[:1] in b"([<{":
        return False
    return not compiled(rb"\d+-[a-z]+$|[A-Za-z_.]+\(").match(word)


def _is_no_single_word(word: bytes) -> bool:
    """Return True if a value is a number, joined words (`red-fox-runs`), or has a symbol inside (`p@ss`)."""
    return word.isdigit() or values.is_wordy(word) or bool(compiled(rb"\w[!@#$%^&*]+\w").search(word))


def _is_plain_noun(word: bytes) -> bool:
    """Return True if a word of 5 or more letters could be a password: not common, nor an adjective like `expired`."""
    describes = word.lower() in values.COMMON or word.endswith(_ADJECTIVE_ENDINGS)
    return len(word) >= 5 and word.replace(b"-", b"").isalpha() and not describes
