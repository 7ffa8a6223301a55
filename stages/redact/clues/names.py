"""Which names announce a credential: `DB_PASSWORD` and `apiKey` do, `max_tokens` and `secretary` do not."""

from __future__ import annotations

from membrick.stages.redact import signs
from membrick.stages.text import DIGITS, LETTERS, byte_mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    Mention = tuple[int, int, bytes]  # where a credential-like name starts and ends, and the name

# How much a name says. Under a FAINT one, such as PASSWORD_ADMIN or PASSWORD_RESET_PAGE, only noise is a secret.
NONE = 0
FAINT = 1
WEAK = 2
STRONG = 3

_STRONG_ENDS = tuple(
    b"password passwd passphrase passcode secret apikey secretkey accesskey privatekey authtoken accesstoken apitoken "
    b"requirepass storepass keypass sshpass dbpass pgpass rootpass masterauth".split()
)
_WEAK_WORDS = (b"auth", b"credential", b"credentials", b"passwords", b"secrets")
# A word that may follow the credential's own word, as in PASSWORD_PROD or SECRET_KEY_BASE.
_SUFFIXES = (
    b"prod production dev staging test live value b64 base base64 hex string plain old new confirmation data".split()
)
_STRONG_AFTER = {
    b"key": b"api secret private access signing encryption master license account auth app shared subscription".split(),
    b"token": b"api secret private access auth refresh bearer session oauth bot personal github gitlab slack".split(),
    b"pass": b"db database smtp mail ftp admin root user mysql pg redis proxy ssh auth".split(),
}
_WEAK_BEFORE_KEY = (b"client", b"tls", b"preshared")
_HARMLESS_BEFORE_ANY = b"no has is use show hide require forgot ask existing pull".split()
_HARMLESS_BEFORE = {
    b"key": b"public pub primary foreign sort cache partition row hash idempotency index lookup object s3 project gpg "
    b"host page next prev max min start end first last".split(),
    b"token": b"page next prev continuation pad eos bos unk sep cls mask max min start end stop cancel cancellation "
    b"first last single input output".split(),
    b"pass": b"first second last single next test tests num".split(),
}
_NAMES_ANOTHER_THING = b"id name hash digest sha file path url arn version prefix".split()
# Words with an everyday meaning too. They are FAINT wherever they stand in a name, unless it ends in a fact about them.
_HINTS = (
    b"salt,pepper,cred,creds,secret id,secretid,unseal key,unseal keys,recovery key,recovery code,backup code,hmac key,"
    b"session key,totp seed,otp seed,mfa seed,fa seed,wallet seed,totp key,sonar login,dsonar login".split(b",")
)
_FACTS = (*_NAMES_ANOTHER_THING, *b"accessor ttl uses rounds length size type dir at master minion".split())
_PROGRAMS = (b"htpasswd", b"chpasswd", b"smbpasswd", b"ldappasswd")
_NAME_MASK = byte_mask(LETTERS + DIGITS + b"_-.")
_LONGEST_NAME_BYTES = 80
_HALVES = frozenset(b"key token pass pw seed recovery backup".split())  # as of "API key" or "recovery code"
_SECOND_HALVES = (b" id", b" code")
_NOISE_REACH_BYTES = 120
_BACKSLASH = ord("\\")
_SPACE = ord(" ")
_MOST_CACHED_NAMES = 10_000
_strength_cache: dict[bytes, int] = {}


def mentions(window: bytes, lower: bytes, seen: set[bytes]) -> list[Mention]:
    """Return (start, end, name) for each credential-like name in the text `window`, in order.

    `lower` is the window in lower case, and `seen` holds the redaction keywords found in it. A name that is seldom a
    secret's, such as "salt", counts only if something near it looks like a secret.
    """
    return sorted({mention for _, mention in _find_names(window, lower, seen) if _is_worth_reading(lower, mention)})


def lines_with_names(window: bytes, lower: bytes, seen: set[bytes]) -> list[tuple[bytes, tuple[int, int]]]:
    """Return (keyword, (line start, line end)) for each credential-like name in the text `window`.

    Each name is judged by its own line alone. `lower` is the window in lower case, and `seen` holds the redaction
    keywords, such as "pass", found in it.
    """
    found = []
    last_sign = b""
    line = (0, 0)
    has_run = False
    for sign, (start, _, name) in _find_names(window, lower, seen):
        if sign != last_sign or not line[0] <= start < line[1]:
            last_sign = sign
            line = signs.line_at(lower, start)
            has_run = sign == b"session" and signs.has_long_run(lower[line[0] : line[1]])
        if sign != b"session" or has_run or name.isupper() or strength(name) > FAINT:
            found.append((sign, line))
    return found


def _find_names(window: bytes, lower: bytes, seen: set[bytes]) -> list[tuple[bytes, Mention]]:
    """Return (keyword, (start, end, name)) for each credential-like name that contains a keyword in `seen`.

    Names that are seldom a secret's, such as "salt", are included. `lower` is the text `window` in lower case.
    """
    mask = lower.translate(_NAME_MASK) + b" "
    found = []
    for sign in seen.intersection(signs.NAME_TRIGGERS):
        at = lower.find(sign)
        while at >= 0:
            end = mask.find(b" ", at)
            start = mask.rfind(b" ", 0, at) + 1
            word = window[start if end - start <= _LONGEST_NAME_BYTES else end - _LONGEST_NAME_BYTES : end]
            # Most are words such as "passed". One after a backslash follows an escape.
            if strength(word) or word.lower() in _HALVES or lower[start - 1] == _BACKSLASH:
                found += [(sign, each) for each in _name_candidates(window, end - len(word), end) if strength(each[2])]
            at = lower.find(sign, end)
    return found


