"""Each feature as a library call and as a command, for `benchmarks.scale`.

`python -m benchmarks.features NAME STUDY SMALL_STUDY` times one library call in a process of its own.
"""

import json
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from streetsense.analysis.advice import study_priorities
from streetsense.analysis.clusters import find_clusters
from streetsense.analysis.districts import study_places
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.goals import default_goal
from streetsense.analysis.layout import study_layout
from streetsense.analysis.local_effects import local_effects
from streetsense.analysis.typologies import study_types
from streetsense.analysis.word_search import search_photos
from streetsense.measures import INDICES
from streetsense.perception.anchors import load_anchors
from streetsense.report.brief import write_brief
from streetsense.rescoring import rescored_sites
from streetsense.study.export import write_table
from streetsense.study.importing import plan_import, save_import
from streetsense.study.schema import ANALYSES
from streetsense.study.store import Study, open_study
from streetsense.study.tables import load_table


@dataclass(frozen=True)
class Feature:
    """`command` has `{study}` for the study's folder, beside which files are read and written."""

    call: Callable[[Study], object]
    command: str = ""


def _import(study: Study) -> Study:
    plan = plan_import(load_table(study.folder.with_suffix(".csv")))
    return save_import(plan, study.folder.with_suffix(".imported"), overwrite=True)


# In this order: the import reads what the export wrote, and the brief uses what the others stored.
FEATURES = {
    "Export CSV": Feature(
        lambda study: write_table(study.sites, study.folder.with_suffix(".csv")), "export {study} {study}.csv"
    ),
    "Import CSV": Feature(_import, "import {study}.csv --out {study}.imported --overwrite --no-analyses"),
    "Moran and LISA": Feature(lambda study: find_clusters(study, "safe"), "moran {study} --of safe --json"),
    "OLS and GWR": Feature(
        lambda study: local_effects(study, "safe", INDICES), "gwr {study} --of safe --json"
    ),
    "Drivers (SHAP)": Feature(lambda study: study_drivers(study, "safe"), "drivers {study} --of safe"),
    "Street types": Feature(study_types, "types {study}"),
    "UMAP": Feature(study_layout),
    "Districts": Feature(study_places, "districts {study}"),
    "Search by words": Feature(lambda study: search_photos(study, "graffiti"), "search {study} graffiti"),
    "Priorities": Feature(lambda study: study_priorities(study, default_goal(study)), "priorities {study}"),
    "Rescore": Feature(lambda study: rescored_sites(study, load_anchors(), scorer="kernel")),
    "Brief": Feature(
        lambda study: write_brief(study, study.folder.with_suffix(".html")), "report {study} {study}.html"
    ),
}


def main() -> None:
    name, folder, small = sys.argv[1:]
    # A first call on a small study loads the libraries, so that the timings are of the work itself.
    shutil.rmtree(Path(small, ANALYSES), ignore_errors=True)
    FEATURES[name].call(open_study(Path(small)))
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        FEATURES[name].call(open_study(Path(folder)))
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
