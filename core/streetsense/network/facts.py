"""What is known of each segment from the council's layers and not from photos, such as its walkers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetsense.network.walkways import Floats, Rows
from streetsense.system.progress import Progress


@dataclass(frozen=True)
class FactValues:
    """`columns`, `values` and `tips` run along the segments of `study_network`."""

    columns: pd.DataFrame  # what the table of streets gains
    values: Floats  # what colours the Map; NaN where there is no data
    title: str  # of the legend, with the unit
    classes: Mapping[str, tuple[float, str]]  # each class's lowest value and its colour, in rising order
    tips: Sequence[str]  # a few words for the tooltip
    describe: Callable[[int], str]  # whole sentences for the panel of the segment in this row
    note: str  # what the values rest on, to be said wherever they are shown

    @property
    def class_of(self) -> Rows:
        """Each segment's position among the `classes`, or -1 where there is no data."""
        lowest = [value for value, _ in self.classes.values()]
        return np.where(np.isnan(self.values), -1, np.digitize(self.values, lowest[1:]))


@dataclass(frozen=True)
class Fact:
    """A choice on the Map, a line in the street's panel, and columns in the table of streets.

    Naming one costs nothing, as only `work` computes. `points` are the keys of the layers drawn with it.
    """

    key: str
    label: str
    work: Callable[[Progress], FactValues]
    points: tuple[str, ...] = ()


@dataclass(frozen=True)
class Points:
    """A layer that the Map can draw as dots, to visitors too. `degrees` gives longitudes and latitudes."""

    key: str
    label: str
    colour: str
    pixels: float
    degrees: Callable[[], Floats]
