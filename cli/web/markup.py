"""Markdown and diffs as HTML. Every tag here is ours: nothing stored becomes a tag, a link or an image.

`stems` are the words of a search, which get marked.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from membrick.cli.web import arguments as call_arguments
from membrick.cli.web.search_marks import marked, match_spans
from membrick.stages.printable import printable

_LONGEST_COLOURED_LINE_CHARACTERS = 400  # lexers backtrack, so a minified line can take them seconds
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_CLOSING_FENCE = re.compile(r"^ *(```+|~~~+) *\Z", re.MULTILINE)
_IN_A_NAME = re.compile(r"[A-Za-z0-9/._*]")
_BAR_IN_CODE = "\x01"  # stands for a `|` in inline code while tables are parsed; no printable text has one
_BAR_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_EDIT_STYLES = {call_arguments.OLD: "removed", call_arguments.NEW: "added"}
_DIFF_OPENING = re.compile(r"^(@@( |$)|\*\*\* (Add|Update) File)", re.MULTILINE)
_DIFF_SIGNS = {"+": "added", "-": "removed"}
_COLOURS = HtmlFormatter(nowrap=True, classprefix="t-")
# Links, images, entities and escapes stay as they were typed.
_MARKDOWN = MarkdownIt("zero", {"maxNesting": 100}).enable(
    ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"]
)


def block(context: str) -> Markup:
    """Render the context given to an agent as HTML, styling Membrick's own lines differently from `>` quoted lines."""
    lines = context.split("\n")
    return Markup().join(_styled_line(marked(line), "" if line.startswith(">") else "ours") for line in lines)


def prose(text: str, stems: Sequence[str] = (), code_lines: int = 0) -> Markup:
    """Render an agent's Markdown as HTML without links or images, highlighting the search word `stems`.

    If `text` begins in the middle of a fenced code block, `code_lines` is how many of its lines are in that block.
    """
    lines = printable(text).split("\n")
    code = _CLOSING_FENCE.sub("", "\n".join(lines[:code_lines]))
    source = _CODE_SPAN.sub(lambda span: span[0].replace("|", _BAR_IN_CODE), "\n".join(lines[code_lines:]))
    tokens = [Token("fence", "code", 0, content=code)] if code else []
    tokens += _without_lossy_tables(_MARKDOWN.parse(source), source.split("\n"))
    return Markup().join(_render_token(token, stems) for token in tokens)


def arguments(text: str, stems: Sequence[str] = (), line_counts: Sequence[int] = ()) -> Markup:
    """Return a tool call's input as HTML, colouring lines changed by an edit and highlighting search word `stems`.

    `line_counts` says how many lines each of the call's arguments spans, if that was recorded.
    """
    found = call_arguments.split(text, line_counts)
    pieces = []
    for number, argument in enumerate(found):
        if argument.opening:
            pieces.append(Markup('<span class="name">{}</span>').format(marked(argument.opening, stems)))
        if argument.side:
            kept = _unchanged_lines(found, number)
            for at, line in enumerate(argument.lines):
                pieces.append(_styled_line(marked(line, stems), "kept" if at in kept else _EDIT_STYLES[argument.side]))
        else:
            pieces.append(output("\n".join(argument.lines), stems) + "\n")
    return Markup().join(pieces)


def output(text: str, stems: Sequence[str] = ()) -> Markup:
    """Return a tool's output as HTML, with a search's `stems` marked, and changed lines coloured if it is a diff."""
    if not _DIFF_OPENING.search(text):
        return marked(text, stems)
    lines = (_styled_line(marked(line, stems), _DIFF_SIGNS.get(line[:1], "")) for line in text.split("\n"))
    return Markup().join(lines).removesuffix("\n")


def _unchanged_lines(found: list[call_arguments.Argument], number: int) -> set[int]:
    """Return the indexes of the lines in `found[number]`, an edit's old or new text, that the edit leaves unchanged.

    The text is compared with its new or old counterpart in an adjacent argument. Without one, the set is empty.
    """
    side = found[number]
    neighbours = [*found[number + 1 : number + 2], *found[max(0, number - 1) : number]]
    other = next((each for each in neighbours if each.side not in ("", side.side)), None)
    blocks = SequenceMatcher(None, side.lines, other.lines, autojunk=False).get_matching_blocks() if other else []
    return {at for block in blocks for at in range(block.a, block.a + block.size)}


def _without_lossy_tables(tokens: list[Token], lines: list[str]) -> Iterator[Token]:
    """Yield the Markdown tokens, but turn each table that would lose cells into a code block of its source `lines`.

    Markdown drops the cells that a row has beyond its heading's.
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
    """Turn `*` and `_` emphasis markers that are probably part of a name back into plain text, and return `tokens`.

    The list is changed in place. Examples are `__init__.py`, `src/**/*.py` and `a*b*c`.
    """
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(at)
        elif token.nesting < 0 and _is_part_of_a_name(tokens, start := opened.pop(), at):
            tokens[start] = tokens[at] = Token("text", "", 0, content=token.markup)
    return tokens


def _is_part_of_a_name(tokens: list[Token], start: int, end: int) -> bool:
    """Return True if the Markdown emphasis from token `start` to `end` is probably part of a name, as in `a*b*c`.

    That is so if it uses underscores, starts inside a word, or encloses a text that starts or ends like a path.
    """

    def text_at(at: int) -> str:
        """Return the text of the token at index `at`, or "" if there is no plain-text token there."""
        return tokens[at].content if 0 <= at < len(tokens) and tokens[at].type == "text" else ""

    if tokens[start].markup.startswith("_"):
        return True
    starts_inside_a_word = bool(_IN_A_NAME.match(text_at(start - 1)[-1:]))
    return starts_inside_a_word or text_at(start + 1).startswith(("/", ".")) or text_at(end - 1).endswith("/")


def _styled_line(html: Markup, style: str) -> Markup:
    """Return a line of HTML with its newline, inside a span of the CSS class `style` unless that is ""."""
    return Markup('<span class="{}">{}\n</span>').format(style, html) if style else html + "\n"


def _render_token(token: Token, stems: Sequence[str]) -> Markup:
    """Return the HTML of one Markdown token and its children, with a search's `stems` marked."""
    content = token.content.replace(_BAR_IN_CODE, "|")
    match token.type:
        case "inline":
            return Markup().join(_render_token(child, stems) for child in _with_literal_stars(token.children or []))
        case "fence":
            return Markup("<pre>{}</pre>").format(_render_code(content, token.info.strip().partition(" ")[0], stems))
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


def _render_code(code: str, language: str, stems: Sequence[str]) -> Markup:
    """Return a code block's text as HTML, with syntax colours for `language`.

    If the language is unknown, a line is very long or any of `stems` matches, it gets search marks and no colours.
    """
    lexer = _lexer(language)
    has_long_line = any(len(line) > _LONGEST_COLOURED_LINE_CHARACTERS for line in code.splitlines())
    if lexer is None or has_long_line or any(match_spans(code, stems)):
        return marked(code, stems)
    return Markup(highlight(code, lexer(), _COLOURS))


@lru_cache(maxsize=256)
def _lexer(language: str) -> type | None:
    """Return the Pygments lexer class for a language's name, or None if there is none."""
    try:
        found: type = find_lexer_class_by_name(language)
    except ClassNotFound:
        return None
    return found
