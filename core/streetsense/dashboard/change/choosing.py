"""Choosing two surveys, and the schemes to evaluate."""

from datetime import date
from functools import partial
from typing import Any

import geopandas as gpd
import streamlit as st

import streetsense as ss
from streetsense.api.changes import ChangeResult
from streetsense.dashboard.forms.roles import declare, show_questions
from streetsense.dashboard.forms.table_upload import kept_in_session, on_disk, reading_settings, upload_table
from streetsense.dashboard.shell.address import linked, linked_choice, share_with
from streetsense.dashboard.shell.downloads import credit, say_whose_view
from streetsense.dashboard.shell.frame import settings, show_method, start_study_page
from streetsense.dashboard.shell.lacking import stop_lacking
from streetsense.dashboard.shell.loaders import cached, load_alike, study_names
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.geo.revisits import WITHIN_METRES
from streetsense.perception.whose_view import whose_shared_view
from streetsense.planning.change.showing import METHOD
from streetsense.planning.change.surveys import Split, part_columns, visit_column, widest_gap
from streetsense.planning.change.treated import open_schemes, plan_baseline, plan_schemes, schemes_of
from streetsense.planning.saved import built_schemes
from streetsense.study.intake.declaring import read_roles
from streetsense.study.intake.layers import LayerFile
from streetsense.study.store import Study

_BY_DATE = "(date)"
_FILE = "(file)"
_PLACEBO = "(placebo)"
_WIDTH = 190


def start_change_page() -> tuple[ChangeResult, tuple[object, ...]]:
    """Begin either view, with its choice of surveys. Returns them compared, and a key that names them."""
    share_with(["change", "scheme_effects"], ["after", "by", "first", "second", "from", "within"])
    study = start_study_page("Change")
    show_method("\n\n".join(METHOD))
    with settings():
        within = linked(
            st.slider,
            "A revisit is within (m)",
            key="within",
            default=int(WITHIN_METRES),
            min_value=5,
            max_value=50,
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        others = {key: name for key, name in study_names().items() if key != study.folder.name}
        later = linked_choice("Second survey", {"": "In this study"} | others, key="after", width=_WIDTH)
        after = load_alike(later, study) if later else study
        split = Split() if later else _choose_split(study)
        of = choose_measure(study, among=after.measures, width=_WIDTH)
    if split is None:
        stop_lacking(
            f"{study.name} holds one survey. Choose a later study of the same streets as the second, or give "
            "its photos dates, or a column called visit."
        )
    credit(study, after)
    say_whose_view(whose_shared_view(study, after))
    key = (study.key, after.key, of, split, within)
    parting: dict[str, Any] = {"by": split.column, "parts": split.parts, "split_on": split.day}
    found = remembered(
        "Comparing the surveys",
        lambda progress: ss.change(study, after, of, **parting, within=within, progress=progress),
        key,
    )
    return found, key


def choose_schemes(found: ChangeResult, key: tuple[object, ...]) -> ChangeResult:
    """A saved plan's built schemes or a file's. A demo, which has neither, opens on placebos."""
    studies = (found.details.surveys.before.study, found.details.surveys.after.study)
    plans = {name: plain(f"Plan: {name}") for study in studies for name in built_schemes(study)["plan"]}
    sources = plans | {_FILE: "From a file", _PLACEBO: "Placebo schemes"}
    source = linked_choice(
        "Schemes",
        sources,
        key="schemes",
        default=_PLACEBO if studies[0].is_demo and not plans else None,
        widget=st.segmented_control,
        required=True,
        clears=["scheme"],
        label_visibility="collapsed",
    )
    if source == _PLACEBO:
        return remembered("Trying placebo schemes", lambda _: found.with_placebos(), key)
    schemes = _uploaded() if source == _FILE else plan_schemes(studies, source)
    baseline = None if source == _FILE else plan_baseline(studies, source)
    return remembered(
        "Comparing with untreated streets",
        lambda _: found.with_schemes(schemes, baseline),
        key,
        repr(baseline),
        schemes.to_wkb().to_csv(),
    )


def _uploaded() -> gpd.GeoDataFrame:
    files = upload_table("Lines or areas where works were built", key="scheme-file")
    options, placement = reading_settings(key="scheme-file")
    if not files:
        st.info(
            "Add a file of your schemes, with the dates on which they were built if you have them. "
            "Or save a plan under Plan, and mark its schemes as built.",
            icon=":material/info:",
        )
        st.stop()

    def read() -> LayerFile:
        with on_disk(files) as path:
            return open_schemes(path, placement=placement, options=options)

    source = repr(([file.file_id for file in files], options, placement))
    file = kept_in_session("schemes-read", source, read)
    roles_of = partial(read_roles, file.cells, "schemes", file=file.table.name)
    declared = declare(file.cells, roles_of, key=f"schemes-{hash(source)}")
    reading = roles_of(declared)
    show_questions(reading)
    if reading.questions:
        st.stop()
    schemes = schemes_of(file, reading, declared)
    st.caption(plain(" ".join(schemes.attrs["notes"])))
    return schemes


def _choose_split(study: Study) -> Split | None:
    columns, gap = _ways_to_part(study)
    ways = {column: column for column in columns} | ({_BY_DATE: "Date"} if gap else {})
    if not ways:
        return None
    # Any column of a few words could be offered, but only a visit's is likelier than the dates.
    usual = visit_column(study) or _BY_DATE
    way = linked_choice(
        "Told apart by", ways, key="by", default=usual, clears=["first", "second"], width=_WIDTH
    )
    if way == _BY_DATE and gap:
        limits = {
            "min_value": study.sites["date"].min().date(),
            "max_value": study.sites["date"].max().date(),
        }
        return Split(
            day=linked(st.date_input, "Second survey from", key="from", default=gap, width=_WIDTH, **limits)
        )
    values = {value: value for value in columns[way]}
    first = linked_choice("Before", values, key="first", width=120)
    rest = {value: value for value in values if value != first}
    return Split(way, (first, linked_choice("After", rest, key="second", default=[*rest][-1], width=120)))


@cached
def _ways_to_part(study: Study) -> tuple[dict[str, list[str]], date | None]:
    return part_columns(study), widest_gap(study)
