"""A known fix in words: the error, what was done, and what the assistant said of it."""

import difflib

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.derived import edit_lines
from membrick.pipeline.derived.edit_lines import EditLines
from membrick.pipeline.derived.fix_finder import SUBJECT_WEIGHT, shared_names
from membrick.pipeline.derived.fixes import Fix
from membrick.pipeline.index import analysis
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.excerpt import as_text, size
from membrick.pipeline.recall.render.still_true import NOT_HERE
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.signature import OUTPUT_BYTES, message_of, signatures
from membrick.stages.tool_record import EDIT

_ERROR_BYTES = 130
_STEP_BYTES = 110
_LINE_BYTES = 90
_STEPS_BYTES = 290
_LEAST_WORDS_BYTES = 60
_MOST_STEPS = 3
_LEAST_WORDS_IN_COMMON = 2
_LIKENESS = 0.6  # of a line to the one that it became
_LEAD_CHARACTERS = 20  # kept before the place where two lines differ


class Wording:
    """The text that tells an agent of one known fix: the error, the steps, and the assistant's words on it."""

    def __init__(self, store: StoreReader, fix: Fix, signature: str, tree: WorkingTree) -> None:
        self._store = store
        self._tree = tree
        self._error = dict(signatures(sides.answer_or_output(store, fix.failure, OUTPUT_BYTES))).get(signature, "")
        message = message_of(self._error).removeprefix("E  ").strip().removeprefix("error: ").removeprefix("Error: ")
        steps = [f"ran `{_shortened(command)}`" if command else self._edit(row) for row, command in fix.steps]
        if fix.other_way:
            steps.append(f"ran it as `{_shortened(fix.other_way)}`")
        done = "; ".join(list(dict.fromkeys(steps))[-_MOST_STEPS:])
        self._facts = f"Error: {_shortened(message, _ERROR_BYTES)}\n{prose.opening(f'Fix: {done}', _STEPS_BYTES)}"
        self._said = _assistants_explanation(store, fix.failure, f"{message} {done}")

    def within(self, most_bytes: int) -> str:
        """Describe the fix in at most `most_bytes`, cutting the assistant's explanation before the facts."""
        room = most_bytes - size(self._facts) - 1
        if self._said and room >= _LEAST_WORDS_BYTES:
            return f"{self._facts}\n{prose.opening(f'Assistant: {self._said}', room)}"
        return prose.opening(self._facts, most_bytes)

    def _edit(self, row: Row) -> str:
        """Describe one edit of a fix: its files, whether this checkout lacks it, and what it changed."""
        call = row.call
        mark = f" ({NOT_HERE})" if self._tree.has_lines(call.paths, call.added_lines) is False else ""
        edited = f"{'edited' if call.action == EDIT else 'wrote'} {', '.join(call.paths[:2])}{mark}"
        lines = edit_lines.lines_of(self._store, row)
        return ", ".join(filter(None, [edited, self._change(lines)]))

    def _change(self, lines: EditLines) -> str:
        """Describe an edit in a phrase such as "changing `a` to `b`" or "adding `c`".

        For a large edit, describe only the line related to the error; return "" if there is none.
        """
        old = [line for line in lines.lost_code if any(map(str.isalnum, line))]
        new = [line for line in lines.new_code if any(map(str.isalnum, line))]
        if len(old) == len(new) == 1:
            return _changing(old[0], new[0])
        if not new:
            faulty = self._closest(old, 1)
            return faulty and f"removing `{_shortened(faulty)}`"
        faulty = self._closest(old, SUBJECT_WEIGHT)
        related = [line for line in new if shared_names(self._error, line) >= SUBJECT_WEIGHT]
        if faulty and (successors := difflib.get_close_matches(faulty, related or new, 1, _LIKENESS)):
            return _changing(faulty, successors[0])
        if size(" ".join(new)) <= _STEP_BYTES:
            return f"adding {', '.join(f'`{_shortened(line)}`' for line in new)}"
        if related:
            return f"adding `{_shortened(self._closest(related, SUBJECT_WEIGHT))}`"
        return faulty and f"replacing `{_shortened(faulty)}`"

    def _closest(self, lines: list[str], least: int) -> str:
        """Return the line that shares the most identifiers with the error message; "" if its score is below `least`."""
        best = max(lines, key=lambda line: shared_names(self._error, line), default="")
        return best if shared_names(self._error, best) >= least else ""


def _changing(old: str, new: str) -> str:
    """Return the phrase "changing `old` to `new`" for an edited line of code.

    If either line is long, most of their common prefix is replaced by "…" so that the difference stays visible.
    """
    if max(size(old), size(new)) > _LINE_BYTES:
        alike = next((at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), 0)
        start = old.rfind(" ", 0, max(alike - _LEAD_CHARACTERS, 0))
        if start > 0:
            old = f"…{old[start:]}"
            new = f"…{new[start:]}"
    return f"changing `{_shortened(old, _LINE_BYTES)}` to `{_shortened(new, _LINE_BYTES)}`"


def _shortened(text: str, most_bytes: int = _STEP_BYTES) -> str:
    """Return a text as one printable line of at most `most_bytes`."""
    return prose.opening(as_text(" ".join(text.split()).encode()), most_bytes)


def _count_shared_terms(one: str, other: str) -> int:
    """Return how many distinct search terms two texts share."""
    return len(analysis.term_counts(one.encode()).keys() & analysis.term_counts(other.encode()).keys())


def _assistants_explanation(store: StoreReader, failure: Row, about: str) -> str:
    """Return up to two sentences from the assistant's answer in the turn of the failed tool call `failure`.

    Pick those that share the most words with the text `about`; return "" if none shares enough.
    """
    session = Where(session=failure.session, kind=layout.TURN)
    # Most hosts date a turn by its prompt, and AgentFlow by its answer.
    turns = [turn for later in (False, True) for turn in store.beside(failure, session, later=later, limit=1)]
    turn_id = failure.provenance.turn
    for turn in sorted(turns, key=lambda turn: turn.provenance.turn != turn_id):
        sentences = prose.sentences(as_text(sides.answer_or_output(store, turn)))
        shared = {each: _count_shared_terms(about, each) for each in sentences}
        best = sorted(shared, key=lambda each: -shared[each])[:2]
        if best and shared[best[0]] >= _LEAST_WORDS_IN_COMMON:
            return " ".join(each for each in shared if each in best and shared[each])
    return ""
