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
from membrick.stages.signature import OUTPUT_BYTES, message_of, signatures
from membrick.stages.tool_record import EDIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.fixes import Fix
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import Row, StoreReader

_HEADING_BYTES = 150
_TEXT_BYTES = limits.HINT_BYTES - FRAME_BYTES - _HEADING_BYTES
_ERROR_BYTES = 130
_STEP_BYTES = 110
_STEPS_BYTES = 220
_SHORTENING_BYTES = 60
_COUNT_BYTES = 30
_NOTES_TRIED = 10
_MOST_STEPS = 3
_LEAST_WORDS_IN_COMMON = 2
_COMMENTS = ("//", "# ", "/*", "* ")
_FIX = "this error was solved then"


def for_error(store: StoreReader, signature: str, asker: Asker, now: int) -> tuple[list[Passage], str]:
    """The latest fix for this error that still stands, and the reason for giving it or for the silence."""
    if fixes.is_harmless(store, signature):
        return [], "runs that pass print this line too"
    reasons = []
    for fix in fixes.latest(store, signature):
        if asker.has_seen_live(fix.failure):
            return [], "this session made the fix itself"
        if not (reason := _reason_against(store, fix, asker)):
            return _packed(store, fix, signature, now), "the same error was solved before"
        reasons.append(reason)
    return [], reasons[0] if reasons else "its fix was hidden, corrected or forgotten"


def known_fix(store: StoreReader, signature: str, asker: Asker, now: int) -> list[Passage]:
    return for_error(store, signature, asker, now)[0]


def notes_on_files(stores: list[StoreReader], keys: list[str], asker: Asker, now: int) -> list[Passage]:
    """The latest notes that name one of these files and that the session has not been given, as many as fit."""
    named = {row.id: (store, row) for store in stores for key in keys for row in noted_files.notes_on(store, key)}
    due = [(store, row) for store, row in named.values() if row.id not in asker.given]
    room = limits.HINT_BYTES - (_COUNT_BYTES if len(due) > 1 else 0)
    packer = Packer(now, most_bytes=room, most_entries=limits.RECALL_ENTRIES)
    for store, row in due[:_NOTES_TRIED]:
        text = prose.opening(as_text(sides.prompt_or_input(store, row)), _TEXT_BYTES)
        packer.add([Passage(row, text, "on this file")])
    if packer.passages and (left_out := len(due) - len(packer.passages)):
        packer.passages[-1].role += f" (search finds {left_out} more)"
    return packer.passages


def _reason_against(store: StoreReader, fix: Fix, asker: Asker) -> str:
    """Why a fix is not to be offered; "" if it stands."""
    from membrick.pipeline.derived import undoing  # it loads `re`, which a note on a file does not need

    if undoing.is_turned_down(store, fix):
        return "the person turned its fix down"
    if undoing.is_taken_back(store, fix, asker.checkout):
        return "the session that made its fix undid it"
    return ""


def _packed(store: StoreReader, fix: Fix, signature: str, now: int) -> list[Passage]:
    """The fix as a passage, shortened until it fits in a hint."""
    error = dict(signatures(sides.answer_or_output(store, fix.failure, OUTPUT_BYTES))).get(signature, "")
    message = " ".join(message_of(error).removeprefix("E  ").split())
    done = _what_was_done(fix, error)
    lines = [f"Error: {_shortened(message, _ERROR_BYTES)}", prose.opening(f"Fix: {done}", _STEPS_BYTES)]
    said = _words_on_it(store, fix.failure, f"{message} {done}")
    packer = Packer(now, most_bytes=limits.HINT_BYTES, most_entries=1)
    for budget in range(_TEXT_BYTES, 0, -_SHORTENING_BYTES):
        room = budget - size("\n".join(lines))
        words = [prose.opening(f"Assistant: {said}", room)] if said and room > _SHORTENING_BYTES else []
        if packer.add([Passage(fix.failure, prose.opening("\n".join([*lines, *words]), budget), _FIX)]):
            break
    return packer.passages


def _what_was_done(fix: Fix, error: str) -> str:
    steps = [f"ran `{_shortened(run, _STEP_BYTES)}`" if run else _edit(row, error) for row, run in fix.steps]
    if fix.other_way:
        steps.append(f"ran it as `{_shortened(fix.other_way, _STEP_BYTES)}`")
    return "; ".join(list(dict.fromkeys(steps))[-_MOST_STEPS:])


def _edit(row: Row, error: str) -> str:
    """An edit in words, with what it added from the line that has most to do with the error."""
    from membrick.pipeline.derived.fix_finder import shared_names

    edited = f"{'edited' if row.call.action == EDIT else 'wrote'} {', '.join(row.call.paths[:2])}"
    lines = [line for line in row.call.added_lines if not line.startswith(_COMMENTS)]
    if size(" ".join(lines)) > _STEP_BYTES:
        lines = lines[lines.index(max(lines, key=lambda line: shared_names(error, line))) :]
    return f"{edited}, adding `{_shortened(' '.join(lines), _STEP_BYTES)}`" if lines else edited


def _shortened(text: str, most_bytes: int) -> str:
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