def _is_worth_reading(lower: bytes, mention: Mention) -> bool:
    """Return True if a name's value should be checked. A name such as "salt" needs secret-looking text nearby."""
    start, end, name = mention
    if strength(name) > FAINT:
        return True
    near = lower[max(0, start - _NOISE_REACH_BYTES) : end + _NOISE_REACH_BYTES]
    return signs.has_long_run(near) if is_session(name) else signs.has_mixed_word(near)


def is_session(name: bytes) -> bool:
    """Return True if "session" is a name's only hint of a credential. Its value is usually an id that logs print."""
    return b"session" in name.lower() and strength(name) == FAINT


def _name_candidates(text: bytes, start: int, end: int) -> list[Mention]:
    """Return (start, end, name) for the word at `start:end`, also trying two-word names such as "API key"."""
    if start and text[start - 1] == _BACKSLASH and text[start] in b"nrt" and not text.startswith(b"token", start):
        start += 1  # the letter of an escaped line break
    name = text[start:end]
    if name.lower() in _HALVES and text[start - 1 : start] == b" ":
        before = text[max(0, start - 12) : start - 1].rpartition(b"\\n")[2]
        joined = (before[before.translate(_NAME_MASK).rfind(b" ") + 1 :] + b"_" + name).lower()
        if strength(name) < STRONG == strength(joined) or (not strength(name) and joined.replace(b"_", b" ") in _HINTS):
            name = joined
    found = [(start, end, name)]
    if text[end : end + 5].lower().startswith(_SECOND_HALVES):
        end += 3 if text[end + 1] in b"iI" else 5
        found.append((start, end, text[start:end]))
    return found


def kind_of(name: bytes) -> str:
    """Return the kind to write in `[REDACTED:kind]` for a secret under this name, such as "password" or "token"."""
    lower = name.lower()
    kinds = (b"pass", "password"), (b"pw", "password"), (b"token", "token"), (b"secret", "secret"), (b"key", "key")
    return next((kind for word, kind in kinds if word in lower), "credential")


def strength(name: bytes) -> int:
    """Rate how surely a field with this name holds a secret. Results are cached.

    The ratings are NONE, FAINT (as for `salt`), WEAK (`token`) and STRONG (`password`).
    """
    if name not in _strength_cache:
        if len(_strength_cache) > _MOST_CACHED_NAMES:
            _strength_cache.clear()
        _strength_cache[name] = _strength_uncached(name)
    return _strength_cache[name]


def _strength_uncached(name: bytes) -> int:
    """Rate how surely a field with this name holds a secret: NONE, FAINT (`salt`), WEAK (`token`) or STRONG."""
    words = words_of(name)
    if name.lstrip(b".") in _PROGRAMS:
        return NONE
    if found := _strength_of_ending(name, words):
        return found
    qualified = any(_strength_of_ending(name, words[:-tail]) == STRONG for tail in (1, 2))
    if qualified and words[-1] not in _NAMES_ANOTHER_THING:
        return FAINT
    return FAINT if _has_faint_hint(name, words) else NONE


def _has_faint_hint(name: bytes, words: list[bytes]) -> bool:
    """Return True if a name has a term that only sometimes means a secret, such as "salt" or "session".

    `words` is the name split into lower-case words.
    """
    spaced = b" %s " % b" ".join(words)
    for hint in _HINTS:
        if b" %s " % hint in spaced and (spaced.endswith(b" %s " % hint) or words[-1] not in _FACTS):
            return True
    significant = [word for word in words if word not in (*_SUFFIXES, b"cookie", b"v")]
    return significant[-1:] == [b"session"] or (b"_SESSION_" in name and words[-1] not in _FACTS)


def _strength_of_ending(name: bytes, words: list[bytes]) -> int:
    """Return how strongly the last of a name's `words` announce a credential, ignoring suffixes such as `_PROD`."""
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words = words[:-1]
    if not words:
        return NONE
    last = words[-1]
    before = words[-2] if len(words) > 1 else b""
    last = b"pass" if last == b"pw" else last
    if before in _HARMLESS_BEFORE_ANY or before in _HARMLESS_BEFORE.get(last, ()):
        return NONE
    if last.endswith(_STRONG_ENDS) or before in _STRONG_AFTER.get(last, ()):
        return STRONG
    if last == b"pwd":
        return NONE if name == b"PWD" else STRONG
    if last == b"psk":  # WPA-PSK and DHE-PSK are methods, and not keys
        return NONE if b"-PSK" in name else STRONG
    from_environment = name.isupper() and bool(before)
    if last == b"pat":  # a personal access token, or a pattern
        return FAINT
    if last == b"key":
        return WEAK if from_environment or before in _WEAK_BEFORE_KEY else NONE
    if last == b"pass" or last.endswith(b"token"):
        if from_environment:
            return STRONG
        return NONE if name == b"PASS" else WEAK  # a test's verdict
    return WEAK if last in _WEAK_WORDS else NONE


def words_of(name: bytes) -> list[bytes]:
    """Split a name of any style, as `apiKey2` or `API_KEY`, into lower-case words without their trailing digits."""
    spaced = bytearray()
    for at, byte in enumerate(name):
        letter = name[at : at + 1]
        if letter.isupper() and at and (name[at - 1 : at].islower() or name[at + 1 : at + 2].islower()):
            spaced += b" "
        spaced.append(byte if letter.isalnum() else _SPACE)
    words = bytes(spaced).lower().split()
    return [word if word in (b"b64", b"s3") else word.rstrip(DIGITS) for word in words if not word.isdigit()]
