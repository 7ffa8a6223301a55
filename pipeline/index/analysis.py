"""Text to terms, the same way for documents and for queries. Raise `VERSION` with any change, to rebuild indexes."""

from __future__ import annotations

from collections import Counter
from itertools import filterfalse, pairwise

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from membrick.pipeline.index import words
from membrick.stages.text import BASE64_BYTES, DIGITS, LETTERS, byte_mask, compiled, encode, has_digit, without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

    from tantivy import TextAnalyzer

VERSION = 2

_BLOB_MASK = byte_mask(BASE64_BYTES)
_BLOB = b"x" * 60
_TOKEN_ALPHABET = LETTERS + DIGITS + b"_-./"
_TO_TOKENS = bytes(byte if byte in _TOKEN_ALPHABET else 32 for byte in range(256))
_CASES = bytes.maketrans(LETTERS + DIGITS, b"a" * 26 + b"A" * 26 + b"0" * 10)
# In UTF-8: kana, Han and Hangul; Thai and Lao; Burmese; Khmer.
_UNSPACED = rb"(?:[\xe3-\xed][\x80-\xbf]{2}|\xe0[\xb8-\xbb][\x80-\xbf]|\xe1[\x80\x81\x9e\x9f][\x80-\xbf])+"
_UNSPACED_SIGNS = (*range(0xE3, 0xEE), b"\xe0\xb8", b"\xe0\xba", b"\xe1\x80", b"\xe1\x9e")
_CYRILLIC_FIRST_BYTES = (0xD0, 0xD1)
_HALF_SPACE = "\u200c"
# What people type or leave out as they please: joiners, and the vowel and tone marks of Hebrew, Arabic and Thai.
_OPTIONAL_MARKS = (
    0xAD,
    0x307,
    0x640,
    0x670,
    0x2060,
    *range(0x200C, 0x2010),
    *range(0x591, 0x5BE),
    *range(0x64B, 0x660),
)
_TONES = (*range(0xE47, 0xE4F), *range(0xEC8, 0xECE), 0x1037, 0x1039, 0x103A, *range(0x17C9, 0x17D4))
_SPELLINGS = str.maketrans("ёЁİيىكςάέήίόύώΆΈΉΊΌΎΏ", "еЕIییکσαεηιουωΑΕΗΙΟΥΩ") | dict.fromkeys(
    (*_OPTIONAL_MARKS, *_TONES)
)
_RESPELLED = frozenset(map(chr, _SPELLINGS))
_ASCII = bytes(range(128))
_LANGUAGES = "danish dutch finnish french german hungarian italian norwegian portuguese russian spanish swedish".split()
_DEFINITION_KEYWORDS = (b"def ", b"fn ", b"func ", b"\nclass ", b"\nfunction ", b"export function ")


def _analyzer(*last_steps: Filter) -> TextAnalyzer:
    """Build a tantivy analyzer that splits text into lower-case words without accents, then applies `last_steps`.

    It splits at anything that is not a letter or a digit, so `retry_policy` and `retry-policy` are two words each.
    """
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(130), Filter.lowercase(), Filter.ascii_fold(), *last_steps):
        builder = builder.filter(step)
    return builder.build()


_ENGLISH = Filter.stemmer("english")
_RUSSIAN = Filter.stemmer("russian")
_STOP_WORDS = Filter.custom_stopword(list(words.STOP))
STEMMER = _analyzer(_ENGLISH, _RUSSIAN)
ENGLISH_STEMMER = _analyzer(_ENGLISH)  # a third faster, with the same result unless a text `has_cyrillic`
_FOLD = _analyzer()
_STEMMER_WITHOUT_STOP_WORDS = _analyzer(_STOP_WORDS, _ENGLISH, _RUSSIAN)
_ENGLISH_STEMMER_WITHOUT_STOP_WORDS = _analyzer(_STOP_WORDS, _ENGLISH)


def has_cyrillic(text: str) -> bool:
    """Return whether a text has a letter of the kind that the Russian stemmer acts on."""
    return not text.isascii() and any(map(text.encode().__contains__, _CYRILLIC_FIRST_BYTES))


