"""The redact stage: the built-in rules once more, then those too slow for a hook and the user's own."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import regex

from membrick.config.base.errors import InputError
from membrick.config.limits import MIB
from membrick.stages import tool_record
from membrick.stages.events import Event
from membrick.stages.identity import digest
from membrick.stages.provenance import Provenance
from membrick.stages.redact.clues import values
from membrick.stages.redact.credentials import clean_parts, remove_credentials, replace
from membrick.stages.redact.span import MARKER
from membrick.stages.text import DIGITS, LETTERS, encode, has_digit, without_escapes

if TYPE_CHECKING:
    from membrick.stages.redact.span import Span

RULES_VERSION = 3  # raise it when the built-in rules catch more, so that `doctor` suggests `rescan`
_PATTERN_SECONDS = 0.25  # for each pattern, plus as much again per MiB
_CREDENTIAL_WORDS = (b"secret", b"password", b"token", b"credential", b"key")
_NEAR_WORD = re.compile(
    rb"(?i)[a-z]++(?<!tokenizer)(?<!secretary)[^\n]{0,40}?(?<![\w+/.-])([\w+/-]{24,200}+=*)(?![\w.])"
)
_HARMLESS = re.compile(rb"(?i)sha|hash|checksum|digest|commit|integrity|public|fingerprint|cache|ssh-|\bid\b|_id")
_DOMAIN = re.compile(rb"@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b")
_MAILBOX = LETTERS + DIGITS + b"._%+-"
_LONGEST_MAILBOX_BYTES = 64
_LEAST_BITS_PER_BYTE = 3.8
_WORDY_SHARE = 0.5  # a value with this much in runs of small letters is a name


def redact(event: Event, patterns: Sequence[str] = (), *, emails: bool = False, just_sanitized: bool = False) -> Event:
    """Return the event with credentials, matches of the user's `patterns` and, with `emails`, addresses redacted.

    `just_sanitized` means that this release's credential rules already ran on it. They are then run again only if the
    event contains a redaction marker.
    """
    parts = {str(name): text for name, text in event.parts.items()}
    is_untouched = just_sanitized and not any(MARKER in text for text in parts.values())
    if not is_untouched:
        clean_parts(event.kind, parts)
    parts = {name: _clean(text, patterns, emails) for name, text in parts.items()}
    provenance = redact_names(event.provenance, patterns, emails=emails)
    details = event.details.copy()
    if "tool" in details and not (is_untouched and parts == event.parts):
        details["tool"] = tool_record.redacted(
            details["tool"], parts.values(), lambda line: _clean(remove_credentials(line), patterns, emails)
        )
    if parts == event.parts and provenance == event.provenance and details == event.details:
        return event
    return event.model_copy(update={"parts": parts, "provenance": provenance, "details": details})


def rules_fingerprint(patterns: Sequence[str], *, emails: bool) -> int:
    """Return a hash, never 0, of the redaction rules in force: the built-in rules' version and the user's settings."""
    stated = digest(b"%d %d" % (RULES_VERSION, emails), *sorted(set(map(encode, patterns))))
    return int.from_bytes(stated[:7], "big") + 1


def redact_names(provenance: Provenance, patterns: Sequence[str], *, emails: bool) -> Provenance:
    """Return the provenance with the user's own redaction rules applied to its branch, folder and file names."""
    if not (patterns or emails):
        return provenance
    return provenance.with_names_cleaned(lambda name: _apply_slow_rules(name, patterns, emails))


def _clean(text: bytes, patterns: Sequence[str], emails: bool) -> bytes:
    """Redact random-looking values, the user's `patterns` and optionally emails, even where colour codes split them."""
    plain = without_escapes(text)  # colour can split what a pattern looks for, so it goes if it hides a match
    if plain != text and (cleaned := _apply_slow_rules(plain, patterns, emails)) is not plain:
        return cleaned
    return _apply_slow_rules(text, patterns, emails)


def _apply_slow_rules(text: bytes, patterns: Sequence[str], emails: bool) -> bytes:
    """Return a text with markers for random-looking values, matches of `patterns` and, with `emails`, addresses."""
    text = replace(text, _find_high_entropy(text))
    for number, pattern in enumerate(patterns):
        text = replace(text, _find_pattern(text, pattern, number))
    return replace(text, _find_email_addresses(text)) if emails else text


def _find_high_entropy(text: bytes) -> Iterator["Span"]:
    """Yield the span of each random-looking value that closely follows a word such as "secret"."""
    lower = text.lower()
    for word in _CREDENTIAL_WORDS:
        at = lower.find(word)
        while at >= 0:
            end = at + len(word)
            whole_word = not lower[end : end + 2].removeprefix(b"s")[:1].isalpha()
            if whole_word and (match := _NEAR_WORD.match(text, at)) and _is_high_entropy(match[1]):
                context = text[max(0, at - 16) : match.start(1) + 7]
                if b" " in context and not _HARMLESS.search(context):  # without a space it is the inside of a blob
                    yield *match.span(1), "high-entropy"
            at = lower.find(word, end)


def _is_high_entropy(value: bytes) -> bool:
    """Return whether a value looks random. It needs both cases and a digit, which leaves hashes and UUIDs alone."""
    if not values.has_both_cases(value) or not has_digit(value) or values.is_wordy(value):
        return False
    bits = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    in_words = sum(map(len, re.findall(rb"[a-z]{4,}", value)))
    return bits >= _LEAST_BITS_PER_BYTE and in_words < _WORDY_SHARE * len(value)


def _find_pattern(text: bytes, pattern: str, number: int) -> Iterator["Span"]:
    """Yield the byte span of each match of a user's regular expression, and raise `InputError` if it times out.

    `number` is the pattern's index in the setting `redact.patterns`, for the error's message.
    """
    decoded = text.decode()
    seen = 0  # characters up to the end of the last match
    offset = 0  # the same in bytes
    try:
        for match in regex.finditer(pattern, decoded, timeout=_PATTERN_SECONDS * (1 + len(text) / MIB)):
            start = offset + len(decoded[seen : match.start()].encode())
            seen = match.end()
            offset = start + len(match[0].encode())
            yield start, offset, "custom"
    except TimeoutError:
        # Storing the event unchecked could keep just what the pattern was written to remove.
        raise InputError(
            f"redact.patterns[{number}] ran out of time on this event", "Simplify it, then run `membrick queue retry`."
        ) from None


def _find_email_addresses(text: bytes) -> Iterator["Span"]:
    """Yield the span of each email address in a text."""
    for domain in _DOMAIN.finditer(text):
        before = text[max(0, domain.start() - _LONGEST_MAILBOX_BYTES) : domain.start()]
        if length := len(before) - len(before.rstrip(_MAILBOX)):
            yield domain.start() - length, domain.end(), "email"
