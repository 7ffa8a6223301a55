"""A known fix in words: the error, what was done, and what the assistant said of it."""

import re

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.derived.fix_finder import shared_names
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
_STEPS_BYTES = 250
_LEAST_WORDS_BYTES = 60
_MOST_STEPS = 3
_LEAST_WORDS_IN_COMMON = 2
_COMMENTS = ("//", "# ", "/*", "* ")
_LINE_OPENING = re.compile(r"^\s*(?:\w*(?:old|new)\w*: |-)?\s*", re.IGNORECASE)  # a field's name, or a diff's mark


class Wording:
    """The text of one fix, which can be had at any length."""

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
        self._said = _words_on_it(store, fix.failure, f"{message} {done}")

    def within(self, most_bytes: int) -> str:
        """The text in at most this many bytes. The assistant's words give way first."""
        room = most_bytes - size(self._facts) - 1
        if self._said and room >= _LEAST_WORDS_BYTES:
            return f"{self._facts}\n{prose.opening(f'Assistant: {self._said}', room)}"
        return prose.opening(self._facts, most_bytes)

    def _edit(self, row: Row) -> str:
        call = row.call
        mark = f" ({NOT_HERE})" if self._tree.has_lines(call.paths, call.added_lines) is False else ""
        edited = f"{'edited' if call.action == EDIT else 'wrote'} {', '.join(call.paths[:2])}{mark}"
        lines = [line for line in call.added_lines if not line.startswith(_COMMENTS)]
        if size(" ".join(lines)) > _STEP_BYTES:
            closest = self._closest(lines)
            lines = lines[lines.index(closest) :] if closest else lines if call.action == EDIT else []
        if lines:
            return f"{edited}, adding `{_shortened(' '.join(lines))}`"
        removed = self._removed_line(row) if call.action == EDIT and not call.added_lines else ""
        return f"{edited}, removing `{_shortened(removed)}`" if removed else edited

    def _removed_line(self, row: Row) -> str:
        """Of an edit that added nothing, the line on its old side alone that has most to do with the error."""
        text = as_text(sides.prompt_or_input(self._store, row))
        lines = [_LINE_OPENING.sub("", line) for line in text.splitlines()]
        code = [line for line in lines if not line.startswith(_COMMENTS) and "path: " not in line.lower()]
        return self._closest([line for line in code if code.count(line) == 1])

    def _closest(self, lines: list[str]) -> str:
        """The first line that shares most with the error; "" if none shares anything."""
        best = max(lines, key=lambda line: shared_names(self._error, line), default="")
        return best if shared_names(self._error, best) else ""


def _shortened(text: str, most_bytes: int = _STEP_BYTES) -> str:
    return prose.opening(as_text(" ".join(text.split()).encode()), most_bytes)


def _in_common(one: str, other: str) -> int:
    return len(analysis.term_counts(one.encode()).keys() & analysis.term_counts(other.encode()).keys())


def _words_on_it(store: StoreReader, failure: Row, about: str) -> str:
    """The two sentences of that turn's answer that share the most with the error and the steps."""
    session = Where(session=failure.session, kind=layout.TURN)
    # Most hosts date a turn by its prompt, and AgentFlow by its answer.
    turns = [turn for later in (False, True) for turn in store.beside(failure, session, later=later, limit=1)]
    turn_id = failure.provenance.turn
    for turn in sorted(turns, key=lambda turn: turn.provenance.turn != turn_id):
        sentences = prose.sentences(as_text(sides.answer_or_output(store, turn)))
        shared = {each: _in_common(about, each) for each in sentences}
        best = sorted(shared, key=lambda each: -shared[each])[:2]
        if best and shared[best[0]] >= _LEAST_WORDS_IN_COMMON:
            return " ".join(each for each in shared if each in best and shared[each])
    return ""
