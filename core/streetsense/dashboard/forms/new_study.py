"""The four ways to a new study: uploaded photos, a folder, a table, or an area to collect."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from streetsense.dashboard.forms.roles import declare_streets
from streetsense.dashboard.forms.survey_preview import Checked, preview_source, preview_uploads
from streetsense.dashboard.forms.table_upload import (
    kept_in_session,
    main_file,
    on_disk,
    preview_places,
    reading_settings,
    upload_table,
)
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.frame import progress_bar
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.measures import CATALOGUE
from streetsense.study.archives import is_archive, read_archive
from streetsense.study.importing import Import, column_preview, plan_import, save_import
from streetsense.study.intake.mapping import are_numbered, likely_classes
from streetsense.study.intake.roles import Declaration
from streetsense.study.locations import list_studies
from streetsense.study.partial import holds_partial
from streetsense.study.store import Study
from streetsense.study.tables import ReadOptions, Table, load_table
from streetsense.system.folders import checked_name
from streetsense.system.jobs import Work, list_jobs, start_job
from streetsense.tasks.studies import (
    build_task,
    collect_task,
    follow_up,
    job_target,
    job_title,
    keep_uploads,
    new_upload_folder,
    prepare_analyses,
)

_OWN = "Your own measure"
_MEASURES = {measure.label: column for column, measure in CATALOGUE.items()}
_CLASSES = {None: "Your own measures", "ade20k": "ADE20K classes", "cityscapes": "Cityscapes classes"}
_SEASONS = {None: "Any", "spring": "Spring", "summer": "Summer", "autumn": "Autumn", "winter": "Winter"}


def form_key(name: str) -> str:
    """A widget's key that changes once a form has been acted on, which empties the form."""
    return f"{name}-{st.session_state.get('forms-sent', 0)}"


def finish(message: str, *, showing: Study | None = None) -> None:
    """Empty the forms, and draw the page again with `message` and, if given, this study in view."""
    st.session_state["forms-sent"] = st.session_state.get("forms-sent", 0) + 1
    st.session_state["studies-news"] = message
    if showing:
        link(study=showing.folder.name, view=None)
    st.rerun()


def from_uploads(*, adding_to: Study | None = None) -> None:
    files = st.file_uploader(
        "Photos, or a zip of them; video and GPX tracks",
        accept_multiple_files=True,
        key=form_key("added-photos" if adding_to else "new-photos"),
    )
    st.caption(
        "Photos or video without GPS of their own need the GPX track that was recorded with them; for "
        "photos, a table with file, lat and lon will do. The study keeps each photo, and a frame every 10 m."
    )
    checked = preview_uploads(files, key=form_key("uploads-clock"))
    fetch_streets = adding_to is None and _wants_streets()
    if name := _confirmed_name(adding_to, is_ready=bool(files) and checked.is_ready, key="uploads"):
        folder = new_upload_folder()
        keep_uploads(files, folder)
        _start_build(name, adding_to, uploads=str(folder), fetch_streets=fetch_streets, **checked.arguments)


def from_folder(*, adding_to: Study | None = None) -> None:
    typed = st.text_input(
        "Folder, video or manifest on this computer",
        live=True,
        key=form_key("added-folder" if adding_to else "new-folder"),
    )
    st.caption(
        "Best for many photos or long videos. They stay where they are, and inner folders are read too."
    )
    # "Copy as path" in Windows adds the quotation marks.
    source = Path(os.path.expanduser(typed.strip().strip("\"'"))).absolute()  # noqa: PTH111 (it never fails)
    is_there = bool(typed.strip()) and os.path.exists(source)  # noqa: PTH110
    checked = preview_source(source, key=form_key("folder-clock")) if is_there else Checked()
    fetch_streets = adding_to is None and _wants_streets()
    if name := _confirmed_name(adding_to, is_ready=bool(typed.strip()) and checked.is_ready, key="folder"):
        if not is_there:
            raise InputError(f"There is no folder or file {source}. Check the path.")
        _start_build(name, adding_to, source=str(source), fetch_streets=fetch_streets, **checked.arguments)


