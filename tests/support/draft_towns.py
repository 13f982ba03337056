"""A small town with a priced draft, for the tests of editing."""

import shutil

import numpy as np
import pandas as pd

import streetsense as ss
from streetsense.inspection.records import NOTE, Mark, add_mark, read_records
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_named, spot_of
from streetsense.planning.history import without_history
from streetsense.study.writing import update_study
from tests.support.street_cities import street_city

CITY = street_city(across=4, drives=40, blocks_a_drive=8)
LIGHT, FOOTWAY = "Light the footway", "Build a footway"


def _priced_town(folder):
    """Streets 2, 4 and 5 are poor, in that order, and unlit. Each is four segments of 100 m."""
    poor = [CITY.street_of_block == street for street in (1, 3, 4)]
    truth = np.select(poor, [2.0, 2.8, 3.6], 5.0)
    study = CITY.study(folder, safe=CITY.seen(truth, np.random.default_rng(0))[0])
    lit = np.where(CITY.streets["name"].isin(["Street 2", "Street 4", "Street 5"]), "no", "yes")
    study = update_study(study, streets=CITY.streets.assign(lit=lit))
    ss.set_works(study, pd.DataFrame({"work": [LIGHT, FOOTWAY], "unit_cost": [100, 250]}))
    return study


def town_with_draft(home, scratch):
    """The study "town", whose draft lights Street 2 and Street 4 for 40,000 each, and has 1,000 left.

    It is made once in `scratch`, and copied.
    """
    original = scratch / "draft_town"
    if not original.exists():
        ss.plan(_priced_town(original), budget=81_000).save("2027/28")
    return ss.open_draft(shutil.copytree(original, home / "studies" / "town"), "2027/28")


def store_note(study, segments, note):
    """A note on some streets, as they were kept before a scheme had a reason."""
    network = study_network(study)
    add_mark(study, Mark(NOTE, note, spot_of(network, rows_named(network, segments))))


def segments_of(study, street):
    return study_network(study).segments.query("name == @street")["segment"].tolist()


def schemes_of(draft, *columns):
    return draft.plan.details.schemes[list(columns)].to_numpy().tolist()


def works_of(draft, number):
    works = draft.plan.details.works.query("rank == @number")
    return dict(zip(works["work"], works["cost"], strict=True))


def stored(draft):
    return without_history(read_records(draft.study).plans[draft.name])
