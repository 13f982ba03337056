"""Photos on a page: from disk, else from their address, else the class map in their place."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from urllib.parse import quote

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image, ImageOps

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.links import map_address
from streetsense.imagery.encoding import data_uri, jpeg_bytes, png_pixels
from streetsense.imagery.finding import photo_link, study_photo
from streetsense.study.store import Study
from streetsense.study.withdrawn import WITHDRAWN, is_withdrawn
from streetsense.vision.pictures import class_picture
from streetsense.vision.privacy.sharing import PublicPhoto, public_photo

_THUMBNAIL_PX = 420


def show_photos(
    study: Study,
    rows: Iterable[int],
    captions: Sequence[str] | None = None,
    *,
    columns: int = 4,
    images: Mapping[int, Image.Image] | None = None,
) -> None:
    """The photos in these rows of `study.photos`, each with a plain-text caption and its credit.

    A click on one opens its site on the map. `images`, by row, are shown in their place and at full size.
    """
    rows = list(rows)
    images = images or {}
    tiles = [
        _filled_tile(images[row], max(images[row].size)) if row in images else photo_tile(study, int(row))
        for row in rows
    ]
    credits_ = (
        study.photo_facts["credit"].iloc[rows].fillna("")
        if "credit" in study.photo_facts
        else [""] * len(rows)
    )
    figures = [
        figure(tile, caption, credit, address=photo_address(study, int(row)))
        for row, tile, caption, credit in zip(
            rows, tiles, captions or [""] * len(rows), credits_, strict=True
        )
    ]
    show_figures(figures, columns=columns)


def show_sites(
    study: Study, rows: Iterable[int], captions: Sequence[str] | None = None, *, columns: int = 4
) -> None:
    """One photo for each of these rows of `study.sites`. Nothing, for a study without photos."""
    if not study.has_photos:
        return
    # A partial study has sites whose photos are still to be read.
    firsts = {place: photos[0] for place, row in enumerate(rows) if (photos := study.photos_at(row))}
    show_photos(
        study, firsts.values(), [captions[place] for place in firsts] if captions else None, columns=columns
    )


def show_figures(figures: Iterable[str], *, columns: int) -> None:
    grid = f"grid-template-columns:repeat({columns},1fr)"
    st.html(f'<div class="ss-gallery ss-across-{columns}" style="{grid}">{"".join(figures)}</div>')


def photo_address(study: Study, row: int) -> str:
    """The map, open on this photo's site. Nothing, for a photo that has none."""
    site = study.photo_facts["site"].iloc[row]
    return "" if pd.isna(site) or not site else map_address(study, site=site)


def figure(tile: str, caption: str = "", credit: str = "", *, address: str = "") -> str:
    """HTML for a tile with its words. With an address, the tile is a link."""
    if address:
        label = escape(f"Open on the map: {caption}" if caption else "Open on the map")
        tile = f'<a href="{escape(address)}" aria-label="{label}" title="Open on the map">{tile}</a>'
    lines = [escape(caption), f'<small style="opacity:.7">{escape(credit)}</small>' if credit else ""]
    return f"<figure>{tile}<figcaption>{'<br>'.join(line for line in lines if line)}</figcaption></figure>"


def image_tile(image: Image.Image) -> str:
    """HTML for a picture in its own shape."""
    shape = f"aspect-ratio:{max(image.width / image.height, 0.75):.3f};background-size:contain"
    return f'<div class="ss-photo" role="img" style="{shape};background-image:{_embedded(image)}"></div>'


def shown_photo(study: Study, row: int, *, shortest_side: int = 240) -> PublicPhoto:
    """A study's photo for this session: as it is for the owner, and with passers-by blurred for a visitor."""
    if is_withdrawn(study, row):
        return PublicPhoto(None, WITHDRAWN)
    if is_owner():
        return PublicPhoto(study_photo(study, row, shortest_side=shortest_side))
    return public_photo(study, row, shortest_side=shortest_side, wait=False)


def photo_tile(study: Study, row: int) -> str:
    """HTML for a study's photo."""
    shown = shown_photo(study, row)
    if image := shown.image:
        return _filled_tile(image)
    photo = study.photo_facts.iloc[row]
    stand_in = ""
    label = "No picture"
    if png := study.pictures(row).get("class_map"):
        class_map = class_picture(png_pixels(png), size=(320, 240))
        stand_in = f"background-image:{_embedded(class_map)}"
        label = "Class map"
    # A background that fails to load stays transparent, so the stand-in shows through with no script.
    address = photo_link(photo) if np.isnan(photo.get("turn", np.nan)) and not shown.withheld else ""
    linked = f"background-image:url('{escape(quote(address, safe='%/:?=&+,;@~'))}')" if address else ""
    layers = f'<span>{shown.withheld or label}</span><div style="{linked}"></div>'
    return f'<div class="ss-photo" role="img" style="{stand_in}">{layers}</div>'


def thumbnail(study: Study, row: int, *, side: int) -> str:
    """A photo, or else its class map, cropped to four by three, as an address for a chart. Or nothing."""
    size = (side, side * 3 // 4)
    image = shown_photo(study, row, shortest_side=side).image
    if image is None and (png := study.pictures(row).get("class_map")):
        image = class_picture(png_pixels(png), size=size)
    return data_uri(jpeg_bytes(ImageOps.fit(image, size), longest_side=side)) if image else ""


def _filled_tile(image: Image.Image, side: int = _THUMBNAIL_PX) -> str:
    picture = f'<div style="background-image:{_embedded(image, side)}"></div>'
    return f'<div class="ss-photo" role="img">{picture}</div>'


def _embedded(image: Image.Image, side: int = _THUMBNAIL_PX) -> str:
    return f"url({data_uri(jpeg_bytes(image, longest_side=side))})"
