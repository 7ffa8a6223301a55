"""What is said of a memory: for a turn, what was asked and concluded; for tool output, the lines asked for."""

from __future__ import annotations

from itertools import pairwise

from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.render.block import OVERTAKEN, Passage
from membrick.pipeline.recall.render.excerpt import as_text, best_chunk, best_lines, size
from membrick.pipeline.recall.render.prose import (
    closing_message,
    gist,
    opening,
    sentences,
    with_values_inline,
    without_narration,
)
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout
from membrick.stages.printable import fold
from membrick.stages.redact.injected import typed_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from membrick.pipeline.recall.query.parse import Term
    from membrick.pipeline.store.reader import Row, StoreReader

_BETWEEN_BYTES = 260
_SESSION_BYTES = 300
_REQUEST_BYTES = 120
_STATUS_HEADINGS = ("pending", "current")
_MOST_LINES = 4
_SHORT_OUTPUT_BYTES = 200
_CALL_BYTES = 150
_BARE_REPLY_BYTES = 24  # as in "yes, do that" or "option 2"
_TURNS_LOOKED_BACK = 5
_LONG_ANSWER_BYTES = 400  # in a shorter answer, "I will" is a promise and not narration


def of_memory(store: StoreReader, row: Row, offset: int, terms: Sequence[Term], budget: int) -> Passage:
    """Return a passage of about `budget` bytes that quotes a memory's lines matching `terms`, to answer a question."""
    if row.kind == layout.TURN:
        return _of_turn(store, row, offset, terms, budget)
    if row.kind in layout.TOOL_KINDS:
        return _of_output(store, row, offset, terms, budget)
    text = best_lines(as_text(store.chunk_at(row, offset)[1]), terms, budget)
    return Passage(row, text, "a summary" if row.kind == layout.SUMMARY else "")


def of_work(store: StoreReader, row: Row, terms: Sequence[Term], budget: int, prompt_share: float = 0.35) -> Passage:
    """Return a passage of about `budget` bytes that sums up a turn as its request and its answer's conclusion."""
    room = int(budget * prompt_share)
    prompt = request(store, row, room)
    if earlier := _request_before(store, row, prompt, room - size(prompt)):
        prompt = f"{earlier.removesuffix(' …')} … {prompt}"
    answer = as_text(sides.answer_or_output(store, row))
    if terms:
        answer = with_values_inline(answer)
    said = sentences(answer) if terms and size(answer) <= budget - size(prompt) else closing_message(answer)
    return _turn_passage(row, prompt, gist(said or sentences(answer), terms, budget - size(prompt)))


def with_sequel(
    store: StoreReader,
    shown: Passage,
    later: list[Row],
    replies: list[Row],
    terms: Sequence[Term],
    last_word_bytes: int,
) -> list[Passage]:
    """Return the passage `shown` plus passages for its follow-up turns, in display order.

    First come the `later` turns (certainly on its subject), newest first; then `shown`; then the `replies` (possibly on
    it). The newest of `later` gets `last_word_bytes`.
    """

    def worded(row: Row, budget: int, prompt_share: float) -> Passage:
        """Render a follow-up memory in about `budget` bytes, of which a turn's prompt gets the share `prompt_share`."""
        if row.kind == layout.TURN:
            return of_work(store, row, terms, budget, prompt_share)
        return of_memory(store, row, 0, terms, budget)

    group = [worded(row, last_word_bytes, 0.4) for row in later[-1:]]
    group += [*(worded(row, _BETWEEN_BYTES, 0.65) for row in reversed(later[:-1])), shown]
    for earlier in group[1:]:
        earlier.role = OVERTAKEN
    for row in replies:
        group.append(worded(row, _BETWEEN_BYTES, 0.65))
        group[-1].role = "next"
        group[-1].partial = True
    return group


def without(passages: list[Passage], given: Collection[str]) -> list[Passage]:
    """Return the passages minus those whose memory ids are in `given`, which the agent already has.

    A passage labelled "said before the above" is relabelled if no later passage is left above it.
    """
    new = [shown for shown in passages if shown.row.id not in given]
    for at, shown in enumerate(new):
        if shown.role == OVERTAKEN and not any(above.row.order > shown.row.order for above in new[:at]):
            shown.role = "followed by a later word that you have"
    return new


def of_session(store: StoreReader, turns: list[Row]) -> list[Passage]:
    """Return passages with a session's first request and its last conclusion. `turns` come latest first."""
    meant = (row for row in turns if not is_bare_reply(request(store, row, _REQUEST_BYTES)))
    last = next(meant, turns[0])
    shown = of_work(store, last, (), _SESSION_BYTES)
    if last is turns[-1]:
        return [shown]
    return [Passage(turns[-1], f"User: {request(store, turns[-1], _REQUEST_BYTES)}", "first request"), shown]


