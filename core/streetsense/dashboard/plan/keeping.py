"""Saving a plan with its study, and taking it away as a layer, a workbook or a report."""

from functools import partial

import streamlit as st

import streetsense as ss
from streetsense.api.planning import PlanResult
from streetsense.dashboard.panels.report_downloads import offer_document
from streetsense.dashboard.plan.marks import carry_out
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.downloads import download_name, download_table
from streetsense.planning.exporting import plan_layer, plan_workbook
from streetsense.planning.plans import Plan
from streetsense.report.document import Document
from streetsense.report.linked_photos import are_only_linked
from streetsense.study.partial import is_partial
from streetsense.study.store import Study


def offer_report(study: Study, plan: Plan) -> None:
    """The report's downloads."""

    def report(fetch_photos: bool) -> Document:
        from streetsense.report.brief import plan_report

        return plan_report(study, plan, fetch_photos=fetch_photos)

    offer_document(report, "report", has_linked_photos=are_only_linked(study, plan.schemes["photo"]))


def offer_tables(plan: Plan) -> None:
    """The schemes for a GIS, and the whole programme for a spreadsheet."""
    name = download_name("plan") + ".xlsx"
    st.download_button(
        "Spreadsheet", partial(plan_workbook, plan), name, icon=":material/table:", on_click="ignore"
    )
    download_table(partial(plan_layer, plan), "plan", label="Map layer")


def offer_to_save(plan: PlanResult) -> None:
    """Keep the working plan by name, and open it."""
    if is_partial(plan.study.info):
        why = "A plan can be saved once the build has read every photo."
        st.button("Save as", icon=":material/save:", disabled=True, help=why)
        return
    with st.popover("Save as", icon=":material/save:"), st.form("save-plan", border=False, width=300):
        name = st.text_input("Name of the plan", max_chars=60).strip()
        overwrite = st.checkbox("Replace a plan of that name")

        def save() -> None:
            plan.save(name, overwrite=overwrite)
            link(plan=name)

        if st.form_submit_button("Save the plan", type="primary"):
            carry_out(save)


def offer_to_remove(study: Study, name: str) -> None:
    """Forget a saved plan, after a second click."""

    def remove() -> None:
        ss.remove_plan(study, name)
        link(plan=None, segment=None)

    with st.popover("Remove", icon=":material/delete:"):
        st.caption("The plan goes for good, with the dates on which its schemes were built.")
        if st.button("Remove the plan", type="primary"):
            carry_out(remove)
