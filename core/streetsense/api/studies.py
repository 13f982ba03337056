"""Making a study from a table, and saying what its columns mean."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from streetsense.analysis.directions import store_direction
from streetsense.api.naming import AnyStudy, measure_named, study_named
from streetsense.measures import Better
from streetsense.study.additions import rebuild_notes
from streetsense.study.importing import plan_import, save_import
from streetsense.study.intake.coordinates import Order, Placement
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, load_table
from streetsense.study.writing import check_destination
from streetsense.system.progress import Progress, silent

_log = logging.getLogger("streetsense")


def import_table(
    table: str | Path | pd.DataFrame,
    name: str | Path,
    *,
    credit: str = "",
    overwrite: bool = False,
    columns: Mapping[str, str | None] | None = None,
    classes: Literal["ade20k", "cityscapes"] | None = None,
    lat: str | None = None,
    lon: str | None = None,
    crs: str | None = None,
    datum: Literal["wgs84", "gcj02", "bd09"] = "wgs84",
    order: Order | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    layer: str | None = None,
    no_data: Sequence[str] = (),
    analyse: bool = True,
    notify: Callable[[str], object] = _log.warning,
    progress: Progress = silent,
) -> Study:
    """Make a study from a file of points, a DataFrame or a GeoDataFrame.

    `columns` reads a column as one of our measures, as in `{"green": "gvi"}`, or with None keeps it as your
    own. The options from `classes` to `no_data` settle what a table leaves open, as those of `streetsense
    import` do. `analyse` stores the pages' default analyses. `notify` is told what was left out or assumed.
    """
    check_destination(name, overwrite=overwrite)
    reading = ReadOptions(encoding=encoding, decimal=decimal, layer=layer, no_data=tuple(map(str, no_data)))
    placement = Placement(crs=crs, datum=datum, lat=lat, lon=lon, order=order)
    plan = plan_import(load_table(table, reading), placement=placement, corrections=columns, classes=classes)
    for line in (*plan.notes, plan.whereabouts):
        notify(line)
    study = save_import(plan, name, credit=credit, overwrite=overwrite)
    for line in rebuild_notes(study.info):
        notify(line)
    del plan  # It holds the table twice, and the analyses need the memory.
    if analyse:
        from streetsense.building.defaults import store_default_analyses

        store_default_analyses(study, progress=progress)
    return study


def write_archive(
    study: AnyStudy,
    path: str | Path,
    *,
    backup: bool = False,
    with_photos: bool = True,
    progress: Progress = silent,
) -> str:
    """Save a whole study as one zip, and return a few sentences on what it holds.

    It is made for others, with blurred photos and no notes or prices, unless it is a `backup`.
    """
    from streetsense.tasks.archiving import save_archive

    file = Path(path).expanduser()
    return save_archive(study_named(study), file, backup=backup, with_photos=with_photos, progress=progress)


def set_direction(study: AnyStudy, column: str, *, better: Better) -> Study:
    """Say whether "high" or "low" values of a column of your own are better, and return the changed study.

    The study remembers it. Rankings, cluster colours and reports then put the bad end first.
    """
    study = study_named(study)
    return store_direction(study, measure_named(study, column), better)
