"""How much of each work a place needs: over the extent of its finding, and no further."""

import numpy as np
import pandas as pd
import scipy

from streetsense.analysis.candidates import Candidates
from streetsense.network.lamps import SPACING_METRES
from streetsense.network.stretches import WIDEST_PLACE_METRES, linked_groups
from streetsense.network.walkways import Rows
from streetsense.planning.works import UNEXPLAINED

# Allowed at a place with no street line until someone measures it: half of the most that a place can span.
PROVISIONAL_METRES = 50.0
# What a scheme with no known cause has in place of works.
SITE_VISIT = {
    "work": "Visit the site",
    "quantity": 1.0,
    "provisional": False,
    "finding": UNEXPLAINED,
    "unit": "each",
    "description": "No finding explains the score. Walk the street by day and after dark, then choose works.",
    "source": "",
}


def segment_works(candidates: Candidates, catalogue: pd.DataFrame, group: Rows) -> pd.DataFrame:
    """A row for each work on each segment: its `row`, the catalogue's columns, `quantity` and `cost`.

    `group` numbers the places from 0, and is -1 for a segment in none. Within a place, a work by the item is
    bought once for segments that adjoin, and lone sites near each other share one `provisional` length. The
    first segment bears it, so that the rows can be added up.
    """
    rows = candidates.rows
    findings = candidates.findings
    findings = findings[findings["counts"] & (group[findings["row"]] >= 0)]
    needs = findings[["row", "finding", "extent_m", "lamps"]].merge(catalogue, on="finding")
    # A work that answers two findings is done once, for the longer.
    needs = needs.sort_values("extent_m", ascending=False, kind="stable").drop_duplicates(["row", "work"])
    needs = needs.sort_index().reset_index(drop=True)
    row = needs["row"].to_numpy(int)
    is_lone = candidates.network.is_lone[row]
    is_first = ~pd.Series(_runs(candidates, needs, group)).duplicated().to_numpy()

    measured = np.fmin(needs.pop("extent_m"), rows["length_m"].to_numpy()[row])
    allowed = np.where(is_first, PROVISIONAL_METRES, 0.0)
    metres = np.where(is_lone, allowed, measured)
    lamps = needs.pop("lamps").fillna(pd.Series(np.ceil(metres / SPACING_METRES)))
    quantity = np.select([needs["unit"] == "metre", needs["unit"] == "lamp"], [metres, lamps], is_first)
    return needs.assign(
        quantity=quantity, provisional=is_lone & (needs["unit"] != "each"), cost=quantity * needs["unit_cost"]
    )


def _runs(candidates: Candidates, needs: pd.DataFrame, group: Rows) -> Rows:
    """A number for each need, which it shares with the same work on adjoining segments of its place."""
    row = needs["row"].to_numpy(int)
    place = group[row]
    nodes = candidates.rows[["start", "end"]].to_numpy()[row]
    # Lone sites that lie together count as meeting at one node, which no street has.
    lone = np.flatnonzero(candidates.network.is_lone[row])
    points = np.column_stack([candidates.middles[row], 2 * WIDEST_PLACE_METRES * place])[lone]
    near = scipy.spatial.KDTree(points).query_pairs(WIDEST_PLACE_METRES, output_type="ndarray")
    nodes[lone] = -1 - linked_groups(near, len(lone))[:, None]
    ends = pd.DataFrame({"place": place, "work": pd.factorize(needs["work"])[0]})
    ends = ends.loc[ends.index.repeat(2)].assign(node=nodes.ravel()).reset_index(names="need")
    first_there = ends.groupby(["place", "work", "node"])["need"].transform("first")
    return linked_groups(np.column_stack([ends["need"], first_there]), len(needs))
