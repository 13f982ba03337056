"""The `streetsense` command: results on stdout, progress on stderr, and exit status 2 for bad input."""

import argparse
import os
import sys
from collections.abc import Sequence

from streetsense.commands import (
    asking,
    change,
    collect,
    dashboard,
    explain,
    incidents,
    intake,
    judge,
    layers,
    perception,
    photos,
    plan,
    plans,
    screening,
    spatial,
    studies,
    votes,
    walking,
)
from streetsense.commands.parsing import Parser, check_outputs
from streetsense.commands.terminal import Commands
from streetsense.errors import InputError, StreetSenseError

_MODULES = (
    asking,
    change,
    collect,
    dashboard,
    explain,
    incidents,
    intake,
    judge,
    layers,
    perception,
    photos,
    plan,
    plans,
    screening,
    spatial,
    studies,
    votes,
    walking,
)
# The order of the help. A new command is registered by its module and named here.
GROUPS = {
    "Start": "dashboard score",
    "Bring a city": "build preview collect import add join layer",
    "Where?": "streets mark route incidents districts moran compare",
    "Why?": "search ask checklist drivers gwr types",
    "What do we do?": "priorities plan plans report",
    "Did it work?": "change",
    "Whose view?": "votes judge anchors train rescore gap accuracy",
    "Look after studies": "studies export screened blur rename remove delete",
}


def _parser() -> argparse.ArgumentParser:
    # argparse, since importing Typer or Cyclopts would about double the wait for the help.
    parser = Parser(
        prog="streetsense",
        description="Map how streets look to people, from street photos.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = Commands(parser)
    for module in _MODULES:
        module.register(commands)
    parser.epilog = "\n\n".join(
        "\n".join([title, *(f"    {name:<12}{commands.summaries[name]}" for name in names.split())])
        for title, names in GROUPS.items()
    )
    return parser


def _worded(error: StreetSenseError, arguments: argparse.Namespace) -> str:
    """The error on one line, with the flags or the command that put it right."""
    sentence = " ".join(str(error).split())
    flags = [f"--{name.replace('_', '-')}" for name in error.option.split() if name in arguments]
    remedy = ", ".join(flags) or (error.command and f"`streetsense {error.command}`")
    return f"{sentence.removesuffix('.')} ({remedy})." if remedy else sentence


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A command's `run` returns None when all went well."""
    arguments = _parser().parse_args(argv)
    try:
        check_outputs(arguments)
        return arguments.run(arguments) or 0
    except StreetSenseError as error:
        print("streetsense:", _worded(error, arguments), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; this keeps Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"streetsense: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("streetsense: stopped.", file=sys.stderr)
        return 130
