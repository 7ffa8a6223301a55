"""How a command reads its arguments and describes them, where Typer's own way does not suit."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SHORT_OPTION = re.compile(r"-([a-z]\d*)?")


class _Command(TyperCommand):
    """A Typer command that prints each metavar in its help as it was written, and takes dashed words as free text.

    Typer would write `{QUERY...}...`, and differently in each release.
    """

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Return the parts of the help's usage line: "[OPTIONS]", then each argument's metavar."""
        return ["[OPTIONS]", *(each.metavar for each in self._params_of_type(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the "Arguments" and "Options" sections of the command's help."""
        arguments = [(each.metavar, each.help) for each in self._params_of_type(ctx, "argument")]
        options = [(_option_names(each), _option_help(each)) for each in self._params_of_type(ctx, "option")]
        for heading, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, taking a word such as `-pthread` as text in a command that accepts free text.

        Otherwise it would be read as a row of short options with `-h` among them.
        """
        if ctx.ignore_unknown_options:
            take_values = {
                name for each in self._params_of_type(ctx, "option") if not each.is_flag for name in each.opts
            }
            previous = ["", *args]
            args = [arg if previous[at] in take_values else _hide_leading_dash(arg) for at, arg in enumerate(args)]
        return super().parse_args(ctx, args)

    def _params_of_type(self, ctx: Any, name: str) -> list[Any]:
        """Return the command's positional arguments if `name` is "argument", or its options if `name` is "option"."""
        return [each for each in self.get_params(ctx) if each.param_type_name == name]


class Commands(typer.Typer):
    """The Typer app that holds one module's commands. Give each argument and each option with a value a `metavar`."""

    def command(self, name: str | None = None, **options: Any) -> Callable[[_Function], _Function]:
        """Return a decorator that registers a function as a command, with Membrick's own help layout and parsing."""
        return super().command(name, cls=_Command, **options)


def _option_names(option: Any) -> str:
    """Return an option's spellings for the help, shortest first, with any metavar: "-n, --limit N"."""
    names = ", ".join(sorted(option.opts, key=len))
    return names if option.is_flag else f"{names} {option.metavar}"


def _option_help(option: Any) -> str:
    """Return an option's help text, followed by its default if it takes a value and has one."""
    has_default = not option.is_flag and option.default is not None
    return f"{option.help} Default: {option.default}." if has_default else str(option.help)


def _hide_leading_dash(arg: str) -> str:
    """Put a space before a single-dash word, so that "-pthread" becomes " -pthread". Leave other arguments as is.

    The space stops the option parser from reading the word as options, and does not affect a search query.
    """
    is_dashed_word = arg.startswith("-") and not arg.startswith("--") and not _SHORT_OPTION.fullmatch(arg)
    return f" {arg}" if is_dashed_word else arg
