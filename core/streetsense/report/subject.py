"""What a report is about."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from streetsense.analysis.goals import Goal
from streetsense.analysis.shortfalls import goal_estimates
from streetsense.errors import NotEnoughDataError
from streetsense.measures import Measure
from streetsense.network.incidents import Incidents, incident_labels, street_incidents
from streetsense.network.lamps import street_lighting
from streetsense.network.residents import Residents, residents_near
from streetsense.network.spots import rows_of_places
from streetsense.network.walkers import street_walkers
from streetsense.network.walkways import Rows
from streetsense.planning.naming import is_named
from streetsense.report.document import Picture
from streetsense.report.illustrations import illustration
from streetsense.report.linked_photos import LinkedPhotos
from streetsense.report.maps.paper_maps import Atlas
from streetsense.report.maps.tiles import Tiles
from streetsense.study.store import Study

_COMPARATIVES = {"safe": "safer", "lively": "livelier", "wealthy": "wealthier"}


@dataclass(frozen=True)
class Subject:
    """A study and a goal. It remembers which photos it was asked for, by row."""

    study: Study
    goal: Goal
    linked: LinkedPhotos | None = None
    tiles: Tiles | None = None
    shown: dict[tuple[int, str], Picture | None] = field(default_factory=dict)
    _residents: dict[tuple[int, ...], Residents | None] = field(default_factory=dict)

    @cached_property
    def measure(self) -> Measure:
        """The goal's own score."""
        return self.goal.measure(self.study)

    @property
    def main_part(self) -> Measure:
        """The score that weighs most in the goal, in its own direction. The statistics are of this one."""
        return self.goal.part(self.study, max(self.goal.weights, key=self.goal.weights.__getitem__))

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.study, self.tiles)

    @cached_property
    def estimates(self) -> pd.DataFrame | None:
        """Each segment's `estimate` and `verdict` on the goal, if the study is large enough to have them."""
        with suppress(NotEnoughDataError):
            return goal_estimates(self.study, self.goal).rows
        return None

    @cached_property
    def walkers(self) -> pd.Series:
        """The people who walk along each segment, or NaN where no counts give the model a scale."""
        return pd.Series(street_walkers(self.study).people)

    @cached_property
    def lighting(self) -> pd.DataFrame:
        """The walkable segments whose lamps are on record. The study must have lamps."""
        known = street_lighting(self.study).rows.join(self.atlas.network.segments[["length_m", "walkable"]])
        return known[known["longest_gap_m"].notna() & known["walkable"]]

    @cached_property
    def incidents(self) -> dict[str, Incidents]:
        """Each layer's counts along the streets, by its label."""
        return {label: street_incidents(self.study, label) for label in incident_labels(self.study)}

    def needs_positions(self, names: Iterable[str], shapes: ArrayLike) -> bool:
        """Whether a name would not find one of these: it is a lone site, or has no named street to go by."""
        return not (self.atlas.has_names and shapely.length(shapes).all() and all(map(is_named, names)))

    @property
    def aim(self) -> str:
        """What the plan is for, as the end of a sentence."""
        if not self._is_judged:
            return f"to improve on the goal “{self.goal.label}”"
        return f"to make streets {self.looks('better', many=True)}"

    @property
    def scored_for(self) -> str:
        """Such as "how safe it looks". Beside a low score, the bare "Safe" would read as a verdict."""
        return f"how {self.measure.high_word} it looks" if self._is_judged else self.measure.label

    def looks(self, side: str, *, many: bool = False) -> str:
        """Such as "looks less safe", for the `side` "worse" or "better". "Than" can follow."""
        if not self._is_judged:
            return f"{'do' if many else 'does'} {side} on {self.goal.label}"
        word = self.measure.high_word
        if (side == "better") == (self.measure.good == "high"):
            comparative = _COMPARATIVES.get(word, f"more {word}")
        else:
            comparative = f"less {word}"
        return f"{'look' if many else 'looks'} {comparative}"

    @property
    def _is_judged(self) -> bool:
        """Whether the goal is one score that raters judged, and so has an adjective."""
        return self.measure.is_score and self.measure.high_word != "high"

    def rows_of(self, places: pd.DataFrame) -> Rows:
        """The network's rows for some of a plan's schemes."""
        found = rows_of_places(self.study, self.atlas.network, places)
        return np.unique(np.concatenate(found)).astype(np.intp)

    def residents_near(self, places: pd.DataFrame) -> Residents | None:
        rows = tuple(self.rows_of(places).tolist())
        if rows not in self._residents:
            self._residents[rows] = residents_near(self.study, rows, network=self.atlas.network)
        return self._residents[rows]

    def photos(self, captions: dict[int, str]) -> list[Picture]:
        """Those of the photos in these rows that can be shown. -1 stands for none."""
        wanted = [(row, caption) for row, caption in captions.items() if row >= 0]
        for key in wanted:
            if key not in self.shown:
                self.shown[key] = illustration(self.study, *key, linked=self.linked)
        return [picture for key in wanted if (picture := self.shown[key])]
