"""Who has blurred a photo's faces and number plates, which a study stores in its `blurred_by` column."""

import pandas as pd

BLURRED_BY = "blurred_by"
STREETSENSE = "StreetSense"
# The services that blur all that they publish. A Panoramax server need not.
_SERVICES = ("Mapillary", "KartaView", "Baidu")

# Studies from before the column existed have only what collecting and the demos wrote: these credits, and
# for collected photos a name made from the file's digest.
_COLLECTED_CREDIT = r".* on (Mapillary|KartaView), CC BY-SA( 4\.0)?|Baidu Maps, © Baidu"
_COLLECTED_FILE = r"(.*/)?photos/[0-9a-f]{2}/[0-9a-f]{20}\.\w+(#\d+)?"
_DEMO_CREDIT = "Mapillary contributors, CC BY-SA"


def blurrers(names: pd.Series) -> pd.Series:
    """A manifest's word on who blurred each photo, as it is stored: "" unless it names such a service."""
    known = {name.lower(): name for name in _SERVICES}
    return names.str.strip().str.lower().map(known).astype("str").fillna("")


def are_blurred(photos: pd.DataFrame) -> pd.Series:
    """Whether each of a study's photos may be shown to others as it is. In doubt, it may not."""
    texts = photos.reindex(columns=[BLURRED_BY, "credit", "file", "path"]).astype("str")
    credit, file, path = (texts[column].fillna("") for column in ("credit", "file", "path"))
    was_collected = credit.str.fullmatch(_COLLECTED_CREDIT) & file.str.fullmatch(_COLLECTED_FILE)
    is_from_demo = (credit == _DEMO_CREDIT) & (path == "")
    is_unrecorded = texts[BLURRED_BY].isna()
    return texts[BLURRED_BY].isin((*_SERVICES, STREETSENSE)) | (
        is_unrecorded & (was_collected | is_from_demo)
    )


def is_blurred(photos: pd.DataFrame, row: int) -> bool:
    return bool(are_blurred(photos.iloc[[row]]).iloc[0])
