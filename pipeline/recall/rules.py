"""The rules in force, each whole, and the rule files that a host loads by itself."""

from __future__ import annotations

import os

from membrick.config import limits, scopes
from membrick.config.base import jsontext
from membrick.pipeline.recall.render.block import Passage
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.store.reader import StoreReader

_RULE_FILE_BYTES = 256 * 1024
_SENTENCE_ENDS = ".!"


def in_force(stores: Iterable[StoreReader]) -> list[Passage]:
    """Return each store's pinned notes as passages, newest first, without duplicates. The team's copy is preferred."""
    rules: dict[str, Passage] = {}
    for store in stores:
        for row in store.select(Where(pinned=True), newest_first=True):
            # A longer one cannot fit, so that its end is not read never shows.
            text = as_text(sides.between(store, row, 0, min(row.size, 4 * limits.BRIEF_BYTES)))
            if comparable(text) not in rules or row.provider == scopes.TEAM:
                rules[comparable(text)] = Passage(row, text, "pinned")
    return list(rules.values())


def comparable(text: str) -> str:
    """Return a rule's text normalized for comparison: without case, extra spaces, bold marks or the full stop."""
    return " ".join(text.replace("**", "").casefold().split()).rstrip(_SENTENCE_ENDS)


def read_rule_files(paths: Iterable[str]) -> str:
    """Return the joined text of the rule files, such as AGENTS.md, at those of the paths that can be read."""
    texts = []
    for path in filter(os.path.isfile, paths):
        try:
            with open(path, "rb") as file:
                texts.append(jsontext.decode(file.read(_RULE_FILE_BYTES)))
        except OSError:
            continue
    return "\n\n".join(texts)


def without_those_in(rules: list[Passage], rule_files: str) -> list[Passage]:
    """Drop each rule that already appears, as whole sentences, in `rule_files` (the text of AGENTS.md and the like)."""
    sentences = _normalized_sentences(rule_files)
    return [rule for rule in rules if _normalized_sentences(rule.said) not in sentences]


def _normalized_sentences(text: str) -> str:
    """Return a Markdown text's sentences, normalized, as "|one|two|". A wrapped line joins the one before it."""
    paragraphs = [""]
    for line in map(str.strip, text.splitlines()):
        marker, _, rest = line.partition(" ")
        is_marked = not marker.isdigit() and not marker.strip("#-*+>0123456789.)")
        if is_marked or line[:1].isupper():
            paragraphs.append("")
        paragraphs[-1] += f" {rest if is_marked else line}"
    sentences = (each for paragraph in paragraphs for each in paragraph.replace("! ", ". ").split(". "))
    return "|" + "".join(f"{words}|" for words in map(comparable, sentences) if words)
