"""Stored text as HTML. Every tag here is ours: nothing stored becomes a tag, a link or an image.

`stems` are the words of a search, which get marked.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, reduce
from itertools import islice

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from membrick.cli.web import arguments as call_arguments
from membrick.stages.printable import fold, printable

_SHORT_STEM = 4  # a shorter one is marked only at the start of a word
_LONGEST_COLOURED_LINE = 400  # lexers backtrack, so a minified line can take them seconds
_ENDING = re.compile(r"[a-z]{1,8}")
_GLIMPSE_LINES = 4
_GLIMPSE_WIDTH = 200
_KEY_WORDS = 16
_WORD = re.compile(r"[^\W_]+")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_CLOSING_FENCE = re.compile(r"^ *(```+|~~~+) *\Z", re.MULTILINE)
_IN_A_NAME = re.compile(r"[A-Za-z0-9/._*]")
_BAR_IN_CODE = "\x01"  # stands for it while tables are parsed; no printable text has one
_BAR_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_EDIT_STYLES = {call_arguments.OLD: "removed", call_arguments.NEW: "added"}
_DIFF_OPENING = re.compile(r"^(@@( |$)|\*\*\* (Add|Update) File)", re.MULTILINE)
_DIFF_SIGNS = {"+": "added", "-": "removed"}
_COLOURS = HtmlFormatter(nowrap=True, classprefix="t-")
# Links, images, entities and escapes stay as they were typed.
_MARKDOWN = MarkdownIt("zero", {"maxNesting": 100}).enable(
    ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"]
)


def marked(text: str, stems: Sequence[str] = ()) -> Markup:
    text = printable(text)
    return _with_marks(text, _matches(text, stems))


def marked_exactly(text: str, words: str) -> Markup:
    """A text with just these characters marked, in any case."""
    text = printable(text)
    return _with_marks(text, (found.span() for found in re.finditer(re.escape(words), text, re.IGNORECASE)))


def glimpse(text: str, stems: Sequence[str]) -> Markup:
    """The first line, which says what was asked or run, and the few that have the most of the stems."""
    lines = _lines_with_words(text)
    best = sorted(range(1, len(lines)), key=lambda at: _stems_in(lines[at], stems), reverse=True)
    chosen = lines[:1] + [lines[at] for at in sorted(best[: _GLIMPSE_LINES - 1])]
    return marked("\n".join(_around_match(line, stems) for line in chosen), stems)


def line_key(text: str, stems: Sequence[str]) -> str:
    """A number for each word of a glimpse's best line, by which `viewer.js` finds that line in the whole text."""
    best = max(_lines_with_words(text), key=lambda line: _stems_in(line, stems), default="")
    words = dict.fromkeys(_WORD.findall(_around_match(best, stems).lower())) if _stems_in(best, stems) else {}
    numbers = (reduce(lambda total, letter: (total * 31 + ord(letter)) % 997, word, 0) for word in words)
    return "-".join(map(str, islice(numbers, _KEY_WORDS)))


def block(context: str) -> Markup:
    """What an agent is given, with our own lines set off from those that we quote."""
    lines = context.split("\n")
    return Markup().join(_line(marked(line), "" if line.startswith(">") else "ours") for line in lines)


def prose(text: str, stems: Sequence[str] = (), code_lines: int = 0) -> Markup:
    """An agent's Markdown. Its first `code_lines` lines end a fenced block whose start is left out."""
    lines = printable(text).split("\n")
    code = _CLOSING_FENCE.sub("", "\n".join(lines[:code_lines]))
    source = _CODE_SPAN.sub(lambda span: span[0].replace("|", _BAR_IN_CODE), "\n".join(lines[code_lines:]))
    tokens = [Token("fence", "code", 0, content=code)] if code else []
    tokens += _without_lossy_tables(_MARKDOWN.parse(source), source.split("\n"))
    return Markup().join(_html(token, stems) for token in tokens)


