"""Which names announce a credential: `DB_PASSWORD` and `apiKey` do, `max_tokens` and `secretary` do not."""

from __future__ import annotations

from membrick.stages.text import DIGITS

# How much a name says. Under a FAINT one, such as PASSWORD_ADMIN or PASSWORD_RESET_PAGE, only noise is a secret.
NONE, FAINT, WEAK, STRONG = 0, 1, 2, 3
# A name with none of these in it says nothing.
TRIGGERS = (b"pass", b"pw", b"secret", b"token", b"key", b"credential", b"auth", b"_pat")

_STRONG_ENDS = tuple(
    b"password passwd passphrase passcode secret apikey secretkey accesskey privatekey authtoken accesstoken apitoken "
    b"requirepass storepass keypass sshpass dbpass pgpass rootpass".split()
)
_WEAK_WORDS = (b"auth", b"credential", b"credentials", b"passwords", b"secrets")
# A word that may follow the telling one, as in PASSWORD_PROD or SECRET_KEY_BASE.
_TAILS = (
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
_known: dict[bytes, int] = {}


def strength(name: bytes) -> int:
    if name not in _known:
        if len(_known) > 10_000:
            _known.clear()
        _known[name] = _judge(name)
    return _known[name]


def _judge(name: bytes) -> int:
    words = _split(name)
    if found := _judge_ending(name, words):
        return found
    qualified = any(_judge_ending(name, words[:-tail]) == STRONG for tail in (1, 2))
    return FAINT if qualified and words[-1] not in _NAMES_ANOTHER_THING else NONE


def _judge_ending(name: bytes, words: list[bytes]) -> int:
    while len(words) > 1 and words[-1] in _TAILS:
        words = words[:-1]
    if not words:
        return NONE
    last, before = words[-1], words[-2] if len(words) > 1 else b""
    last = b"pass" if last == b"pw" else last
    if before in _HARMLESS_BEFORE_ANY or before in _HARMLESS_BEFORE.get(last, ()):
        return NONE
    if last.endswith(_STRONG_ENDS) or before in _STRONG_AFTER.get(last, ()):
        return STRONG
    if last == b"pwd":
        return NONE if name == b"PWD" else STRONG
    from_environment = name.isupper() and bool(before)
    if last == b"pat":  # a personal access token, or a pattern
        return FAINT
    if last == b"key":
        return WEAK if from_environment or before in _WEAK_BEFORE_KEY else NONE
    if last == b"pass" or last.endswith(b"token"):
        return STRONG if from_environment else NONE if name == b"PASS" else WEAK
    return WEAK if last in _WEAK_WORDS else NONE


def _split(name: bytes) -> list[bytes]:
    spaced = bytearray()
    for at, byte in enumerate(name):
        letter = name[at : at + 1]
        if letter.isupper() and at and (name[at - 1 : at].islower() or name[at + 1 : at + 2].islower()):
            spaced += b" "
        spaced.append(byte if letter.isalnum() else 32)
    words = bytes(spaced).lower().split()
    return [word if word in (b"b64", b"s3") else word.rstrip(DIGITS) for word in words if not word.isdigit()]
