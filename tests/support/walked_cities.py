"""Real cities with counts of walkers, from the research data. Their sites and scores are placeholders."""

import io
from contextlib import redirect_stdout

import geopandas as gpd
import pandas as pd

import streetsense as ss
from streetsense.cli import main
from tests.support.street_cities import TYPICAL, street_study

_BOSTON = {
    "stations": ("networks/boston_stations.parquet", None),
    "schools": ("networks/boston_schools.parquet", None),
    "population": ("networks/boston_block_groups.parquet", None),
}
# Each city's counts, its streets, and its layers' files with their columns of sizes.
CITIES = {
    "Melbourne": (
        "records/melbourne_counts.csv",
        "records/melbourne_streets.parquet",
        {
            "destinations": ("records/melbourne_businesses.parquet", None),
            "stations": ("records/melbourne_stations.csv", "Pax_weekday"),
        },
    ),
    "Boston": ("records/boston_counts.csv", "networks/boston_streets.parquet", _BOSTON),
    "Boston, the city's lines": (
        "records/boston_counts.csv",
        "records/boston_street_segments.parquet",
        _BOSTON,
    ),
}


def counted_city(name, data, out):
    """A study with the city's streets and layers, and apart from it the counts, as `count` and a point."""
    counts_file, streets_file, layers = CITIES[name]
    rows = pd.read_csv(data / counts_file).rename(columns={"latitude": "lat", "longitude": "lon"})
    sites = rows[["lat", "lon"]].assign(site=rows.index.astype(str), safe=TYPICAL)
    street_study(out, sites)
    with redirect_stdout(io.StringIO()):
        assert main(["layer", str(out), str(data / streets_file)]) == 0
    study = ss.open_study(out)
    for kind, (file, size) in layers.items():
        study = ss.add_layer(study, data / file, kind=kind, people_column=size, notify=len)
    points = gpd.GeoSeries.from_xy(rows["lon"], rows["lat"], crs=4326)
    return study, gpd.GeoDataFrame({"count": rows["pedestrians"]}, geometry=points)
