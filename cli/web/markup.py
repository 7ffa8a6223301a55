"""Stored text as HTML. Every tag here is ours: nothing stored becomes a tag, a link or an image.

`stems` are the words of a search, which get marked.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from membrick.stages.printable import fold, printable

_SHORT_STEM = 4  # a shorter one is marked only at the start of a word
_LONGEST_COLOURED_LINE = 400  # lexers backtrack, so a minified line can take them seconds
_ENDING = re.compile(r"[a-z]{1,8}")
_GLIMPSE_LINES = 4
_GLIMPSE_WIDTH = 200
_ARGUMENT = re.compile(r"([A-Za-z_-]\w*):( |$)")
_EDIT_SIDES = {"oldstring": "removed", "oldtext": "removed", "newstring": "added", "newtext": "added"}
_DIFF_OPENING = re.compile(r"^(@@|\*\*\* (Add|Update) File)", re.MULTILINE)
_DIFF_SIGNS = {"+": "added", "-": "removed"}
_COLOURS = HtmlFormatter(nowrap=True, classprefix="t-")
# Links, images, entities and escapes stay as they were typed.
_MARKDOWN = MarkdownIt("zero").enable(
    ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"]
)


def marked(text: str, stems: Sequence[str] = ()) -> Markup:
    text = printable(text)
    pieces = []
    at = 0
    for start, end in _matches(text, stems):
        pieces.append(Markup("{}<mark>{}</mark>").format(text[at:start], text[start:end]))
        at = end
    return Markup().join([*pieces, escape(text[at:])])


def glimpse(text: str, stems: Sequence[str]) -> Markup:
    """The first line, which says what was asked or run, and the few that have the most of the stems."""
    lines = [line.strip() for line in printable(text).splitlines() if any(map(str.isalnum, line))]

    def stems_in(at: int) -> int:
        return sum(stem in fold(lines[at]) for stem in stems)

    best = sorted(range(1, len(lines)), key=stems_in, reverse=True)
    chosen = lines[:1] + [lines[at] for at in sorted(best[: _GLIMPSE_LINES - 1])]
    return marked("\n".join(_around_match(line, stems) for line in chosen), stems)


def block(context: str) -> Markup:
    """What an agent is given, with our own lines set off from those that we quote."""
    lines = context.split("\n")
    return Markup().join(_line(marked(line), "" if line.startswith(">") else "ours") for line in lines)


def prose(text: str, stems: Sequence[str] = ()) -> Markup:
    """An agent's Markdown."""
    return Markup().join(_html(token, stems) for token in _MARKDOWN.parse(printable(text)))


def arguments(text: str, stems: Sequence[str] = ()) -> Markup:
    """A call's input, which is stored as `name: value` lines. The two sides of an edit are coloured."""
    if _DIFF_OPENING.search(text):
        return output(text, stems)
    lines = []
    side = ""
    for line in text.split("\n"):
        name = _ARGUMENT.match(line)
        if name:
            side = _EDIT_SIDES.get(name[1].replace("_", "").lower(), "")
            lines.append(Markup('<span class="name">{}</span>').format(marked(name[0], stems)))
        lines.append(_line(marked(line[name.end() if name else 0 :], stems), side))
    return Markup().join(lines)


def output(text: str, stems: Sequence[str] = ()) -> Markup:
    """A tool's output, coloured if it is a diff."""
    if not _DIFF_OPENING.search(text):
        return marked(text, stems)
    return Markup().join(_line(marked(line, stems), _DIFF_SIGNS.get(line[:1], "")) for line in text.split("\n"))


def _line(html: Markup, style: str) -> Markup:
    return Markup('<span class="{}">{}\n</span>').format(style, html) if style else html + "\n"


def _matches(text: str, stems: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The spans to mark. Each runs from a stem to the end of its word, or to the next hump of a camelCase name."""
    words = (
        rf"(?<![a-z]){re.escape(stem)}" if len(stem) < _SHORT_STEM else re.escape(stem)
        for stem in sorted(filter(None, stems), key=len, reverse=True)
    )
    pattern = "|".join(words)
    end = 0
    for stem in re.finditer(pattern, fold(text)) if pattern else ():
        if stem.start() >= end:
            ending = _ENDING.match(text, stem.end())
            end = ending.end() if ending else stem.end()
            yield stem.start(), end


def _around_match(line: str, stems: Sequence[str]) -> str:
    first, _ = next(_matches(line, stems), (0, 0))
    start = max(0, min(first - _GLIMPSE_WIDTH // 4, len(line) - _GLIMPSE_WIDTH))
    end = start + _GLIMPSE_WIDTH
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _html(token: Token, stems: Sequence[str]) -> Markup:
    match token.type:
        case "inline":
            return Markup().join(_html(child, stems) for child in token.children or ())
        case "fence":
            return Markup("<pre>{}</pre>").format(_code(token.content, token.info.strip().partition(" ")[0], stems))
        case "code_inline":
            return Markup("<code>{}</code>").format(marked(token.content, stems))
        case "softbreak" | "hardbreak":
            return Markup("<br>")
        case "hr":
            return Markup("<hr>")
        case "ordered_list_open":
            return Markup('<ol start="{}">').format(token.attrs.get("start", 1))
    if token.hidden:
        return Markup()
    if token.markup.startswith("_"):  # far more often __init__.py than emphasis
        return escape(token.markup)
    if not token.nesting:
        return marked(token.content, stems)
    tag = "h4" if token.type.startswith("heading") else token.tag  # below the page's own
    return Markup("<{}>" if token.nesting > 0 else "</{}>").format(tag)


def _code(code: str, language: str, stems: Sequence[str]) -> Markup:
    lexer = _lexer(language)
    has_long_line = any(len(line) > _LONGEST_COLOURED_LINE for line in code.splitlines())
    if lexer is None or has_long_line or any(_matches(code, stems)):
        return marked(code, stems)
    return Markup(highlight(code, lexer(), _COLOURS))


@lru_cache(maxsize=256)
def _lexer(language: str) -> type | None:
    try:
        found: type = find_lexer_class_by_name(language)
    except ClassNotFound:
        return None
    return found
