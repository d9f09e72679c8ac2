"""Defines how an option is declared, and what follows from that: its check, its keyword and its words."""

import functools
import inspect
import typing
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ParamSpec, TypeVar

from ..common.errors import choose
from .values import listed

P = ParamSpec("P")
Declared = TypeVar("Declared")
Result = TypeVar("Result")


def _each(value: object) -> list[str]:
    return [str(item) for item in listed(value)]


@dataclass(frozen=True)
class Flag:
    """How an option appears on the command line. It goes in the option's `Annotated` type."""

    names: str  # such as "-r --repeat". Empty for an argument. "--no-NAME" turns a keyword off
    help: str | None
    metavar: str | None = None
    type: object = None  # what the command line gives, where the keyword takes more than that
    choices: Collection[str] = ()
    check: Callable[[str, Any], object] | None = None  # given the flag's name and the user's value
    spell: Callable[[Any], list[str]] = _each  # a value as it is typed, once for each use of the flag
    after: str | None = None  # for a flag with no keyword: the keyword that it follows in the help

    @property
    def name(self) -> str:
        """Return the flag's long name, such as "--repeat"."""
        return self.names.split(" ")[-1].split("/")[0]

    def validate(self, value: object) -> None:
        if value is not None and self.choices:
            choose(self.name, str(value), self.choices)
        if value is not None and self.check:
            self.check(self.name, value)


def flagged(declared: Callable[..., object]) -> Iterator[tuple[inspect.Parameter, Flag]]:
    """Return those parameters of a function, or fields of a dataclass, that have a flag."""
    for parameter in inspect.signature(declared).parameters.values():
        if typing.get_origin(parameter.annotation) is Annotated:
            kind, flag = typing.get_args(parameter.annotation)
            yield parameter.replace(annotation=kind), flag


@dataclass(frozen=True)
class Options:
    """The base of all options. Making them checks them.

    A class with several bases lists the options of its last base first.
    """

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Iterator):  # it could be read only once
                object.__setattr__(self, name, list(value))
        for parameter, flag in flagged(type(self)):
            flag.validate(getattr(self, parameter.name))

    def as_words(self, keywords: Collection[str]) -> list[str]:
        """Return the flags that would give those of `keywords` that are not at their defaults."""
        words = []
        for parameter, flag in flagged(type(self)):
            value = getattr(self, parameter.name)
            if parameter.name not in keywords or value == parameter.default:
                continue
            if isinstance(value, bool):
                words.append(flag.name)
            else:
                words += [word for text in flag.spell(value) for word in (flag.name, text)]
        return words


def takes(options: Callable[P, Declared]) -> Callable[[Callable[[Declared], Result]], Callable[P, Result]]:
    """Turn a function of some options into a public one, whose arguments are the options' fields."""

    def decorate(function: Callable[[Declared], Result]) -> Callable[P, Result]:
        @functools.wraps(function)
        def public(*arguments: P.args, **keywords: P.kwargs) -> Result:
            return function(options(*arguments, **keywords))

        types = typing.get_type_hints(options)  # without their flags
        parameters = inspect.signature(options).parameters.values()
        public.__signature__ = inspect.signature(function).replace(  # type: ignore[attr-defined]
            parameters=[parameter.replace(annotation=types[parameter.name]) for parameter in parameters]
        )
        return public

    return decorate
