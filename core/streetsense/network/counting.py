"""The sites that count in an analysis: the same as on the Map, so none seen from a train or by night."""

import hashlib

import numpy as np
import pandas as pd

from streetsense.errors import NotEnoughDataError
from streetsense.network.network import counted_reasons
from streetsense.network.segments import study_network
from streetsense.network.walkable import columns_may_leave_out
from streetsense.study import schema
from streetsense.study.dependencies import working_out
from streetsense.study.locations import planner_file
from streetsense.study.store import Study


def left_out_reasons(study: Study) -> pd.Series:
    """By their rows, why sites must not count. A stored result that reads it declares `left_out_digest`."""
    sources = (planner_file(study.folder, schema.PARTS[part]) for part in ("streets", "marks"))
    if not (study.has_findings or any(path.exists() for path in sources) or columns_may_leave_out(study)):
        # Nothing could leave a site out, so the table is spared tracing its streets.
        return pd.Series([], index=np.empty(0, np.int64), dtype="str")
    with working_out("left_out_reasons", {study_network.name}):
        return study_network(study).left_out_sites["reason"]


def left_out_digest(study: Study) -> str:
    """Names the left-out sites, so that a new layer or mark that changes none of them costs no new fit."""
    reasons = left_out_reasons(study)
    return hashlib.sha256(reasons.to_json().encode()).hexdigest() if len(reasons) else ""


def counted_sites(study: Study, sites: pd.DataFrame | None = None) -> pd.DataFrame:
    """`study.sites`, or a table with the same rows, in which the sites that are left out have no measures."""
    sites = study.sites if sites is None else sites
    reasons = left_out_reasons(study)
    if reasons.empty:
        return sites
    if len(reasons) == len(sites):
        raise NotEnoughDataError(
            f"No site counts. {left_out_notes(study)[0]} Put some back, or add photos of streets by day.",
            command="mark",
        )
    is_left_out = np.isin(np.arange(len(sites)), reasons.index)
    columns = [column for column in study.measures if column in sites]
    return sites.assign(**{column: sites[column].astype(float).mask(is_left_out) for column in columns})


def left_out_notes(study: Study) -> list[str]:
    """A sentence on the sites that are left out, if there are any."""
    reasons = counted_reasons(left_out_reasons(study))
    return [f"Left out of {study.name}, as on the Map: {reasons}."] if reasons else []
