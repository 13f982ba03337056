"""What to do, where, and within what budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import pandas as pd

from streetsense.api.explaining import AnyGoal, goal_named
from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.results import Result
from streetsense.errors import InputError
from streetsense.planning import proposing, saved
from streetsense.planning.currencies import currency_code, one_currency
from streetsense.planning.draft.taking_in import check_replaceable
from streetsense.planning.exporting import plan_table, write_plan
from streetsense.planning.plans import DEFAULT_METRES, Budget, Plan
from streetsense.planning.prices import typed_sum
from streetsense.planning.stored import with_draft_columns
from streetsense.planning.works import (
    bundled_works,
    currency_of,
    keep_works,
    read_works,
    study_works,
    work_links,
)
from streetsense.study.outputs import check_output
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions
from streetsense.system.progress import Progress, silent


@dataclass(frozen=True, repr=False, eq=False)
class PlanResult(Result):
    """Schemes chosen within a budget. `details` also has their works, the totals and the two lists."""

    study: Study
    details: Plan
    # The name under which it was saved, and the file that priced it.
    name: str = ""
    inputs: Sequence[Path] = ()

    @cached_property
    def table(self) -> gpd.GeoDataFrame:
        """A row a scheme: `rank`, `name`, `length_m`, `findings`, `works`, `people`, `cost` and more."""
        return plan_table(self.details)

    @property
    def whose_view(self) -> str:
        return self.details.view.line

    @property
    def summary(self) -> str:
        return self.details.summary

    @property
    def notes(self) -> Sequence[str]:
        return self.details.notes

    def write(self, path: str | Path) -> str | None:
        """Export it as .gpkg, .xlsx, .csv, .geojson or .parquet. Returns a GeoPackage's layer."""
        check_output(Path(path), inputs=self.inputs)
        check_replaceable(self.study, Path(path))
        about = [self.study.name, self.name or self.details.goal.label]
        return write_plan(self.details, Path(path), about=about)

    def save(self, name: str, *, overwrite: bool = False) -> None:
        """Keep it with the study as a draft. Replacing an edited draft is a step that can be undone."""
        saved.save_plan(self.study, name, self.details, overwrite=overwrite)


def plan(
    study: AnyStudy,
    *,
    length: float | None = None,
    budget: float | str | None = None,
    costs: str | Path | pd.DataFrame | None = None,
    goal: AnyGoal = None,
    shares: float | Mapping[str, float] = 0.0,
    currency: str = "",
    fees: float = 0.0,
    contingency: float = 0.0,
    reserve: float | str = 0.0,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> PlanResult:
    """The schemes that take in the most need, in `length` metres or for a `budget` such as "£400,000".

    With neither, the length is 1,000 m. `costs` prices the catalogue of works, or replaces it, and is read
    with `options`. `goal` is by default Safe. `shares` is the least part of the works, from 0 to 1, for every
    district or for those named. `fees` and `contingency` are shares of the works, and `reserve` is a sum held
    for the places to look at: the budget covers all three. `currency` is a code such as "GBP", and by default
    follows any signs on the sums and prices. The study's pins, exclusions and checked findings are kept to.
    """
    if length is not None and budget is not None:
        raise InputError("Give a length or a budget, not both.")
    metres = DEFAULT_METRES if length is None else float(length)
    amount, budget_sign = typed_sum(metres if budget is None else budget)
    held, reserve_sign = typed_sum(reserve or 0.0)
    study = study_named(study)
    works = None if costs is None else _works_from(study, costs, options)
    signs = {
        "the plan": currency_code(currency),
        "the budget": budget_sign,
        "the reserve": reserve_sign,
        "the prices": currency_of(study_works(study) if works is None else works),
    }
    shares = dict(shares) if isinstance(shares, Mapping) else shares
    limit = Budget(amount, budget is not None, shares, one_currency(signs), fees, contingency, held)
    found = proposing.make_plan(study, goal_named(study, goal), limit, works=works, progress=progress)
    return PlanResult(
        study,
        with_draft_columns(found),
        inputs=[Path(costs).absolute()] if isinstance(costs, str | Path) else (),
    )


def saved_plan(study: AnyStudy, name: str) -> PlanResult:
    """A draft as it now stands, or an adopted plan as it was then."""
    study = study_named(study)
    return PlanResult(study, saved.open_plan(study, name), name)


def saved_plans(study: AnyStudy) -> list[str]:
    """The names of the plans that were saved with the study, oldest first."""
    return saved.saved_plans(study_named(study))


def works_catalogue(study: AnyStudy) -> pd.DataFrame:
    """Each `work` with its `finding`, `unit`, `unit_cost` or NaN, `description`, `source` and `currency`."""
    return study_works(study_named(study))


def works_needed(study: AnyStudy, *, goal: AnyGoal = None, progress: Progress = silent) -> pd.DataFrame:
    """The works that are worth pricing, the most needed first.

    It has `work`, `unit`, the number of poor `places` that call for it, their `quantity` and any `unit_cost`.
    """
    study = study_named(study)
    return proposing.works_needed(study, goal_named(study, goal), progress=progress)


def set_works(
    study: AnyStudy, costs: str | Path | pd.DataFrame | None, *, options: ReadOptions | None = None
) -> None:
    """Keep prices, or a whole catalogue, with the study. None brings back the standard one, unpriced."""
    study = study_named(study)
    keep_works(study, bundled_works() if costs is None else _works_from(study, costs, options))


def _works_from(study: Study, costs: str | Path | pd.DataFrame, options: ReadOptions | None) -> pd.DataFrame:
    return read_works(costs, study_works(study), options, links=work_links(study))
