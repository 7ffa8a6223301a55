"""`reflect`: a task for the person's own agent, with the material for it. Membrick calls no model itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

from membrick.config import limits
from membrick.config.base import times
from membrick.config.workspace import Workspace
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.excerpt import as_text, size
from membrick.pipeline.recall.rules import comparable
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import sessions
from membrick.pipeline.service.notes import rules, typed_prompts
from membrick.pipeline.service.quoting import local_date, quoted
from membrick.pipeline.state import reflection
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.redact.injected import CLOSE, OPEN

# The one line that a hook stores when the task is piped to an agent: all else is inside our block.
OPENING = "Do the task in this block, which comes from `membrick reflect`."
_KNOWN_BYTES = 4000
_OUTCOMES_BYTES = 6000
_HEADINGS_BYTES = 700
_NOTE_BYTES = 200
_PROMPT_BYTES = 400
_SHORTEST_PROMPT_BYTES = 130
_REQUEST_BYTES = 100
_OUTCOME_BYTES = 330
_MOST_NOTES = 200
_LEAST_WORDS = 3
_MOST_TYPED_LINES = 6  # a prompt with more is mostly a paste, with the person's words before or after it
_LINK = re.compile(r"https?://\S+")


@dataclass(frozen=True)
class _Prompt:
    """A prompt's turn, the person's own words in it, and whether it is its session's first in the period."""

    turn: Row
    words: str
    is_first: bool


def task(workspace: Workspace, since: int | None) -> str:
    """Return instructions for an agent to review past prompts and propose rules, with the material to review.

    Cover the time from `since` (milliseconds since 1970), or else from the last review. Return "" if nothing was typed
    in that time; otherwise record that the instructions were printed.
    """
    workspace.require_trust()
    rules.store_queued(workspace)
    since = reflection.last(workspace) if since is None and workspace.open() else since
    with reading.open_store(workspace) as store:
        prompts = _prompts(store, since) if store else []
        if store is None or not prompts:
            return ""
        known = _section(
            "Rules, proposals and notes that are there already", _existing_note_lines(workspace, store), _KNOWN_BYTES
        )
        outcomes = _section("How sessions ended", _outcomes(store, prompts), _OUTCOMES_BYTES)
    instructions = resources.files(__package__).joinpath("reflect.md").read_text(encoding="utf-8").strip()
    room_bytes = limits.REFLECTION_BYTES - _HEADINGS_BYTES - size(instructions) - size(known) - size(outcomes)
    typed = _section(
        "What the user typed: follow-ups, then first prompts", _typed_lines(prompts, room_bytes), room_bytes
    )
    reflection.note_printed(workspace, times.now())
    return "\n".join([OPENING, OPEN, instructions, known, typed, outcomes, CLOSE])


def _section(heading: str, entries: list[str], room_bytes: int) -> str:
    """Return a Markdown section with the first entries that fit in `room_bytes`, and a count of the rest."""
    shown = []
    for entry in entries:
        room_bytes -= size(entry) + 1
        if room_bytes < 0:
            break
        shown.append(entry)
    left_out = [f"({len(entries) - len(shown):,} more were left out for room.)"] if len(shown) < len(entries) else []
    return "\n".join([f"\n## {heading}", *(shown or ["(None.)"]), *left_out])


def _existing_note_lines(workspace: Workspace, store: StoreReader) -> list[str]:
    """Return a quoted line for each rule, open proposal and recent note, so that the agent writes none twice."""
    texts = [("Rule", rule.content) for rule in rules.in_force(workspace)]
    texts += [("Proposed", proposal.content) for proposal in rules.open_proposals(workspace)]
    for note in store.select(Where(kind=layout.NOTE), newest_first=True, limit=_MOST_NOTES):
        if not note.pinned:
            texts.append((f"Note {note.id}", as_text(sides.prompt_or_input(store, note))))
    return [quoted(f"{label}: {prose.opening(' '.join(text.split()), _NOTE_BYTES)}") for label, text in texts]


def _prompts(store: StoreReader, since: int | None) -> list[_Prompt]:
    """Return the user's prompts from `since` on, newest first, for an agent to review for possible rules.

    Skip hidden or superseded turns, prompts typed as rules, and the review task's own opening prompt.
    """
    turns = [
        (turn, typed) for turn, typed in typed_prompts.newest_first(store, since) if turn.in_force and typed != OPENING
    ]
    first_turns = {turn.session: turn.id for turn, _ in turns}
    return [_Prompt(turn, _own_words(typed), first_turns[turn.session] == turn.id) for turn, typed in turns]


def _own_words(typed: str) -> str:
    """Return the start of a prompt on one line, with links replaced by "…".

    A prompt of many lines is treated as a paste: only its first and last lines are kept, if they look like prose.
    """
    lines = [line for line in _LINK.sub("…", typed).splitlines() if line.strip()]
    if len(lines) > _MOST_TYPED_LINES:
        ends = [line for line in (lines[0], lines[-1]) if _reads_as_prose(line)]
        return " … ".join(prose.opening(" ".join(line.split()), _SHORTEST_PROMPT_BYTES) for line in ends)
    return prose.opening(" ".join(" ".join(lines).split()), _PROMPT_BYTES)


def _reads_as_prose(line: str) -> bool:
    """Return whether a line is unindented and mostly plain words, as a line of a log or of code is not."""
    words = line.split()
    return not line[0].isspace() and 2 * sum(word.strip(".,?!:").isalpha() for word in words) > len(words) + 1


def _typed_lines(prompts: list[_Prompt], room_bytes: int) -> list[str]:
    """Return a quoted line for each distinct prompt of three words or more, with a dash between sessions.

    Follow-up prompts come before sessions' first prompts. If the lines exceed `room_bytes`, shorten them rather than
    drop any, because a recurring request shows only across many prompts.
    """
    alike: dict[str, list[_Prompt]] = {}
    for prompt in sorted(prompts, key=lambda prompt: prompt.is_first):
        if typed_prompts.count_words(prompt.words) >= _LEAST_WORDS and not prompt.words.startswith("/"):
            alike.setdefault(comparable(prompt.words), []).append(prompt)
    for budget in (_PROMPT_BYTES, _PROMPT_BYTES // 2, _SHORTEST_PROMPT_BYTES):
        lines = []
        session = None
        for prompt, *repeats in alike.values():
            count = len({each.turn.session for each in (prompt, *repeats)})
            line = quoted(prose.opening(prompt.words, budget) + (f" [in {count} sessions]" if count > 1 else ""))
            lines.append(line if session in (None, prompt.turn.session) else f"-\n{line}")
            session = prompt.turn.session
        if sum(map(size, lines)) + len(lines) <= room_bytes:
            break
    return lines


def _outcomes(store: StoreReader, prompts: Iterable[_Prompt]) -> list[str]:
    """Return an entry for each session with its request and its last conclusion, under the concluding turn's id."""
    entries = []
    for first in (prompt for prompt in prompts if prompt.is_first and prompt.turn.session):
        turn, conclusion = sessions.conclusion(store, first.turn.session, _OUTCOME_BYTES)
        if turn:
            told = quoted(f"Asked: {prose.opening(first.words, _REQUEST_BYTES)}\nEnded: {conclusion}")
            entries.append(f"{local_date(turn.created_at / 1000)}, id {turn.id}\n{told}")
    return entries
