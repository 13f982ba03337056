"""The planner's own choices of street: pins and exclusions. They hold for every plan of a study."""

from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.analysis.place_names import place_names
from streetsense.errors import InputError, check_choice
from streetsense.inspection.choices import segment_choices
from streetsense.inspection.records import CHOICE, Choice, Mark, add_mark, read_records
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_named, spot_of
from streetsense.study.store import Study


def set_choice(study: Study, segments: ArrayLike, choice: Choice) -> None:
    """Pin the segments with these ids into every plan, exclude them from it, or leave them "open"."""
    check_choice(choice, get_args(Choice), "choice")
    network = study_network(study)
    rows = rows_named(network, segments)
    if choice == "pinned" and not network.segments["walkable"].iloc[rows].all():
        raise InputError("That street is closed to people on foot, so it cannot be in a plan.")
    add_mark(study, Mark(CHOICE, choice, spot_of(network, rows)))


def chosen_streets(study: Study) -> pd.DataFrame:
    """A row for each thing that is pinned or excluded: `choice`, `name`, `length_m` and `segments`."""
    if not any(mark.subject == CHOICE for mark in read_records(study).marks):
        return pd.DataFrame(columns=["choice", "name", "length_m", "segments"])
    network = study_network(study)
    rows = network.segments.join(segment_choices(study, network))
    group = pd.factorize(rows["mark"].where(rows[CHOICE] != "open"), sort=True)[0]
    table = (
        rows[group >= 0]
        .groupby(group[group >= 0])
        .agg(choice=(CHOICE, "first"), length_m=("length_m", "sum"), segments=("segment", list))
    )
    return table.assign(
        name=place_names(study, network, group), length_m=table["length_m"].replace(0, np.nan)
    )