def arguments(text: str, stems: Sequence[str] = (), line_counts: Sequence[int] = ()) -> Markup:
    """A call's input, with the lines that an edit or a patch changes coloured."""
    found = call_arguments.split(text, line_counts)
    pieces = []
    for number, argument in enumerate(found):
        if argument.opening:
            pieces.append(Markup('<span class="name">{}</span>').format(marked(argument.opening, stems)))
        if argument.side:
            kept = _lines_kept(found, number)
            for at, line in enumerate(argument.lines):
                pieces.append(_line(marked(line, stems), "kept" if at in kept else _EDIT_STYLES[argument.side]))
        else:
            pieces.append(output("\n".join(argument.lines), stems) + "\n")
    return Markup().join(pieces)


def output(text: str, stems: Sequence[str] = ()) -> Markup:
    """A tool's output, coloured if it is a diff."""
    if not _DIFF_OPENING.search(text):
        return marked(text, stems)
    lines = (_line(marked(line, stems), _DIFF_SIGNS.get(line[:1], "")) for line in text.split("\n"))
    return Markup().join(lines).removesuffix("\n")


def _with_marks(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    pieces = []
    at = 0
    for start, end in spans:
        pieces.append(Markup("{}<mark>{}</mark>").format(text[at:start], text[start:end]))
        at = end
    return Markup().join([*pieces, escape(text[at:])])


def _lines_with_words(text: str) -> list[str]:
    return [line.strip() for line in printable(text).splitlines() if any(map(str.isalnum, line))]


def _stems_in(line: str, stems: Sequence[str]) -> int:
    return sum(stem in fold(line) for stem in stems)


def _lines_kept(found: list[call_arguments.Argument], number: int) -> set[int]:
    """The lines of one side of an edit that the other side, which stands beside it, has too."""
    side = found[number]
    neighbours = [*found[number + 1 : number + 2], *found[max(0, number - 1) : number]]
    other = next((each for each in neighbours if each.side not in ("", side.side)), None)
    blocks = SequenceMatcher(None, side.lines, other.lines, autojunk=False).get_matching_blocks() if other else []
    return {at for block in blocks for at in range(block.a, block.a + block.size)}


def _without_lossy_tables(tokens: list[Token], lines: list[str]) -> Iterator[Token]:
    """Keeps a table from losing cells.

    Markdown drops the cells that a row has beyond its heading's, so such a table is shown as it was typed.
    """
    remaining = iter(tokens)
    for token in remaining:
        rows = lines[slice(*token.map)] if token.type == "table_open" and token.map else []
        widths = [len(_BAR_BETWEEN_CELLS.split(row.strip(" >").strip("|"))) for row in rows]
        if widths and max(widths) > widths[0]:
            next(each for each in remaining if each.type == "table_close")
            yield Token("fence", "code", 0, content="\n".join(rows))
        else:
            yield token


def _with_literal_stars(tokens: list[Token]) -> list[Token]:
    """Turns back into text the emphasis that is far more often a name: `__init__.py`, `src/**/*.py` or `a*b*c`."""
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(at)
        elif token.nesting < 0 and _is_part_of_a_name(tokens, start := opened.pop(), at):
            tokens[start] = tokens[at] = Token("text", "", 0, content=token.markup)
    return tokens


def _is_part_of_a_name(tokens: list[Token], start: int, end: int) -> bool:
    def text_at(at: int) -> str:
        return tokens[at].content if 0 <= at < len(tokens) and tokens[at].type == "text" else ""

    if tokens[start].markup.startswith("_"):
        return True
    starts_inside_a_word = bool(_IN_A_NAME.match(text_at(start - 1)[-1:]))
    return starts_inside_a_word or text_at(start + 1).startswith(("/", ".")) or text_at(end - 1).endswith("/")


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
    content = token.content.replace(_BAR_IN_CODE, "|")
    match token.type:
        case "inline":
            return Markup().join(_html(child, stems) for child in _with_literal_stars(token.children or []))
        case "fence":
            return Markup("<pre>{}</pre>").format(_code(content, token.info.strip().partition(" ")[0], stems))
        case "code_inline":
            return Markup("<code>{}</code>").format(marked(content, stems))
        case "softbreak" | "hardbreak":
            return Markup("<br>")
        case "hr":
            return Markup("<hr>")
        case "ordered_list_open":
            return Markup('<ol start="{}">').format(token.attrs.get("start", 1))
    if token.hidden:
        return Markup()
    if not token.nesting:
        return marked(content, stems)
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
