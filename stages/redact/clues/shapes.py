"""Whether a word looks like a secret, for where its surroundings say that one may stand."""

from __future__ import annotations

import re

from membrick.stages.redact.clues import names, values
from membrick.stages.text import DIGITS, has_digit

UUID = re.compile(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
HEX = re.compile(rb"(?:0x)?[0-9a-fA-F]+")
_PARTS = re.compile(rb"[A-Za-z0-9]+")
_PLAIN_PART = re.compile(rb"(?:[a-z]{0,15}|[A-Z]{1,15}|[A-Z]?[a-z]{2,15}(?:[A-Z][a-z]{2,15}){0,6})\d{0,4}|\d+")
_SYLLABLES = re.compile(rb"[A-Z][a-z]{2,}|[a-z]{3,}")
_UNSPEAKABLE = re.compile(rb"(?i)^[^aeiouy]+$|[^aeiouy]{5}|q[^u]|[jvwxz][^aeiouy][^aeiouy]")
_TOKEN = re.compile(rb"[\w+/.~%:-]+=*")
_SYMBOL_INSIDE = re.compile(rb"\w[!#$%^&*?@]+\w|\d[!#$%^&*?@]+$|^[!#^&*?]+\w*\d")
_NO_SECRET = re.compile(
    rb"""(?x) -.* | .*\s.* | .*://.* | arn:.* | .*\$[{(].* | .*\{\{.* | .*\[REDACTED:.*
    | \d{4}-\d\d-\d\d.* | \d\d?:\d\d.*                   # a time
    | [\w.+-]+@[\w.-]+\.[a-z]{2,}(?::.*)?                # an address
    | [\w.:&*]*[(\[<].*[)\]>][,;:]? | [\w.]*[(\[{]       # code
    | @?[a-z0-9_./~-]*\.[a-z]{1,5}                       # a file or a host
    | v?\d+(?:\.\d+)+.* | \d{1,4}[a-z]{1,3}(?:\d\d?[a-z]){0,2}  # a version or an amount
    """,
    re.DOTALL,
)
# Names of methods and types, which are a word and digits just as a weak password is.
_TECHNICAL = re.compile(
    rb"(?i)(?:sha|md|base|argon|pbkdf|oauth|auth|aes|rsa|utf|u?int|float|varchar|n?char|bytes|string|python|ipv|tls|ssl|"
    rb"http|saml|fido|x|ed|hs|rs|es|pkcs|iso|rfc|office|windows|route|ubuntu|chacha|postgres|mysql|sqlite)v?\d+[a-z]{0,3}\d?"
)
_SHORTEST_PASSWORD_BYTES = 6
_WORDY_SHARE = 0.7
_LEAST_NOISE_BYTES = 8
_SHORTEST_SESSION_BYTES = 24  # shorter ones are ids, which logs print freely


def reads_as_words(value: bytes) -> bool:
    """Return whether most of a value can be pronounced, as `verifyOAuth2Callback` can."""
    spoken = sum(len(word) for word in _SYLLABLES.findall(value) if not _UNSPEAKABLE.search(word))
    return spoken >= _WORDY_SHARE * sum(map(len, _PARTS.findall(value)))


def is_random(value: bytes, minimum: int) -> bool:
    """Return whether a value has at least `minimum` bytes and looks machine-made: hex, a UUID, base64 and the like."""
    if len(value) < minimum or not _TOKEN.fullmatch(value) or _is_plainly_no_secret(value):
        return False
    if HEX.fullmatch(value) or UUID.fullmatch(value):
        return has_digit(value) and values.has_letter(value)
    noise = sum(len(part) for part in _PARTS.findall(value) if not _PLAIN_PART.fullmatch(part))
    is_varied = has_digit(value) or (len(value) >= 16 and not value.islower())
    return noise >= _LEAST_NOISE_BYTES and is_varied and not reads_as_words(value)


def has_symbols(value: bytes) -> bool:
    """Return whether a value looks like a password made for a site that demands a symbol, such as `!` or `#`."""
    return len(value) >= 8 and bool(_SYMBOL_INSIDE.search(value)) and could_be_password(value)


def could_be_password(value: bytes) -> bool:
    """Return whether a value could be a password: not short, nor a word, a number, a name, a path, a time or code."""
    if len(value) < _SHORTEST_PASSWORD_BYTES or not values.has_letter(value) or _is_plainly_no_secret(value):
        return False
    if _SYMBOL_INSIDE.search(value) or is_random(value, 8):
        return True
    parts = _PARTS.findall(value)
    if len(parts) == 1:
        return has_digit(value)
    if all(map(_PLAIN_PART.fullmatch, parts)):  # Blue-Falcon-92, but not shop-eu1 or Mail:Relay2
        return value.istitle() and value[-2:].isdigit() and not set(value) & set(b"/:=")
    if value.islower() and len(parts) >= 3 and parts[0].isalpha():  # a generated name, such as web-tls-7x9k2
        return False
    return has_digit(value) and any(len(part) > 4 and not _PLAIN_PART.fullmatch(part) for part in parts)


def is_secret_under(name: bytes, value: bytes) -> bool:
    """Return True if `value` is a secret in a field called `name`. A vaguer name needs a more random-looking value."""
    strength = names.strength(name)
    if strength == names.STRONG:
        return could_be_password(value)
    if not strength:
        return False
    if names.is_session(name):
        return is_random(value, _SHORTEST_SESSION_BYTES) and not UUID.search(value)
    if name.lower().endswith(b"id"):  # it may as well be the secret's name
        return is_random(value, 16)
    user, _, password = value.partition(b":")
    if password and values.is_identifier(user.rstrip(DIGITS).replace(b"-", b"")) and could_be_password(password):
        return True
    return values.is_noise(value) or is_random(value, 10) or has_symbols(value)


def _is_plainly_no_secret(value: bytes) -> bool:
    """Return whether a value is plainly no secret: a placeholder, URL, time, file, version, code or technical term."""
    if value[:1] == b"-" and value[1:2] != b"-" and len(value) >= 20:  # base64 for URLs may start so
        value = value[1:]
    return values.is_placeholder(value) or bool(_NO_SECRET.fullmatch(value[:400]) or _TECHNICAL.fullmatch(value))
