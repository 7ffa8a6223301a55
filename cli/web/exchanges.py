"""A page of a session, arranged as it is read: each prompt with what it was given, the steps, and the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from membrick.pipeline.service.history.injected import InjectionDetails
from membrick.pipeline.service.history.shown import Message
from membrick.pipeline.service.results import Conversation, ShownEvent
from membrick.stages import layout


@dataclass
class Step:
    """A tool call on a session's page, or any other event that is neither prompt nor answer.

    `given` are the injections that answered it, while `given_before` only came since the step before, as a subagent's
    rules do. `new_branch` is set where the git branch changes.
    """

    event: ShownEvent
    given: list[InjectionDetails] = field(default_factory=list)
    given_before: list[InjectionDetails] = field(default_factory=list)
    new_branch: str = ""


@dataclass
class Stretch:
    """The part of a turn from one message of the user's to their next: the message, its injections and the steps."""

    message: Message | None = None
    given: list[InjectionDetails] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


@dataclass
class Exchange:
    """A turn on a session's page, with its messages, steps and injections. At either end of a page, `turn` may be None.

    `unplaced` are the injections that came after its last step, and whose own event is not on the page.
    """

    turn: ShownEvent | None = None
    stretches: list[Stretch] = field(default_factory=lambda: [Stretch()])
    unplaced: list[InjectionDetails] = field(default_factory=list)
    branch_at_prompt: str = ""
    branch_at_answer: str = ""

    @property
    def steps(self) -> list[Step]:
        """Return all the tool calls and other steps of the turn, in order."""
        return [step for stretch in self.stretches for step in stretch.steps]

    def stretch_at(self, moment: datetime) -> Stretch:
        """Return the part of this turn (a user message and the steps after it) that was under way at `moment`.

        If `moment` is before every message, return the first part.
        """
        begun = (each for each in reversed(self.stretches) if each.message and each.message.at <= moment)
        return next(begun, self.stretches[0])


def arrange(talk: Conversation, given: Sequence[InjectionDetails]) -> list[Exchange]:
    """Group a page of a session's events into one `Exchange` per turn, oldest first, and mark git branch changes.

    Each item of `given`, a record of context that Membrick gave the agent, is attached where it occurred.
    """
    exchanges = _group_by_turn(talk)
    for each in given:
        _attach_injection(each, exchanges, talk)
    _mark_changes_of_branch(exchanges)
    return [each for each in exchanges if each.turn or each.steps or each.unplaced or each.stretches[0].given]


def _group_by_turn(talk: Conversation) -> list[Exchange]:
    """Group `talk`'s events into one `Exchange` per turn, with tool calls and other events as that turn's steps.

    Some of the returned exchanges may be empty.
    """
    exchanges = [Exchange()]
    for event in talk.events:
        if event.kind != layout.TURN or event.provenance.get("subagent"):
            exchanges[-1].stretch_at(event.created_at).steps.append(Step(event))
            continue
        exchange = Exchange(event, [Stretch(message) for message in event.structure.messages])
        if talk.turns_come_last:
            exchange.stretches[0].steps = exchanges.pop().steps
            exchanges += [exchange, Exchange()]
        else:
            exchanges.append(exchange)
    return exchanges


def _attach_injection(given: InjectionDetails, exchanges: list[Exchange], talk: Conversation) -> None:
    """Attach `given`, a record of context given to the agent, to the turn or step in `exchanges` that triggered it.

    If the trigger is unknown, place the record by its timestamp.
    """
    at = given.injection.at
    if given.occasion:
        for exchange in exchanges:
            if exchange.turn and exchange.turn.id == given.occasion.id:
                exchange.stretch_at(at).given.append(given)
            for step in exchange.steps:
                if step.event.id == given.occasion.id:
                    step.given.append(given)
    elif talk.turns_come_last and not given.is_occasion_forgotten:  # it came with the turn that ends next
        exchange = next(each for each in exchanges if each.turn is None or each.turn.created_at >= at)
        exchange.stretches[0].given.append(given)
    else:
        earlier = [each for each in exchanges if each.turn and each.turn.created_at <= at]
        later_steps = [step for each in earlier[-1:] for step in each.steps if step.event.created_at >= at]
        if later_steps and given.injection.trigger != "prompt":
            later_steps[0].given_before.append(given)
            return
        if not earlier and (exchanges[0].turn or exchanges[0].steps):
            exchanges.insert(0, Exchange())
        (earlier[-1] if earlier else exchanges[0]).unplaced.append(given)


def _mark_changes_of_branch(exchanges: list[Exchange]) -> None:
    """Record the new git branch on each prompt, step and answer at which the branch changes.

    A turn stores only the branch at the time of its answer, so the prompt's branch is taken from the first step.
    """
    current = ""

    def change_at(event: ShownEvent) -> str:
        """Return the event's git branch if it differs from the last branch seen, and "" if not or if none was seen yet.

        The last branch seen is kept in the enclosing function's `current`, which is updated here.
        """
        nonlocal current
        before = current
        current = event.provenance.get("branch") or current
        return current if before not in ("", current) else ""

    for exchange in exchanges:
        first = exchange.steps[0].event if exchange.steps else exchange.turn
        if first:
            exchange.branch_at_prompt = change_at(first)
        for step in exchange.steps:
            step.new_branch = change_at(step.event)
        if exchange.turn and exchange.turn.reply:
            exchange.branch_at_answer = change_at(exchange.turn)