def for_index(text: bytes) -> tuple[str, str]:
    """Return what to index for a text: the string for the `words` field, and the string for the `exact` field.

    The first is the text plus the words inside its identifiers. The second lists identifiers, paths and versions as
    they are spelled.
    """
    halves = [
        word.replace(_HALF_SPACE.encode(), b" ") for word in _words_with_half_space(text)
    ]  # some type a whole space
    text = readable(b" ".join([text, *halves]) if halves else text)
    shapes = list(filter(None, map(_SHAPES.__getitem__, set(text.translate(_TO_TOKENS).split()))))
    parts = b" ".join([parts for parts, _ in shapes])
    # The text that defines a name says more about it than the many that use it.
    defined = [
        name
        for keyword in _DEFINITION_KEYWORDS
        if keyword in text
        for name in compiled(keyword + rb"(\w{3,80})[(:< ]").findall(text)
    ]
    parts += b"".join(b" %s %s" % (name, inner_words_and_spellings(name)[0]) for name in set(defined)) * 2
    exact = b" ".join([exact for _, exact in shapes])
    return f"{spaced(text, singles=True)} {parts.decode()}", exact.decode()


def _words_with_half_space(text: bytes) -> list[bytes]:
    """Return the words of a text that contain a zero-width non-joiner, the half space of Persian."""
    mark = _HALF_SPACE.encode()
    return [word for word in text.split() if mark in word] if mark in text else []


def term_counts(text: bytes) -> dict[str, int]:
    """Return how often each index term occurs in a text, leaving out stop words and numbers.

    A term is a stem, or an exact spelling, which is marked by a leading "=".
    """
    plain, exact = for_index(text)
    stemmer = _STEMMER_WITHOUT_STOP_WORDS if has_cyrillic(plain) else _ENGLISH_STEMMER_WITHOUT_STOP_WORDS
    counts = Counter(stemmer.analyze(plain))
    counts.update([f"={spelling}" for spelling in exact.split()])
    return {term: count for term, count in counts.items() if not term.isdigit() and (len(term) > 1 or term > "~")}


def plain_words(text: str) -> list[str]:
    """Return a text's words in lower case and without accents, but not stemmed."""
    return _FOLD.analyze(text)


def words_in(text: str) -> list[str]:
    """Return the unstemmed lower-case words of raw text in any script, cleaned and split as for the index."""
    return plain_words(spaced(readable(encode(text)), singles=False))


def stems(plain: list[str]) -> list[str]:
    """Return the stem of each word, in order. The words are in lower case and without accents."""
    found = STEMMER.analyze(" ".join(plain))
    if len(found) == len(plain):
        return found
    return ["".join(STEMMER.analyze(word)) for word in plain]  # folding made punctuation out of some letter


def foreign_stop_words(text: str) -> set[str]:
    """Return the stop words in a text that is not English, if tantivy knows its language; else an empty set."""

    def kept(*steps: Filter) -> list[str]:
        """Split the `text` given to `foreign_stop_words` into lower-case words, and apply the filters `steps`."""
        builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        for step in steps:
            builder = builder.filter(step)
        return builder.build().analyze(text)

    every = set(kept())
    english = len(every & words.STOP)
    if english > len(every) // 3:
        return set()
    found = max((every.difference(kept(Filter.stopword(language))) for language in _LANGUAGES), key=len)
    return set(plain_words(" ".join(found))) if len(found) > english else set()


def readable(text: bytes) -> bytes:
    """Return a text without terminal colour codes and base64 blobs, and with Unicode variants of letters unified.

    For example, the ligature U+FB01 becomes "fi".
    """
    text = without_escapes(text)
    if _BLOB in text.translate(_BLOB_MASK):
        text = compiled(rb"[A-Za-z0-9+/]{60,}+").sub(_blank_if_blob, text)
    if not text.isascii():
        from unicodedata import normalize

        decoded = normalize("NFKC", text.decode(errors="replace"))
        text = decoded.encode()
        if not _RESPELLED.isdisjoint(text.translate(None, _ASCII).decode()):  # a look is much cheaper than translating
            text = decoded.translate(_SPELLINGS).encode()
    return text


