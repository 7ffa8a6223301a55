"""Boiling an agent's Markdown down to a few plain sentences."""

from __future__ import annotations

from membrick.pipeline.recall.render.excerpt import size
from membrick.stages.printable import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from membrick.pipeline.recall.query.parse import Term

# How an agent says what it is about to do.
_NARRATION = tuple("let me |let's |now let|now i|i'll |i will |i need to|first, |next, |i'm going".split("|"))
_SHORT_ANSWER_CHARACTERS = 250
_LEAST_CONCLUSION_CHARACTERS = 80
_SHORT_CODE_CHARACTERS = 200
_HALF_WEIGHT_SENTENCES = 8  # a conclusion says what matters most at its start
_VALUE_SIGNS = frozenset("0123456789`=")
_GAP = "; … ".encode()
_FENCE = "```"


def opening(text: str, budget: int) -> str:
    """Shorten a text to `budget` bytes, ending it with "…" if it is cut.

    The cut is after a sentence or line if that keeps over half of the budget, and otherwise after a word.
    """
    if size(text) <= budget:
        return text
    head = text.encode()[: max(budget - 4, 0)].decode(errors="ignore")
    end = max(head.rfind(mark) for mark in (". ", "? ", "! ", "; ", "\n", "。")) + 1
    kept = head[:end] if end > len(head) // 2 else head[: head.rfind(" ") + 1 or None]
    return kept.rstrip("; \n") + " …"


def sentences(text: str) -> list[str]:
    """Return a text's sentences, without code blocks, tables and Markdown's marks, unless that is all there is."""
    found: list[str] = []
    fenced = False
    after_heading = False
    for line in map(str.strip, text.splitlines()):
        is_heading = line.startswith("#") and not fenced
        if line.startswith((_FENCE, "|")) or is_heading:
            _end_lead_in(found, is_heading=after_heading)
            after_heading = False
        if line.startswith(_FENCE):
            fenced = not fenced
        elif not fenced and _is_prose(line):
            bare = _without_marks(line)
            bare = f"{bare.rstrip(':')}:" if is_heading else bare
            found += bare.replace(". ", ".\n").replace("! ", "!\n").replace("? ", "?\n").split("\n")
            after_heading = is_heading
    return [each.strip() for each in found if each.strip()] or _lines_of_code(text)


