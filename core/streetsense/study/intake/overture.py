"""Overture's street segments, whose names, flags and rules of access are records, as plain columns."""

import json
from itertools import pairwise
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely
from shapely.ops import substring

Rule = dict[str, Any]

_TAGS_OF_FLAGS = {"is_bridge": ("bridge", "yes"), "is_tunnel": ("tunnel", "yes")}
_CLASSES_OF_FLAGS = {"is_under_construction": "construction", "is_abandoned": "abandoned"}
_FOOTWAYS = {"sidewalk": "sidewalk", "crosswalk": "crossing"}
_RULE_COLUMNS = ("road_flags", "access_restrictions")


def with_plain_columns(frame: pd.DataFrame, lines: gpd.GeoSeries) -> gpd.GeoDataFrame:
    """With each `names` as its primary one, and OpenStreetMap's tags. A line is cut where a rule ends."""
    segments = gpd.GeoDataFrame(
        pd.DataFrame(frame).drop(columns=[lines.name]), geometry=lines.rename("geometry")
    )
    given = (
        segments.reindex(columns=["subtype", "class", "subclass", *_RULE_COLUMNS]).astype("str").fillna("")
    )
    rows = []
    shapes = []
    tags = []
    for row, (shape, cells) in enumerate(zip(segments.geometry, given.to_dict("records"), strict=True)):
        flags, access = (_rules(cells[column]) for column in _RULE_COLUMNS)
        access = [rule for rule in access if _tag_of_access(rule)]
        cuts = {share for rule in (*flags, *access) for share in rule.get("between") or ()}
        ends = sorted({0, 1, *cuts}) if isinstance(shape, shapely.LineString) else [0, 1]
        for start, end in pairwise(ends):
            rows.append(row)
            shapes.append(shape if len(ends) == 2 else substring(shape, start, end, normalized=True))
            middle = (start + end) / 2
            tags.append(_tags(cells, _holding_at(flags, middle), _holding_at(access, middle)))
    pieces = segments.iloc[rows].reset_index(drop=True).set_geometry(shapes, crs=segments.crs)
    pieces = pieces.drop(columns=list(_RULE_COLUMNS), errors="ignore")
    if "names" in pieces:
        pieces["names"] = pieces["names"].map(_primary_name, na_action="ignore").astype("str")
    plain = pd.DataFrame(tags).astype("str")
    return pieces.assign(**plain).set_axis(pieces.index + 1)


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return None


def _primary_name(cell: str) -> str | None:
    names = _parsed(cell)
    return names.get("primary") if isinstance(names, dict) else cell


def _rules(cell: str) -> list[Rule]:
    rules = _parsed(cell) if cell else None
    return [rule for rule in rules if _is_rule(rule)] if isinstance(rules, list) else []


def _is_rule(rule: object) -> bool:
    if not isinstance(rule, dict) or not isinstance(rule.get("when") or {}, dict):
        return False
    between = rule.get("between") or [0, 1]
    is_pair = isinstance(between, list) and len(between) == 2
    return is_pair and all(isinstance(share, int | float) and 0 <= share <= 1 for share in between)


def _holding_at(rules: list[Rule], share: float) -> list[Rule]:
    return [rule for rule in rules if (span := rule.get("between") or (0, 1))[0] <= share <= span[1]]


def _tag_of_access(rule: Rule) -> tuple[str, str] | None:
    """A rule for one direction, some hours or some vehicles says nothing of walking."""
    when = {name: value for name, value in (rule.get("when") or {}).items() if value}
    modes = when.pop("mode", None)
    is_denied = rule.get("access_type") == "denied"
    if modes and "foot" not in modes:
        return None
    key = "foot" if modes else "access"
    if when == {"recognized": ["as_private"]} and not is_denied:
        return key, "private"
    return None if when else (key, "no" if is_denied else "yes")


def _tags(cells: dict[Any, str], flag_rules: list[Rule], access: list[Rule]) -> dict[str, str]:
    flags = {str(flag) for rule in flag_rules for flag in rule.get("values") or ()}
    road_class = cells["class"] if cells["subtype"] in ("road", "") else cells["subtype"]
    if "is_link" in flags or cells["subclass"] == "link":
        road_class += "_link"
    road_class = next((name for flag, name in _CLASSES_OF_FLAGS.items() if flag in flags), road_class)
    tags = {"class": road_class, "footway": _FOOTWAYS.get(cells["subclass"] or cells["class"], "")}
    tags.update(tag for flag, tag in _TAGS_OF_FLAGS.items() if flag in flags)
    tags.update(filter(None, map(_tag_of_access, access)))
    return tags
