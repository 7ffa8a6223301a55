"""A page of a session, arranged as it is read: each prompt with what it was given, the steps, and the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from membrick.pipeline.service.history.injected import Given
from membrick.pipeline.service.history.shown import Message
from membrick.pipeline.service.results import Conversation, ShownEvent
from membrick.stages import layout


@dataclass
class Step:
    """A call, or anything else that is neither prompt nor answer. `new_branch` is set where the branch changes.

    `given` answered it, while `given_before` only came since the step before, as a subagent's rules do.
    """

    event: ShownEvent
    given: list[Given] = field(default_factory=list)
    given_before: list[Given] = field(default_factory=list)
    new_branch: str = ""


@dataclass
class Stretch:
    """One message of the person's, and the steps until their next."""

    message: Message | None = None
    given: list[Given] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


@dataclass
class Exchange:
    """A turn with all that happened in it. At either end of a page, steps may have no turn.

    `unplaced` are the injections that came after its last step, and whose own event is not on the page.
    """

    turn: ShownEvent | None = None
    stretches: list[Stretch] = field(default_factory=lambda: [Stretch()])
    unplaced: list[Given] = field(default_factory=list)
    branch_at_prompt: str = ""
    branch_at_answer: str = ""

    @property
    def steps(self) -> list[Step]:
        return [step for stretch in self.stretches for step in stretch.steps]

    def stretch_at(self, moment: datetime) -> Stretch:
        """The stretch that was under way then."""
        begun = (each for each in reversed(self.stretches) if each.message and each.message.at <= moment)
        return next(begun, self.stretches[0])


def arrange(talk: Conversation, given: Sequence[Given]) -> list[Exchange]:
    """The page's exchanges, oldest first."""
    exchanges = _exchanges(talk)
    for each in given:
        _place(each, exchanges, talk)
    _mark_changes_of_branch(exchanges)
    return [each for each in exchanges if each.turn or each.steps or each.unplaced or each.stretches[0].given]


def _exchanges(talk: Conversation) -> list[Exchange]:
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


def _place(given: Given, exchanges: list[Exchange], talk: Conversation) -> None:
    """Puts an injection under the event that it answered. Without one, it stands at its own time."""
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
    """A turn is stored with the branch of its answer, so its first step tells best where its prompt was typed."""
    current = ""

    def change_at(event: ShownEvent) -> str:
        nonlocal current
        before = current
        current = event.provenance.get("branch") or current
        return current if before not in ("", current) else ""

    for exchange in exchanges:
        if first := exchange.steps[0].event if exchange.steps else exchange.turn:
            exchange.branch_at_prompt = change_at(first)
        for step in exchange.steps:
            step.new_branch = change_at(step.event)
        if exchange.turn and exchange.turn.reply:
            exchange.branch_at_answer = change_at(exchange.turn)
