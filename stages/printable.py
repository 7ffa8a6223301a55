"""Stored text, made safe to show."""

from membrick.stages.text import encode, without_escapes

_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A)])


def printable(text: str) -> str:
    """A text without escape sequences, control characters and direction overrides."""
    if "\x1b" in text:
        text = without_escapes(encode(text)).decode(errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.replace("\n", "").replace("\t", "").isprintable() else text.translate(_CONTROLS)


def fold(text: str) -> str:
    """A text in lower case and without accents, with one character for each character."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    accented = (char for char in set(text) if "\xc0" <= char < "\u0370" or "\u1e00" <= char < "\u1f00")
    return text.translate({ord(char): normalize("NFD", char)[0] for char in accented}).lower()


def to_json(value: object, indent: int | None = None) -> str:
    """JSON that is readable in any script, with nothing in it that a terminal obeys or that splits a line."""
    import json

    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text
    for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)):
        text = text.replace(chr(code), f"\\u{code:04x}")
    return text
