"""How many views from trains, from boats and by night are screened out: python -m benchmarks.off_street.

The labels in `off_street_labels.csv` are model-labelled, from contact sheets. A photo that is not listed is
an ordinary street, and one marked "doubt" counts neither way.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.network.off_street import off_street_sites
from streetsense.pipeline import build_study
from streetsense.study.store import Study, open_study
from training.audit_photos import CITIES
from training.head_features import arguments

LABELS = Path(__file__).with_name("off_street_labels.csv")
# The phrases and bars were chosen on these, and on no view from a train.
TUNED_ON = ("boston", "linz", "london, visit a", "over water")
_WATER = 4


def left_out_photos(study: Study) -> pd.DataFrame:
    """A row a photo, with `is_left_out`."""
    return study.photo_facts.assign(is_left_out=(off_street_sites(study) != "").to_numpy()[study.photo_sites])


def demo_photos() -> pd.DataFrame:
    labels, tables = pd.read_csv(LABELS), []
    for city in CITIES:
        photos = left_out_photos(open_study(city)).merge(labels[labels["city"] == city], how="left")
        source = f"{city}, visit " + photos["visit"] if "visit" in photos else city
        tables.append(photos.assign(source=source, label=photos["label"].fillna("street")))
    return pd.concat(tables)


def over_water(data: Path, out: Path) -> Path:
    """A manifest of lone photos whose masks have water along the foot. They stand in for boat trips."""
    folder, files = data / "segmentation" / "stanford_background", []
    for path in sorted((folder / "images").iterdir()):
        with Image.open(folder / "masks" / f"{path.stem}.png") as mask:
            classes = np.asarray(mask)
        if (classes[-len(classes) // 10 :] == _WATER).mean() > 0.8:
            files.append(Path(shutil.copy(path, out)).name)
    manifest = pd.DataFrame({"file": files, "lat": np.linspace(50, 51, len(files)), "lon": 1.0})
    manifest.to_csv(out / "water.csv", index=False)
    return out / "water.csv"


def main() -> None:
    data, tables = arguments(__doc__).parse_args().data, [demo_photos()]
    with tempfile.TemporaryDirectory() as scratch:
        water = over_water(data, Path(scratch))
        manifests = {"from a train": data / "off_street" / "manifest.csv", "over water": water}
        for source, manifest in manifests.items():
            study = build_study(manifest, Path(scratch) / source)
            tables.append(left_out_photos(study).assign(source=source, label="off street"))
    print(
        "| Photos | Tuned on | Train, boat or night: left out | Ordinary streets: lost |\n|---|---|---|---|"
    )
    for source, photos in pd.concat(tables).query("label != 'doubt'").groupby("source", sort=False):
        is_street = photos["label"] == "street"
        cells = [
            f"{part.sum()} of {len(part):,} ({part.mean():.1%})" if len(part) else ""
            for part in (photos["is_left_out"][~is_street], photos["is_left_out"][is_street])
        ]
        print(f"| {source} | {'yes' if source in TUNED_ON else 'no'} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
