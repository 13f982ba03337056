"""What a random check says of an item of the checklist, and whether that is enough to state it as a fact."""

from dataclasses import dataclass

from streetsense.measures.findings import LEAST_PRECISION

# An item passes or fails its check only after this many random photos: three screens.
FEWEST_CHECKS = 36
# A pass also needs the range of the precision to rule out an item that is wrong about as often as right.
_LEAST_LOW_PRECISION = 0.55


@dataclass(frozen=True)
class Estimate:
    """A proportion, with its 95% range."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        # A rare thing would otherwise be in 0% of the photos.
        value, low, high = (
            f"{p:.1%}" if 0 < p < 0.1 else f"{p:.0%}" for p in (self.value, self.low, self.high)
        )
        return f"{value} ({low} to {high})"


@dataclass(frozen=True)
class Accuracy:
    """What `checks` random photos say of an item among the study's `photos`.

    `precision` is the model's alone, from the `flagged_checks`: those random photos that it flags. There is
    none without one. `recall` counts a photo that was answered yes as found, and there is none until one is.
    """

    checks: int
    photos: int
    share: Estimate
    precision: Estimate | None
    recall: Estimate | None
    flagged_checks: int = 0

    @property
    def is_census(self) -> bool:
        """Whether every photo has an answer, so that the model decides nothing."""
        return self.checks >= self.photos

    @property
    def is_enough(self) -> bool:
        return self.is_census or self.checks >= FEWEST_CHECKS

    @property
    def fails(self) -> bool:
        """A check that met too few flagged photos to tell neither fails nor `passes`."""
        if self.is_census or not self.is_enough:
            return False
        return self.precision is not None and self.precision.value < LEAST_PRECISION

    @property
    def passes(self) -> bool:
        if self.is_census:
            return True
        is_sure = self.precision is not None and self.precision.low >= _LEAST_LOW_PRECISION
        return self.is_enough and is_sure and not self.fails
