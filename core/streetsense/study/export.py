"""Writing a table of results for a spreadsheet or a GIS."""

import codecs
import io
import tempfile
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.geo.projection import WGS84
from streetsense.measures.findings import ALWAYS_SCORED
from streetsense.study.formats.columns import unique_names
from streetsense.study.outputs import check_output
from streetsense.study.partial import partial_note, with_note
from streetsense.study.schema import LAYERS
from streetsense.study.store import Study
from streetsense.study.withdrawn import withdrawn_photos
from streetsense.system.atomic import replacing

FORMATS = {".csv": "CSV", ".gpkg": "GeoPackage", ".geojson": "GeoJSON", ".parquet": "GeoParquet"}

_FORMULA = r"^[\s\x00-\x1f]*[-=+@＝＋－＠]|^[\t\r]"
_NUMBER = r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?"
_OUTSIDE = r"^(?:[/\\~]|[A-Za-z]:)|(?:^|[/\\])\.\.[/\\]"


def study_table(study: Study, part: str = "sites") -> pd.DataFrame:
    """A study's `sites`, `photos`, `skipped`, `districts` or `streets`, without this computer's paths."""
    table = study.areas if part == "districts" else getattr(study, part)
    if table is None or (part == "photos" and not study.has_photos):
        raise NotEnoughDataError(f"{study.name} has no {part} to export.")
    if part == "photos" and study.has_findings:
        # A suggestion that nobody has looked at is no measure of the study.
        items = [item for key, item in study.checklist.items() if item.is_measure or key in ALWAYS_SCORED]
        table = table.assign(**study.audit[[item.column for item in items]])
    if part == "photos" and "url" in table:
        table = table.assign(url=table["url"].mask(withdrawn_photos(study), ""))
    if part in ("photos", "skipped"):
        table = without_folders(table.drop(columns="path", errors="ignore"))
    return table if part in LAYERS else with_note(table, partial_note(study))


def without_folders(table: pd.DataFrame) -> pd.DataFrame:
    """A manifest may name photos by paths from the root or upwards. Keep their last parts, told apart."""
    is_path = table["file"].astype("str").str.contains(_OUTSIDE)
    if not is_path.any():
        return table
    names = table["file"].mask(is_path, table["file"].str.replace(r"(?s)^.*[/\\:]", "", regex=True))
    repeats = names.groupby(names).cumcount()
    names = names.mask(repeats > 0, (repeats + 1).astype("str") + "/" + names)
    return table.assign(file=names)


def write_table(frame: pd.DataFrame, path: Path | str, *, about: Sequence[str] = ()) -> str | None:
    """Write `frame` in the format that the suffix names, whole or not at all.

    Rows are placed by a GeoDataFrame's geometry, or by `lat` and `lon`. An index is kept if it has a name
    or holds labels. A GeoPackage keeps its other layers, and the new layer's name is returned. `about` says
    what kind of result the table is and then what it is of, so that only its own earlier layer is replaced.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"A table cannot be saved as {path.name}. End the name in {', '.join(FORMATS)}.")
    check_output(path)
    if suffix == ".gpkg":
        from streetsense.study.geopackages import write_geopackage

        return write_geopackage(_with_geometry(_flat(frame)), path, about)
    with replacing(path) as draft:
        if suffix == ".csv":
            _write_csv(_flat(frame), draft)
        elif suffix == ".geojson":
            _write_geojson(_with_geometry(_flat(frame)), draft)
        else:
            _with_geometry(_flat(frame)).to_parquet(draft, index=False)
    return None


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"streetsense.{suffix.lstrip('.')}"
        write_table(frame, path)
        return path.read_bytes()


def formula_safe(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run. A number written as text is left alone."""
    risky = text.str.contains(_FORMULA)
    return text.mask(risky & ~text.str.fullmatch(_NUMBER), "'" + text) if risky.any() else text


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with plain names, and only the types that every format holds."""
    labelled = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    frame = frame.reset_index(drop=not labelled or any(name in frame.columns for name in frame.index.names))
    frame = frame.rename(columns=str)
    frame.attrs = {}
    for name in frame.columns:
        column = frame[name].infer_objects()
        if column.dtype.kind == "f":
            column = column.astype("float32") if column.dtype == "float16" else column
            frame[name] = column.mask(np.isinf(column))
        elif not (isinstance(frame, gpd.GeoDataFrame) and name == frame.active_geometry_name):
            frame[name] = column if column.dtype.kind in "biuM" else column.astype("str")
    if isinstance(frame, gpd.GeoDataFrame) and frame.crs is not None:
        return frame.to_crs(WGS84)
    return frame


def _with_geometry(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame, gpd.GeoDataFrame) or not {"lat", "lon"} <= set(frame.columns):
        return frame
    points = gpd.points_from_xy(frame["lon"], frame["lat"], crs=WGS84)
    points[(frame["lon"].isna() | frame["lat"].isna()).to_numpy()] = None
    return gpd.GeoDataFrame(
        frame.set_axis(unique_names(frame.columns, taken=["geometry"]), axis=1), geometry=points
    )


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    if isinstance(frame, gpd.GeoDataFrame):
        shapes = frame.geometry
        frame = pd.DataFrame(frame.drop(columns=shapes.name))
        if (shapes.dropna().geom_type == "Point").all():
            frame = frame.assign(lat=shapes.y, lon=shapes.x)
        else:
            frame["wkt"] = shapes.to_wkt(rounding_precision=7).astype("str")
    names = formula_safe(pd.Series(frame.columns, dtype="str"))
    columns = [formula_safe(column) if column.dtype == "str" else column for _, column in frame.items()]
    table = pa.table([pa.array(column) for column in columns], names=list(names))
    with path.open("wb") as file:
        # Excel needs the mark to read UTF-8. Scripts trip over it, so plain ASCII goes without.
        if not all(text.dropna().str.isascii().all() for text in (names, *columns) if text.dtype == "str"):
            file.write(codecs.BOM_UTF8)
        bare = names.str.fullmatch(r"[\w .-]+").all()
        pyarrow.csv.write_csv(
            table, file, pyarrow.csv.WriteOptions(quoting_header="none" if bare else "needed")
        )


def _write_geojson(frame: pd.DataFrame, path: Path) -> None:
    import pyogrio

    # Through memory, so that a full disk is an OSError as it is for the other formats.
    text = io.BytesIO()
    options = {
        "RFC7946": isinstance(frame, gpd.GeoDataFrame),
        "COORDINATE_PRECISION": 15,
        "AUTODETECT_JSON_STRINGS": "NO",
    }
    pyogrio.write_dataframe(frame, text, layer="streetsense", driver="GeoJSON", layer_options=options)
    path.write_bytes(text.getbuffer())
