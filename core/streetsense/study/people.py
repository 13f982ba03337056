"""Giving a study the layers that say where people walk."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetsense.errors import InputError, check_choice
from streetsense.study.formats.columns import counted
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.people import located_shapes, read_population
from streetsense.study.schema import PEOPLE_LAYERS, PeopleLayer
from streetsense.study.store import Study
from streetsense.study.tables import Table
from streetsense.study.writing import Parts, update_study

# A file may cover a country, and nobody walks further than this.
_WALKING_METRES = 3000


def attach_people(
    study: Study,
    table: Table,
    kind: PeopleLayer,
    *,
    placement: Placement | None = None,
    people_column: str | None = None,
    low_income_column: str | None = None,
    overwrite: bool = True,
) -> tuple[Study, str]:
    """Store points or areas as the study's schools, stations or population, and say what was done."""
    check_choice(kind, PEOPLE_LAYERS, "kind of layer")
    if kind != "population" and (people_column or low_income_column):
        raise InputError(f"Only a population layer has columns of residents: leave them out for {kind}.")
    if not overwrite and study.people_layer(kind) is not None:
        raise InputError(f"{study.name} has its {kind} already: ask to replace the layer.", option="replace")
    shapes = located_shapes(table, placement or Placement())
    columns, remarks = pd.DataFrame(index=shapes.index), list(table.notes)
    if kind == "population":
        columns, said = read_population(
            table, people_column=people_column, low_income_column=low_income_column
        )
        columns, remarks = columns.loc[shapes.index].dropna(subset="people"), [*remarks, said]
    layer = gpd.GeoDataFrame(columns, geometry=shapes.loc[columns.index].rename("geometry"))
    if unusable := len(table.frame) - len(layer):
        lacks = "place or no count" if kind == "population" else "place"
        remarks.append(f"Left out {counted(unusable, 'row')} with no {lacks}.")

    # One site in each square of 200 m is enough to tell what is near.
    sites = shapely.STRtree(shapely.points(np.unique(study.xy.round(-2) // 200 * 200, axis=0)))
    metric = study.crs.shapes_in_metres(layer.geometry)
    near = np.unique(sites.query_nearest(metric, max_distance=_WALKING_METRES, all_matches=False)[0])
    if not len(near):
        raise InputError(
            f"That layer lies nowhere near {study.name}. Check the file and its coordinate system."
        )
    if far := len(layer) - len(near):
        remarks.append(f"Left out {far:,} over {_WALKING_METRES // 1000} km from the sites.")
    layer, parts = layer.iloc[near].reset_index(drop=True), Parts()
    parts[kind] = layer
    has = counted(len(layer), kind.removesuffix("s"))
    if kind == "population":
        has = f"{layer['people'].sum():,.0f} residents in {counted(len(layer), 'place')}"
    return update_study(study, **parts), " ".join([f"{study.name} now has {has}.", *remarks])
