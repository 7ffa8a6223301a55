"""The templates, and the filters that put values into words for them."""

import re
from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from membrick.cli import hosts
from membrick.cli.web import arguments, markup, search_marks
from membrick.pipeline.service.history.injected import FAILED, InjectionDetails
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
    """Return a local day as "Today", "Yesterday" or like "Mon 3 Feb", with the year if it is not this one."""
    day = moment.astimezone().date() if isinstance(moment, datetime) else moment
    today = date.today()
    in_full = f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, in_full)


def _clock(moment: datetime) -> str:
    """Return the local time of day as "HH:MM"."""
    return f"{moment.astimezone():%H:%M}"


def _when(moment: datetime | str) -> str:
    """Return a time as its local day and time of day, such as "Today, 14:05". A string is an ISO time."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{_day(moment)}, {_clock(moment)}"


def _counted(number: int, one: str, many: str = "") -> str:
    """Return a number with its noun, such as "1,200 turns". `one` is the singular, and `many` an irregular plural."""
    plural = many or f"{one}s"
    return f"{number:,} {one if number == 1 else plural}"


def _gist(event: ShownEvent) -> str:
    """Return an event in one line: the start of its text, or a tool call's command, main argument or paths."""
    gist = event.content or " ".join(event.reply)
    if event.kind == layout.PROPOSAL:
        gist = " ".join(event.reply)
    if event.kind in layout.TOOL_KINDS:
        paths = event.provenance.get("paths")
        if isinstance(paths, list):
            gist = ", ".join(map(str, paths))
        gist = event.command or _describing_argument(event) or gist
    return _in_one_line(gist)


def _question(given: InjectionDetails) -> str:
    """Return a one-line summary of the prompt or tool call that triggered a recall. `given.occasion` must be set.

    If the turn has several user messages, use the last one before the recall.
    """
    assert given.occasion
    earlier = [message for message in given.occasion.structure.messages if message.at <= given.injection.at]
    return _in_one_line(earlier[-1].text) if earlier and earlier[-1].text else _gist(given.occasion)


def _closest_sentence(prompt: str, rule: str) -> str:
    """Return the sentence of a prompt that shares the most words with a rule, shortened to one line.

    An accepted rule records which prompt it came from, but not the words that it quoted.
    """
    words = set(re.findall(r"\w+", rule.casefold()))
    sentences = re.split(r"(?<=[.!?])\s+|\n", prompt)
    closest = max(sentences, key=lambda each: len(words.intersection(re.findall(r"\w+", each.casefold()))))
    return _in_one_line(closest)


def _in_one_line(text: str) -> str:
    """Return a text on one line with single spaces, cut off with "…" after 200 characters."""
    line = " ".join(text.split())
    return line if len(line) <= _GIST_CHARACTERS else f"{line[:_GIST_CHARACTERS]}…"


def _describing_argument(event: ShownEvent) -> str:
    """Return a tool call's pattern, query, url or description argument, the first that it has; else ""."""
    found = arguments.split(event.content, event.structure.argument_lines)
    values = {argument.name: " ".join(argument.lines) for argument in reversed(found)}
    return next(filter(None, map(values.get, _DESCRIBING_ARGUMENTS)), "")


def _label(memory: Memory) -> str:
    """Return a memory's label in the viewer: "Rule", "Subagent's answer", its tool's name, or the name of its kind."""
    if memory.pinned:
        return "Rule"
    if memory.kind == layout.TURN and memory.provenance.get("subagent"):
        return "Subagent's answer"
    return str(memory.provenance["tool_name"] or _KIND_NAMES.get(memory.kind, memory.kind))


def _dead_letter_label(source: str) -> str:
    """Return a label such as "Tool call from claude" for a dead letter, an event that could not be stored.

    Its `source` starts with the host and ends with the kind.
    """
    steps = source.split(":")
    if steps[0] == layout.NOTE:
        return _KIND_NAMES[layout.NOTE]
    return f"{_KIND_NAMES.get(steps[-1], 'Event')} from {_HOST_NAMES.get(steps[0], steps[0])}"


def _opening(text: str) -> str:
    """Return the start of a note's text for a list: at most 12 lines and 1,000 characters."""
    return "\n".join(text[:_OPENING_CHARACTERS].split("\n")[:_OPENING_LINES])


def _without_controls(value: object) -> object:
    """Strip control characters from a plain string that a template prints. Return any other value unchanged.

    HTML escaping keeps Unicode direction overrides, which can make one command look like another.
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
    "dead_letter_label": _dead_letter_label,
    "opening": _opening,
    "gist": _gist,
    "question": _question,
    "closest_sentence": _closest_sentence,
    "label_name": lambda name: _LABEL_NAMES.get(name, name.replace("_", " ")),
    "marked_exactly": search_marks.marked_exactly,
    "line_key": search_marks.line_key,
    "marked": search_marks.marked,
    "search_excerpt": search_marks.search_excerpt,
    "block": markup.block,
    "prose": markup.prose,
    "arguments": markup.arguments,
    "output": markup.output,
}
