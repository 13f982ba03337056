"""OpenStreetMap's tags, in which a study keeps what is known of its street lines."""

import ast
import re
from contextlib import suppress

import pandas as pd

from streetsense.study.formats.columns import find_column

# The tags that a study keeps beside each line's `name` and `road_class`.
TAGS = ("lit", "sidewalk", "tunnel", "bridge", "footway", "foot", "access", "motorroad")
OSM_TAGS = ("name", "highway", "area", "sidewalk:both", "sidewalk:left", "sidewalk:right", *TAGS)

OSM_CREDIT = "Streets © OpenStreetMap contributors, ODbL."

# From a site to its street: phone and dashboard GPS is often 10 to 30 m out between tall buildings.
MATCH_RADIUS_METRES = 50.0

PATHS = ("footway", "path", "cycleway", "steps", "bridleway")
NO_SIDEWALK = ("no", "none")
MOTORWAY = r"motorway|freeway|expressway|interstate|autobahn|\bramps?\b|高速"

OTHER_LINES = ("waterway", "railway", "barrier", "aerialway", "man_made")
_YES_OR_NO = dict.fromkeys(("t", "y", "true", "1", "1.0"), "yes") | dict.fromkeys(
    ("f", "n", "false", "0", "0.0"), "no"
)


def unlisted(texts: pd.Series) -> pd.Series:
    """OSMnx saves the values of merged ways as a list. Take one, whichever order they come in."""

    def least(text: str) -> str:
        with suppress(ValueError, SyntaxError, TypeError):
            # An array is printed without commas.
            return str(min(ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1, \2", text))))
        return text

    texts = texts.astype("str")
    is_list = texts.str.fullmatch(r"""(?s)\[\s*['"].{0,900}['"]\s*\]""")
    return texts.mask(is_list, texts[is_list].map(least).astype("str"))


def way_tags(attributes: pd.DataFrame) -> pd.DataFrame:
    """`road_class`, from `highway`, and the `TAGS`, in lower case, "" where the file is silent.

    A square (`area=yes`) is a way too: it is walked along its edge, which joins the streets that meet there.
    """
    filled = attributes.dropna(how="all", axis="columns")

    def text(name: str) -> pd.Series:
        column = find_column(filled, name)
        if column:
            cells = filled[column]
        elif "other_tags" in filled:  # as GDAL and QGIS export what has no column
            cells = filled["other_tags"].astype("str").str.extract(f'"{name}"=>"([^"]*)"', expand=False)
        else:
            return pd.Series("", index=filled.index, dtype="str")
        return unlisted(cells).fillna("").str.normalize("NFKC").str.strip().str.lower().str.rstrip(".")

    tags = pd.DataFrame({tag: text(tag).replace(_YES_OR_NO) for tag in TAGS})
    both, left, right = (text(f"sidewalk:{side}").replace(_YES_OR_NO) for side in ("both", "left", "right"))
    tags["sidewalk"] = _sidewalks(
        tags["sidewalk"], left.mask(left == "", both), right.mask(right == "", both)
    )
    # The sidewalk that walkers must use is a line of its own.
    tags.loc[(tags["foot"] == "use_sidepath") & tags["sidewalk"].isin(("", *NO_SIDEWALK)), "sidewalk"] = (
        "separate"
    )
    tags.insert(0, "road_class", text("highway"))
    return tags


def _sidewalks(plain: pd.Series, left: pd.Series, right: pd.Series) -> pd.Series:
    """One value of `sidewalk` from the tags for each side, which overrule the plain one."""
    has_left, has_right = (side.isin(("yes", "lane")) for side in (left, right))
    cases = {
        "separate": (left == "separate") | (right == "separate"),
        "both": has_left & has_right,
        "left": has_left,
        "right": has_right,
        "no": left.isin(NO_SIDEWALK) & right.isin(NO_SIDEWALK),
    }
    # Ways that were merged may list several values, as in "separate;right".
    plain = plain.str.replace(r"\s*;.*", "", regex=True).replace("shared", "yes")
    return plain.case_when([(holds, value) for value, holds in cases.items()])


def with_squares_as_rings(frame: pd.DataFrame) -> pd.DataFrame:
    """Many exports turn a square into a polygon. Give it back its edge, as OpenStreetMap draws it."""
    import geopandas as gpd

    column = find_column(frame, "highway")
    if column is None or not isinstance(frame, gpd.GeoDataFrame):
        return frame
    is_square = frame[column].isin(("pedestrian", "footway")) & frame.geom_type.str.endswith("Polygon")
    if not is_square.any():
        return frame
    return frame.set_geometry(frame.geometry.mask(is_square, frame.boundary))


def is_on(tag: pd.Series) -> pd.Series:
    """Whether a `bridge` or `tunnel` tag takes a way off the ground."""
    return ~tag.isin(("", "no", "building_passage", "culvert"))


def level_of(tags: pd.DataFrame) -> pd.Series:
    """1 for a way on a bridge, -1 for one in a tunnel, and else 0."""
    return is_on(tags["bridge"]).astype("int8") - is_on(tags["tunnel"]).astype("int8")
