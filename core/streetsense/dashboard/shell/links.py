"""Links between views, and from any place to the map: in text, tables, galleries and plots."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qs

import pandas as pd
import streamlit as st

from streetsense.dashboard.shell.address import address_of, current_page
from streetsense.dashboard.shell.events import sent_event
from streetsense.study.store import Study

MOST_ROWS = 500
_SCRIPT = files(__package__).joinpath("page.js").read_text("utf-8")


def map_address(
    study: Study | str,
    *,
    site: object = None,
    segment: object = None,
    district: object = None,
    **values: object,
) -> str:
    """The map of a study, open on a site's id, a segment's id or a district's name."""
    name = study if isinstance(study, str) else study.folder.name
    place = {"site": site, "segment": segment, "district": district}
    return address_of("map", resume=False, study=name, **place, **values)


def point_links(study: Study, kind: Literal["site", "segment", "district"] = "site") -> dict[str, str]:
    """The `meta` of a Plotly trace whose points open on the map. `customdata` ends in each one's id."""
    return {"opens": f"{map_address(study)}&{kind}="}


def open_site(study: Study) -> Callable[[Any], None]:
    """The `on_click` of a small map of sites, which opens the clicked one on the main map."""
    return lambda rows: go_to(map_address(study, site=study.sites["site"].iloc[rows[0]]))


def anchor(text: object, address: str) -> str:
    """HTML for a link."""
    return f'<a href="{escape(address)}">{escape(str(text))}</a>'


def show_link(text: str, address: str) -> None:
    """A link that looks like a button. `address` comes from `address_of` or `map_address`."""
    st.html(f'<span class="ss-link">{anchor(text, address)}</span>', width="content")


def show_places(
    table: pd.DataFrame,
    addresses: Sequence[str],
    *,
    formats: Mapping[str, str] | None = None,
    height: int = 420,
) -> None:
    """A table whose first column links each row to its address. `formats` are like `{"Safe": "{:.1f}"}`.

    It shows as many rows as there are addresses, up to `MOST_ROWS`.
    """
    shown = table.head(min(len(addresses), MOST_ROWS))
    kinds = [' class="ss-number"' if pd.api.types.is_numeric_dtype(kind) else "" for kind in shown.dtypes]
    patterns = [(formats or {}).get(name, "{}") for name in shown.columns]
    rows = []
    for address, values in zip(addresses, shown.itertuples(index=False), strict=False):
        texts = [
            "" if pd.isna(value) else how.format(value) for how, value in zip(patterns, values, strict=True)
        ]
        cells = [anchor(texts[0], address) if address else escape(texts[0]), *map(escape, texts[1:])]
        rows.append("".join(f"<td{kind}>{cell}</td>" for kind, cell in zip(kinds, cells, strict=True)))
    head = "".join(f"<th{kind}>{escape(str(name))}</th>" for kind, name in zip(kinds, shown, strict=True))
    st.html(
        f'<div class="ss-table" style="max-height:{height}px"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table></div>"
    )
    if len(table) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(table):,}. The download has them all.")


def go_to(address: str) -> None:
    """Open an address, from a callback: a click on a plot, a map or a button."""
    st.session_state["page-next"] = address


def follow_links(views: Mapping[str, Path]) -> None:
    """Have links to these views, and `go_to`, change the view without loading the page again."""

    def opened() -> None:
        link = sent_event("page-script", "open")
        if not link or link["page"] not in views:
            return
        st.session_state["page-heard"] = link["number"]
        query = parse_qs(link["query"], keep_blank_values=True)
        if link["page"] == current_page():
            st.query_params.from_dict(query)
        else:
            st.switch_page(views[link["page"]], query_params=query)

    address = st.session_state.pop("page-next", None)
    heard = st.session_state.get("page-heard")
    run = {"run": secrets.token_hex(4), "page": current_page(), "heard": heard, "address": address}
    script = st.components.v2.component("streetsense_page", js=_SCRIPT, isolate_styles=False)
    script(data=run, key="page-script", on_open_change=opened)
    if address:
        st.stop()
