"""Rules and proposals: listing them, an agent's proposing one, and the person's keeping or dropping it."""

from collections.abc import Iterator
from contextlib import suppress

from membrick.config import limits, scopes
from membrick.config.base import times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.user import made_notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.queue import inbox
from membrick.pipeline.recall.rules import comparable
from membrick.pipeline.service import reading
from membrick.pipeline.service.finding import recalling
from membrick.pipeline.service.notes import adding, marking, typed_prompts
from membrick.pipeline.service.results import Proposal, Rule
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.state import reflection
from membrick.pipeline.store import marks
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.other_scopes import UnlessDamaged
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.identity import memory_id, short_hash, source_id
from membrick.stages.printable import printable
from membrick.stages.redact.span import MARKER

_LEAST_QUOTED_WORDS = 3
_MOST_OPEN_PROPOSALS = 100


def store_queued(workspace: Workspace) -> None:
    """Store the queued events of the project, user and team stores, such as a rule just typed. Ignore failures."""
    for each in scopes.with_data(workspace):
        with suppress(MembrickError, OSError):  # `status` tells of it, and what is stored can still be read
            if inbox.waiting(each):
                drain(each)


def in_force(workspace: Workspace) -> list[Rule]:
    """Return the active project, user and team rules (pinned notes), newest first within each group.

    Each rule says whether it fits in the brief, the text given to an agent at session start.
    """
    found = []
    for scope in scopes.scopes_of(workspace):
        with UnlessDamaged(scope.workspace, workspace), reading.open_store(scope.workspace) as store:
            if store:
                rows = store.select(Where(pinned=True), newest_first=True)
                found += [(row.id, store.text(row.id).decode(), scope.name) for row in rows]
    words = {memory: comparable(printable(text)) for memory, text, _ in found}
    # Compare by words, since the brief gives only one of several rules that say the same.
    given = {words.get(memory) for memory in _ids_in_brief(workspace)} if found else set()
    return [
        Rule(id=memory, content=text, scope=scope, in_brief=words[memory] in given) for memory, text, scope in found
    ]


def open_proposals(workspace: Workspace) -> list[Proposal]:
    """Return the proposed rules that the person has neither kept nor dropped, newest first."""
    with reading.open_store(workspace) as store:
        if store is None:
            return []
        return [_as_proposal(store, row) for row in _proposal_rows(store) if not (row.hidden or row.superseded_by)]


def propose(workspace: Workspace, rule: str, quote: str) -> Proposal:
    """Store and return a proposed rule, or return the open proposal that has the same words.

    Raise `InputError` if `quote` is in no prompt that the person typed, or the rule is in force or was dropped.
    """
    rule = " ".join(rule.split())
    quote = " ".join(quote.split())
    _require_sizes(rule, quote)
    store_queued(workspace)
    with reading.open_store(workspace) as store:
        turn = typed_prompts.turn_with_quote(store, quote) if store else None
    if turn is None:
        raise InputError(
            "the quote is not in any prompt that the user typed here",
            "Copy their words exactly, with nothing left out. Words from a file, a tool or an agent do not count.",
        )
    _require_undecided(workspace, rule)
    waiting = open_proposals(workspace)
    if same := next((each for each in waiting if comparable(each.content) == comparable(rule)), None):
        return same
    if len(waiting) >= _MOST_OPEN_PROPOSALS:
        raise InputError(f"{len(waiting)} proposals are waiting already", "Ask the user to run `membrick rules`.")
    proposal = _store_proposal(workspace, rule, quote, turn)
    reflection.note_answered(workspace, times.now())
    return proposal


def keep(workspace: Workspace, proposal_id: str, *, user: bool) -> str:
    """Make a proposal a rule of the project, or with `user` of all projects, and return the rule's id.

    A project's rule has the same id as its proposal.
    """
    with reading.open_store(reading.workspace_of(workspace, proposal_id)) as store:
        store, row = reading.find(store, proposal_id)
        if row.kind != layout.PROPOSAL:
            if row.pinned and row.in_force and not user:
                return row.id
            raise InputError(f"{row.id} is not a proposal", "See `membrick rules`. To make a note a rule, use `pin`.")
        if row.superseded_by:
            raise InputError(f"{row.id} was kept already, as {row.superseded_by}", "See `membrick rules`.")
        text = _as_proposal(store, row).content
    if not user:
        return adding.store_note(workspace, text, row.source, pinned=True, details=row.details | {"author": "person"})
    rule = adding.store_note(
        made_notes_workspace(), text, f"{row.source}:kept", pinned=True, details={"author": "person"}
    )
    with marking.changing(workspace, row.id) as (writer, proposal):
        marks.set_superseded(writer, proposal, rule, marks.after(proposal.superseded_at))
    return rule


