"""The templates, and the filters that put values into words for them."""

from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from membrick.cli import hosts
from membrick.cli.web import markup
from membrick.pipeline.service.results import ShownEvent
from membrick.stages import layout
from membrick.stages.printable import printable

_HOST_NAMES = {hosts.load(name).provider: name for name in hosts.names()}
_GIST_CHARACTERS = 200
_TELLING_ARGUMENTS = ("pattern", "query", "url", "description")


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
    if event.kind in layout.TOOL_KINDS:
        paths = event.provenance.get("paths")
        if isinstance(paths, list):
            gist = ", ".join(map(str, paths))
        gist = event.command or _telling_argument(event.content) or gist
    gist = " ".join(gist.split())
    return gist if len(gist) <= _GIST_CHARACTERS else f"{gist[:_GIST_CHARACTERS]}…"


def _telling_argument(stored_input: str) -> str:
    """The value that says most about a call, from its `name: value` lines."""
    arguments: dict[str, str] = {}
    for line in stored_input.splitlines():
        name, _, value = line.partition(": ")
        arguments.setdefault(name, value)
    return next(filter(None, map(arguments.get, _TELLING_ARGUMENTS)), "")


def _without_controls(value: object) -> object:
    """Escaping leaves direction overrides, which can make one command read as another."""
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
TEMPLATES.globals |= {"zone": lambda: f"{datetime.now().astimezone():%Z}", "TOOL_KINDS": layout.TOOL_KINDS}
TEMPLATES.filters |= {
    "day": _day,
    "clock": _clock,
    "when": _when,
    "counted": _counted,
    "number": "{:,}".format,
    "size": decimal,
    "host": lambda provider: _HOST_NAMES.get(provider, provider),
    "gist": _gist,
    "marked": markup.marked,
    "glimpse": markup.glimpse,
    "block": markup.block,
    "prose": markup.prose,
    "arguments": markup.arguments,
    "output": markup.output,
}
