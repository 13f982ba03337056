import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit

from streetsense.analysis.features import explaining_columns
from streetsense.analysis.regression.design import default_variables, regression_design
from streetsense.appraisal import score_photos
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures.colours import scale_for
from streetsense.measures.findings import ALWAYS_SCORED, FINDING_COLUMNS, FINDINGS, ITEMS, RETESTED, TESTED
from streetsense.study.audit import audit_photos, found_in, on_motor_road
from streetsense.study.checklist import PROBES
from streetsense.study.export import study_table
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import open_study
from streetsense.study.writing import create_study, update_study


@pytest.fixture
def town():
    """Three sites: two photos that count, one of two, and none."""
    boston = open_study("boston")
    photos = boston.photos.head(5).assign(site=list("aabbc"), included=[True, True, False, True, False])
    return create_study(
        "town", boston.info, sites=sites_from_photos(photos), photos=photos, embeddings=boston.embeddings[:5]
    )


def test_the_catalogue_states_what_was_measured_and_shows_only_what_passed():
    measured = json.loads(PROBES.with_name("accuracy.json").read_text())
    for name, item in TESTED.items():
        stated = [item.threshold, item.right, item.tested, item.recall]
        assert stated == [measured[name][key] for key in ("threshold", "right", "flagged", "recall")]
        assert item.right_again == measured[name].get("right_again")
        assert measured[name].get("flagged_again", RETESTED) == RETESTED
    passed = {name for name, m in measured.items() if m["flagged"] >= 30 and m["right"] >= 0.8 * m["flagged"]}
    assert set(FINDINGS) == passed
    assert set(ITEMS) >= passed | set(ALWAYS_SCORED)


def test_an_item_that_missed_the_bar_keeps_its_column_and_is_called_possible(town):
    for name, item in TESTED.items():
        assert item.column in town.sites
        assert town.describe(item.column).label.startswith("Possible") == (name not in FINDINGS)


@pytest.mark.parametrize("count", [0, 1, 498])
def test_probabilities_are_each_probes_own(count):
    embeddings = open_study("boston").embeddings[:count]
    audit = audit_photos(embeddings)
    for name, probe in load_file(PROBES).items():
        expected = expit(embeddings.astype(float) @ probe[:-1] + probe[-1])
        np.testing.assert_allclose(audit[f"audit_{name}"], expected, atol=1e-5)


def test_a_site_has_the_mean_of_the_photos_that_count(town):
    photos, sites = town.audit[list(FINDING_COLUMNS)].to_numpy(), town.sites[list(FINDING_COLUMNS)]
    np.testing.assert_allclose(sites, [photos[:2].mean(0), photos[3], photos[4] * np.nan], atol=1e-6)
    assert {town.describe(column).group for column in FINDING_COLUMNS} == {"Findings"}
    assert study_table(town, "photos")["audit_narrow_passage"].notna().all()


def test_an_unlikely_finding_is_not_stretched_to_the_darkest_colour(town):
    scale = scale_for(town.describe("audit_people"), [0.001, 0.02])
    assert (scale.low, scale.high) == (0, 1)


def test_findings_are_never_stored(town):
    changed = update_study(town, sites=town.sites.assign(noise=1.0))
    assert pd.read_parquet(changed.folder / "sites.parquet").filter(like="audit_").columns.empty
    pd.testing.assert_frame_equal(changed.sites[town.sites.columns], town.sites)


def test_a_released_study_has_findings_and_is_left_as_it_was(tmp_path):
    fixtures = Path(__file__).parents[1] / "fixtures" / "format_1"
    folder = shutil.copytree(next(fixtures.rglob("embeddings.npy")).parent, tmp_path / "old")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert set(FINDING_COLUMNS) <= set(open_study(folder).measures)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_another_encoders_embeddings_give_no_findings(town):
    other = update_study(town, info=replace(town.info, encoder="another"))
    assert not set(FINDING_COLUMNS) & set(other.measures)
    with pytest.raises(NotEnoughDataError, match="another encoder"):
        found_in(other.audit)


def test_damaged_embeddings_cost_the_findings_but_not_the_scores(town):
    (town.folder / "embeddings.npy").write_bytes(b"cut")
    damaged = open_study("town")
    assert "safe" in damaged.measures
    with pytest.raises(InputError, match="damaged"):
        found_in(damaged.audit)


def test_findings_are_drivers_only_when_chosen():
    boston = open_study("boston")
    assert not set(FINDING_COLUMNS) & {*explaining_columns(boston.sites), *default_variables(boston)[1]}
    assert regression_design(boston, "safe", ["audit_blank_wall"]).columns == ("audit_blank_wall",)


def test_a_road_tunnel_is_no_place_to_walk_and_most_streets_are():
    boston = open_study("boston")
    tunnel = boston.photos.index[boston.photos["site"] == "42.3707,-71.0439"][0]
    assert on_motor_road(boston.audit)[tunnel]
    assert found_in(boston.audit).loc[tunnel, ["underpass", "shopfronts"]].tolist() == [True, False]
    assert on_motor_road(boston.audit).mean() < 0.1


@pytest.mark.model
def test_a_screened_photo_is_audited_too(tmp_path):
    Image.new("RGB", (320, 240)).save(tmp_path / "dark.png")
    row = score_photos([tmp_path / "dark.png"]).table.iloc[0]
    assert row["screen"]
    assert all(0 <= row[f"audit_{name}"] <= 1 for name in ALWAYS_SCORED)
