"""Works and prices: the catalogue that turns findings into works, to edit here or in a spreadsheet."""

from functools import partial

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.dashboard.forms.table_upload import on_disk
from streetsense.dashboard.plan.marks import carry_out
from streetsense.dashboard.plan.pricing import edit_works, priceable
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.downloads import download_name
from streetsense.dashboard.shell.frame import explaining_errors, show_finding, start_study_page
from streetsense.dashboard.shell.links import show_places
from streetsense.planning.exporting import workbook
from streetsense.planning.works import currency_of, work_links
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions

MARKS = {"": "As the file shows", ".": "Point (1.5)", ",": "Comma (1,5)"}


def show_catalogue(study: Study, works: pd.DataFrame) -> None:
    prices = priceable(works).drop_duplicates("work")["unit_cost"]
    in_currency = f" in {sign}" if (sign := currency_of(works)) else ""
    show_finding(
        f"{prices.count()} of {len(prices)} works have a price{in_currency}. In a plan made in money, a "
        "street that needs a work without one is left out, and the plan says so."
    )
    edit_works(study, works)
    name, sheet = download_name("works") + ".xlsx", partial(workbook, {"Works": works})
    st.download_button("Download to edit", sheet, name, icon=":material/download:", on_click="ignore")


def show_works(study: Study) -> None:
    """For a visitor, since prices and their sources are private."""
    works = priceable(ss.works_catalogue(study))
    show_finding(f"A plan chooses among {works['work'].nunique()} works. Only the owner sees their prices.")
    answers = works["finding"].replace(work_links(study))
    table = pd.DataFrame({"Work": works["work"], "Answers": answers, "What it means": works["description"]})
    show_places(table, [""] * len(table), height=620)


def offer_upload(study: Study) -> None:
    with st.form("upload-works", clear_on_submit=True):
        label = "A catalogue that you edited, or a table of `work` and `unit_cost`"
        file = st.file_uploader(label, ["xlsx", "csv", "tsv", "txt"])
        mark = st.selectbox("Decimal mark", list(MARKS), format_func=MARKS.__getitem__, width=200)
        if st.form_submit_button("Use this file") and file:
            with on_disk([file]) as path:
                options = ReadOptions(decimal=mark or None)
                carry_out(lambda: ss.set_works(study, path, options=options))
    with st.popover("Start afresh"):
        st.caption("Your prices and your own works go for good.")
        if st.button("Go back to the standard catalogue"):
            carry_out(lambda: ss.set_works(study, None))


study = start_study_page("Plan")
if is_owner():
    with explaining_errors():
        show_catalogue(study, ss.works_catalogue(study))
    offer_upload(study)
else:
    show_works(study)
