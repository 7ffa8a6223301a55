"""The person's own typed words, as opposed to what they pasted, and to what a host or an agent wrote."""

import re
from collections.abc import Iterator

from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.store import sides
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout

_PROMPT_BYTES = 64 * 1024
_PASTED = re.compile(r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*>[^\n]*")
_UNSPACED_WORD = r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]"  # in Thai, Japanese and Chinese each character counts
_WORD = re.compile(rf"{_UNSPACED_WORD}|(?:(?!{_UNSPACED_WORD})\w)+")


def newest_first(store: StoreReader, since: int | None = None) -> Iterator[tuple[Row, str]]:
    """Yield each turn that a person started, newest first, with its prompt less any code block and quotation."""
    for turn in store.select(Where(kind=layout.TURN, since=since, standing=VISIBLE), newest_first=True):
        if turn.reply_at != 0 and not turn.provenance.subagent:
            prompt = as_text(sides.prompt_or_input(store, turn, _PROMPT_BYTES))
            if typed := _PASTED.sub("", prompt).strip():
                yield turn, typed


def turn_with_quote(store: StoreReader, quote: str) -> Row | None:
    """Return the latest turn whose prompt has the quote's words in a row, in any case and punctuation, or None."""
    wanted = _spaced_words(quote)
    return next((turn for turn, typed in newest_first(store) if wanted in _spaced_words(typed)), None)


def count_words(text: str) -> int:
    """Return how many words a text has. A word with an apostrophe counts once."""
    return len(_WORD.findall(re.sub("['’]", "", text)))


def _spaced_words(text: str) -> str:
    """Return a text's words, case-folded and padded with spaces, so that `in` matches only whole words.

    For example, "Use tabs!" becomes " use tabs ".
    """
    return f" {' '.join(_WORD.findall(text.casefold()))} "
