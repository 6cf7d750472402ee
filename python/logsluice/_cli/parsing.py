"""Commands declared as functions, and read by argparse, which loads in a few milliseconds."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any

Parameter = tuple[tuple[str, ...], dict[str, Any]]
"""What `add_argument` takes."""

# Without a width, argparse loads shutil and three compressors to ask the terminal for one.
_Parser = partial(
    argparse.ArgumentParser,
    allow_abbrev=False,
    formatter_class=partial(argparse.HelpFormatter, width=100, max_help_position=30),
)


def option(*names: str, help: str, **settings: Any) -> Parameter:
    """An option such as `--limit`, or without dashes a positional argument."""
    return names, {"help": help.replace("%", "%%"), **settings}


def flag(name: str, *, help: str, **settings: Any) -> Parameter:
    return option(name, help=help, action="store_true", **settings)


class Command:
    """Calls `function` with one keyword argument for each parameter."""

    def __init__(
        self,
        function: Callable[..., None],
        parameters: Sequence[Parameter],
        description: str | None,
        usage: str | None = None,
    ) -> None:
        self.function, self.parameters = function, parameters
        self.description, self._usage = description or "", usage

    def run(self, name: str, words: Sequence[str]) -> None:
        usage = self._usage and f"{name} [options] {self._usage}"
        parser = _Parser(prog=name, description=self.description, usage=usage)
        actions = [parser.add_argument(*names, **settings) for names, settings in self.parameters]
        valued = {name for each in actions if each.nargs != 0 for name in each.option_strings}
        self.function(**vars(parser.parse_args(_options_first(words, valued))))


def command(*parameters: Parameter) -> Callable[[Callable[..., None]], Command]:
    return lambda function: Command(function, parameters, function.__doc__)


def _options_first(words: Sequence[str], valued: set[str]) -> list[str]:
    """Lets options stand between arguments, and take a value such as `-1h`."""
    options: list[str] = []
    arguments: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            arguments += rest
        elif word in valued and (value := next(rest, None)) is not None:
            options += [f"{word}={value}"] if value.startswith("-") else [word, value]
        elif word.startswith("-") and word != "-":
            options.append(word)
        else:
            arguments.append(word)
    return [*options, "--", *arguments] if arguments else options


class Group:
    """Commands by name. Only the module of the one that runs is loaded."""

    def __init__(self, description: str, places: Mapping[str, str], *options: Parameter) -> None:
        """Each place is `module:attribute`."""
        self.description, self._places, self.parameters = description, places, options

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __getitem__(self, name: str) -> "Command | Group":
        module, _, attribute = self._places[name].partition(":")
        found: Command | Group = getattr(import_module(module), attribute)
        return found

    def run(self, name: str, words: Sequence[str]) -> None:
        if words and words[0] in self._places:
            self[words[0]].run(f"{name} {words[0]}", words[1:])
            return
        parser = _Parser(prog=name, description=self.description)
        for names, settings in self.parameters:
            parser.add_argument(*names, **settings)
        if words and words[0] not in {"-h", "--help"} and words[0].startswith("-"):
            # This ends at --version, before every command is loaded for its description.
            parser.parse_known_args(words[:1])
        listing = parser.add_subparsers(title="commands", metavar="COMMAND")
        for each in self._places:
            listing.add_parser(each, help=self[each].description)
        parser.parse_args(words[:1])
        parser.print_help()
        parser.exit(2)
