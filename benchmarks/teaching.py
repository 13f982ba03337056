"""Teaching items, with people's masks as the planner: python -m benchmarks.teaching.

Each source is read once, into a study in `--studies`. The method was tuned on LabelMeFacade alone.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from sklearn.metrics import precision_recall_curve

import streetsense as ss
from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.building.reading import PhotoFile, read_photos, tabulate
from streetsense.measures import SHARES
from streetsense.study.checklist import ChecklistItem, Draw, Screen
from streetsense.study.store import Study, open_study
from streetsense.study.writing import update_study
from streetsense.system.folders import cache
from streetsense.teaching.checking import check_rows, measure_item
from streetsense.teaching.items import remove_item, start_item
from streetsense.teaching.loop import answer_photos, next_photos, photo_findings
from streetsense.teaching.pool import pool_of
from streetsense.teaching.progress import has_settled, teaching_notes
from tests.support.photo_sets import photos_in
from tests.support.synthetic import synthetic_study
from tests.support.teaching import answers_for, study_of

Rows = Iterator[Sequence[object]]
Flags = NDArray[np.bool_]

SOURCES = ("labelmefacade", "camvid", "stanford_background")
WORDS = {"pedestrian": "pedestrians", "bicyclist": "a cyclist", "fence": "a fence", "door": "a door"}
WORDS |= {name: f"{name}s" for name in ("pole", "sign", "tree", "car", "window", "building", "mountain")}
# Most classes are in most photos. An item is a class covering more than it does in all but this share of
# them.
COMMON, RARE = 0.2, 0.07
LEAST_COVER, FEWEST_PHOTOS = 0.002, 15
# CamVid's photos are frames of drives, in order. The other sources' are laid out as separate places.
METRES_APART = {"camvid": 5, "labelmefacade": 100, "stanford_background": 100}
SCREENS, CHECKS = 10, 60


def source_study(folder: Path, studies: Path, *, with_shares: bool) -> Study:
    """Without shares, teaching has only the embeddings, whose encoder never saw these masks."""
    whole, bare = studies / folder.name, studies / f"{folder.name}_bare"
    if not whole.is_dir():
        files = [PhotoFile(str(path), path) for path in photos_in(folder)]
        table, embeddings = tabulate([result for results in read_photos(files) for result in results])
        photos = table[list(SHARES)].assign(file=[Path(key).name for key in table["key"]], path=table["key"])
        study_of(whole, photos, embeddings, metres_apart=METRES_APART[folder.name])
    study = open_study(whole)
    if with_shares:
        return study
    photos = study.photos[["file", "path"]].assign(**dict.fromkeys(SHARES, 0.0))
    return study_of(bare, photos, study.embeddings, metres_apart=METRES_APART[folder.name])


def items_of(folder: Path, study: Study) -> Iterator[tuple[str, Flags]]:
    """Each item's words, and which photos show it by the masks."""
    classes = pd.read_csv(folder / "classes.csv", index_col="name")["id"]
    classes = classes.drop(["ignore", "foreground_object"], errors="ignore")
    masks = (
        np.asarray(Image.open(folder / "masks" / f"{Path(file).stem}.png")) for file in study.photos["file"]
    )
    cover = np.array([np.bincount(mask.ravel(), minlength=256)[classes] / mask.size for mask in masks])
    for name, covered in zip(classes.index, cover.T, strict=True):
        least = {max(float(np.quantile(covered, 1 - share)), LEAST_COVER) for share in (COMMON, RARE)}
        for shows in (covered > each for each in sorted(least)):
            if shows.sum() >= FEWEST_PHOTOS:
                yield WORDS.get(name, name), shows


def recall_at_80(shows: Flags, chances: pd.Series) -> float:
    """The largest share of the photos with the thing that can be found at a precision of 80%."""
    precision, recall, _ = precision_recall_curve(shows, chances)
    return float(recall[precision >= 0.8].max())


