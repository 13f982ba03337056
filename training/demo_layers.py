"""The demos' layers, cut from openly licensed data. data/studies/README.md gives each source and licence."""

from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import streetsense as ss
from streetsense.geo.projection import WGS84
from streetsense.network.incidents import shareable_counts
from streetsense.study.declarations import layer_records, with_record
from streetsense.study.store import Study
from streetsense.study.writing import update_study
from training.demo_streets import boston_streets, london_streets

# About 0.4 m. As a power of two, it ends each coordinate in zeros, which compress well.
_GRID_DEGREES = 2.0**-18
# Boston's layers are kept this far from its sites, which leaves a way between neighbouring ones.
_BOSTON_METRES = 500
# Finer bends would not show at a street map's scale.
_DETAIL_METRES = 1.0
# About 50 m: a lamp further than this from every street that is kept lights none of them.
_LAMP_DEGREES = 0.0006
# Half the width of the widest bridge.
_BRIDGE_METRES = 40
_STATIONS = ("LU Station", "Rail Station", "DLR Station")
_RESIDENTS = {
    "Persons_All-Ages": "people",
    "Females_All-Ages": "women",
    "Persons_0-15": "children",
    "Persons_65+": "older",
}


def add_london_layers(study: Study, data: Path) -> Study:
    study = _with_streets(study, london_streets(study, data))
    wards = gpd.read_parquet(data / "networks/london_wards.parquet").rename(columns={"NAME": "name"})
    study = ss.add_layer(study, _cut(wards, "name"), name_column="name")
    study = ss.add_layer(study, _cut(_thames(study, data)), kind="water")
    study = ss.add_layer(study, _cut(gpd.read_parquet(data / "records/london_parks.parquet")), kind="parks")
    residents = gpd.read_parquet(data / "records/london_population.parquet").rename(columns=_RESIDENTS)
    study = ss.add_layer(
        study,
        _cut(residents, *_RESIDENTS.values()),
        kind="population",
        people_column="people",
        women_column="women",
        children_column="children",
        older_column="older",
    )
    lamps = pd.read_csv(data / "records/london_camden_lights.csv").dropna(subset="Longitude")
    study = ss.add_layer(study, _cut(_points(lamps, "Longitude", "Latitude")), kind="lamps")

    crimes = _points(pd.read_parquet(data / "records/london_crime_2022.parquet"), "longitude", "latitude")
    # The police place a crime at a station on the station itself, which makes an open list of the stations.
    is_at_station = crimes["location_type"].isin(_STATIONS)
    study = ss.add_layer(study, _cut(crimes[is_at_station]).drop_duplicates(), kind="stations")
    return _with_counts(study, crimes[~is_at_station & (crimes["type"] == "robbery")], "robbery", year=2022)


def add_boston_layers(study: Study, data: Path) -> Study:
    streets = _near_sites(study, boston_streets(study, data), _BOSTON_METRES)
    study = _with_streets(study, streets)
    boston = _points(pd.read_parquet(data / "records/boston_lights.parquet"), "Long", "Lat")
    cambridge = gpd.read_parquet(data / "records/cambridge_ma_lights.parquet")
    lamps = pd.concat([_cut(boston), _cut(cambridge[cambridge["NumLamps"] != 0])], ignore_index=True)
    lit = lamps.sindex.query(streets.geometry, "dwithin", distance=_LAMP_DEGREES)[1]
    study = ss.add_layer(study, lamps.iloc[np.unique(lit)], kind="lamps")
    residents = gpd.read_parquet(data / "networks/boston_block_groups.parquet")
    residents = residents.rename(columns={"ACSTOTPOP": "people", "LOWINCPCT": "low_income"})
    return ss.add_layer(
        study,
        _cut(residents, "people", "low_income"),
        kind="population",
        people_column="people",
        low_income_column="low_income",
    )


def _thames(study: Study, data: Path) -> gpd.GeoDataFrame:
    """The file breaks the river at each bridge. To swell it and shrink it again closes those gaps."""
    reaches = gpd.read_parquet(data / "records/london_thames.parquet").to_crs(WGS84)
    swollen = shapely.union_all(shapely.buffer(study.crs.shapes_in_metres(reaches.geometry), _BRIDGE_METRES))
    river = shapely.transform(shapely.buffer(swollen, -_BRIDGE_METRES), study.crs.to_degrees)
    return gpd.GeoDataFrame(geometry=[river], crs=WGS84)


def _with_streets(study: Study, lines: gpd.GeoDataFrame) -> Study:
    lines = lines.explode(ignore_index=True).rename(columns={"road_class": "highway"})
    lines = lines.set_geometry(_simplified(study, lines.geometry), crs=WGS84)
    return ss.add_layer(study, _cut(lines, "name", "highway"))


def _simplified(study: Study, lines: gpd.GeoSeries) -> np.ndarray:
    """The lines without their finest bends, but with every vertex at which two of them join."""
    shapes = study.crs.shapes_in_metres(lines)
    vertices, line = shapely.get_coordinates(shapes, return_index=True)
    places = pd.Series(vertices[:, 0] + 1j * vertices[:, 1])
    needed = shapely.get_coordinates(shapely.simplify(shapes, _DETAIL_METRES))
    is_kept = places.isin(needed[:, 0] + 1j * needed[:, 1]) | places.duplicated(keep=False)
    return shapely.linestrings(shapely.get_coordinates(lines)[is_kept], indices=line[is_kept])


def _with_counts(study: Study, records: gpd.GeoDataFrame, label: str, *, year: int) -> Study:
    """Count the records along the segments, and keep only the counts."""
    dates = pd.to_datetime(pd.DataFrame({"year": year, "month": records["month"].astype(int), "day": 1}))
    dated = records.assign(date=dates)[["date", "geometry"]]
    study = ss.add_layer(study, dated, kind="incidents", label=label, date_column="date")
    counts = shareable_counts(study)
    # The total that is stated is the sum of the counts, so the layer's record gives that too.
    record = next(record for record in layer_records(study.info) if record.label == label)
    info = with_record(study.info, replace(record, rows=round(counts["weight"].sum()), header=[], columns={}))
    return update_study(study, info=info, incidents=counts)


def _points(table: pd.DataFrame, lon: str, lat: str) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table[lon], table[lat]), crs=WGS84)


def _cut(layer: gpd.GeoDataFrame, *columns: str) -> gpd.GeoDataFrame:
    """Only these columns, and the shapes on a grid."""
    layer = layer[[*columns, "geometry"]].to_crs(WGS84).reset_index(drop=True)
    shapes = shapely.transform(layer.geometry, lambda at: np.round(at / _GRID_DEGREES) * _GRID_DEGREES)
    return layer.set_geometry(shapely.make_valid(shapes, method="structure", keep_collapsed=False), crs=WGS84)


def _near_sites(study: Study, layer: gpd.GeoDataFrame, metres: float) -> gpd.GeoDataFrame:
    shapes = study.crs.shapes_in_metres(layer.geometry)
    near = shapely.STRtree(shapely.points(study.xy)).query_nearest(shapes, metres, all_matches=False)[0]
    return layer.iloc[near]
