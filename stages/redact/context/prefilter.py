"""Cheap checks for leads: the offsets at which one of the costly readers of `surroundings` may find a secret.

The checks use no regular expression, so that a hook which finds no lead need not load `re`.
"""

from __future__ import annotations

from membrick.stages.redact import signs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.clues.names import Mention

# Fields that hold a value's type, and fields that hold its name.
TYPE_KEYS = (b"type", b"kind", b"visibility", b"purpose", b"class", b"format", b"sensitivity")
NAME_KEYS = tuple(
    b"name key id label title variable var field param parameter env setting property option path "
    b"k attr attribute".split()
)
# A command stores a secret if it has a word of each.
STORES = frozenset(b"set put create add update write store insert patch edit rotate encrypt change reset new".split())
SECRETS = frozenset(
    b"secret secrets securestring sensitive password passwd credential credentials creds keyring vault pass gopass "
    b"credstash secretsmanager masked".split()
)
_TRUE = (b":true", b":yes", b":on", b":1")
_LISTS_OTHERS = (b"sensitive_attributes", b"sensitive_values", b"sensitive:{", b"sensitive:\n")
_CELL_ENDS = (
    b"|",
    b" |",
    b"\t",
    b"\\t",
    b"  ",
    b",",
    b";",
    b" \xe2",
    b"\xe2",
    b" \\u",
    b"\n",
    b"\r",
    b"\\n",
    b"\\r",
    b":",
)
_COLONS = bytes.maketrans(b"=>", b"::")
_WORDS = bytes.maketrans(b"\"'`:=_-,;|()[]\\", b" " * 15)
_CELLS = bytes.maketrans(b"\"'`,;|\\:<>=\xe2", b" " * 12)
_GLANCE_BYTES = 48
_LINE_REACH_BYTES = 400  # bytes on each side of a sign that count as its line
_VALUE_REACH_BYTES = 1200  # bytes beside a name in which its value is looked for


def find_places_to_read(
    window: bytes, lower: bytes, seen: set[bytes], named: list[Mention]
) -> Iterator[tuple[str, int]]:
    """Yield (detector name, offset) for each place in the text `window` where a slow secret detector should run.

    The detector is "records", "tables", "commands", "sentences" or "webhooks". `lower` is the window in lower case,
    `seen` holds the redaction keywords found in it, and `named` its credential-like names.
    """
    for at in _offsets_of_signs(lower, seen, signs.OF_MARKS):
        if _may_declare_secret(lower, at):
            yield "records", at
    table_end = 0
    for start, end, _ in named:
        if _labels_a_record(window, lower, start, end):
            yield "records", start
        if start >= table_end and _ends_a_cell(lower, start, end):
            table_end = end + _VALUE_REACH_BYTES // 2
            if _has_possible_password(window[end : end + _VALUE_REACH_BYTES]):
                yield "tables", start
    for reader, group, fits in _BY_LINE:
        done = 0
        for at in sorted(_offsets_of_signs(lower, seen, group)):
            if at >= done:
                start, done = _line_around(lower, at)
                if fits(window[start:done]):
                    yield reader, at


def _offsets_of_signs(lower: bytes, seen: set[bytes], group: tuple[bytes, ...]) -> Iterator[int]:
    """Yield each offset in the text `lower` of a keyword that is in both `group` and `seen` (those known to occur)."""
    for sign in seen.intersection(group):
        at = lower.find(sign)
        while at >= 0:
            yield at
            at = lower.find(sign, at + len(sign))


def _line_around(lower: bytes, at: int) -> tuple[int, int]:
    """Return the start and end of the line at offset `at`, at most `_LINE_REACH_BYTES` away on each side.

    If the line is part of a multi-line command or list, return that maximum range instead.
    """
    first = max(0, at - _LINE_REACH_BYTES)
    last = at + _LINE_REACH_BYTES
    start = max(first, lower.rfind(b"\n", first, at))
    end = lower.find(b"\n", at, last)
    line = lower[start : last if end < 0 else end].strip()
    is_continued = line.endswith((b"\\", b'",')) or line.startswith((b"-", b'"'))
    return (first, last) if is_continued else (start, last if end < 0 else end)