def replay(study: Study, words: str, shows: Flags, runs: int) -> dict[str, float]:
    """Teach one item through the product's own loop, and then check it many times."""
    item = start_item(study, "Replayed", words)
    reached = [recall_at_80(shows, photo_findings(study, item)["probability"])]
    settled_at = SCREENS
    for screen in range(1, SCREENS + 1):
        item = answer_photos(study, item.key, answers_for(study, next_photos(study, item.key), shows))
        reached.append(recall_at_80(shows, photo_findings(study, item)["probability"]))
        settled_at = min(settled_at, screen if has_settled(study, item) else SCREENS)
    found = photo_findings(study, item)["found"].to_numpy()
    remove_item(study, item.key)
    figures = {"words": reached[0], "60": reached[SCREENS // 2], "120": reached[-1]}
    figures |= {"precision": shows[found].mean(), "recall": found[shows].mean()}
    figures["gain after settling"] = reached[-1] - reached[settled_at] if settled_at < SCREENS else np.nan
    untaught = replace(item, probe=item.prior, screens=())
    for name, checked in (("taught", item), ("untaught", untaught)) if runs else ():
        outcomes = pd.DataFrame(check_once(study, checked, shows, seed) for seed in range(runs)).astype(float)
        figures |= {f"{name} {figure}": mean for figure, mean in outcomes.mean().items()}
    return figures


def check_once(study: Study, item: ChecklistItem, shows: Flags, seed: int) -> dict[str, float]:
    """Whether each range of one random check covers the truth, and the width of the share's."""
    pool, draw = pool_of(study), Draw(item.probe, seed, len(shows), ())
    answers = answers_for(study, check_rows(pool, item, draw, CHECKS), shows)
    item = replace(item, draw=replace(draw, files=tuple(answers)), screens=(*item.screens, Screen(answers)))
    accuracy, found = measure_item(pool, item), photo_findings(study, item)["found"].to_numpy()
    assert accuracy
    # Precision is the model's own, on the photos that did not teach it.
    is_judged = pool.chances(item.probe) >= item.probe.threshold
    is_judged[pool.lessons(item).index] = False
    is_in = pool.checkable
    truths = {
        "share": shows[is_in].mean(),
        "precision": shows[is_in & is_judged].sum() / max((is_in & is_judged).sum(), 1),
        "recall": found[is_in & shows].mean(),
    }
    outcome = {
        "width": accuracy.share.high - accuracy.share.low,
        "error": accuracy.share.value - truths["share"],
    }
    for name, truth in truths.items():
        estimate = getattr(accuracy, name)
        outcome[name] = estimate.low - 1e-9 <= truth <= estimate.high + 1e-9 if estimate else np.nan
    return outcome


def replays(data: Path, studies: Path, sources: Sequence[str], runs: int) -> pd.DataFrame:
    """A row for each item of each source, with the class shares and without."""
    rows = []
    for source in sources:
        folder = data / "segmentation" / source
        for with_shares in (True, False):
            study = source_study(folder, studies, with_shares=with_shares)
            for words, shows in items_of(folder, study):
                about = {"source": source, "shares": with_shares, "item": words, "share": shows.mean()}
                rows.append(about | replay(study, words, shows, runs if with_shares else 0))
    return pd.DataFrame(rows)


def screen_times(sizes: Sequence[int]) -> Rows:
    """From a screen's answers to the next screen and its notes, in a running program and as a command."""
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            study = synthetic_study(Path(scratch, "large"), size)
            study = update_study(study, photos=study.photos.assign(url="https://example.org/photo.jpg"))
            shows = study.photo_shares["share_fence"].rank(pct=True).to_numpy() > 1 - RARE
            ss.ask(study, "Timed", words="a fence")
            rows, seconds = next_photos(study, "Timed"), []
            for _ in range(SCREENS):
                started = time.perf_counter()
                item = answer_photos(study, "Timed", answers_for(study, rows, shows))
                rows = next_photos(study, "Timed")
                teaching_notes(study, item)
                seconds.append(time.perf_counter() - started)
            command = timed(*STREETSENSE, "ask", study.folder, "Timed", "--next", "12")
            yield f"{size:,}", float(np.median(seconds)), max(seconds), command.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--studies", type=Path, default=cache() / "teaching", help="where the sources are kept"
    )
    parser.add_argument("--sources", nargs="*", choices=SOURCES, default=SOURCES)
    parser.add_argument("--runs", type=int, default=40, help="random checks of each item")
    parser.add_argument(
        "--sizes", nargs="*", type=int, default=[70_000, 700_000], help="photos, for the timing"
    )
    arguments = parser.parse_args()
    if arguments.sources:
        table = replays(arguments.data, arguments.studies, arguments.sources, arguments.runs)
        items = table[["source", "shares", "item", "share", "words", "60", "120", "precision", "recall"]]
        print_rows("Found at 80% precision, by answers; then what is flagged", list(items), items.to_numpy())
        means = table.drop(columns="item").groupby(["source", "shares"]).mean()
        header = ["Mean of items", *(f"{source}, shares {shares}" for source, shares in means.index)]
        print_rows("Teaching, and how often each range covers", header, means.T.reset_index().to_numpy())
        if arguments.runs:
            least = table.groupby("source")[["taught share", "untaught share"]].min().reset_index()
            print_rows("The share's least coverage of any item", list(least), least.to_numpy())
    print_rows(
        "Seconds to the next screen",
        ("Photos", "Median", "Slowest", "Command"),
        screen_times(arguments.sizes),
    )


if __name__ == "__main__":
    main()
