"""The errors that users meet. Each message is one line that names the cause and the remedy."""

from collections.abc import Collection


class StreetSenseError(Exception):
    """Anything that the command line and the pages show as a sentence, not a traceback.

    The sentence reaches pages and notebooks too, so it names no flag and no command. If an `option`, such as
    "encoding", or another `command` is the remedy, the error carries its name and the command line adds it.
    """

    def __init__(self, *message: object, option: str = "", command: str = "") -> None:
        super().__init__(*message)
        self.option = option
        self.command = command


class InputError(StreetSenseError, ValueError):
    """A file, name or setting that cannot be used as given."""


class NotEnoughDataError(InputError):
    """The study or the votes lack what this analysis needs."""


class ModelUnavailableError(StreetSenseError):
    """A pretrained model could not be downloaded or loaded."""


class ServiceError(StreetSenseError):
    """A request to an outside service failed. An empty answer is not a failure."""


def check_choice(given: object, choices: Collection[str], what: str) -> None:
    """Refuse anything but one of `choices`, and list them."""
    if given not in tuple(choices):
        raise InputError(f"{given!r} is not a {what}: choose one of {', '.join(choices)}.")
