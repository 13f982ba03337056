"""The panel that opens when a site is clicked."""

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import ArrayLike

from streetsense.analysis.descriptives import percentiles_in
from streetsense.analysis.deserted import WARNING, deserted_sites
from streetsense.analysis.likeness.similar import similar_sites
from streetsense.dashboard.panels.gallery import show_photos, shown_photo
from streetsense.dashboard.panels.readings import (
    ordinal,
    show_elements,
    show_measures,
    show_pictures,
    show_scores,
)
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.measures import DIMENSIONS
from streetsense.study.store import Study

_MOST_PHOTOS = 8


def show_site(study: Study, row: int, column: str) -> None:
    """A site's photos, scores, elements and look-alikes. `column` is the measure on the map."""
    site = study.sites.iloc[row]
    measures = [study.describe(name) for name in study.measures]
    if not study.has_photos:
        show_measures(site, measures)
        return
    photos = study.photos_at(row)[:_MOST_PHOTOS]
    if not photos:
        st.info("The build has not read this site's photos yet.")
        return
    captions = [_caption(study.photo_facts.iloc[photo]) for photo in photos]
    names = ["Scores", "Elements", "Similar", "Measures"]
    scores, elements, similar, everything = st.tabs(names, key="site-tab", on_change="rerun")
    if scores.open:
        with scores:
            show_photos(study, photos, captions, columns=min(len(photos), 2))
            if site["photos"]:
                show_scores(site, ranks_in(study, site))
                explain_scores(site, study)
            else:
                st.info(
                    "No photo here counts, so the site has no values. See Screened photos, below the map."
                )
    elif elements.open:
        with elements:
            for photo in photos[:4]:
                if pictures := study.pictures(photo):
                    show_pictures(pictures, shown_photo(study, photo).image)
            show_elements(site)
    elif similar.open:
        with similar:
            counted = photos[: max(1, site["photos"])]
            show_similar(study, study.embeddings[counted], column, columns=2, besides=row)
    else:
        with everything:
            show_measures(site, measures)


def ranks_in(study: Study, values: pd.Series) -> dict[str, str]:
    """Each score's percentile among the study's sites that count, in words."""
    return as_ordinals(percentiles_in(study, values.to_frame().T).iloc[0])


def as_ordinals(percentiles: pd.Series) -> dict[str, str]:
    return {str(name): ordinal(value) for name, value in percentiles.dropna().items()}


def explain_scores(values: pd.Series, study: Study | None) -> None:
    """The sentence under `show_scores`."""
    has_band = any(pd.notna(values.get(f"{dimension}_low")) for dimension in DIMENSIONS)
    sentences = ["The dot is the score, from 0 to 10."]
    if has_band:
        sentences.append("For 8 places in 10, the score that people would give lies in the grey band.")
    if study:
        sentences.append(f"The last figure is the percentile within {plain(study.name)}.")
    st.caption(" ".join(sentences))


def show_similar(
    study: Study, embeddings: np.ndarray, column: str, *, columns: int, besides: ArrayLike = ()
) -> None:
    """The four sites that look most like these photos, each linked to its place on the map."""
    found = similar_sites(study, embeddings, count=4, besides=besides)
    if found.empty:
        st.caption("The study has no other site to compare with.")
        return
    measure = study.describe(column)
    st.caption(f"The places in {plain(study.name)} that look most like this one, the closest first.")
    values = study.sites[column].iloc[found["row"]]
    names = site_names(study, found["row"])
    captions = [
        f"{measure.label} {measure.format(value)}\n{name}" for value, name in zip(values, names, strict=True)
    ]
    if column == "safe":
        is_deserted = _deserted(study)[found["row"]]
        for place in np.flatnonzero(is_deserted):
            captions[place] += f"\n{WARNING}"
    show_photos(study, found["photo"], captions, columns=columns)


@cached
def _deserted(study: Study) -> np.ndarray:
    wait_for_libraries()
    return deserted_sites(study)


def _caption(photo: pd.Series) -> str:
    facing = f"Facing {photo['heading']:.0f}°" if pd.notna(photo.get("heading")) else ""
    date = f"{photo['date']:%d %b %Y}" if pd.notna(photo.get("date")) else ""
    verdict = "" if photo["included"] else f"Left out: {photo['screen'] or 'by choice'}"
    return " · ".join(filter(None, (facing, date, verdict)))
