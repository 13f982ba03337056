"""A stored result's key follows from what it declares, and it can read nothing else."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from streetsense.study.dependencies import UndeclaredDependencyError
from streetsense.study.schema import StudyInfo
from streetsense.study.stored import stored
from streetsense.study.writing import create_study, update_study


def layer(name):
    return gpd.GeoDataFrame({"name": [name]}, geometry=[shapely.box(0, 0, 1, 1)], crs=4326)


@pytest.fixture
def study():
    sites = pd.DataFrame({"site": ["a", "b"], "lat": [0.1, 0.2], "lon": [0.1, 0.2], "safe": [4.0, 6.0]})
    return create_study("town", StudyInfo("town"), sites=sites, areas=layer("Docks"))


@stored(version=1, depends_on=["areas"])
def first_district(study):
    return study.areas["name"][0]


@stored(version=1, depends_on=[first_district])
def shouted(study):
    return first_district(study).upper()


@stored(version=1, depends_on=[shouted])
def headline(study):
    return shouted(study) + "!"


def test_a_key_follows_a_layer_through_other_results_and_no_other_layer(study):
    assert headline(study) == "DOCKS!"
    study = update_study(study, schools=layer("Primary"))
    assert headline.is_stored(study)
    assert headline(update_study(study, areas=layer("Hill"))) == "HILL!"


def test_one_raised_version_renews_all_that_depends_on_it(study, monkeypatch):
    headline(study)
    monkeypatch.setattr(shouted, "version", 2)
    assert [result.is_stored(study) for result in (first_district, shouted, headline)] == [True, False, False]


def test_a_key_follows_a_file_of_weights(study, tmp_path):
    weights = tmp_path / "weights.txt"
    read = stored(version=1, depends_on=[weights])(lambda study: weights.read_text())
    for text in ("first", "and second"):
        weights.write_text(text)
        assert read(study) == text


@pytest.mark.parametrize(
    "read",
    [lambda study: study.areas, lambda study: study.streets, lambda s: s.layer("schools"), shouted],
)
def test_an_undeclared_dependency_is_refused_though_it_was_read_before(study, read):
    @stored(version=1)
    def careless(study):
        read(study)

    read(study)
    with pytest.raises(UndeclaredDependencyError, match="careless reads"):
        careless(study)
    assert not careless.is_stored(study)
