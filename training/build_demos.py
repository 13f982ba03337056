"""Rebuild the demo studies in data/studies: `python -m training.build_demos`."""

import argparse
import shutil
import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.analysis.named_places import district_names
from streetsense.building.defaults import store_default_analyses
from streetsense.commands.photos import summarise
from streetsense.commands.terminal import progress_bar
from streetsense.geo.projection import to_metres
from streetsense.network.segments import match_to_lines
from streetsense.perception.anchors import load_anchors
from streetsense.perception.credit import credited
from streetsense.perception.rescoring import rescore_study
from streetsense.pipeline import build_study
from streetsense.study.intake.layers import read_layer
from streetsense.study.intake.ways import PATHS
from streetsense.study.locations import DEMOS
from streetsense.study.store import Study, open_study
from streetsense.study.writing import update_study

PHOTO_CREDIT = "Mapillary contributors, CC BY-SA"
_STREETWISE = "Photos by Mapillary contributors (CC BY-SA), collected by Streetwise."
_OSM = "Street names and classes © OpenStreetMap contributors (ODbL)."
_CAVEAT = "A convenience sample: it shows the tool and does not rank the city."
_CAMBRIDGE = "layers/cambridge_ma_streets.shp"
_LONDON = "networks/london_streets.parquet"
_LOOKED_UP = ["district", "street", "road_class"]
# Streets further from every site than this, about 200 m, cannot sway the matching.
_NEARBY_DEGREES = 0.003
_STRAIGHT_DEGREES = 15


@dataclass(frozen=True)
class Demo:
    name: str
    credits: str
    districts: str | None = None
    # The first of these that names a site's street has the word.
    streets: tuple[str, ...] = ()


CITIES = {
    "london": Demo(
        "London",
        "Photos by Mapillary contributors (CC BY-SA), from Mapillary Street-Level Sequences (Warburg et al. "
        "2020), served from github.com/onatakca/geo-image-retrieval: for non-commercial use. "
        f"{_OSM} Wards: contains OS data © Crown copyright (OGL).",
        "networks/london_wards.parquet",
        (_LONDON,),
    ),
    "boston": Demo(
        "Boston",
        f"{_STREETWISE} {_OSM} Other names from the cities of Boston and Cambridge.",
        "layers/boston_neighbourhoods.geojson",
        (_CAMBRIDGE, "networks/boston_streets.parquet"),
    ),
    "new_york": Demo(
        "New York",
        f"{_STREETWISE} Neighbourhoods from NYC Health.",
        "networks/new_york_neighbourhoods.parquet",
    ),
    "salzburg": Demo("Salzburg", f"{_STREETWISE} {_OSM}", streets=("networks/salzburg_streets.parquet",)),
    "linz": Demo("Linz", _STREETWISE),
}


def _named_onward(lines: gpd.GeoDataFrame, study: Study) -> gpd.GeoDataFrame:
    """London's file was simplified for walkers, and in places an unnamed pavement stands for its road.

    A pavement takes its road's class. A line without a name takes those of a road that runs straight into it.
    """
    lines = lines.explode(ignore_index=True)
    is_path = lines["road_class"].isin(PATHS)
    roads = lines[~is_path & (lines["name"] != "")].groupby("name")["road_class"].agg(statistics.mode)
    lines["road_class"] = lines["name"].map(roads).where(is_path).fillna(lines["road_class"])
    shapes = shapely.transform(lines.geometry.to_numpy(), lambda at: to_metres(*at.T, crs=study.crs))
    ends, inner = (
        shapely.get_coordinates(shapely.line_interpolate_point(shapes[:, None], metres))
        for metres in ([0, 1e9], [30, -30])
    )
    outward = (ends - inner) / np.maximum(np.hypot(*(ends - inner).T), 1e-6)[:, None]
    one, other = shapely.STRtree(points := shapely.points(ends)).query(points, "dwithin", distance=1)
    straightness = -(outward[one] * outward[other]).sum(axis=1)
    joints = pd.DataFrame({"to": one // 2, "from": other // 2}).iloc[np.argsort(-straightness)]
    joints, fields = (
        joints.head((straightness > np.cos(np.radians(_STRAIGHT_DEGREES))).sum()),
        ["name", "road_class"],
    )
    while True:
        is_blank = (lines["name"] == "").to_numpy()
        is_road = ~is_blank & ~lines["road_class"].isin(PATHS).to_numpy()
        found = joints[is_blank[joints["to"]] & is_road[joints["from"]]].drop_duplicates("to")
        if found.empty:
            return lines
        lines.loc[found["to"], fields] = lines.loc[found["from"], fields].to_numpy()


def _with_places(study: Study, demo: Demo, data: Path) -> pd.DataFrame:
    """The sites with their district, street and road class. The layers themselves are not ours to ship."""
    sites = study.sites.assign(**dict.fromkeys(_LOOKED_UP, ""))
    if demo.districts:
        sites["district"] = district_names(sites, read_layer(data / demo.districts))
    for file in demo.streets:
        lines = read_layer(data / file, kind="lines")
        points = shapely.points(sites[["lon", "lat"]].to_numpy())
        nearby = lines.sindex.query(points, "dwithin", distance=_NEARBY_DEGREES)[1]
        lines = lines[lines.index.isin(nearby)]
        network = match_to_lines(study, _named_onward(lines, study) if file == _LONDON else lines)
        found = network.segments.reindex(network.matched_to).set_axis(sites.index)
        is_new = (network.matched_to >= 0) & (sites["street"] == "")
        sites.loc[is_new, ["street", "road_class"]] = found.loc[is_new, ["name", "road_class"]].to_numpy()
        if file == _CAMBRIDGE:
            sites.loc[is_new & (sites["district"] == ""), "district"] = "Cambridge"
    return sites.drop(columns=[column for column in _LOOKED_UP if (sites[column] == "").all()])


def build_demo(city: str, data: Path, *, keep_photos: bool = False, analyse: bool = True) -> None:
    demo = CITIES[city]
    with tempfile.TemporaryDirectory() as scratch, progress_bar() as progress:
        folder = Path(scratch, city)
        if keep_photos:
            copy = open_study(shutil.copytree(DEMOS / city, folder))
            study = rescore_study(copy, load_anchors(), progress=progress)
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
        if analyse:
            store_default_analyses(study, every_score=False, progress=progress)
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
