"""Finding a piece of text, in any case, in what is stored: in memories' text and in their labels."""

import json
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from unicodedata import normalize
from urllib.parse import unquote

from membrick.pipeline.service.history.shown import Match
from membrick.pipeline.store import scan
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages import layout
from membrick.stages.text import without_escapes

_ESCAPE = 0x1B
_KINDS = "|".join(layout.KINDS)
# What we put into labels ourselves. `--matching note` must not mean every note.
_OUR_PARTS = re.compile(rf"^note:(?:request:|replaced:\w+$)?|:(?:{_KINDS})$|~[0-9a-z]{{12}}\b")
_OUR_PROVIDERS = ("membrick", "import")
# A short text turns up by chance in ids that a machine made.
_RANDOM_IDS = re.compile(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b|\b(?:toolu|call)_\w{16,}")
_LEAST_CHARACTERS_FOR_IDS = 8
# As JSON writes characters, as Python and git write bytes, and one character behind a backslash.
_BACKSLASHED = re.compile(r"""((?:\\u[0-9a-fA-F]{4})+)|((?:\\x[0-9a-fA-F]{2}|\\[0-3][0-7]{2})+)|\\([\\"'/nrt])""")
_LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PASSAGE_MARGIN_CHARACTERS = 100
_DEEPEST_NESTING = 4  # of JSON in the strings of JSON


class TextSearch:
    """A search for one literal text in stored memories and their labels, ignoring case and escapes."""

    def __init__(self, text: str) -> None:
        """Prepare to search for `text`, folded to one case and Unicode form."""
        self._text = _folded(text)
        self._bytes = self._text.encode(errors="replace")
        self._may_be_escaped = not self._bytes.isalnum()
        self._overlap_bytes = 32 * len(self._text) + 256  # room for wide characters and escapes

    def is_in(self, text: bytes) -> bool:
        """Return whether `text` contains the searched text: as stored, without colour codes, or unescaped."""
        if text.isascii() and _ESCAPE not in text and not (self._may_be_escaped and b"\\" in text):
            return self._bytes in text.lower()
        forms = (form for stored in {text, without_escapes(text)} for form in _unescaped_forms(stored))
        return any(self._text in _folded(form) for form in forms)

    def is_in_labels(self, labels: Iterable[str]) -> bool:
        """Return True if any label (a metadata value, such as a branch name) contains the searched text.

        For a text under 8 characters, random ids such as UUIDs are ignored, since they could match by chance.
        """
        if len(self._text) < _LEAST_CHARACTERS_FOR_IDS:
            labels = (_RANDOM_IDS.sub("\0", label) for label in labels)
        return any(self._text in _folded(label) for label in labels)

    def is_in_origin(self, source: str, provenance: object) -> bool:
        """Return True if the searched text is in a memory's source id or provenance (branch, paths and so on).

        Parts that Membrick adds, such as the "note:" prefix, are ignored, so that "note" does not match every note.
        """
        own = _OUR_PARTS.sub("\0", source)
        is_whole_source = self._text == _folded(source)
        return is_whole_source or self.is_in_labels([own, unquote(own), *_provenance_texts(provenance)])

    def captures(self, store: StoreReader) -> tuple[set[int], bool]:
        """Return the `seq` numbers of the memories whose text or metadata match, and True if all could be read."""
        in_text, text_is_whole = self._captures_by_text(store)
        in_labels, labels_are_whole = self._captures_by_labels(store)
        return in_text | in_labels, text_is_whole and labels_are_whole

    def match_in(self, store: StoreReader, row: Row) -> Match:
        """Return where a memory contains the searched text: the first passage ("" if none), and the metadata fields."""
        labels = {}
        for name, value in row.provenance.items():
            if having := [text for text in _provenance_texts({name: value}) if self.is_in_labels([text])]:
                labels[name] = ", ".join(having)
        if not labels and self.is_in_origin(row.source, None):
            labels["source"] = row.source
        text = b""
        for piece in store.pieces(row):
            text = text[-self._overlap_bytes :] + piece
            if self.is_in(text):
                return Match(passage=self._passage(text), labels=labels)
        return Match(passage="", labels=labels)

    def _passage(self, text: bytes) -> str:
        """Return about 100 characters on each side of the first match in `text`, in the form that matched."""
        forms = (form for stored in (without_escapes(text), text) for form in _unescaped_forms(stored))
        form = normalize("NFC", next(form for form in forms if self._text in _folded(form)))
        folded_ends = list(accumulate(len(character.casefold()) for character in form))  # "ß" folds to two letters
        at = bisect_right(folded_ends, form.casefold().find(self._text))
        start = max(0, at - _PASSAGE_MARGIN_CHARACTERS)
        end = at + len(self._text) + _PASSAGE_MARGIN_CHARACTERS
        return ("…" if start else "") + form[start:end] + ("…" if end < len(form) else "")

    def _captures_by_text(self, store: StoreReader) -> tuple[set[int], bool]:
        """Return the `seq` numbers of the memories whose text matches this search, and True if all could be read."""
        found = set()
        is_whole = True
        text = b""
        for seq, start, body in scan.all_pieces(store):
            try:
                text = text[-self._overlap_bytes :] + zlib.decompress(body) if start else zlib.decompress(body)
            except (zlib.error, TypeError):
                is_whole = False
                text = b""
            if self.is_in(text):
                found.add(seq)
        return found, is_whole

    def _captures_by_labels(self, store: StoreReader) -> tuple[set[int], bool]:
        """Return the `seq` numbers of the memories whose source id or metadata match, and True if all could be read."""
        found = set()
        is_whole = True
        for seq, source, provenance in scan.origins_that_may_hold(store, self._bytes.decode()):
            try:
                if self.is_in_origin(source.decode(), json.loads(provenance)):
                    found.add(seq)
            except ValueError:
                is_whole = False
        return found, is_whole


def _unescaped_forms(stored: bytes) -> Iterator[str]:
    """Yield the decoded text as it is, and then with each further level of backslash escapes undone."""
    text = stored.decode(errors="replace")
    yield text
    for _ in range(_DEEPEST_NESTING):
        text, undone = _BACKSLASHED.subn(_unescaped, text)
        if not undone:
            return
        yield text


def _unescaped(escape: re.Match[str]) -> str:
    """Return the characters that a matched backslash escape stands for. Bytes are read as UTF-8, or else Latin-1."""
    units, octets, character = escape.groups()
    if units:
        return str(json.loads(f'"{units}"'))
    if character:
        return _LETTER_ESCAPES.get(character, character)
    as_latin_1: str = octets.encode().decode("unicode_escape")
    try:
        return as_latin_1.encode("latin-1").decode()
    except UnicodeDecodeError:
        return as_latin_1


def _provenance_texts(provenance: object) -> Iterator[str]:
    """Yield each string among a provenance's values and lists, except Membrick's own provider names."""
    for name, value in provenance.items() if isinstance(provenance, dict) else ():
        if not (name == "provider" and value in _OUR_PROVIDERS):
            yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))


def _folded(text: str) -> str:
    """Return the text in NFC and case-folded, for comparing without regard to case."""
    return normalize("NFC", text).casefold()
