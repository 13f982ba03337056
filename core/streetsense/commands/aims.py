"""The options of every command that works towards a goal."""

import argparse
from typing import TYPE_CHECKING

import streetsense as ss
from streetsense.commands.parsing import once_each
from streetsense.commands.terminal import note
from streetsense.errors import InputError

if TYPE_CHECKING:
    from streetsense.analysis.goals import Goal
    from streetsense.study.store import Study


def add_goal_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `study_and_goal` reads."""
    aim = parser.add_mutually_exclusive_group()
    aim.add_argument("--goal", help="one column (default: safe), or a blend: safety, beauty, liveliness")
    aim.add_argument("--weights", metavar="safe=2,lively=1", help="your own blend of scores")
    better = parser.add_mutually_exclusive_group()
    for flag, end in (("--lower-is-better", "low"), ("--higher-is-better", "high")):
        words = "for a column of your own; the study remembers it"
        better.add_argument(flag, dest="better", action="store_const", const=end, help=words)


def study_and_goal(arguments: argparse.Namespace) -> "tuple[Study, Goal]":
    """The study and the goal. A direction that was given is stored with the study, and any in use is said."""
    from streetsense.analysis.directions import DirectionUnknownError, open_directions
    from streetsense.analysis.goals import directed
    from streetsense.api.explaining import goal_named
    from streetsense.api.naming import study_named

    try:
        pairs = [part.split("=") for part in arguments.weights.split(",")] if arguments.weights else []
        typed = [(column.strip(), float(weight)) for column, weight in pairs]
    except ValueError:
        raise InputError("The weights cannot be read: write them as safe=2,lively=1.") from None
    weights = once_each(typed, "--weights")
    study = study_named(arguments.study)
    goal = goal_named(study, weights or arguments.goal)
    own = open_directions(study, goal.shares)
    # In a blend of several, a flag speaks for the columns whose direction is still open.
    unknown = [column for column in own if not study.describe(column).good]
    for column in (unknown or own or goal.shares) if arguments.better else ():
        study = study_named(ss.set_direction(study, column, better=arguments.better))
    try:
        goal = directed(study, goal)
    except DirectionUnknownError as error:
        raise InputError(
            f"It is not known whether more of {error.column} is better or worse: pass --lower-is-better or "
            "--higher-is-better once, and the study remembers it."
        ) from None
    if directions := goal.direction_sentence(study):
        note(directions)
    return study, goal
