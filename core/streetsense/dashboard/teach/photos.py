"""Photos that a person is asked about. A class map never stands in for one."""

from html import escape

import pandas as pd

from streetsense.dashboard.panels.gallery import shown_photo
from streetsense.imagery.encoding import data_uri, jpeg_bytes
from streetsense.imagery.finding import photo_link
from streetsense.study.store import Study


def photo_source(study: Study, row: int, *, side: int) -> str:
    """The address of a photo of about this longest side, or "" if it cannot be shown. A link may yet fail."""
    shown = shown_photo(study, row, shortest_side=side * 3 // 4)
    photo = study.photo_facts.iloc[row]
    if shown.image:
        return data_uri(jpeg_bytes(shown.image, longest_side=side))
    # A link gives a whole panorama, and not the view that was read.
    return "" if shown.withheld or pd.notna(photo.get("turn")) else photo_link(photo) or ""


def photo_credit(study: Study, row: int) -> str:
    credit = study.photo_facts.iloc[row].get("credit")
    return credit if isinstance(credit, str) else ""


def evidence_html(study: Study, sources: dict[int, str]) -> str:
    """The first of these photos, above the others. `page.js` marks one that fails to load."""
    images = "".join(
        f'<img src="{escape(source)}" alt="A photo of it" referrerpolicy="no-referrer">'
        for source in sources.values()
    )
    credits_ = "; ".join(filter(None, dict.fromkeys(photo_credit(study, row) for row in sources)))
    return f'<div class="ss-evidence">{images}<small>{escape(credits_)}</small></div>'
