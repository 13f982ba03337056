"""The district or street of each site, by a layer or by a column of the study's own."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from streetsense.geo.areas import holding_areas
from streetsense.geo.projection import WGS84
from streetsense.study.formats.columns import find_column
from streetsense.study.store import Study

if TYPE_CHECKING:
    import geopandas as gpd

COLUMNS = {"districts": "district", "streets": "street"}
# An outline is drawn from one site of each name in each cell of a grid this many cells across.
_CELLS = 80
_SMALLEST_CELL_METRES = 30.0
_METRES_A_DEGREE_OF_LATITUDE = 111_320


def district_names(sites: pd.DataFrame, areas: "gpd.GeoDataFrame") -> pd.Series:
    """The name of the area that holds each site, or "". Where areas overlap or nest, the smallest wins."""
    area = holding_areas(areas.geometry.to_numpy(), sites[["lon", "lat"]].to_numpy(float))
    return pd.Series(np.append(areas["name"].fillna("").to_numpy(object), "")[area], sites.index, "str")


def district_list(study: Study) -> list[str]:
    """The names of the study's districts, from its layer or its own column."""
    names = study.areas["name"] if study.areas is not None else own_names(study, "districts")
    return [] if names is None else sorted(set(names.dropna()) - {""})


def own_names(study: Study, kind: str) -> pd.Series | None:
    """Each site's district or street by the study's own column, or "". None if it names none."""
    column = find_column(study.sites, COLUMNS[kind])
    if column is None:
        return None
    # Ward 3 stays "3" when an empty cell has made its column one of decimals.
    names = study.sites[column].convert_dtypes().astype("str").fillna("").str.strip()
    return names if (names != "").any() else None


def outlines(study: Study, names: pd.Series) -> "gpd.GeoDataFrame":
    """A rough shape for each district: the ground nearest to its sites."""
    import geopandas as gpd
    import shapely

    sites = study.sites[["lon", "lat"]].assign(name=names)[names != ""]
    # Degrees, with longitude shrunk so that nearest means nearest, and unwrapped at the date line.
    lon = (sites["lon"] - sites["lon"].iloc[0] + 180) % 360 - 180 + sites["lon"].iloc[0]
    metres_a_degree = np.array([np.cos(np.radians(sites["lat"].mean())), 1]) * _METRES_A_DEGREE_OF_LATITUDE
    xy = np.column_stack([lon, sites["lat"]]) * metres_a_degree
    cell = max(np.ptp(xy, axis=0).max() / _CELLS, _SMALLEST_CELL_METRES)
    kept = ~pd.DataFrame(xy // cell).assign(name=sites["name"].to_numpy()).duplicated().to_numpy()
    xy = xy[kept]
    labels = sites["name"].to_numpy()[kept]
    spots, spot = np.unique(xy.round(1), axis=0, return_inverse=True)
    points = shapely.multipoints(spots)
    ground = points.convex_hull.buffer(cell)
    cells = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=ground))
    site, found = shapely.STRtree(cells).query(shapely.points(spots), "within")
    pieces = np.full(len(spots), ground)
    pieces[site] = shapely.intersection(cells[found], ground)
    shapes = shapely.transform(pieces[spot.ravel()], lambda metres: metres / metres_a_degree)
    return gpd.GeoDataFrame({"name": labels}, geometry=shapes, crs=WGS84).dissolve("name", as_index=False)
