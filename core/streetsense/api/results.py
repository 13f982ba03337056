"""What the verbs' results share: a summary in words, and tables that know where they are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from streetsense.geo.projection import WGS84
from streetsense.perception.whose_view import whose_view
from streetsense.study.store import Study

if TYPE_CHECKING:
    import geopandas as gpd


class Result(ABC):
    """An answer. Printed, or left last in a notebook's cell, it reads as its view, summary and notes."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The findings, a sentence a line."""

    @property
    @abstractmethod
    def whose_view(self) -> str:
        """The line that says whose judgement the scores are, and of how many people."""

    @property
    def notes(self) -> Sequence[str]:
        """What was left out or assumed."""
        return ()

    def __repr__(self) -> str:
        return "\n".join([self.whose_view, self.summary, *self.notes])


class StudyResult(Result):
    """An answer about one study, in the view that the study shows."""

    study: Study

    @property
    def whose_view(self) -> str:
        return whose_view(self.study)


def placed(table: pd.DataFrame) -> "gpd.GeoDataFrame":
    """A table that has `lat` and `lon`, with a point in WGS 84 for each row in which they are known."""
    import geopandas as gpd

    points = gpd.GeoSeries.from_xy(table["lon"].astype(float), table["lat"].astype(float), crs=WGS84)
    return gpd.GeoDataFrame(table, geometry=points.where(table[["lat", "lon"]].notna().all(axis=1), None))
