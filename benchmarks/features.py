"""Each feature as a library call and as a command, for `benchmarks.scale`.

`python -m benchmarks.features NAME STUDY SMALL_STUDY [peer]` times one call in a process of its own.
"""

import json
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import streetsense as ss
from benchmarks import peers
from streetsense.analysis.clusters import find_clusters
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.likeness.layout import study_layout
from streetsense.analysis.local_effects import local_effects
from streetsense.analysis.regression.design import default_variables
from streetsense.analysis.typologies import study_types
from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.fitting.local_anchors import anchors_from_criteria
from streetsense.perception.rescoring import rescored_sites
from streetsense.perception.wording import CRITERIA
from streetsense.report.brief import write_brief
from streetsense.study.export import write_table
from streetsense.study.importing import plan_import, save_import
from streetsense.study.schema import ANALYSES
from streetsense.study.store import Study, open_study
from streetsense.study.tables import load_table
from streetsense.teaching.searching import search_photos


@dataclass(frozen=True)
class Feature:
    """In `command`, `{study}` is the study's folder, beside which files go, and `{of}` is its score."""

    call: Callable[[Study], object]
    command: str = ""
    peer: Callable[[Study], object] | None = None
    # Beyond this, the peer would take many minutes.
    peer_most_sites: int = 700_000
    needs_photos: bool = False
    fewest_measures: int = 1

    def suits(self, study: Study) -> bool:
        return (study.has_photos or not self.needs_photos) and len(study.measures) >= self.fewest_measures


def _import(study: Study) -> Study:
    plan = plan_import(load_table(study.folder.with_suffix(".csv")))
    return save_import(plan, study.folder.with_suffix(".imported"), overwrite=True)


@cache
def _local_set() -> AnchorSet:
    """About a thousand anchors, for one dimension."""
    return anchors_from_criteria({"safe": CRITERIA["safe"]})


def _back_to_default(study: Study) -> object:
    return rescored_sites(
        replace(study, info=replace(study.info, anchors_identity="another")), load_anchors()
    )


# In this order: the import reads what the export wrote, and the report uses what the others stored.
FEATURES = {
    "Export CSV": Feature(
        lambda study: write_table(study.sites, study.folder.with_suffix(".csv")),
        "export {study} {study}.csv",
        peers.pandas_export,
        70_000,
    ),
    "Import CSV": Feature(
        _import, "import {study}.csv --out {study}.imported --overwrite --no-analyses", peers.pandas_import
    ),
    "Moran and LISA": Feature(
        lambda study: find_clusters(study, study.likeliest_outcome()),
        "moran {study} --of {of} --json",
        peers.esda_clusters,
        70_000,
    ),
    "OLS and GWR": Feature(
        lambda study: local_effects(study, *default_variables(study)),
        "gwr {study} --of {of} --json",
        peers.mgwr_fit,
        5000,
        fewest_measures=3,
    ),
    "Drivers (SHAP)": Feature(
        lambda study: study_drivers(study, study.likeliest_outcome()),
        "drivers {study}",
        peers.xgboost_shap,
        70_000,
        fewest_measures=3,
    ),
    "Street types": Feature(study_types, "types {study}", fewest_measures=3),
    "UMAP": Feature(study_layout, "", peers.umap_layout, 70_000, needs_photos=True),
    "Districts": Feature(ss.ranking, "districts {study}", peers.geopandas_districts),
    "Search by words": Feature(
        lambda study: search_photos(study, "graffiti"), "search {study} graffiti", needs_photos=True
    ),
    "Priorities": Feature(ss.priorities, "priorities {study}"),
    "Rescore with a local set": Feature(lambda study: rescored_sites(study, _local_set()), needs_photos=True),
    "Rescore back to the default": Feature(_back_to_default, needs_photos=True),
    "Report": Feature(
        lambda study: write_brief(study, study.folder.with_suffix(".html")), "report {study} {study}.html"
    ),
}


def main() -> None:
    name, folder, small, *is_peer = sys.argv[1:]
    call = (is_peer and FEATURES[name].peer) or FEATURES[name].call
    # A first call on a small study loads the libraries, so that the timings are of the work itself.
    shutil.rmtree(Path(small, ANALYSES), ignore_errors=True)
    call(open_study(Path(small)))
    seconds = []
    for _ in range(1 if is_peer else 2):
        started = time.perf_counter()
        call(open_study(Path(folder)))
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
