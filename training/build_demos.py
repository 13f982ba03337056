"""Rebuild the demo studies in data/studies: `python -m training.build_demos`."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

import streetsense as ss
from streetsense.analysis.facts import study_facts
from streetsense.analysis.named_places import district_names
from streetsense.building.defaults import store_default_analyses
from streetsense.commands.photos import summarise
from streetsense.commands.terminal import progress_bar
from streetsense.network.segments import match_to_lines, street_network
from streetsense.perception.anchors import load_anchors
from streetsense.perception.credit import credited
from streetsense.perception.rescoring import rescore_study
from streetsense.pipeline import build_study
from streetsense.study import schema
from streetsense.study.intake.layers import read_layer
from streetsense.study.locations import DEMOS
from streetsense.study.store import Study, open_study
from streetsense.study.writing import update_study
from training.demo_checklist import teach_checklist
from training.demo_layers import add_boston_layers, add_london_layers
from training.demo_streets import BOSTON, LONDON, is_near_sites, london_streets

PHOTO_CREDIT = "Mapillary contributors, CC BY-SA"
PLAN_NAME, PLAN_METRES = "Example plan", 1500
_STREETWISE = "Photos by Mapillary contributors (CC BY-SA), collected by Streetwise."
_OSM = "Streets © OpenStreetMap contributors (ODbL)."
_CAVEAT = "A convenience sample: it shows the tool and does not rank the city."
_CAMBRIDGE = "layers/cambridge_ma_streets.shp"
_LOOKED_UP = ["district", "street", "road_class"]
# What reading the photos gave. All else is made afresh, so that a second run gives what the first did.
_FROM_PHOTOS = (schema.INFO, schema.SITES, schema.PHOTOS, schema.EMBEDDINGS, schema.PICTURES, schema.SKIPPED)


@dataclass(frozen=True)
class Demo:
    name: str
    credits: str
    districts: str | None = None
    # The first of these that names a site's street has the word.
    streets: tuple[str, ...] = ()
    add_layers: Callable[[Study, Path], Study] | None = None
    # Whether it comes with a checklist and a draft plan.
    is_worked: bool = False


CITIES = {
    "london": Demo(
        "London",
        "Photos by Mapillary contributors (CC BY-SA), from Mapillary Street-Level Sequences (Warburg et al. "
        "2020), served from github.com/onatakca/geo-image-retrieval: for non-commercial use. "
        f"{_OSM} Contains data from Ordnance Survey, ONS, Historic England, Camden Council and "
        "data.police.uk © Crown copyright and database right (OGL).",
        "networks/london_wards.parquet",
        (LONDON,),
        add_london_layers,
        is_worked=True,
    ),
    "boston": Demo(
        "Boston",
        f"{_STREETWISE} {_OSM} Lamps, names and other streets from the cities of Boston and Cambridge. "
        "Residents from the US Census Bureau and the EPA.",
        "layers/boston_neighbourhoods.geojson",
        (_CAMBRIDGE, BOSTON),
        add_boston_layers,
    ),
    "new_york": Demo(
        "New York",
        f"{_STREETWISE} Neighbourhoods from NYC Health.",
        "networks/new_york_neighbourhoods.parquet",
    ),
    "salzburg": Demo("Salzburg", f"{_STREETWISE} {_OSM}", streets=("networks/salzburg_streets.parquet",)),
    "linz": Demo("Linz", _STREETWISE),
}


def _with_places(study: Study, demo: Demo, data: Path) -> pd.DataFrame:
    """The sites with their district, street and road class."""
    sites = study.sites.assign(**dict.fromkeys(_LOOKED_UP, ""))
    if demo.districts:
        sites["district"] = district_names(sites, read_layer(data / demo.districts))
    for file in demo.streets:
        lines = london_streets(study, data) if file == LONDON else read_layer(data / file, kind="lines")
        network = match_to_lines(study, lines[is_near_sites(lines, study)])
        found = network.segments.reindex(network.matched_to).set_axis(sites.index)
        is_new = (network.matched_to >= 0) & (sites["street"] == "")
        sites.loc[is_new, ["street", "road_class"]] = found.loc[is_new, ["name", "road_class"]].to_numpy()
        if file == _CAMBRIDGE:
            # A site far from these lines has a segment too, but one with no name.
            is_on_a_line = is_new & (found["name"] != "")
            sites.loc[is_on_a_line & (sites["district"] == ""), "district"] = "Cambridge"
    return sites.drop(columns=[column for column in _LOOKED_UP if (sites[column] == "").all()])


def build_demo(city: str, data: Path, *, keep_photos: bool = False, analyse: bool = True) -> None:
    demo = CITIES[city]
    with tempfile.TemporaryDirectory() as scratch, progress_bar() as progress:
        folder = Path(scratch, city)
        if keep_photos:
            folder.mkdir()
            for name in _FROM_PHOTOS:
                shutil.copyfile(DEMOS / city / name, folder / name)
            study = rescore_study(open_study(folder), load_anchors(), progress=progress)
            study = update_study(study, sites=study.sites.drop(columns=_LOOKED_UP, errors="ignore"))
        else:
            study = build_study(data / "cities" / city, folder, analyse=False, progress=progress)
        info = replace(study.info, name=demo.name, credits=f"{demo.credits} {_CAVEAT}", settings={})
        study = update_study(
            study,
            info=credited(info, load_anchors(), info.scorer),
            # The photos are not shipped, so the study keeps only their public addresses.
            photos=study.photos.assign(path="", credit=PHOTO_CREDIT, blurred_by="Mapillary"),
            sites=_with_places(study, demo, data),
        )
        if demo.add_layers:
            study = demo.add_layers(study, data)
        if demo.is_worked:
            teach_checklist(study)
            study = open_study(folder)
            ss.plan(study, length=PLAN_METRES, progress=progress).save(PLAN_NAME)
        # The steps above stored results for layers that have changed since.
        shutil.rmtree(folder / schema.ANALYSES, ignore_errors=True)
        if analyse:
            store_default_analyses(study, every_score=False, progress=progress)
            for fact in study_facts(study).values():
                fact.work(progress)
            # It is a megabyte that the pages read only once the user has marked a street.
            for file in (folder / schema.ANALYSES).glob(f"{street_network.name}-*"):
                file.unlink()
        shutil.rmtree(DEMOS / city, ignore_errors=True)
        shutil.copytree(folder, DEMOS / city)
    summarise(open_study(DEMOS / city))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cities", nargs="*", default=list(CITIES), metavar="CITY")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the research data")
    parser.add_argument(
        "--keep-photos",
        action="store_true",
        help="read no photo: keep the embeddings, shares and pictures, and do the rest again",
    )
    parser.add_argument("--no-analyses", action="store_true", help="store no analyses")
    given = parser.parse_args()
    for city in given.cities:
        build_demo(city, given.data, keep_photos=given.keep_photos, analyse=not given.no_analyses)


if __name__ == "__main__":
    main()