def from_table() -> None:
    files = upload_table("A table with a row for each place, or a study's archive", key=form_key("new-table"))
    options, placement = reading_settings(key=form_key("new"))
    if not files:
        st.session_state.pop("new-table", None)
        st.session_state.pop("new-plan", None)
        st.caption(
            "The table needs coordinates. Each column of numbers becomes a measure to map and analyse."
        )
        return
    source = ([file.file_id for file in files], options)
    table = kept_in_session("new-table", source, lambda: _table_unless_archive(files, options))
    if table is None:
        st.success("This is a whole study's archive.", icon=":material/inventory_2:")
        if name := _confirmed_name(None, is_ready=True, key="archive", action="Import"):
            with on_disk(files) as path, progress_bar() as progress:
                study = read_archive(path, name, progress=progress)
            prepare_analyses(study)
            finish(f"Imported {study.name}.", showing=study)
        return
    classes = _choose_classes(table.frame.select_dtypes("number"))
    inputs = (source, placement, classes)
    plan = kept_in_session(
        "new-plan", inputs, lambda: plan_import(table, placement=placement, classes=classes)
    )
    corrections = _review(plan, key=form_key(f"mapping-{hash(repr(inputs))}"))
    fetch_streets = _wants_streets()
    if name := _confirmed_name(None, is_ready=True, key="table", action="Import"):
        with st.spinner("Saving the study"):
            if corrections:
                plan = plan_import(table, placement=placement, classes=classes, corrections=corrections)
            study = save_import(plan, name)
        follow_up(study, fetch_streets=fetch_streets)
        finish(f"Imported {study.name}: {counted(len(study.sites), 'site')}.", showing=study)


def from_area() -> None:
    from streetsense.imagery.providers.collecting import PROVIDERS
    from streetsense.tasks.gathering import Request, key_for, parse_box

    kinds = {"boundary": "A boundary", "streets": "Street lines", "box": "A box of coordinates"}
    kind = st.radio("Where", kinds, format_func=kinds.__getitem__, horizontal=True)
    box = ""
    files = []
    if kind == "box":
        box = st.text_input(
            "West, south, east, north", placeholder="2.34, 48.85, 2.36, 48.86", live=True, key=form_key("box")
        )
    else:
        files = upload_table("The map layer", key=form_key(kind))
    with st.container(horizontal=True):
        provider = st.selectbox(
            "Photos from", PROVIDERS, format_func=lambda key: PROVIDERS[key].label, width=200
        )
        source = PROVIDERS[provider]
        # Live, because a password box that is left with the Tab key never sends its text otherwise.
        key = ""
        if source.key_variable:
            hint = f"It is never stored. Leave this empty if {source.key_variable} is set."
            key = st.text_input(
                f"Your {source.label} key",
                type="password",
                live=True,
                key=form_key(provider),
                help=hint,
                width=260,
            )
        when: dict[str, Any] = {}
        if source.has_dates:
            when["season"] = st.selectbox("Season", _SEASONS, format_func=_SEASONS.__getitem__, width=140)
            for field, label in (("since", "Taken from"), ("until", "Taken until")):
                day = st.date_input(label, None, min_value="2000-01-01", max_value="today", width=150)
                when[field] = day and day.isoformat()
    with st.expander("Expert settings"), st.container(horizontal=True):
        spacing = st.number_input("Metres between points", 5, 5000, 40, 5, width=210)
        crs = st.text_input("Coordinate system (CRS)", placeholder="if the file does not say", width=210)
    declared = declare_streets(files, crs.strip() or None) if kind == "streets" and files else Declaration()
    services = source.label if kind == "streets" else f"OpenStreetMap, for its streets, and to {source.label}"
    st.caption(
        f"The best photo is taken every {spacing} m along streets, without motorways. "
        f"The area is sent to {services}."
    )
    if name := _confirmed_name(
        None, is_ready=bool(declared and (box or files)), key="area", action="Collect and build"
    ):
        key_for(provider, key)
        folder = new_upload_folder()
        where: dict[str, Any] = (
            {"box": parse_box(box)} if box else {kind: str(main_file(keep_uploads(files, folder)))}
        )
        where["street_roles"] = asdict(declared or Declaration())
        request = Request(**where, **when, provider=provider, spacing_metres=spacing, crs=crs.strip() or None)
        arguments = {"study": name, "request": asdict(request), "uploads": str(folder)}
        _start(collect_task, arguments, {"key": key} if key else {})


def _table_unless_archive(files: list[Any], options: ReadOptions) -> Table | None:
    with on_disk(files) as path:
        return None if is_archive(path) else load_table(path, options)


