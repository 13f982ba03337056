"""A table as a download, in each format that a spreadsheet or a GIS opens."""

import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias
from urllib.parse import urlencode

import pandas as pd
import streamlit as st

from streetsense.dashboard.shell.address import Address, shown_settings
from streetsense.dashboard.shell.text import plain
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import whose_view
from streetsense.study.partial import split_note, with_note
from streetsense.study.store import Study

_CHOICES = {
    ".csv": "CSV, for a spreadsheet",
    ".gpkg": "GeoPackage, for a GIS",
    ".geojson": "GeoJSON, for the web",
    ".parquet": "GeoParquet, for large data",
}

Source: TypeAlias = pd.DataFrame | Callable[[], pd.DataFrame]
OnClick: TypeAlias = Callable[[], None] | Literal["ignore"]


def download_table(
    table: Source,
    name: str,
    *,
    key: str | None = None,
    label: str = "Download",
    placed: bool = True,
    small: bool = False,
    as_stored: bool = False,
    on_click: OnClick = "ignore",
) -> None:
    """A button that offers the table in each format. Rows are placed by `lat` and `lon`, or by geometry.

    The view's settings go in the file's name and in a column, so call it after the widgets.
    Whose view it is goes in another.
    A table that no setting shapes, and that may be brought back in, goes `as_stored`.
    Nothing is written until a format is clicked, so pass a function if the table itself takes time to make.
    That function runs in another thread, and must not call Streamlit; `placed` says if its rows are places.
    """
    is_placed = placed if callable(table) else {"lat", "lon"} <= set(table) or "geometry" in table
    choices = _CHOICES if is_placed else {".csv": _CHOICES[".csv"], ".parquet": "Parquet, for large data"}
    view, note = split_note(page_view())
    recorded = {} if as_stored else _record(shown_settings(), view)
    with st.popover(label, icon=":material/download:", type="tertiary" if small else "secondary"):
        for suffix, words in choices.items():
            st.download_button(
                words,
                partial(_contents, table, suffix, recorded, note),
                (file_stem if as_stored else download_name)(name) + suffix,
                key=f"download-{key or name}{suffix}",
                on_click=on_click,
                type="tertiary",
            )


def file_stem(name: str) -> str:
    """A name that is safe in a header and on any disk."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:80] or "streetsense"


def download_name(name: str) -> str:
    """A file's stem: the study, `name`, the settings that were changed, and a code for all the settings."""
    settings = shown_settings()
    if not settings:
        return file_stem(name)
    changed = [key for key in settings if key in st.query_params and key not in ("study", "measure")]
    parts = [*settings.get("study", ()), *settings.get("measure", ()), name]
    parts += ["-".join([key, *settings[key]]) for key in changed]
    # Long names are cut, and must still differ.
    return f"{file_stem('_'.join(parts))}_{zlib.crc32(repr(sorted(settings.items())).encode()) % 16**4:04x}"


def credit(*studies: Study) -> None:
    """Name the studies that this page shows. `start_study_page` does it.

    Whose view they are goes at the page's head, and with their credits on its saved pictures.
    """
    remarks = dict.fromkeys(remark for study in studies for remark in rater_remarks(study.info))
    say_whose_view(whose_view(*studies), *remarks)
    texts = dict.fromkeys(study.info.credits for study in studies)
    st.session_state["page-credits"] = " ".join([*texts, "Made with StreetSense."]).strip()


def say_whose_view(line: str, *remarks: str) -> None:
    """Head the page with this line, in place of any earlier one, as a saved plan's own view must."""
    line, note = split_note(line)
    note = note or split_note(page_view())[1]
    st.session_state["page-view"] = f"{line} {note}".strip()
    # In the same line, since a box of its own would push a map's legend off the screen.
    warning = f":orange-background[:material/hourglass_top: **{plain(note)}**] " if note else ""
    st.session_state["page-view-slot"].caption(warning + plain(" ".join([line, *remarks])))


def page_view() -> str:
    """Whose view the page shows, to stand first on a saved picture; "" if it shows no scores."""
    return str(st.session_state.get("page-view", ""))


def page_credits() -> str:
    return str(st.session_state.get("page-credits") or "Made with StreetSense.")


def _record(settings: Address, view: str) -> dict[str, str]:
    columns = {"streetsense_settings": urlencode(settings, doseq=True), "whose_view": view}
    return {name: text for name, text in columns.items() if text}


def _contents(table: Source, suffix: str, recorded: dict[str, str], note: str) -> bytes:
    from streetsense.study.export import table_bytes

    frame = table() if callable(table) else table
    return table_bytes(with_note(frame.assign(**recorded), note), suffix)
