"""Makes a typer command of a function whose options are declared with `Flag`."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from ..common.errors import BenchbenchError
from ..options.declaration import Flag, flagged
from ..reporting.tables.formats import DOCUMENT_FORMATS

Command = Callable[..., None]

Format = Annotated[str, Flag("--format", "Default: table.", choices=DOCUMENT_FORMATS)]
PlotFormats = Annotated[list[str] | None, Flag("--plot-format", "Repeatable. Default: png.", "png|svg|pdf")]
Details = Annotated[
    bool,
    Flag(
        "--details",
        "Add an empty call, load time, first call, memory, rates and what checked the outputs.",
    ),
]
All = Annotated[bool, Flag("--all", "Print every row, however many there are.")]
ResultsFiles = Annotated[list[Path], Flag("", "Results files from 'run'.", "RESULTS...")]
STRICT_HELP = "End with exit 3 if anything is undecided, skipped, unchecked or disputed."


class Unrepeated(typer.core.TyperCommand):
    """Refuses a second use of an option that takes one value, where the parser would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, used = self.make_parser(ctx).parse_args(list(args))
        for option, uses in Counter(used).items():
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if uses > 1 and not option.multiple and not is_switch:
                advice = "Join its values with commas" if "," in (option.metavar or "") else "Keep one"
                raise BenchbenchError(f"{option.opts[-1]} is given {uses} times. {advice}.")
        return super().parse_args(ctx, args)


def _is_negation(flag: Flag) -> bool:
    return flag.name.startswith("--no-")


def _for_typer(parameter: inspect.Parameter, flag: Flag) -> inspect.Parameter:
    metavar = "|".join(flag.choices) if flag.choices and not flag.metavar else flag.metavar
    if flag.names:
        info = typer.Option(*flag.names.split(), help=flag.help, metavar=metavar, show_default=False)
    else:  # benchbench has messages of its own for a file that cannot be read
        info = typer.Argument(help=flag.help, metavar=metavar, show_default=False, readable=False)
    kind = parameter.annotation if flag.type is None else flag.type
    default = False if _is_negation(flag) else parameter.default
    return parameter.replace(annotation=Annotated[kind, info], default=default, kind=parameter.KEYWORD_ONLY)


def command(options: Callable[..., object] | None = None) -> Callable[[Command], Command]:
    """Make a function a command, with the flags of its own parameters and those of `options`."""

    def decorate(function: Command) -> Command:
        declared = list(flagged(options)) if options else []
        for parameter, flag in flagged(function):
            names = [other.name for other, _ in declared]
            declared.insert(names.index(flag.after) + 1 if flag.after else len(names), (parameter, flag))

        @functools.wraps(function)
        def call(**given: Any) -> None:
            for parameter, flag in declared:
                flag.validate(given[parameter.name])
                if _is_negation(flag):
                    given[parameter.name] = not given[parameter.name]
            try:
                function(**given)
            except (EOFError, BrokenPipeError) as error:  # typer would end with exit 1 for these
                raise RuntimeError(repr(error)) from error

        parameters = [_for_typer(parameter, flag) for parameter, flag in declared]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate
