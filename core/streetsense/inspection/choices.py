"""What the planner has said of each segment: whether it is pinned or excluded, and any note."""

import numpy as np
import pandas as pd

from streetsense.inspection.records import CHOICE, NOTE, read_records
from streetsense.network.network import Network
from streetsense.network.spots import rows_at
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
