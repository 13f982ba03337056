"""What the planner has said of each segment: whether it is pinned, excluded or built, and any note."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.inspection.records import CHOICE, NOTE, read_records, refusing_damage
from streetsense.network.network import Network
from streetsense.network.spots import Spot, rows_at
from streetsense.study.store import Study


def segment_choices(study: Study, network: Network) -> pd.DataFrame:
    """For each segment, its `choice`, the number of the `mark` that made it, and its `note`."""
    count = len(network.segments)
    said = {
        CHOICE: np.full(count, "open", object),
        NOTE: np.full(count, "", object),
        "mark": np.full(count, -1),
    }
    marks = [mark for mark in read_records(study).marks if mark.subject in (CHOICE, NOTE)]
    for number, rows in enumerate(rows_at(study, network, [mark.spot for mark in marks])):
        said[marks[number].subject][rows] = marks[number].value
        if marks[number].subject == CHOICE:
            said["mark"][rows] = number
    return pd.DataFrame(said)


def built_segments(study: Study, network: Network) -> NDArray[np.bool_]:
    """Whether each segment is in a scheme, of any saved plan, that was marked as built."""
    is_built = np.zeros(len(network.segments), bool)
    with refusing_damage(study):
        tables = [plan["schemes"] for plan in read_records(study).plans.values()]
        schemes = [dict(zip(table["columns"], row, strict=True)) for table in tables for row in table["data"]]
        spots = [Spot(scheme["segments"], scheme["geometry"]) for scheme in schemes if scheme["built"]]
    for rows in rows_at(study, network, spots):
        is_built[rows] = True
    return is_built
