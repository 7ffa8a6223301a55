"""Invented credentials, made at test time so that none is committed."""

import random
import string

from membrick.stages.redact.formats import token_formats

ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {token_formats.UPPER: string.ascii_uppercase + "234567", token_formats.HEX: "0123456789abcdef"}


def random_text(length=24, seed=0, alphabet=ALNUM):
    chance = random.Random(seed)
    while True:
        text = "".join(chance.choices(alphabet, k=length))
        if any(char.isdigit() for char in text) and any(char.isalpha() for char in text):
            return text


def provider_tokens(seed=0):
    """A kind and a shortest token for each prefix."""
    for kind, prefixes, alphabet, minimum in token_formats.TOKEN_FORMATS:
        for prefix in prefixes.decode().split():
            yield kind, prefix + random_text(minimum, f"{seed}{prefix}", _ALPHABETS.get(alphabet, ALNUM))


def private_key(seed=0):
    lines = [random_text(64, f"{seed}{line}") for line in range(5)]
    label = "RSA PRIVATE KEY"
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"]), lines
