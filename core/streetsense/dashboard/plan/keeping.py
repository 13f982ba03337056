"""Adopting a plan, and taking it away as a paper, a spreadsheet or a map layer."""

from datetime import date
from itertools import count

import streamlit as st

import streetsense as ss
from streetsense.api.drafting import Draft
from streetsense.dashboard.forms.table_upload import on_disk
from streetsense.dashboard.panels.report_downloads import offer_formats
from streetsense.dashboard.plan.desk import Desk, forget_draft_begun
from streetsense.dashboard.plan.entries import closing, fold
from streetsense.dashboard.plan.loose_ends import show_loose_ends
from streetsense.dashboard.plan.overview import show_sums
from streetsense.dashboard.plan.photos import offer_printed_photos
from streetsense.dashboard.plan.plan_maps import is_nameless
from streetsense.dashboard.plan.writing import offer_to_write
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, link
from streetsense.dashboard.shell.downloads import download_table, file_stem
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.refreshing import show_refreshing
from streetsense.dashboard.shell.text import plain
from streetsense.measures.amounts import day
from streetsense.planning.exporting import plan_layer, plan_workbook
from streetsense.report.document import Document
from streetsense.report.linked_photos import are_only_linked
from streetsense.report.maps.tiles import may_use_basemap

_READ = "plan-spreadsheet-read"
_WARNINGS = "plan-paper-warnings"
_LOOK_EVERY_S = 2


def show_keeping(desk: Desk) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        if desk.can_edit:
            offer_to_write(desk)
        else:
            _say_adopted(desk)
            show_sums(desk.plan)
    with right:
        if desk.can_edit:
            _offer_to_adopt(desk)
        _offer_paper(desk)
        _offer_tables(desk)
        if desk.name and is_owner():
            _offer_to_copy_or_remove(desk)


def _stem(desk: Desk) -> str:
    return file_stem(f"{desk.study.folder.name} {desk.name or 'proposal'}")


def _offer_to_adopt(desk: Desk) -> None:
    ranks = desk.plan.schemes["rank"].tolist()
    has_gaps = ranks != list(range(1, len(ranks) + 1))

    def adopt(draft: Draft) -> None:
        if has_gaps and st.session_state["renumber"]:
            draft.renumber()
        draft.adopt(on=st.session_state["adopted-on"])
        link(scheme=None, pane=None)

    st.subheader("Adopt the plan", anchor=False)
    show_loose_ends(desk)
    with fold("Adopt", key="adopt", icon=":material/gavel:", type="primary", disabled=not ranks):
        st.markdown(
            "An adopted plan cannot be changed, and nor can your words for its paper. Its schemes keep their "
            "numbers for good. You can still mark them as built, and copy the plan into a new draft."
        )
        st.date_input("Adopted on", max_value="today", key="adopted-on", width=150)
        if has_gaps:
            st.checkbox(f"Number the schemes from 1 to {len(ranks)} first", value=True, key="renumber")
        desk.button("Yes, adopt it", adopt, type="primary")


def _say_adopted(desk: Desk) -> None:
    plan = desk.plan
    if not plan.adopted:
        return
    by = f" Its author is {plan.author}." if plan.author else ""
    st.subheader(plain(desk.name), anchor=False)
    st.markdown(plain(f"It was adopted on {day(date.fromisoformat(plan.adopted))}.{by}"))
    if is_owner():
        each = anchor("Each scheme", address_of("plan", step="scheme"))
        change = anchor("Change", address_of("scheme_effects"))
        st.html(
            f'<div class="ss-table">As works finish, mark them as built under {each}. Once those streets '
            f"have been photographed again, {change} measures what the works did.</div>"
        )


