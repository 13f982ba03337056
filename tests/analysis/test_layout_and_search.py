import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from streetsense.analysis.advice import study_priorities
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.goals import GOALS
from streetsense.analysis.likeness import layout as layouts
from streetsense.analysis.likeness.layout import place_photos, study_layout
from streetsense.analysis.likeness.umap import fit_umap, neighbour_graph
from streetsense.building.defaults import store_default_analyses
from streetsense.dashboard.charts.selection import inside
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.perception.neighbours import unit_rows
from streetsense.study.store import open_study
from streetsense.teaching.searching import search_photos
from streetsense.vision.analyser import load_analyser
from tests.support.planted import green_city, photo_study, table_study
from tests.support.synthetic import synthetic_photos

CENTRES = np.random.default_rng(0).normal(size=(4, 512))


def looks(groups, seed):
    return unit_rows(CENTRES[groups] + np.random.default_rng(seed).normal(size=(len(groups), 512)))


def grouped_study(folder, count, seed):
    photos = synthetic_photos(count, seed=seed)
    photos.loc[5, "included"] = False
    return photo_study(folder, photos, embeddings=looks(np.arange(count) % 4, seed).astype(np.float16))


@pytest.mark.slow
def test_planted_groups_stay_together_across_studies_samples_and_uploads(tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_FITTED", 200)
    studies = [grouped_study(tmp_path / "one", 400, 1), grouped_study(tmp_path / "two", 120, 2)]
    layout = study_layout(studies[0], others=studies[1:])
    assert (len(layout.photo), list(np.bincount(layout.study[layout.fitted]))) == (518, [100, 100])
    assert 5 not in layout.photo
    groups = layout.photo % 4
    centres = np.array([layout.positions[groups == group].mean(axis=0) for group in range(4)])
    assert (cdist(layout.positions, centres).argmin(axis=1) == groups).all()
    placed = place_photos(layout, studies, looks([3, 0, 2], seed=9))
    assert list(cdist(placed, centres).argmin(axis=1)) == [3, 0, 2]

    own = layout.positions[groups == 2]
    (west, south), (east, north) = own.min(axis=0) - 0.01, own.max(axis=0) + 0.01
    lasso = np.array([[west, south], [east, south], [east, north], [west, north]])
    assert list(inside(layout.positions, lasso)) == list(groups == 2)
    assert 0 < inside(layout.positions, lasso[[0, 2, 1, 3]]).sum() < len(own)


@pytest.mark.slow
def test_a_build_stores_what_the_pages_open_on(tmp_path):
    study = photo_study(tmp_path / "town", green_city(300, bare_around=(200, -200)))
    store_default_analyses(study)
    assert study_drivers.is_stored(study, "lively")
    stored = set(study.folder.glob("analyses/*"))
    study_priorities(study, GOALS["beauty"])
    assert set(study.folder.glob("analyses/*")) == stored
    study_priorities(study, GOALS["beauty"], with_motorways=True)
    assert set(study.folder.glob("analyses/*")) > stored
    assert study_layout.is_stored(study)


@pytest.mark.slow
def test_two_fits_at_once_agree_even_with_repeated_photos():
    embeddings = looks(np.arange(60) % 4, seed=0)
    embeddings[:25] = embeddings[0]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit_umap, [embeddings] * 2)
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_the_graph_is_the_papers_fuzzy_union():
    embeddings = looks(np.arange(40) % 4, seed=3)
    distances, one_way = cdist(embeddings, embeddings, "cosine"), np.zeros((40, 40))
    for row, near in enumerate(distances.argsort(axis=1)[:, 1:15]):
        beyond = distances[row, near] - distances[row, near[0]]
        sigma = brentq(lambda sigma, beyond: np.exp(-beyond / sigma).sum() - np.log2(15), 1e-6, 10, (beyond,))
        one_way[row, near] = np.exp(-beyond / sigma)
    assert neighbour_graph(embeddings).toarray() == pytest.approx(
        1 - (1 - one_way) * (1 - one_way.T), abs=1e-3
    )


@pytest.mark.slow
def test_real_photos_keep_their_neighbours_better_than_on_principal_axes():
    embeddings = np.asarray(open_study("boston").embeddings, np.float32)
    ours, flat = (
        trustworthiness(embeddings, positions, n_neighbors=15, metric="cosine")
        for positions in (fit_umap(embeddings), PCA(2).fit_transform(embeddings))
    )
    assert ours > flat + 0.05


def test_importing_the_analyses_loads_no_heavy_library():
    heavy = "{'xgboost', 'sklearn', 'numba', 'faiss', 'torch'}"
    program = f"import sys, streetsense.building.defaults; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.model
def test_words_find_the_photos_in_which_people_outlined_that_thing(tmp_path, shared_data):
    folder = shared_data / "segmentation" / "stanford_background"
    water = next(line.split(",")[0] for line in (folder / "classes.csv").open() if "water" in line)
    cover = {p.stem: (np.asarray(Image.open(p)) == int(water)).mean() for p in sorted(folder.glob("masks/*"))}
    names = [n for n in cover if cover[n] > 0.2][:4] + [n for n in cover if cover[n] == 0][::40][:12]
    images = [Image.open(next(folder.glob(f"images/{name}.*"))).convert("RGB") for name in names]
    embeddings = np.array([reading.embedding for reading in load_analyser().read(images)], np.float16)
    photos = synthetic_photos(len(names))
    photos.loc[0, "included"] = False
    photos.loc[2, "site"] = photos.loc[15, "site"]
    study = photo_study(tmp_path / "city", photos, embeddings=embeddings)
    matches = search_photos(study, "  open\nwater ")
    assert matches.words == "open water"
    assert set(matches.best(3)) == {1, 2, 3}
    assert len(matches.best(99)) == 15
    assert matches.sites[study.photo_sites[15]] == matches.photos[2]
    assert np.isnan(matches.sites[0])


@pytest.mark.model
def test_what_is_lacking_is_named(tmp_path):
    table = table_study(tmp_path / "table", 30, score=range(30))
    with pytest.raises(NotEnoughDataError, match="made from a table"):
        study_layout(table)
    with pytest.raises(NotEnoughDataError, match="made from a table"):
        search_photos(table, "graffiti")
    small = grouped_study(tmp_path / "small", 12, 0)
    with pytest.raises(NotEnoughDataError, match="at least 20 usable photos"):
        study_layout(small)
    for words in (" ", "a" * 201):
        with pytest.raises(InputError, match="a few words"):
            search_photos(small, words)
