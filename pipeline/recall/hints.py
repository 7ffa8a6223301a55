"""Hints in mid-turn: what fixed an error before, and what a note says about a file."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.derived import fixes, noted_files
from membrick.pipeline.index import analysis
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.block import FRAME_BYTES, Passage
from membrick.pipeline.recall.render.excerpt import as_text, size
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout
from membrick.stages.signature import signatures
from membrick.stages.tool_record import EDIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import Row, StoreReader

_HEADING_BYTES = 150
_TEXT_BYTES = limits.HINT_BYTES - FRAME_BYTES - _HEADING_BYTES
_ERROR_BYTES = 130
_STEP_BYTES = 110
_STEPS_BYTES = 220
_MOST_STEPS = 3
_LEAST_WORDS_IN_COMMON = 2
_FIX = "this error was solved then"


def known_fix(store: StoreReader, signature: str, asker: Asker, now: int) -> list[Passage]:
    """The latest fix for this error, unless the session that asks has made it itself."""
    failure, steps = next(fixes.latest(store, signature), (None, []))
    if failure is None or asker.has_seen_live(failure):
        return []
    packer = Packer(now, most_bytes=limits.HINT_BYTES, most_entries=1)
    for budget in range(_TEXT_BYTES, 0, -60):
        if packer.add([_fix(store, failure, signature, steps, budget)]):
            break
    return packer.passages


def notes_on_files(stores: list[StoreReader], keys: list[str], asker: Asker, now: int) -> list[Passage]:
    """The notes that name one of these files, and that the session has not been given."""
    packer = Packer(now, most_bytes=limits.HINT_BYTES, most_entries=limits.RECALL_ENTRIES)
    for store in stores:
        for row in (row for key in keys for row in noted_files.notes_on(store, key)):
            if row.id not in asker.given:
                text = prose.opening(as_text(sides.prompt_or_input(store, row)), _TEXT_BYTES)
                packer.add([Passage(row, text, "on this file")])
    return packer.passages


def _fix(store: StoreReader, failure: Row, signature: str, steps: list[Row], budget: int) -> Passage:
    error = dict(signatures(sides.answer_or_output(store, failure, 16_384), 3)).get(signature, "")
    # The error was in one file, so edits to that file are its fix, whatever else was done meanwhile.
    in_that_file = [step for step in steps if any(path.rpartition("/")[2] in error for path in _changed(step))]
    message = " ".join(word for word in error.split() if "/" not in word)
    if in_that_file:
        steps = [max(in_that_file, key=lambda step: _in_common(message, _added(step)))]
    done = list(dict.fromkeys(_step(step, in_full=len(steps) == 1) for step in steps))
    about = " ".join([message, *([] if in_that_file else done)])
    lines = [f"Error: {prose.opening(as_text((message if in_that_file else error).encode()), _ERROR_BYTES)}"]
    lines.append(prose.opening(f"Fix: {'; '.join(done[-_MOST_STEPS:])}", _STEPS_BYTES))
    room = budget - size("\n".join(lines))
    if room > 50 and (said := _words_on_it(store, failure, about)):
        lines.append(prose.opening(f"Assistant: {said}", room))
    return Passage(failure, prose.opening("\n".join(lines), budget), _FIX)


def _changed(row: Row) -> list[str]:
    return row.provenance.paths if row.provenance.changed else []


def _added(row: Row) -> str:
    """The lines that an edit brought into its file, as one line."""
    return " ".join(row.call.added_lines) if row.call.action == EDIT else ""


def _step(row: Row, *, in_full: bool) -> str:
    if not row.provenance.changed:
        return f"ran `{prose.opening(as_text(row.call.command_line.encode()), _STEP_BYTES)}`"
    edited = f"edited {', '.join(_changed(row)[:2]) or 'a file'}"
    added = _added(row) if in_full else ""
    return f"{edited}, adding `{prose.opening(as_text(added.encode()), _STEP_BYTES)}`" if added else edited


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