def _choose_classes(numbers: pd.DataFrame) -> str | None:
    if not are_numbered(numbers):
        return None
    likely = likely_classes(numbers)
    classes = st.selectbox(
        "The numbered columns are", _CLASSES, list(_CLASSES).index(likely), _CLASSES.__getitem__, width=260
    )
    if likely and classes == likely:
        st.caption("Read so, they describe ordinary streets. If they are something else, say so here.")
    return classes


def _review(plan: Import, *, key: str) -> dict[str, str | None]:
    """Show what the table would become, and return the user's changes to the mapping."""
    st.markdown(
        f"**{plain(plan.source)}** gives {counted(len(plan.sites), 'site')}. {plain(plan.whereabouts)}"
    )
    preview_places(plan.sites)
    st.caption("In the wrong place? Change the coordinate settings above.")
    if plan.notes:
        st.info("\n".join(f"- {plain(line)}" for line in plan.notes))
    preview = column_preview(plan.values)
    if preview.empty:
        st.warning("The table has no column of numbers, so there will be nothing to map until you join some.")
        return {}
    st.caption(
        "Every column keeps its name. One that stands for a StreetSense measure is also drawn on its "
        "scale. Double-click a cell under “Read as” to correct it; percentages are converted. "
        "For ratings, also give their scale, such as 1-7."
    )
    suggested = pd.Series(
        [CATALOGUE[name].label if name in CATALOGUE else _OWN for name in preview["measure"]]
    )
    edited = st.data_editor(
        preview.assign(measure=suggested, scale=""),
        key=key,
        hide_index=True,
        height=min(318, 38 + 35 * len(preview)),
        disabled=["column", "lowest", "highest", "empty"],
        column_config={
            "column": "Your column",
            "lowest": "Lowest",
            "highest": "Highest",
            "empty": "Empty cells",
            "measure": st.column_config.SelectboxColumn("Read as", options=[_OWN, *_MEASURES], required=True),
            "scale": st.column_config.TextColumn("Its scale", help="Its two ends, such as 1-7"),
        },
    )
    scales = edited["scale"].fillna("").str.strip()
    changed = edited.assign(scale=scales)[(edited["measure"] != suggested) | (scales != "")]
    return {
        column: _MEASURES[label] + (f":{scale}" if scale else "") if label in _MEASURES else None
        for column, label, scale in changed[["column", "measure", "scale"]].to_numpy()
    }


def _wants_streets() -> bool:
    is_ticked = st.checkbox("Also get the streets from OpenStreetMap", key=form_key("fetch-streets"))
    st.caption(
        "Real streets give places their names and lengths. This sends the study's outline to OpenStreetMap's "
        "server, and no photo or value. If that fails, the study is kept without them."
    )
    return is_ticked


def _confirmed_name(
    adding_to: Study | None, *, is_ready: bool, key: str, action: str = "Build"
) -> str | None:
    """The name box and the button. Returns the study's name once the button is pressed."""
    if adding_to is not None:
        pressed = st.button("Add the photos", type="primary", disabled=not is_ready, key=f"add-{key}")
        return adding_to.folder.name if pressed else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the study", key=form_key("new-name"), width=300).strip()
        if not st.button(action, type="primary", disabled=not is_ready, key=f"start-{key}"):
            return None
    check_new_name(name)
    return name


def check_new_name(name: str) -> None:
    if not name:
        raise InputError("Give the study a name first.")
    under_way = [
        job.arguments.get("study", "")
        for job in list_jobs(build_task, collect_task)
        if job.state == "running"
    ]
    # A build of the same photos carries on with a partial study, and any other is refused then.
    whole = [key for key, folder in list_studies().items() if key != name or not holds_partial(folder)]
    if checked_name(name).casefold() in {taken.casefold() for taken in (*whole, *under_way)}:
        raise InputError(f"There is a study called {name} already. Choose another name.")


def _start_build(name: str, adding_to: Study | None, **source: Any) -> None:
    target = job_target(adding_to) if adding_to else {"study": name}
    _start(build_task, {**target, "add": adding_to is not None, **source}, {})


def _start(work: Work, arguments: dict[str, Any], secrets: dict[str, str]) -> None:
    start_job(work, title=job_title(arguments), arguments=arguments, secrets=secrets)
    finish("Started. You can use other pages or close this tab meanwhile.")
