"""A drive's own offset makes no finding, and a real pattern is still found."""

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.analysis.clusters import MAY_BE_DRIVES
from streetsense.analysis.districts import (
    place_kinds,
    study_places,
)
from streetsense.analysis.regression.ols import VIF_LIMIT
from streetsense.analysis.stats.held_out import drive_folds
from streetsense.estimation.groups import membership
from streetsense.estimation.offsets import drive_noise, driven_means, drives_of, gap_between
from streetsense.measures import INDICES
from tests.support.driven_cities import driven_city, effect_findings, place_findings
from tests.support.street_cities import site_table, street_study


def findings(folder, layout, seed, **options):
    return place_findings(folder, layout, seed, **options) | effect_findings(layout, seed, **options)


@pytest.mark.slow
def test_offsets_alone_seldom_make_a_finding(tmp_path):
    layouts = ["Crossing", "Never overlap", "Five long", "Tiny", "A third unnamed"]
    runs = pd.DataFrame(findings(tmp_path, layout, seed) for layout in layouts for seed in (0, 1))
    assert runs.astype(float).mean(axis=None) <= 0.1
    assert runs.astype(float).sum().max() <= 2
    assert place_findings(tmp_path, "Never overlap", 0, with_drives=False)["Moran's I among sites"]


def test_a_pattern_that_several_drives_see_is_found(tmp_path):
    found = findings(tmp_path, "Tiny", 0, planted=True)
    del found["Moran's I among districts"]  # One low district of nine is no cluster of districts.
    assert all(found.values()), found


def test_the_offsets_variance_is_that_of_a_one_way_anova():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.5, (6, 1)) + rng.normal(size=(6, 40))
    noise = drive_noise(rng.random((240, 2)), values.reshape(-1, 1), np.repeat(np.arange(6), 40))
    within = values.var(axis=1, ddof=1).mean()
    assert noise.within[0] == pytest.approx(within)
    assert noise.between[0] == pytest.approx(values.mean(axis=1).var(ddof=1) - within / 40)
    assert noise.degrees_of_freedom == pytest.approx(5)


def test_a_true_gap_between_groups_is_not_taken_for_offsets():
    rng = np.random.default_rng(0)
    xy, values, drives = rng.random((240, 2)), rng.normal(size=(240, 1)), np.repeat(np.arange(6), 40)
    values += 0.5 * drives[:, None]
    first, second = (
        drive_noise(xy, values + gap * (drives[:, None] // 3), drives, membership(drives // 3))
        for gap in (0, 9)
    )
    assert first.between == pytest.approx(second.between)
    assert first.degrees_of_freedom == pytest.approx(4)


def test_drives_that_saw_both_sides_cancel():
    rng = np.random.default_rng(0)
    xy, shared = rng.random((600, 2)), np.tile(np.arange(3), 200)
    values = (rng.normal(size=600) + 0.8 * (np.arange(600) < 300) + 0.5 * shared)[:, None]
    assert gap_between(xy, values, shared, 300)[2].p[0] < 0.01
    assert gap_between(xy, values, shared + 3 * (np.arange(600) < 300), 300)[2].p[0] > 0.05
    # Three drives with offsets of 0, 0.5 and 1 leave their mean an error of about 0.5 / sqrt(3).
    assert driven_means(xy, values, shared).error[0] == pytest.approx(0.29, abs=0.07)


def test_a_fold_holds_out_whole_drives():
    sites = driven_city("Five long", 0)
    drives = drives_of(sites)
    unseen = drive_folds(pd.qcut(sites["lon"], 5, labels=False).to_numpy(), drives, 5)
    assert sorted(pd.Series(unseen).groupby(drives).unique().map(list)) == [[0], [1], [2], [3], [4]]


def test_only_the_inference_changes(tmp_path):
    sites = driven_city("Never overlap", 0)
    tables = {"named": sites, "bare": sites.drop(columns="sequence"), "one": sites.assign(sequence="one")}
    tables["each"] = sites.assign(sequence=sites["site"])
    named, bare, *others = (ss.clusters(street_study(tmp_path / n, t), "safe") for n, t in tables.items())
    assert named.moran_i == bare.moran_i
    assert named.table["local_moran_i"].equals(bare.table["local_moran_i"])
    assert bare.p < 0.001
    assert named.p > 0.05
    assert MAY_BE_DRIVES in named.notes
    assert all(other.table.equals(bare.table) for other in others)


def test_districts_with_one_drive_each_cannot_be_told_from_it(tmp_path):
    sites = driven_city("Crossing", 0, planted=True).query("district in ['District 4', 'District 1']")
    study = street_study(tmp_path / "two", sites.assign(sequence=sites["district"]).reset_index(drop=True))
    ranking = ss.ranking(study, "safe")
    assert set(ranking.table["verdict"]) == {"no clear difference"}
    assert "Only a second outing can rule out light and camera" in ranking.notes[-1]
    compared = ss.compare((study, "District 4"), (study, "District 1"), of="safe")
    assert compared.differences["verdict"].tolist() == ["no clear difference"]
    assert "One outing took all the photos" in compared.notes[-1]


def test_district_verdicts_allow_for_testing_so_many(tmp_path):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 10_000, (20_000, 2))
    names = ((xy // 500) @ [1, 20]).astype(int).astype(str)
    study = street_study(tmp_path / "many", site_table(xy, district=names, noise=rng.normal(size=len(xy))))
    assert set(ss.ranking(study, "noise").table["verdict"]) == {"no clear difference"}


def test_a_studys_own_columns_are_places(tmp_path):
    sites = driven_city("Tiny", 0)
    ward = sites["district"].str[-1].astype(float).mask(sites.index < 3)
    sites = sites.drop(columns="district").assign(District=ward, street=np.where(ward > 4, " High St", ""))
    study = street_study(tmp_path / "named", sites.drop(columns="sequence"))
    assert place_kinds(study) == ["districts", "streets"]
    assert study_places(study, "streets").names == ["High St"]
    table = ss.ranking(study, "safe").table
    expected = sites.groupby("District")["safe"].mean().sort_values()
    assert table["name"].tolist() == [f"{number:.0f}" for number in expected.index]
    np.testing.assert_allclose(table["mean"], expected, rtol=1e-6)
    points = ss.clusters(study, "safe", among="districts").table.dropna(subset="place")
    shapes = table.set_index("name").geometry[points["place"]]
    assert points.geometry.intersects(shapes, align=False).mean() > 0.95


def test_the_default_gwr_is_not_collinear_and_the_papers_is_a_preset():
    usual, paper = ss.local_effects("linz"), ss.local_effects("linz", on="paper")
    assert usual.predictors["vif"].max() < VIF_LIMIT < paper.predictors["vif"].max()
    assert usual.predictors["local_collinear"].max() < 0.05
    assert list(paper.predictors.index) == list(INDICES)


def test_the_tests_of_sites_allow_for_outings():
    times = ["2026-05-01 09:00", "2026-05-02 09:00", "2026-05-01 17:00", None, *["2026-05-02 10:00"] * 3]
    sites = pd.DataFrame({"date": pd.to_datetime(times), "sequence": [None, "", "", "", "van", "van", ""]})
    assert drives_of(sites).tolist() == [0, 1, 0, -1, 1, 1, 1]
    assert drives_of(sites[[]]).tolist() == [-1] * 7