def _blank_if_blob(match: Match[bytes]) -> bytes:
    """Return a space if a matched run of base64 characters is an encoded blob, or else the run unchanged.

    A long hash or path is no blob, and is known by having few capitals.
    """
    run = match[0]
    capitals = len(run) - len(run.translate(None, LETTERS[26:]))
    return b" " if len(run) > 256 or (capitals > len(run) // 4 and run != run.upper()) else run


def spaced(text: bytes, *, singles: bool) -> str:
    """Decode a text, splitting scripts without spaces (Chinese, Japanese, Thai) into overlapping character pairs.

    A run of characters ABC becomes "AB BC", or with `singles` "AB BC A B C".
    """
    if text.isascii() or not any(sign in text for sign in _UNSPACED_SIGNS):
        return text.decode()

    def pairs(match: Match[bytes]) -> bytes:
        """Return a matched run of unspaced script as overlapping pairs of characters, with spaces between."""
        found = [""]
        for run in "".join(char if char.isalnum() else " " for char in match[0].decode()).split():
            found += [run[at : at + 2] for at in range(len(run) - 1)]
            if singles or len(run) == 1:
                found += run
        return " ".join([*found, ""]).encode()

    return compiled(_UNSPACED).sub(pairs, text).decode()


def tokens(text: bytes) -> list[bytes]:
    """Return a text's distinct ASCII tokens that are more than a plain word or number, like identifiers and paths."""
    return [token for token in dict.fromkeys(text.translate(_TO_TOKENS).split()) if not _is_plain(token)]


def inner_words_and_spellings(token: bytes) -> tuple[bytes, bytes]:
    """Return a token's inner words and its forms for exact search: `retryPolicy` gives `retry Policy`, `retryPolicy`.

    Both are space-separated lists, and both are empty for a plain word.
    """
    return _SHAPES[token] or (b"", b"")


class _Shapes(dict[bytes, tuple[bytes, bytes] | None]):
    """A cache from a token to its inner words and exact spellings, which `map` can read at C speed.

    Most tokens have been seen before.
    """

    def __missing__(self, token: bytes) -> tuple[bytes, bytes] | None:
        """Compute and cache a token's inner words and exact spellings; None for a plain or very long token."""
        if len(token) > 200:
            return None
        if len(self) > 50_000:
            self.clear()
        bare = token.rstrip(b"./-").lstrip(b"/")
        if bare != token:
            shape = self[bare]
        elif _is_plain(token):
            shape = None
        else:
            shape = _compute_shape(token)
        self[token] = shape
        return shape


_SHAPES = _Shapes()


def _is_plain(token: bytes) -> bool:
    """Return whether a token has no inner structure to index: it is very short, a number or an ordinary word."""
    return len(token) < 3 or token.isdigit() or _is_word(token)


def _is_word(token: bytes) -> bool:
    """Return whether a token is an ordinary word: all letters, and none but the first a capital."""
    return token.isalpha() and token[1:].islower()


def _compute_shape(token: bytes) -> tuple[bytes, bytes]:
    """Compute the words inside an identifier or path, and its exact spellings, each joined by spaces.

    The spellings include the file names, versions and short git hashes in it.
    """
    parts: list[bytes] = []
    exact = {token: None} if len(token) <= 80 and not token.isalnum() and token.strip(b"_-./") else {}
    for step in token.split(b"/"):
        if b"." in step.strip(b"."):
            exact[step.removeprefix(b"v") if step[1:2].isdigit() else step] = None  # a file name or a version
            for piece in step.split(b"-"):  # a version with a name before it or a suffix after it
                piece = piece.removeprefix(b"v")
                version = piece.removesuffix(piece.lstrip(DIGITS + b".")).strip(b".")
                if version.count(b".") >= 2:
                    exact[version] = None
        for name in filterfalse(_is_word, step.split(b".")):
            found = len(parts)
            for word in filterfalse(_is_word, name.replace(b"-", b"_").split(b"_")):
                is_hex = has_digit(word) and not word.isdigit() and not word.strip(DIGITS + b"abcdef")
                if is_hex and len(word) >= 7:
                    exact[word[:7]] = None  # a hash, as git shortens it
                elif not (is_hex and name.count(b"-") >= 4):  # the `22db` in a UUID says nothing of a database
                    parts += _inner_words(word)
            if (len(parts) > found or not name.isalnum()) and name.strip(b"_-") and len(name) <= 80:
                exact[name] = None
    return b" ".join(parts), b" ".join(exact)


def _inner_words(word: bytes) -> list[bytes]:
    """Split a word where its case changes or digits begin or end: `parseHTTPReply` gives three words, `25MB` two.

    A plain word gives none.
    """
    if len(word) > 64 or word.isdigit() or (word.isalpha() and word.isupper()):
        return []
    cases = word.translate(_CASES)
    cuts = [0, len(word)]
    for change in (b"aA", b"a0", b"A0", b"0a", b"0A", b"AAa"):
        at = cases.find(change) + 1
        while at:
            cuts.append(at)
            at = cases.find(change, at) + 1
    cuts.sort()
    humps = [word[start:end] for start, end in pairwise(cuts)]
    return [hump for hump in humps if len(hump) > 1] if len(humps) > 1 else []
