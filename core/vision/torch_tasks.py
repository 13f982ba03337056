"""What a `Child` process runs."""

import os
import sys
from pathlib import Path

from streetsense.errors import StreetSenseError
from streetsense.vision.child import send


def main(task: str, *arguments: str) -> None:
    # Libraries print, so the real standard output is kept for messages alone.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def progress(fraction: float, step: str) -> None:
        send(pipe, {"fraction": fraction, "step": step})

    try:
        from streetsense.vision.converting import convert

        convert(arguments[0], Path(arguments[1]), progress=progress)
        send(pipe, {"answer": None})
    except StreetSenseError as error:
        send(pipe, {"error": str(error)})


if __name__ == "__main__":
    main(*sys.argv[1:])