def _squeezed(text: bytes) -> bytes:
    """Remove quotes, backslashes and spaces, and turn `=`, `>` and `=>` into `:`, so `"key" = "v"` becomes `key:v`."""
    return text.replace(b"\\n", b"\n").translate(_COLONS, b"\"'\\ \r").replace(b"::", b":")


def _may_declare_secret(lower: bytes, at: int) -> bool:
    """Return whether the word at offset `at` may declare a record secret, as in `secret: true` or `type: secret`."""
    after = _squeezed(lower[at : at + _GLANCE_BYTES])
    if after[after.find(b":", 0, 24) :].startswith(_TRUE) or after.startswith(_LISTS_OTHERS):
        return True
    before = _squeezed(lower[max(0, at - _GLANCE_BYTES) : at])
    return before.endswith(b":") and before[:-1].endswith(TYPE_KEYS)


def _labels_a_record(window: bytes, lower: bytes, start: int, end: int) -> bool:
    """Return True if the credential-like name at `start:end` labels structured data near a possible password.

    The name may be a list's key (`passwords: [...]`) or the value of a naming field (`name: DB_PASSWORD`).
    """
    after = _squeezed(lower[end : end + _GLANCE_BYTES])
    if after.startswith((b":[", b":\n-")):
        return signs.has_mixed_word(lower[end : end + _LINE_REACH_BYTES])
    key, _, between = _squeezed(lower[max(0, start - _GLANCE_BYTES) : start]).rpartition(b"\n")[2].rpartition(b":")
    if not key.endswith(NAME_KEYS) or b"," in between:
        return False
    return _has_possible_password(window[max(0, start - _VALUE_REACH_BYTES) : end + _VALUE_REACH_BYTES])


def _ends_a_cell(lower: bytes, start: int, end: int) -> bool:
    """Return True if the text after the credential-like name at `start:end` suggests that the name is in a table.

    `lower` is the text being searched, in lower case.
    """
    after = lower[end : end + _GLANCE_BYTES].removeprefix(b'\\"').lstrip(b'"`')
    if after.startswith((b": ", b":\n", b":=", b";\n", b",\n")):
        return False  # code or prose
    if after.startswith((*_CELL_ENDS, b"</t")) and not after.startswith(b", "):
        return True
    # A heading with single spaces, or with more words in this cell, is a line of mere words.
    line = lower[slice(*_line_around(lower, start))].replace(b"\\n", b"\n")
    return after[:1] in b" ," and len(line) < 80 and line.translate(None, b" \t\r\n_,;|:").isalpha()


def _has_possible_password(text: bytes) -> bool:
    """Return whether some word of a text could be a password."""
    if not signs.has_mixed_word(text):
        return False
    suspects = [
        word.lstrip(b"-")
        for word in set(text.translate(_CELLS).split())
        if len(word) >= 6 and signs.has_mixed_word(word)
    ]
    if not suspects:
        return False
    from membrick.stages.redact.clues.shapes import could_be_password

    return any(map(could_be_password, suspects))


def _may_store_secret(line: bytes) -> bool:
    """Return True if a line may be a command that stores or accepts a secret, such as `gh secret set`."""
    words = set(line.lower().translate(_WORDS).split())
    takes_one = b"unseal" in words or (b"|" in line and b"passw" in line)
    return takes_one or (not words.isdisjoint(STORES) and not words.isdisjoint(SECRETS))


def _may_log_in(line: bytes) -> bool:
    """Return True if a line may pass a password to a command.

    That is, it names a program such as `zip`, pipes text into a command, or has a password-like word.
    """
    is_fed = (b"|" in line or b"<<<" in line) and any(map(line.__contains__, signs.OF_PIPING))
    names_program = any(map(line.__contains__, (b"zip", b"ldap", b"7z", b"rar ", *signs.OF_PROGRAMS)))
    return is_fed or names_program or _has_possible_password(line)


_BY_LINE = (
    ("commands", signs.OF_STORING, _may_store_secret),
    ("commands", signs.OF_LOGINS, _may_log_in),
    ("sentences", signs.OF_SENTENCES, _has_possible_password),
    ("webhooks", (signs.HOOK,), lambda line: b"://" in line and signs.has_mixed_word(line)),
)