def request(store: StoreReader, row: Row, budget: int) -> str:
    """Return the start of a turn's prompt as one paragraph of at most `budget` bytes."""
    return gist(sentences(as_text(sides.prompt_or_input(store, row))), (), budget)


def is_bare_reply(prompt: str) -> bool:
    """Return whether a prompt is a few words that name no subject, such as "yes, do that"."""
    return size(prompt) <= _BARE_REPLY_BYTES and Query(prompt, 0).is_chatter


def _request_before(store: StoreReader, row: Row, prompt: str, budget: int) -> str:
    """If `prompt` is a bare reply such as "yes", return the session's last real request before it; else ""."""
    if not row.session or not is_bare_reply(prompt):
        return ""
    turns = store.beside(row, Where(session=row.session, kind=layout.TURN), later=False, limit=_TURNS_LOOKED_BACK)
    requests = (request(store, each, budget) for each in turns if not each.provenance.subagent)
    return next((said for said in requests if size(said) > _BARE_REPLY_BYTES), "")


def of_summary(store: StoreReader, row: Row, budget: int) -> Passage:
    """Return a passage from near the end of a session's summary, where it says how things stand."""
    said = sentences(as_text(sides.between(store, row, max(0, row.size - 4000), row.size)))
    headings = [at for at, each in enumerate(said) if len(each) < 30 and each.lower().startswith(_STATUS_HEADINGS)]
    return Passage(row, gist(said[headings[0] if headings else 0 :], (), budget), "a summary")


def _of_turn(store: StoreReader, row: Row, offset: int, terms: Sequence[Term], budget: int) -> Passage:
    """Return a passage of about `budget` bytes with the lines of a turn's prompt and answer that match the terms."""
    reply_at = row.size if row.reply_at is None else row.reply_at
    first, second = (best_chunk(store, row, span, offset, terms) for span in ((0, reply_at), (reply_at, row.size)))
    prompt = as_text(typed_words(layout.without_label(first)))
    answer = as_text(layout.without_label(second))
    if size(answer) > _LONG_ANSWER_BYTES:
        answer = without_narration(answer)
    prompt = best_lines(prompt, terms, max(budget // 3, budget - size(answer)))
    return _turn_passage(row, prompt, best_lines(answer, terms, budget - size(prompt), with_ending=True))


def _turn_passage(row: Row, prompt: str, answer: str) -> Passage:
    """Return a turn's passage from the given prompt and answer, each labelled with its speaker."""
    asker, speaker = ("Task given to a subagent", "Subagent") if row.provenance.subagent else ("User", "Assistant")
    shown = Passage(row, "\n".join(f"{who}: {said}" for who, said in ((asker, prompt), (speaker, answer)) if said))
    shown.said = prompt
    shown.answer = answer
    return shown


def _is_unset_field(line: str, terms: Sequence[Term]) -> bool:
    """Return whether a line of tool output is an unset flag, such as `interrupted: false`, that no term asks about.

    Hosts end a result with such flags of their own.
    """
    name, colon, value = line.partition(":")
    is_asked_about = any(term.word.lower() == name.lower() for term in terms)
    return bool(colon) and name.isidentifier() and value.strip() in ("", "false") and not is_asked_about


def _of_output(store: StoreReader, row: Row, offset: int, terms: Sequence[Term], budget: int) -> Passage:
    """Return a passage for a tool call: a line that names the call, then the output lines that match the terms."""
    paths = row.provenance.paths
    output = best_chunk(store, row, (row.reply_at or 0, row.size), offset, terms)
    lines = [line.strip() for line in as_text(layout.without_label(output)).splitlines()]
    while len(lines) > 1 and _is_unset_field(lines[-1], terms):
        lines.pop()
    about_file = [line for line in lines if not any(line.endswith(path) for path in paths)]
    weights = {line: sum(term.mass for term in terms if term.needle in fold(line)) for line in about_file}
    enough = max(weights.values(), default=0) / 2
    best = sorted((line for line in weights if weights[line] > enough), key=lambda line: -weights[line])[:_MOST_LINES]
    wanted = {*best, *(after for line, after in pairwise(about_file) if line in best and line.endswith(":"))}
    if not best or (len(output) <= _SHORT_OUTPUT_BYTES and not paths):
        wanted = set(about_file[-2 * _MOST_LINES :])
    shown = "\n".join(line for line in weights if line in wanted)
    call = (
        row.call.command_line or " ".join(paths) or as_text(sides.prompt_or_input(store, row, 300)).partition("\n")[0]
    )
    heading = f"{' '.join(row.tool[:40].split()) or 'Call'}: {opening(as_text(call.encode()), _CALL_BYTES)}"
    text = f"{heading}\n{best_lines(shown, terms, budget - _CALL_BYTES)}"
    return Passage(row, text, "a subagent's tool output" if row.provenance.subagent else "tool output")
