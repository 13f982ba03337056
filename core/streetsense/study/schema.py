"""The files of a study, and what `study.json` holds."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args

from streetsense.errors import InputError

FORMAT_VERSION = 1

INFO = "study.json"
SITES = "sites.parquet"
PHOTOS = "photos.parquet"
EMBEDDINGS = "embeddings.npy"
PICTURES = "pictures.parquet"
SKIPPED = "skipped.parquet"
AREAS = "areas.parquet"
STREETS = "streets.parquet"
PLANS = "plans.json"
MARKS = "marks.json"
CHECKLIST = "checklist.json"
WORKS = "works_catalogue.csv"
ANALYSES = "analyses"
COPIES = "photos"
EMBEDDING_WIDTH = 512

# The layers that say where people walk.
PeopleLayer = Literal["schools", "stations", "population"]
PEOPLE_LAYERS: tuple[PeopleLayer, ...] = get_args(PeopleLayer)
# The council's records.
RecordLayer = Literal["lamps", "destinations", "counts", "incidents"]
POINT_LAYERS: tuple[PeopleLayer | RecordLayer, ...] = (*PEOPLE_LAYERS, *get_args(RecordLayer))
INCIDENTS = "incidents.parquet"
# The layers that are drawn beneath the data, in the order of drawing, each with its `kind` in `backdrop`.
BackdropLayer = Literal["parks", "water"]
BACKDROP_KINDS: dict[BackdropLayer, str] = {"parks": "park", "water": "water"}

# A part that is named here, and in `writing.Parts`, is carried through updates, archives and deletes.
PARTS: dict[str, str] = {
    "sites": SITES,
    "photos": PHOTOS,
    "embeddings": EMBEDDINGS,
    "pictures": PICTURES,
    "skipped": SKIPPED,
    "areas": AREAS,
    "streets": STREETS,
    **{kind: f"{kind}.parquet" for kind in (*POINT_LAYERS, *BACKDROP_KINDS)},
    "plans": PLANS,
    "works": WORKS,
    "marks": MARKS,
    "checklist": CHECKLIST,
}
# These change with a click, so they are replaced in place, and not through `writing.Parts`.
PLANNER_FILES = (PLANS, WORKS, MARKS, CHECKLIST)
# The layers of named places, and then all the parts that a user can remove, by the user's word for them.
LAYERS = {"districts": "areas", "streets": "streets"}
REMOVABLE = LAYERS | {kind: kind for kind in (*POINT_LAYERS, *BACKDROP_KINDS)}
FILES = (INFO, *PARTS.values())

_SETTINGS_OF_TEXTS: dict[str, Any] = {
    "notes": list,
    "own_columns": list,
    "anchors_rated": list,
    "better": dict,
    "joined": dict,
    "mapping": dict,
}

# The columns of each of the `POINT_LAYERS`, with what stands in them where the file did not say.
POPULATION_COLUMNS = dict.fromkeys(("people", "low_income", "women", "children", "older"), math.nan)
RECORD_COLUMNS = {"name": "", "source_id": "", "category": "", "weight": math.nan}

# Numeric columns of the site table that are not measures.
BOOKKEEPING = ("site", "lat", "lon", "photos", "heading", "visible")
# The setting that lists the user's own columns which the photos have as well as the sites.
MANIFEST_COLUMNS = "manifest_columns"


@dataclass(frozen=True)
class StudyInfo:
    """What a study is and how it was made. Texts that do not apply, as in an imported table, are empty."""

    name: str
    credits: str = ""
    encoder: str = ""
    segmenter: str = ""
    anchors: str = ""
    anchors_identity: str = ""
    scorer: str = ""
    synthetic: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    # The rest is set by each write.
    created: str = ""
    revision: str = ""
    data_revision: str = ""
    format_version: int = FORMAT_VERSION

    def crediting(self, credit: str) -> "StudyInfo":
        """With this sentence among the credits, once."""
        return self if credit in self.credits else replace(self, credits=f"{self.credits} {credit}".strip())

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"

    def write(self, folder: Path) -> None:
        (folder / INFO).write_text(self.as_json(), "utf-8")


def read_info(folder: Path) -> StudyInfo:
    """Read a folder's `study.json`."""
    try:
        fields = json.loads((folder / INFO).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder.name} was saved by a newer StreetSense: upgrade to open it.")
        info = StudyInfo(**{name: value for name, value in fields.items() if value is not None})
        _check_types(info)
        return info
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"The {INFO} of {folder.name} is missing or damaged: restore the study, or delete it."
        ) from error


def _check_types(info: StudyInfo) -> None:
    blank = vars(StudyInfo(name=""))
    if not all(isinstance(value, type(blank[name])) for name, value in vars(info).items()):
        raise TypeError("a field has the wrong type")
    if info.created:
        date.fromisoformat(info.created[:10])
    for name, kind in _SETTINGS_OF_TEXTS.items():
        texts = info.settings.get(name, kind())
        if not (isinstance(texts, kind) and all(isinstance(text, str) for text in texts)):
            raise TypeError(f"{name} has the wrong type")
