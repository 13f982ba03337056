"""What a plan's works will be judged against. It is fixed on the day that the plan is adopted."""

from dataclasses import asdict, dataclass
from typing import Any

from streetsense.network.spots import Spot


@dataclass(frozen=True)
class StartingPoint:
    """A scheme or a comparison street before any works: its `score`, from so many `sites`.

    `rank` is the scheme's number or, for a comparison street, that of the scheme which it is most like.
    A place of lone sites has a `length_m` of 0.
    """

    rank: int
    name: str
    length_m: float
    sites: int
    score: float
    spot: Spot


@dataclass(frozen=True)
class Baseline:
    """The schemes that have data, and the streets to compare them with, on one `column` of the study.

    `smallest_gain` is what all the schemes together must gain for a second survey to show it four times in
    five, and `smallest_gain_of_one` is the same for the middle scheme alone. Both are None where too few
    streets are left to compare with. `seen` has the first and last day of the photos, if that is known.
    `built_on` counts the comparison streets that were taken off the list, since another plan built there.
    """

    column: str
    typical: float
    schemes: list[StartingPoint]
    comparisons: list[StartingPoint]
    smallest_gain: float | None
    smallest_gain_of_one: float | None
    seen: list[str]
    built_on: int = 0

    def stored(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return asdict(self)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Baseline":
        """From what `stored` gave."""
        places: dict[str, Any] = {
            part: [StartingPoint(**place | {"spot": Spot(**place["spot"])}) for place in stored[part]]
            for part in ("schemes", "comparisons")
        }
        return cls(**stored | places)