def _offer_paper(desk: Desk) -> None:
    study, plan = desk.study, desk.plan
    st.subheader("The paper for the committee", anchor=False)
    if not plan.adopted:
        st.caption("You can print it now, for the committee to adopt. Until then it is marked as a draft.")
    _warn_of_bare_maps(desk)
    may_fetch_tiles = is_owner() and may_use_basemap()
    basemap = may_fetch_tiles and st.checkbox(
        "Draw a street map behind its maps",
        help="It is fetched from OpenFreeMap as you print, so it needs the internet.",
    )
    annex = st.checkbox(
        "Add the statistical annex", help="Clusters, drivers and street types, for specialists."
    )

    latest, on_click = desk.to_download()
    # The download's thread cannot write on the page, so it leaves its warning here.
    warnings: list[str] = st.session_state.setdefault(_WARNINGS, [])

    def paper(fetch_photos: bool) -> Document:
        from streetsense.report.brief import plan_report

        warnings.clear()
        return plan_report(
            study, latest(), annex=annex, fetch_photos=fetch_photos, basemap=basemap, notify=warnings.append
        )

    has_linked_photos = are_only_linked(study, plan.schemes["photo"])
    offer_formats(paper, _stem(desk), has_linked_photos=has_linked_photos, on_click=on_click)
    if basemap:
        show_refreshing(lambda: _show_warnings(warnings), every_s=_LOOK_EVERY_S, key=_WARNINGS)
    else:
        warnings.clear()
    if desk.can_edit and study.has_photos:
        offer_printed_photos(desk)


def _show_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        st.warning(plain(warning))


def _warn_of_bare_maps(desk: Desk) -> None:
    if not is_owner() or not is_nameless(desk.study):
        return
    add = anchor("Add streets", address_of("studies", resume=False))
    box = " Or tick the box below for a street map." if may_use_basemap() else ""
    st.html(
        '<div class="ss-table"><strong>The paper\'s maps will have no street names,</strong> as this study '
        f"has no named streets. {add} from OpenStreetMap or a file before you print. Your plan is kept."
        f"{box}</div>"
    )


def _offer_tables(desk: Desk) -> None:
    """The schemes for a GIS, and the whole plan for a spreadsheet, from which a draft can come back."""
    st.subheader("For a spreadsheet or a GIS", anchor=False)
    latest, on_click = desk.to_download()
    with st.container(horizontal=True):
        name = f"{_stem(desk)}.xlsx"
        st.download_button(
            "Spreadsheet", lambda: plan_workbook(latest()), name, icon=":material/table:", on_click=on_click
        )
        if desk.can_edit:
            _offer_to_read_back(desk)
        download_table(lambda: plan_layer(latest()), "plan", label="Map layer", on_click=on_click)
    if (changes := st.session_state.pop(_READ, None)) is not None:
        st.success("\n".join(["The spreadsheet was read.", *(f"- {plain(change)}" for change in changes)]))


def _offer_to_read_back(desk: Desk) -> None:
    def read(draft: Draft) -> None:
        with on_disk([file] if file else []) as path:
            st.session_state[_READ] = draft.read_spreadsheet(path)

    with fold("Read it back", key="read-back", icon=":material/upload:"):
        file = st.file_uploader("This plan's spreadsheet, with your changes", ["xlsx"])
        st.caption("If anything in it cannot be read, the draft stays as it is. Undo takes it all back.")
        desk.button("Use this file", read, type="primary", disabled=not file)


def _offer_to_copy_or_remove(desk: Desk) -> None:
    study, name = desk.study, desk.name

    def copy() -> None:
        taken = ss.saved_plans(study)
        new_name = next(new for number in count(2) if (new := f"{name[:50]} ({number})") not in taken)
        ss.copy_plan(study, name, new_name)
        link(plan=new_name, step="overview")

    def remove() -> None:
        ss.remove_plan(study, name)
        forget_draft_begun()
        link(plan=None, step=None, scheme=None, segment=None)

    st.subheader("This plan", anchor=False)
    with st.container(horizontal=True):
        st.button("Copy into a new draft", icon=":material/content_copy:", on_click=closing(copy))
        with fold("Remove", key="remove-plan", icon=":material/delete:"):
            st.caption("The plan goes for good, with all that was typed into it and its built dates.")
            st.button("Remove the plan", type="primary", on_click=closing(remove))
