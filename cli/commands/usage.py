"""How a command reads its arguments and describes them, where Typer's own way does not suit."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SHORT_OPTION = re.compile(r"-([a-z]\d*)?")


class _Command(TyperCommand):
    """Typer would write `{QUERY...}...`, and differently in each release. Here a metavar stands as it is."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(each.metavar for each in self._of_type(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(each.metavar, each.help) for each in self._of_type(ctx, "argument")]
        options = [(_option_names(each), _option_help(each)) for each in self._of_type(ctx, "option")]
        for heading, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parses the arguments.

        In free text, `-pthread` is a word and not a row of short options with `-h` among them.
        """
        if ctx.ignore_unknown_options:
            take_values = {name for each in self._of_type(ctx, "option") if not each.is_flag for name in each.opts}
            before = ["", *args]
            args = [arg if before[place] in take_values else _hide_leading_dash(arg) for place, arg in enumerate(args)]
        return super().parse_args(ctx, args)

    def _of_type(self, ctx: Any, name: str) -> list[Any]:
        return [each for each in self.get_params(ctx) if each.param_type_name == name]


class Commands(typer.Typer):
    """The commands of one module. Give each argument and each option with a value a `metavar`."""

    def command(self, name: str | None = None, **options: Any) -> Callable[[_Function], _Function]:
        return super().command(name, cls=_Command, **options)


def _option_names(option: Any) -> str:
    names = ", ".join(sorted(option.opts, key=len))
    return names if option.is_flag else f"{names} {option.metavar}"


def _option_help(option: Any) -> str:
    has_default = not option.is_flag and option.default is not None
    return f"{option.help} Default: {option.default}." if has_default else str(option.help)


def _hide_leading_dash(arg: str) -> str:
    """Puts a space before a word such as `-pthread`, which hides it from the parser and means nothing to a query."""
    is_dashed_word = arg.startswith("-") and not arg.startswith("--") and not _SHORT_OPTION.fullmatch(arg)
    return f" {arg}" if is_dashed_word else arg
