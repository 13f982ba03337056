"""Did it work? Change between two surveys, and the effect of schemes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import geopandas as gpd
import pandas as pd

from streetsense.api.naming import AnyStudy, outcome_named, study_named
from streetsense.api.results import Result, placed
from streetsense.errors import InputError
from streetsense.geo.revisits import WITHIN_METRES
from streetsense.perception.whose_view import whose_shared_view
from streetsense.planning.baseline import Baseline
from streetsense.planning.change.evaluation import Evaluation, evaluate, with_placebos, with_schemes
from streetsense.planning.change.surveys import Split, two_surveys
from streetsense.planning.change.treated import plan_baseline, plan_schemes, read_schemes
from streetsense.study.intake.roles import Declaration
from streetsense.study.tables import ReadOptions
from streetsense.system.progress import Progress, part_of, silent


@dataclass(frozen=True, repr=False, eq=False)
class ChangeResult(Result):
    """Of `pairs` revisits, `changed` moved beyond the noise. `effect` lies from `low` to `high`, at 95%.

    It is the schemes' effect against untreated streets, or without schemes the change of the whole.
    """

    pairs: int
    changed: int
    effect: float
    low: float
    high: float
    details: Evaluation
    # What was taken from a file of schemes.
    how_read: Sequence[str] = ()

    @classmethod
    def of(cls, found: Evaluation) -> "ChangeResult":
        estimate = found.estimate
        changed = int(found.pairs["changed"].sum())
        return cls(len(found.pairs), changed, estimate.value, estimate.low, estimate.high, found)

    def with_schemes(self, schemes: gpd.GeoDataFrame, baseline: Baseline | None = None) -> "ChangeResult":
        """The same surveys, with the effect of shapes in WGS 84 that have a `name` and `built` date."""
        return self.of(with_schemes(self.details, schemes, baseline))

    def with_placebos(self) -> "ChangeResult":
        """The same, as if works had gone to the segments that looked worst. It should show no effect."""
        return self.of(with_placebos(self.details))

    @property
    def table(self) -> gpd.GeoDataFrame:
        """A row a segment: `pairs`, `before`, `after`, `change`, `low`, `high`, `verdict`, `standing`."""
        return self.details.segments.reset_index(drop=True)

    @property
    def schemes(self) -> gpd.GeoDataFrame:
        """A row a scheme: `rank`, `name`, `built`, `baseline`, `before`, `after`, `effect` and its range."""
        return self.details.schemes

    @property
    def revisits(self) -> gpd.GeoDataFrame:
        """A row a revisit: its two sites and values, its `change` net of the outings, and `changed`."""
        pairs = self.details.pairs
        surveys = self.details.surveys
        names = {
            f"site_{side}": survey.study.sites["site"].to_numpy()[pairs[f"row_{side}"]]
            for side, survey in (("before", surveys.before), ("after", surveys.after))
        }
        shown = ["lat", "lon", "metres", "value_before", "value_after", "change", "changed"]
        return placed(pd.DataFrame(names).join(pairs[shown]))

    @property
    def whose_view(self) -> str:
        return whose_shared_view(self.details.surveys.before.study, self.details.surveys.after.study)

    @property
    def summary(self) -> str:
        return "\n".join([self.details.finding, *self.details.account])

    @property
    def notes(self) -> Sequence[str]:
        return [*filter(None, [self.details.warning]), *self.how_read, *self.details.notes]

    def write_report(self, path: str | Path, *, fetch_photos: bool = False) -> None:
        """Save the evaluation as .docx, .pdf or .html. Only `fetch_photos` lets it use the network."""
        from streetsense.report.evaluation import evaluation_report
        from streetsense.report.files import write_document

        write_document(evaluation_report(self.details, fetch_photos=fetch_photos), Path(path).expanduser())


def change(
    before: AnyStudy,
    after: AnyStudy | None = None,
    of: str | None = None,
    *,
    by: str | None = None,
    parts: Sequence[object] = (),
    split_on: date | str | None = None,
    schemes: str | Path | pd.DataFrame | None = None,
    plan: str | None = None,
    within: float = WITHIN_METRES,
    crs: str | None = None,
    name_column: str | None = None,
    id_column: str | None = None,
    date_column: str | None = None,
    status_column: str | None = None,
    open: Sequence[str] = (),  # noqa: A002 - named as its flag is
    closed: Sequence[str] = (),
    where: Mapping[str, str | Sequence[str]] | None = None,
    since: str | None = None,
    until: str | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> ChangeResult:
    """How streets changed between two studies, or between two parts of one.

    One study is parted on the date `split_on`, or `by` a column (by default `visit`) into its two values or
    into `parts`. `schemes` are lines or areas, read with `crs` and `options`; or `plan` names a saved plan,
    whose built schemes are compared with the streets that it named. Sites `within` so many metres are
    revisits. The options from `name_column` to `until` say what the schemes' columns and values mean, as in
    `add_layer`.
    """
    declared = Declaration.from_options(locals())
    if schemes is None and declared != Declaration():
        raise InputError("Columns and filters are those of a file of schemes: give one.", option="schemes")
    if schemes is not None and plan is not None:
        raise InputError("Give a file of schemes or a saved plan, not both.")
    first = study_named(before)
    second = first if after is None else study_named(after)
    baseline = None if plan is None else plan_baseline([first, second], plan)
    of = outcome_named(first, of or (baseline.column if baseline else None))
    second.require(of)
    works = None if schemes is None else read_schemes(schemes, crs=crs, declared=declared, options=options)
    if plan is not None:
        works = plan_schemes([first, second], plan)
    split = Split(by, tuple(map(str, parts)), split_on)
    surveys = two_surveys(first, second, of, split, progress=part_of(progress, 0, 0.2))
    found = evaluate(surveys, within=within, progress=part_of(progress, 0.2, 0.8))
    if works is not None:
        progress(0.8, "Comparing the schemes with untreated streets")
        found = with_schemes(found, works, baseline)
    return replace(ChangeResult.of(found), how_read=() if works is None else works.attrs.get("notes", ()))
