"""The templates, and the filters that put values into words for them."""

import re
from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from membrick.cli import hosts
from membrick.cli.web import arguments, markup
from membrick.pipeline.service.history.injected import FAILED, Given
from membrick.pipeline.service.results import Memory, ShownEvent
from membrick.stages import layout
from membrick.stages.printable import printable

_HOST_NAMES = {hosts.load(name).provider: name for name in hosts.names()}
_GIST_CHARACTERS = 200
_OPENING_CHARACTERS = 1000
_OPENING_LINES = 12
_DESCRIBING_ARGUMENTS = ("pattern", "query", "url", "description")
_LABEL_NAMES = {"provider": "host's name", "cwd": "folder"}
_KIND_NAMES = {
    layout.TURN: "Conversation",
    layout.TOOL_CALL: "Tool call",
    layout.TOOL_RESULT: "Tool result",
    layout.SUMMARY: "Summary",
    layout.RUN: "End of a run",
    layout.NOTE: "Note",
    layout.PROPOSAL: "Proposed rule",
}


def _day(moment: datetime | date) -> str:
    day = moment.astimezone().date() if isinstance(moment, datetime) else moment
    today = date.today()
    in_full = f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, in_full)


def _clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M}"


def _when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{_day(moment)}, {_clock(moment)}"


def _counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _gist(event: ShownEvent) -> str:
    """One line that tells an event from its neighbours."""
    gist = event.content or " ".join(event.reply)
    if event.kind == layout.PROPOSAL:
        gist = " ".join(event.reply)
    if event.kind in layout.TOOL_KINDS:
        paths = event.provenance.get("paths")
        if isinstance(paths, list):
            gist = ", ".join(map(str, paths))
        gist = event.command or _describing_argument(event) or gist
    return _in_one_line(gist)


def _question(given: Given) -> str:
    """One line on what an injection answered. Of a turn's messages, that is the last one before it."""
    assert given.occasion
    earlier = [message for message in given.occasion.structure.messages if message.at <= given.injection.at]
    return _in_one_line(earlier[-1].text) if earlier and earlier[-1].text else _gist(given.occasion)


def _likest_sentence(prompt: str, rule: str) -> str:
    """The sentence of a prompt that has the most of a rule's words. A kept rule names its prompt, but not its quote."""
    words = set(re.findall(r"\w+", rule.casefold()))
    sentences = re.split(r"(?<=[.!?])\s+|\n", prompt)
    return _in_one_line(max(sentences, key=lambda each: len(words.intersection(re.findall(r"\w+", each.casefold())))))


def _in_one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _GIST_CHARACTERS else f"{line[:_GIST_CHARACTERS]}…"


def _describing_argument(event: ShownEvent) -> str:
    """The value that says most about a call."""
    found = arguments.split(event.content, event.structure.argument_lines)
    values = {argument.name: " ".join(argument.lines) for argument in reversed(found)}
    return next(filter(None, map(values.get, _DESCRIBING_ARGUMENTS)), "")


def _label(memory: Memory) -> str:
    """What kind of memory it is, or the name of its tool."""
    if memory.pinned:
        return "Rule"
    if memory.kind == layout.TURN and memory.provenance.get("subagent"):
        return "Subagent's answer"
    return str(memory.provenance["tool_name"] or _KIND_NAMES.get(memory.kind, memory.kind))


def _origin_of_letter(source: str) -> str:
    """What a dead letter is, from its source, which starts with the host and ends with the kind."""
    steps = source.split(":")
    if steps[0] == layout.NOTE:
        return _KIND_NAMES[layout.NOTE]
    return f"{_KIND_NAMES.get(steps[-1], 'Event')} from {_HOST_NAMES.get(steps[0], steps[0])}"


def _opening(text: str) -> str:
    """As much of a note as a list has room for."""
    return "\n".join(text[:_OPENING_CHARACTERS].split("\n")[:_OPENING_LINES])


def _without_controls(value: object) -> object:
    """A value without control characters.

    Escaping leaves direction overrides, which can make one command read as another.
    """
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_without_controls,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {
    "zone": lambda: f"{datetime.now().astimezone():%Z}",
    "TOOL_KINDS": layout.TOOL_KINDS,
    "FAILED": FAILED,
}
TEMPLATES.filters |= {
    "day": _day,
    "clock": _clock,
    "when": _when,
    "counted": _counted,
    "number": "{:,}".format,
    "size": decimal,
    "host": lambda provider: _HOST_NAMES.get(provider, provider),
    "kind": lambda kind: _KIND_NAMES.get(kind, kind),
    "label": _label,
    "origin_of_letter": _origin_of_letter,
    "opening": _opening,
    "gist": _gist,
    "question": _question,
    "likest_sentence": _likest_sentence,
    "label_name": lambda name: _LABEL_NAMES.get(name, name.replace("_", " ")),
    "marked_exactly": markup.marked_exactly,
    "line_key": markup.line_key,
    "marked": markup.marked,
    "glimpse": markup.glimpse,
    "block": markup.block,
    "prose": markup.prose,
    "arguments": markup.arguments,
    "output": markup.output,
}
