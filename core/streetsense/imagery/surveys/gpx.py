"""Reading a GPX 1.0 or 1.1 file's tracks."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
from lxml import etree

from streetsense.errors import InputError
from streetsense.imagery.surveys.tracks import TrackSpan, spans_of

# A week of a fix a second takes about half of this.
_LARGEST_MB = 200
# A wait of this many usual steps between two segments is no loss of reception.
_UNBROKEN_STEPS = 2


def read_gpx(path: Path, name: str) -> list[TrackSpan]:
    """The file's spans, under this name. An error says what is wrong, without naming the file."""
    try:
        if not path.is_file():
            raise FileNotFoundError(path)
        if path.stat().st_size > _LARGEST_MB * 1e6:
            raise InputError(f"it is over {_LARGEST_MB} MB: export the survey's day alone")
        points = _points(path)
    except OSError:
        raise InputError("it cannot be read: check its name and permissions") from None
    if points.empty:
        raise InputError("it is damaged, or holds no recorded track: export the activity as GPX again")
    texts = points.pop("time").str.strip()
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if times.nunique() < 2:
        raise InputError("its points have no times, as in a planned route: export the recorded activity")
    fixes = points.apply(pd.to_numeric, errors="coerce")
    seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    fixes = fixes.assign(seconds=seconds).dropna()
    if not (spans := spans_of(name, fixes.assign(part=_parts(fixes)))):
        raise InputError("its fixes are too far apart to place anything: record one every few seconds")
    has_zone = bool(texts.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d(?::?\d\d)?)$").any())
    return [replace(span, has_zone=has_zone) for span in spans]


def _parts(fixes: pd.DataFrame) -> pd.Series:
    """GPX starts a segment wherever reception was lost, but some loggers start one whenever they save."""
    waits = fixes["seconds"].diff()
    is_new = fixes["segment"].diff() != 0
    has_lone_points = is_new.mean() > 0.5
    carries_on = (waits >= 0) & (has_lone_points | (waits <= _UNBROKEN_STEPS * waits.median()))
    return (is_new & ~carries_on).cumsum()


def _points(path: Path) -> pd.DataFrame:
    rows = []
    segment = 0
    # Loggers leave files unfinished, prefixes undeclared and ampersands bare, and the points are still good.
    with suppress(etree.XMLSyntaxError), path.open("rb") as file:
        wanted = ("{*}trkpt", "{*}trkseg")
        for _, element in etree.iterparse(file, tag=wanted, recover=True, resolve_entities=False):
            if element.tag.endswith("trkseg"):
                segment += 1
            elif element.findtext("{*}fix") != "none":
                rows.append(
                    (element.get("lat"), element.get("lon"), element.findtext("{*}time", ""), segment)
                )
            element.clear()
    return pd.DataFrame(rows, columns=["lat", "lon", "time", "segment"])
