"""Simulated cities whose drives have offsets of their own, and whether each default test fires in one."""

import numpy as np

from streetsense.analysis.clusters import Neighbourhood, find_clusters
from streetsense.analysis.drivers import fit_drivers
from streetsense.analysis.ranking import rank_places
from streetsense.analysis.regression.gwr import fit_gwr
from streetsense.analysis.regression.gwr_variation import check_variation
from streetsense.analysis.regression.ols import fit_ols
from streetsense.analysis.stats.autocorrelation import ALPHA
from streetsense.comparing import compare
from streetsense.estimation.offsets import drives_of
from streetsense.geo.projection import to_metres
from tests.support.street_cities import CRS, street_city, street_study

OFFSETS = 0.5
PREDICTORS = ["a", "b", "c"]
# Arguments of `street_city`, and the share of drives that have no name.
LAYOUTS = {
    "Crossing": ({"drives": 40, "blocks_a_drive": 5, "frames_a_block": 3}, 0),
    "Never overlap": ({"drives": None, "frames_a_block": 6}, 0),
    "Five long": ({"drives": 5, "blocks_a_drive": 40, "frames_a_block": 3}, 0),
    "Tiny": ({"drives": 200, "blocks_a_drive": 1, "frames_a_block": 3}, 0),
    "A third unnamed": ({"drives": 40, "blocks_a_drive": 5, "frames_a_block": 3}, 1 / 3),
    "One drive": ({"drives": 1, "blocks_a_drive": 200, "frames_a_block": 3}, 0),
}
ACROSS = 9


def driven_city(layout, seed, *, planted=False):
    """About 600 sites in nine districts, with a score `safe` and predictors that all carry offsets.

    If `planted`, the middle district is 1.5 lower, and the score rises by 0.4 with `a`. The slope of `a` in
    `sloped` then runs from -0.8 in the west to 0.8 in the east.
    """
    options, unnamed = LAYOUTS[layout]
    city, rng = street_city(across=ACROSS, seed=seed, **options), np.random.default_rng([seed, 1])
    # Streets that run one way only never meet.
    kept = city.drive <= ACROSS if layout == "Never overlap" else city.drive >= 0
    sites, drive = city.sites[kept].drop(columns="heading"), city.drive[kept]
    is_unnamed = (rng.random(drive.max() + 1) < unnamed)[drive]
    offsets = rng.normal(0, OFFSETS, (drive.max() + 1, 4))[drive]
    # A site of no drive has an offset of its own.
    offsets[is_unnamed] = rng.normal(0, OFFSETS, (is_unnamed.sum(), 4))
    values = offsets + rng.normal(0, rng.uniform(0.6, 1), offsets.shape)
    share = (city.middles[city.block[kept]] / (ACROSS * city.block_metres)).clip(0, 0.999)
    district = (3 * share).astype(int) @ [1, 3]
    sites = sites.assign(
        sequence=sites["sequence"].mask(is_unnamed, ""),
        # Or two drives that happen to follow on would rightly be taken for clips of one outing.
        camera=sites["sequence"] if layout == "Tiny" else "",
        district=[f"District {number}" for number in district],
        safe=5 + values[:, 0],
        **dict(zip(PREDICTORS, values[:, 1:].T, strict=True)),
    )
    slope = 1.6 * (share[:, 0] - 0.5) * planted
    sites["sloped"] = sites["safe"] + slope * sites["a"]
    if planted:
        sites["safe"] += 0.4 * sites["a"] - 1.5 * (district == 4)
    return sites.assign(safe=sites["safe"].clip(0, 10)).reset_index(drop=True)


def place_findings(folder, layout, seed, *, planted=False, with_drives=True):
    """Whether clusters, districts and comparisons find anything. If `planted`, the second city is 1 lower."""
    tables = [driven_city(layout, seed, planted=planted), driven_city(layout, seed + 10**6)]
    tables[1]["safe"] = (tables[1]["safe"] - planted).clip(0, 10)
    here, there = (
        street_study(
            folder / name, table.drop(columns=["sloped", *PREDICTORS, *([] if with_drives else ["sequence"])])
        )
        for name, table in zip(("here", "there"), tables, strict=True)
    )
    found = {}
    for among, resolution in (("sites", None), ("hexagons", 10)):
        test = find_clusters(here, "safe", Neighbourhood(among, resolution=resolution)).test
        found[f"Moran's I among {among}"] = test.p <= ALPHA
        found[f"Any cluster among {among}"] = test.table["significant"].any()
    ranked = rank_places(here, "districts", "safe").rated
    found["Any district"] = ranked["verdict"].str.endswith("average").any()
    if len(ranked) >= 8:
        test = find_clusters(here, "safe", Neighbourhood("districts")).test
        found["Moran's I among districts"] = test.p <= ALPHA
    fullest = ranked.sort_values("sites")["name"].tolist()
    # The middle district, unless no drive came by.
    one = "District 4" if "District 4" in fullest else fullest[0]
    other = [name for name in fullest if name != one][-1]
    pairs = {"districts": [(here, one), (here, other)], "cities": [(here, ""), (there, "")]}
    for name, parts in pairs.items():
        found[f"Two {name} differ"] = compare(parts).differences(["safe"])["p"][0] <= ALPHA
    return found


def effect_findings(layout, seed, *, planted=False, with_drives=True, trees=True):
    """Whether OLS, GWR and the drivers' model find anything."""
    sites = driven_city(layout, seed, planted=planted)
    sites = sites if with_drives else sites.drop(columns="sequence")
    xy, drives = to_metres(sites["lon"], sites["lat"], crs=CRS), drives_of(sites)
    predictors, sloped = sites[PREDICTORS].to_numpy(), sites["sloped"].to_numpy()
    gwr = fit_gwr(xy, sloped, predictors)
    variation = check_variation(xy, sloped, predictors, gwr, drives=drives, seed=seed)
    found = {
        "OLS slope": fit_ols(xy, sites["safe"].to_numpy(), predictors, drives=drives).table["p"][0] <= ALPHA,
        "Any local coefficient": (np.abs(gwr.coefficients / gwr.errors)[:, 1:] > variation.critical_t).any(),
        "Any effect varies": (variation.p <= ALPHA).any(),
    }
    if trees:
        drivers = fit_drivers(sites, xy, of="safe", on=PREDICTORS, seed=seed)
        found |= {
            "Drivers' model is valid": drivers.is_valid,
            "Any driver confirmed": bool(drivers.confirmed),
        }
    return found
