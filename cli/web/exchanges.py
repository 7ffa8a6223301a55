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
        """Return the stretch of the user's last message at or before `moment`, or else the turn's first stretch."""
        begun = (each for each in reversed(self.stretches) if each.message and each.message.at <= moment)
        return next(begun, self.stretches[0])


def arrange(talk: Conversation, given: Sequence[InjectionDetails]) -> list[Exchange]:
    """Return a page of a session as exchanges, oldest first, with the injections (`given`) and branch changes."""
    exchanges = _group_by_turn(talk)
    for each in given:
        _attach_injection(each, exchanges, talk)
    _mark_changes_of_branch(exchanges)
    return [each for each in exchanges if each.turn or each.steps or each.unplaced or each.stretches[0].given]


def _group_by_turn(talk: Conversation) -> list[Exchange]:
    """Return a page's events as one exchange for each turn, with the other events as steps. Some may be empty."""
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
    """Attach an injection to the turn or step that it answered, or, if that is unknown, where its own time falls."""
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

    A turn is stored with the branch of its answer, so its first step tells best where its prompt was typed.
    """
    current = ""

    def change_at(event: ShownEvent) -> str:
        """Make the event's branch the current one, and return it if it differs from a known earlier one; else ""."""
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
