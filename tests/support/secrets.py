"""Invented credentials, made at test time so that none is committed."""

import random
import string

from membrick.stages.redact.credentials import remove_credentials
from membrick.stages.redact.formats import token_formats

ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {token_formats.UPPER: string.ascii_uppercase + "234567", token_formats.HEX: "0123456789abcdef"}


def random_text(length=24, seed=0, alphabet=ALNUM):
    """Return a text with at least one digit and one letter, which is the same for the same seed."""
    chance = random.Random(seed)
    while True:
        text = "".join(chance.choices(alphabet, k=length))
        if any(char.isdigit() for char in text) and any(char.isalpha() for char in text):
            return text


def provider_tokens(seed=0):
    """Yield the kind and a shortest token for each prefix of each known token format."""
    for kind, prefixes, alphabet, minimum in token_formats.TOKEN_FORMATS:
        for prefix in prefixes.decode().split():
            yield kind, prefix + random_text(minimum, f"{seed}{prefix}", _ALPHABETS.get(alphabet, ALNUM))


def private_key(seed=0):
    """Return an invented private key in PEM form, and the lines of its body."""
    lines = [random_text(64, f"{seed}{line}") for line in range(5)]
    label = "RSA PRIVATE KEY"
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"]), lines


def clean(text):
    """Return the text with its credentials redacted, as a hook does before it queues an event."""
    return remove_credentials(text.encode()).decode()
