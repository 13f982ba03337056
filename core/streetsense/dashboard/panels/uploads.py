"""Uploaded photos: read once, held only in their visitor's session, and saved only on request."""

import io
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image
from streamlit.typing import UploadedFile

from streetsense.building.reading import PhotoFile, View, read_photos
from streetsense.dashboard.shell.frame import progress_bar
from streetsense.dashboard.shell.links import map_address, show_link
from streetsense.dashboard.shell.loaders import load_study, photo_studies
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.imagery.metadata import FileContext
from streetsense.imagery.panorama import views_of
from streetsense.imagery.photos import open_photo
from streetsense.system.folders import checked_name
from streetsense.vision.analyser import WORKING_SIZE

MOST_UPLOADS = 60
LARGEST_UPLOAD_MB = 200


@dataclass(frozen=True)
class Upload:
    """An uploaded photo, or one view of an uploaded panorama."""

    # The file's name, numbered if an earlier upload has it too.
    source: str
    turn: int | None
    file: UploadedFile
    image: Image.Image
    view: View

    @property
    def name(self) -> str:
        return self.source if self.turn is None else f"{self.source}, turned {self.turn}°"


def upload_photos(label: str, *, key: str) -> list[Upload]:
    """An upload box, and its photos once read. Each file that cannot be read gets a line."""
    # Any type is let in, so that a file that is no photo is told why.
    # Streamlit empties the box when its page is left, so what it held is carried beside it.
    if key not in st.session_state:
        st.session_state[f"{key}-carried"] = st.session_state.get(f"{key}-files", [])
    files = st.file_uploader(label, accept_multiple_files=True, key=key, max_upload_size=LARGEST_UPLOAD_MB)
    if carried := st.session_state[f"{key}-carried"]:
        label = f"Remove {counted(len(carried), 'earlier upload')}"
        st.button(
            label, key=f"{key}-remove", on_click=carried.clear, type="tertiary", icon=":material/close:"
        )
    files = st.session_state[f"{key}-files"] = [*carried, *files]
    if len(files) > MOST_UPLOADS:
        raise InputError(
            f"That is over {MOST_UPLOADS} photos: remove some, or make a study on the Studies page."
        )
    known = st.session_state.get(f"{key}-read", {})
    read = {file.file_id: known[file.file_id] for file in files if file.file_id in known}
    st.session_state[f"{key}-read"] = read
    new = {file.file_id: file for file in files if file.file_id not in read}
    with progress_bar() as progress:
        sources = [
            PhotoFile(number, io.BytesIO(file.getvalue()), context=FileContext(file.name))
            for number, file in new.items()
        ]
        if sources:
            progress(0, "Reading photos")
        for results in read_photos(sources, progress=progress):
            for result in results:
                read[result.key] = result.problem or _uploads_of(new[result.key], result.views)

    uploads: list[Upload] = []
    for file in files:
        if isinstance(outcome := read[file.file_id], str):
            st.error(plain(f"{file.name} cannot be read: {outcome}."), icon=":material/broken_image:")
        else:
            taken = {upload.source for upload in uploads}
            names = (file.name, *(f"{file.name} ({number})" for number in range(2, len(files) + 1)))
            source = next(name for name in names if name not in taken)
            uploads += [replace(upload, source=source) for upload in outcome]
    return uploads


def _uploads_of(file: UploadedFile, views: list[View]) -> list[Upload]:
    images = views_of(open_photo(io.BytesIO(file.getvalue()), shortest_side=WORKING_SIZE))
    return [
        Upload(file.name, turn, file, image, view)
        for (turn, image), view in zip(images.items(), views, strict=True)
    ]


def offer_to_keep(upload: Upload) -> None:
    """A form that adds the photo, with its position, to one of the user's studies or to a new one."""
    own = [key for key, study in photo_studies().items() if not (study.is_demo or study.info.synthetic)]
    # A choice that has left the list comes back as if it had been typed, and must not start a new study.
    offered = st.session_state.get("studies-offered", [])
    st.session_state["studies-offered"] = own
    facts = upload.view.facts
    is_located = not np.isnan(facts["lat"])
    st.caption(
        ("The position comes from the photo." if is_located else "The photo has no GPS position: type it in.")
        + " A copy of the photo is kept in the study."
    )
    with st.form(f"keep-{upload.file.file_id}", border=False):
        with st.container(horizontal=True):
            lat = st.number_input(
                "Latitude", -90.0, 90.0, facts["lat"] if is_located else None, format="%.6f"
            )
            lon = st.number_input(
                "Longitude", -180.0, 180.0, facts["lon"] if is_located else None, format="%.6f"
            )
            target = st.selectbox(
                "Your study",
                own,
                index=None,
                key=f"keep-in-{upload.file.file_id}",
                accept_new_options=True,
                placeholder="Choose one, or type a new name",
            )
        if not st.form_submit_button("Add to the study", type="primary"):
            return
    if lat is None or lon is None or not target:
        raise InputError("Give a latitude, a longitude and a study, then try again.")
    if target in offered and target not in own:
        raise InputError(f"{target} has been renamed or deleted: choose a study again.")
    from streetsense.pipeline import add_photos, build_study

    with tempfile.TemporaryDirectory() as folder, progress_bar() as progress:
        path = Path(folder, "upload").with_suffix(Path(upload.file.name).suffix)
        path.write_bytes(upload.file.getvalue())
        listing = pd.DataFrame({"file": [upload.file.name], "path": [path], "lat": [lat], "lon": [lon]})
        if target in own:
            study = add_photos(
                load_study(target), listing, keep_copies=True, analyse=False, progress=progress
            )
        else:
            study = build_study(
                listing, checked_name(target), keep_copies=True, analyse=False, progress=progress
            )
    st.success(plain(f"Added to {study.name}."), icon=":material/check:")
    show_link("Open the map", map_address(study))