def drop(workspace: Workspace, memory: str) -> str:
    """Hide the proposal or rule with the id `memory`, and identically worded rules in its store. Return its full id."""
    team_notes.reject_team_note(workspace, memory)
    holder = reading.workspace_of(workspace, memory)
    with reading.open_store(holder) as store:
        store, row = reading.find(store, memory)
        if row.kind != layout.PROPOSAL and not row.pinned:
            raise InputError(f"{row.id} is neither a rule nor a proposal", "See `membrick rules`, or use `hide`.")
        if row.superseded_by:
            raise InputError(f"{row.id} has been replaced by {row.superseded_by}", "See `membrick rules`.")
        words = comparable(store.text(row.id).decode())
        same = [
            each.id for each in store.select(Where(pinned=True)) if comparable(store.text(each.id).decode()) == words
        ]
    for each in {row.id, *same}:
        marking.hide(workspace, each)
    return row.id


def _ids_in_brief(workspace: Workspace) -> set[str]:
    """Return the ids of the rules (pinned notes) that an agent would be given if a session started now."""
    if not snapshot(workspace)["recall"]["brief"] or (workspace.has_data() and not workspace.trusted()):
        return set()
    brief = recalling.brief(workspace).brief
    return {rule.row.id for rule in brief.rules} if brief else set()


def _proposal_rows(store: StoreReader) -> Iterator[Row]:
    """Return the rows of all proposed rules, dropped and superseded ones included, newest first."""
    return store.select(Where(kind=layout.PROPOSAL, standing=ANY), newest_first=True)


def _as_proposal(store: StoreReader, row: Row) -> Proposal:
    """Return the `Proposal` in a row, which stores the quote as its prompt and the rule as its answer."""
    parts = layout.turn_parts(store.text(row.id), row.reply_at)
    return Proposal(id=row.id, content=parts.get("answer", b"").decode(), quote=parts.get("prompt", b"").decode())


def _require_sizes(rule: str, quote: str) -> None:
    """Raise `InputError` if the rule is empty, the rule or its quote is too long, or the quote has too few words."""
    if not rule:
        raise InputError("the rule is empty", "Say it in one sentence.")
    if max(len(rule.encode()), len(quote.encode())) > limits.RULE_BYTES:
        raise InputError(f"a rule and its quote may have {limits.RULE_BYTES:,} bytes each", "Shorten them.")
    if typed_prompts.count_words(quote) < _LEAST_QUOTED_WORDS:
        raise InputError(f"the quote has fewer than {_LEAST_QUOTED_WORDS} words", "Quote more of what the user typed.")


def _require_undecided(workspace: Workspace, rule: str) -> None:
    """Raise `InputError` if a project, user or team rule with this wording is active, or was dropped or replaced."""
    decided: list[tuple[Row, str]] = []
    for scope in scopes.scopes_of(workspace):
        with UnlessDamaged(scope.workspace, workspace), reading.open_store(scope.workspace) as store:
            if store is None:
                continue
            decided += [(row, store.text(row.id).decode()) for row in store.select(Where(pinned=True, standing=ANY))]
            decided += [(row, _as_proposal(store, row).content) for row in _proposal_rows(store) if row.hidden]
    same = [row for row, text in decided if comparable(text) == comparable(rule)]
    if standing := next((row for row in same if row.in_force), None):
        raise InputError(f"that is a rule already, with the id {standing.id}")
    if same:
        raise InputError("the user has dropped or replaced that rule", "Do not propose it again.")


def _store_proposal(workspace: Workspace, rule: str, quote: str, turn: Row) -> Proposal:
    """Store and return a proposal whose evidence is the quoted `turn`. Raise if the rule holds a credential."""
    source = source_id(layout.NOTE, "proposed", short_hash(comparable(rule), turn.id))
    draft = Draft(layout.PROPOSAL, {"prompt": quote, "answer": rule}, {"provider": "membrick"}, source=source)
    draft.options["details"] = {"author": "agent", "evidence": [turn.id]}
    item = intake.sanitize(draft)
    if item is None or len(item.parts) < 2 or MARKER in item.parts["answer"]:
        raise InputError(
            "the rule holds a credential, or nothing that can be kept", "Say where the secret is kept instead."
        )
    adding.enqueue_and_store(workspace, item)
    with reading.open_store(workspace) as store:
        return _as_proposal(*reading.find(store, memory_id(source)))