def gist(said: list[str], terms: Sequence[Term], budget: int) -> str:
    """Join the sentences `said` into one paragraph of at most `budget` bytes, cutting from the end.

    With `terms`, keep the first sentence and then prefer those that contain a term, a number or code.
    """
    text = _paragraph(said)
    if size(text) <= budget or not terms:
        return opening(text, budget)
    whole = fold(text)
    masses = [(term.needle, term.mass) for term in terms if term.needle in whole]
    for_a_value = max((mass for _, mass in masses), default=1)

    def weight(sentence: str) -> float:
        """Score a sentence: the summed weight of the search terms in it, plus a bonus if it has a number or code."""
        folded = fold(sentence)
        has_value = not _VALUE_SIGNS.isdisjoint(sentence)
        return sum([mass for needle, mass in masses if needle in folded]) + for_a_value * has_value

    kept = {0: opening(said[0], budget // 2)}
    room = budget - size(kept[0]) - len(_GAP)
    for at in sorted(range(1, len(said)), key=lambda at: -weight(said[at]) / (1 + at / _HALF_WEIGHT_SENTENCES)):
        sentence = opening(said[at], budget // 2)
        if size(sentence) + len(_GAP) <= room:
            kept[at] = sentence
            room -= size(sentence) + len(_GAP)
    if len(kept) == 1:
        return opening(text, budget)
    return _paragraph([kept[at] if at - 1 in kept or not at else f"… {kept[at]}" for at in sorted(kept)])


def with_values_inline(answer: str) -> str:
    """Return an answer with its short code blocks made inline code, since a decision's values often stand in one."""
    parts = answer.split(_FENCE)
    for at in range(1, len(parts) - 1, 2):
        code = _on_one_line(parts[at].splitlines()[1:])
        parts[at] = f"`{code}`" if 0 < len(code) <= _SHORT_CODE_CHARACTERS else f"{_FENCE}{parts[at]}{_FENCE}"
    return "".join(parts) if len(parts) % 2 else answer


def closing_message(answer: str) -> list[str]:
    """Return the sentences of an answer's conclusion, which follows its last narration such as "Let me check"."""
    said = sentences(answer)
    if len(answer) <= _SHORT_ANSWER_CHARACTERS:
        return [] if all(map(_narrates, said)) else said
    rest: list[str] = []
    for at in reversed([-1, *(at for at, each in enumerate(said) if _narrates(each))]):
        rest = [each for each in said[at + 1 :] if not _narrates(each) and not _is_padding(each)]
        if sum(map(len, rest)) >= _LEAST_CONCLUSION_CHARACTERS:
            break
    return rest


def without_narration(answer: str) -> str:
    """Return an answer's lines, code too, without sentences that only announce a step, and without code fences."""
    in_sentences = (line.replace(". ", ".\n").split("\n") for line in answer.splitlines())
    lines = (" ".join(each for each in said if not _narrates(each)) for said in in_sentences)
    kept = (line for line in lines if any(map(str.isalnum, line)) and not line.lstrip().startswith(_FENCE))
    return "\n".join(kept) or answer


def _lines_of_code(text: str) -> list[str]:
    """Return the lines of a text that has no prose, without the marks around its code blocks."""
    return [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith(_FENCE)] or [text]


def _on_one_line(code: list[str]) -> str:
    """Return lines of code as one line, with a semicolon between those that no bracket or comma joins."""
    joined = ""
    for line in filter(None, map(str.strip, code)):
        is_continued = joined.endswith(tuple("{[(,;")) or line.startswith(tuple("}])"))
        joined += f" {line}" if is_continued or not joined else f"; {line}"
    return joined.strip()


def _is_prose(line: str) -> bool:
    """Return whether a line of Markdown has words, and is no table row, comment or bare tag."""
    is_bare_tag = line.startswith("<") and line.endswith(">") and " " not in line
    return not line.startswith(("|", "<!--")) and not is_bare_tag and any(map(str.isalnum, line))


def _without_marks(line: str) -> str:
    """Strip Markdown's `**` and up to two leading markers from a line: `## 1. **Setup**` becomes `Setup`."""
    line = line.replace("**", "")
    for _ in range(2):
        marker, _, rest = line.partition(" ")
        if rest and not marker.strip("#-*>0123456789.)") and not marker.isdigit():
            line = rest.strip()
    return line


def _end_lead_in(found: list[str], *, is_heading: bool) -> None:
    """Tidy the last sentence in `found` when the block that it introduces is omitted.

    Remove it if it is a heading; otherwise turn its final colon into a full stop.
    """
    if is_heading:
        found.pop()
    elif found and found[-1].endswith(":"):
        found[-1] = f"{found[-1][:-1]}."


def _paragraph(said: list[str]) -> str:
    """Join the sentences `said` into one line, adding ";" where punctuation is missing: ["a", "b"] gives "a; b"."""
    ended = (each if each.endswith((".", ":", "?", "!", ",", ";", "。")) else f"{each};" for each in said[:-1])
    return " ".join([*ended, *said[-1:]])


def _narrates(sentence: str) -> bool:
    """Return whether a sentence only announces a step, such as "Let me check"."""
    lower = sentence.lower()
    about_to = lower.startswith(_NARRATION) and not lower.startswith("let me know")
    return about_to or (lower.startswith("now ") and lower.endswith(":"))


def _is_padding(sentence: str) -> bool:
    """Return whether a sentence is a short exclamation, a bare heading, or like "here is what I did:"."""
    announces = sentence.lower().startswith(("here's ", "here is ", "here are ")) and sentence.endswith((":", "."))
    is_bare_heading = sentence.endswith(":") and sentence.count(" ") < 2
    return announces or is_bare_heading or (sentence.endswith("!") and sentence.count(" ") < 3)
