"""Taking a study away: its tables, a copy for others, or a backup."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from streetsense.dashboard.forms.new_study import form_key
from streetsense.dashboard.shell.downloads import download_table, file_stem
from streetsense.dashboard.shell.frame import progress_bar
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.study.archives import Packing, plan_packing
from streetsense.study.export import study_table
from streetsense.study.store import Study
from streetsense.tasks.archiving import save_archive
from streetsense.vision.privacy.sharing import prepare_study

# A download is held in memory. Larger archives are written straight to disk.
_MOST_PHOTO_BYTES = 10**9
_PURPOSES = {
    "A copy for others": "Heads and number plates are blurred. Your notes, your prices, drafts that you "
    "edited and any plan with a budget in money are left out.",
    "A backup for me": "It holds your original photos, notes and prices, so keep it to yourself.",
}


def offer_exports(study: Study) -> None:
    with st.container(horizontal=True):
        download_table(partial(study_table, study), f"{study.name}_sites", label="Sites", as_stored=True)
        if study.has_photos:
            download_table(
                partial(study_table, study, "photos"),
                f"{study.name}_photos",
                label="Photos' scores",
                as_stored=True,
            )
    purposes = list(_PURPOSES)
    purpose = st.radio(
        "The whole study, as one zip that can be imported",
        purposes,
        captions=list(_PURPOSES.values()),
        key=form_key("archive-purpose"),
    )
    _offer_archive(study, backup=purpose != purposes[0])


def _offer_archive(study: Study, *, backup: bool) -> None:
    packing = _packing(study, backup)
    stem = file_stem(study.name) + ("_backup" if backup else "")
    if packing.lacking:
        st.caption(packing.lacking)
    if packing.size > _MOST_PHOTO_BYTES:
        content = partial(_archive, study, backup=backup, with_photos=False)
        _download("Download it without photos", content, f"{stem}_without_photos")
        st.warning(
            f"Its photos take {packing.size / 10**9:,.1f} GB, too much to download. Save it to a folder."
        )
        _offer_saving(study, stem, backup=backup)
    elif not packing.to_blur or _have_been_blurred(study, len(packing.to_blur)):
        content = partial(_archive, study, backup=backup, with_photos=True)
        _download("Download the backup" if backup else "Download the copy", content, stem)


def _have_been_blurred(study: Study, count: int) -> bool:
    """A download can show no progress, so the slow part has a button of its own."""
    if st.session_state.get("blurred-study") == study.key:
        return True
    place = st.empty()
    with place.container():
        pressed = st.button(f"Blur {counted(count, 'photo')} for the copy", icon=":material/blur_on:")
        st.caption("That takes about a second a photo. If you leave, it carries on from there next time.")
    if pressed:
        with progress_bar() as progress:
            prepare_study(study, progress=progress)
        st.session_state["blurred-study"] = study.key
        place.empty()
    return pressed


def _download(label: str, content: "partial[bytes]", stem: str) -> None:
    st.download_button(label, content, f"{stem}.zip", on_click="ignore", icon=":material/inventory_2:")


def _offer_saving(study: Study, stem: str, *, backup: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Folder on this computer", key=form_key("archive-folder"), width=400).strip()
        if not st.button("Save the whole study", type="primary"):
            return
    folder = Path(typed.strip("\"'")).expanduser()
    if not (typed and folder.is_dir()):
        raise InputError("There is no such folder. Check the path.")
    path = folder / f"{stem}.zip"
    if path.exists():
        raise InputError(f"{path} exists. Move it, or choose another folder.")
    try:
        with progress_bar() as progress:
            remark = save_archive(study, path, backup=backup, progress=progress)
    except OSError as error:
        raise InputError(f"{path} could not be saved ({error.strerror}). Choose another folder.") from error
    st.success(plain(f"Saved {path}. {remark}"))


@cached
def _packing(study: Study, backup: bool) -> Packing:
    return plan_packing(study, for_others=not backup)


def _archive(study: Study, *, backup: bool, with_photos: bool) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        save_archive(study, Path(folder, "study.zip"), backup=backup, with_photos=with_photos)
        return Path(folder, "study.zip").read_bytes()
