"""Telling a secret from a placeholder, a word or a piece of code."""

from __future__ import annotations

from membrick.stages.redact.span import MARKER
from membrick.stages.text import DIGITS, LETTERS, has_digit

# Parts of patterns, for what can stand before a value.
ITEM = rb"(?:\n|\\n) {0,20}- "  # the next word of a command that came as a JSON list
BREAK = rb"(?:\s|\\{1,4}[nrt]|\d{1,6}(?:\t|\xe2\x86\x92)){0,80}+"  # with the next line's number
VALUE_KEY = rb""",?%s[\\"']{0,9}[vV]alue[\\"']{0,9} ?[:=]""" % BREAK

_CREDENTIAL_WORDS = (b"pass", b"pwd", b"secret", b"token", b"key", b"credential", b"auth")
_TEMPLATE_STARTS = (b"${", b"$(", b"{{", b"#{", b"%(", b"<%")
_REFERENCE_STARTS = (MARKER.lower(), *_TEMPLATE_STARTS, b"http://", b"https://", b"op://", b"file://", b"fileb://")


def _words(text: bytes) -> frozenset[bytes]:
    """Return the set of the words in a space-separated list."""
    return frozenset(text.split())


_NO_VALUE = _words(
    b"none null nil undefined true false yes no on off str string bytes int bool boolean any text object unknown "
    b"optional required changeme change_me change-me placeholder redacted hidden masked todo tbd example unset empty "
    b"include omit same-origin inherit read write n/a await new not lambda base64 md5 sha1 sha256 sha512 bcrypt argon2 "
    b"argon2id pbkdf2"
)
GRAMMAR = _words(
    b"a an the this that these it its is are was be if when to for of in on at by from with and or but as no not "
    b"must should can will may has have your my our their"
)
COMMON = GRAMMAR | _words(
    b"never now still also only just too very use used new old same wrong right correct incorrect invalid valid weak "
    b"strong long short blank missing set sent kept stored safe secure insecure fine good bad here there private "
    b"public plain plaintext visible unknown unusable usable null reset given shown known present absent mandatory "
    b"different case sensitive available unavailable unique what"
)


def has_letter(value: bytes) -> bool:
    """Return whether a value has an ASCII letter."""
    return value.translate(None, LETTERS) != value


def has_both_cases(value: bytes) -> bool:
    """Return whether a value has both upper-case and lower-case letters."""
    return value not in (value.lower(), value.upper())


def names_a_credential(value: bytes) -> bool:
    """Return whether a text contains a word such as "pass", "token" or "key", even inside a longer word."""
    lower = value.lower()
    return any(word in lower for word in _CREDENTIAL_WORDS)


def is_wordy(value: bytes) -> bool:
    """Return whether a value is three or more words joined by punctuation, as `learn-compatible-estimator` is."""
    parts = value.replace(b"_", b" ").replace(b"-", b" ").replace(b".", b" ").replace(b"/", b" ").split()
    return len(parts) >= 3 and all(_is_word(part) for part in parts)


def _is_word(part: bytes) -> bool:
    """Return True if `part` is a word of up to 15 letters, up to four digits, or both: `oauth`, `2024`, `oauth2`."""
    stem = part.rstrip(DIGITS)
    plain = stem.isalpha() and (stem.islower() or stem.isupper() or stem.istitle())
    return len(part) - len(stem) <= 4 and len(stem) <= 15 and (plain or not stem)


def is_identifier(value: bytes) -> bool:
    """Return whether a value looks like a name in code: letters, `_` and `.`, with digits only at its end."""
    return bool(value) and not value.rstrip(DIGITS).translate(None, LETTERS + b"_.") and not value[:1].isdigit()


def is_placeholder(value: bytes) -> bool:
    """Return whether a value only stands in for a secret, as `xxx`, `$TOKEN` or a path does."""
    lower = value.strip().lower()
    if len(lower) < 3 or lower in _NO_VALUE or not lower.strip(b"x*.#-_?\xe2\x80\xa2\xa6"):
        return True
    if lower.startswith(_REFERENCE_STARTS):
        return True
    if lower[:1] + lower[-1:] in (b"<>", b"{}", b"[]", b"%%") and not has_digit(lower):
        return True
    if lower[:1] == b"$" and (value[1:].isupper() or not has_digit(lower)) and is_identifier(value[1:]):
        return True
    if lower.startswith((b"your", b"<your", b"insert", b"replace", b"enter ")) and not has_digit(lower):
        return True
    if lower.startswith((b"/", b"./", b"../", b"~/")) and (value.islower() or is_wordy(value)):
        return True
    release = lower.lstrip(b"^~<>=").partition(b"-")[0]
    is_version = release.count(b".") == 2 and release.replace(b".", b"").isdigit()
    if is_version or lower.startswith((b"/users/", b"/home/")):
        return True
    return lower.endswith((b"...", b"-here", b"_here")) or lower in (b"password", b"passwd", b"secret", b"token")


def looks_random(value: bytes, minimum: int = 8) -> bool:
    """Return True if a value could be machine-made: it mixes letters and digits, or is 20 or more letters.

    It must also have at least `minimum` bytes, and be neither spaced nor a series of words such as `red-fox-runs`.
    """
    if len(value) < minimum or b" " in value or is_wordy(value) or not has_letter(value):
        return False
    return has_digit(value) or (len(value) >= 20 and value.isalpha())


def is_noise(value: bytes) -> bool:
    """Return whether a value looks random by a strict test, which suits text where code or prose could stand too.

    It needs 10 bytes or more, a digit before its end, and no punctuation of a path, a sentence or a call.
    """
    return looks_random(value, 10) and has_digit(value.rstrip(DIGITS)) and not set(value) & set(b"/.:()[]{}<>")


def is_secret_literal(value: bytes, *, strong: bool) -> bool:
    """Return True if a literal value (data, not code) is a secret.

    `strong` means that its name is unambiguous, as `password` is. Otherwise the value must be long or look random.
    """
    if is_placeholder(value):
        return False
    if strong:
        return len(value.split()) == 1 or has_digit(value) or not _is_sentence(value)
    name_like = is_identifier(value) and (b"_" in value or b"." in value) and not has_digit(value)
    return not name_like and (looks_random(value) or (len(value) >= 12 and b" " not in value and has_letter(value)))


def _is_sentence(value: bytes) -> bool:
    """Return whether a value of several words is a label or a message, as opposed to a passphrase."""
    words = value.lower().split()
    everyday = sum(word in COMMON or word in _NO_VALUE for word in words)
    about_itself = any(word.startswith(_CREDENTIAL_WORDS) for word in words)
    return about_itself or everyday >= 2 or (value[:1].isupper() and not GRAMMAR.isdisjoint(words))
