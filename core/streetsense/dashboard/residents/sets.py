"""Rating sets by hand: from a file or any group of raters, for a whole study, or against one another."""

from pathlib import Path

import streamlit as st

from streetsense.dashboard.forms.answer_files import (
    choose_vote_options,
    refuse_unclear_genders,
    tell_of,
    uploaded_answers,
    waive_genders,
)
from streetsense.dashboard.forms.poll_tools import choose_poll, choose_study_with_photos
from streetsense.dashboard.forms.removal import offer_deleting_set
from streetsense.dashboard.residents.viewing import choose_dimension, show_gap
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, linked_choice
from streetsense.dashboard.shell.frame import explaining_errors, progress_bar, say_if_demo
from streetsense.dashboard.shell.links import map_address, show_link
from streetsense.dashboard.shell.loaders import BY_SET
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import counted
from streetsense.perception.anchors import AnchorSet, anchors_path, list_anchors, load_anchors
from streetsense.perception.credit import whose_scores
from streetsense.perception.scoring import TRAINABLE, scorers_of
from streetsense.perception.views import LONGEST_SURVEY_NAME, make_views
from streetsense.perception.votes.answers import describe_group, groups_in, of_group
from streetsense.perception.votes.polls import list_polls
from streetsense.perception.votes.ranking import METHODS
from streetsense.perception.votes.turnout import named_raters
from streetsense.system.folders import checked_name
from streetsense.system.jobs import start_job
from streetsense.tasks.studies import job_target

MAKE = "streetsense.tasks.anchors:anchors_from_poll"
RESCORE = "streetsense.tasks.anchors:rescore"
_OWNERS_TASKS = {
    "file": "From a file",
    "make": "From a poll",
    "rescore": "Rescore a study",
    "delete": "Delete",
}


def show_sets() -> None:
    sets = {}
    for name in list_anchors():
        with explaining_errors():
            sets[name] = load_anchors(name)
    st.caption("A rating set says whose judgement the scores follow: the world's, residents' or a model's.")
    with st.expander(f"All {counted(len(sets), 'set')}"):
        rows = [
            {
                "Set": plain(name),
                "Whose judgement": plain(" ".join([a.description, *a.about.get("questions", {}).values()])),
                "Rates": ", ".join(a.rated),
                "Photos": f"{len(a.embeddings):,}",
            }
            for name, a in sets.items()
        ]
        st.table(rows, border="horizontal")
    tasks = (_OWNERS_TASKS if is_owner() else {}) | {"groups": "Compare two sets"}
    task = linked_choice("Task", tasks, key="task", widget=st.segmented_control, required=True)
    {
        "file": _from_file,
        "make": _from_poll,
        "rescore": lambda: _rescore(sets),
        "delete": offer_deleting_set,
        "groups": lambda: _compare(sets),
    }[task]()


def _from_file() -> None:
    wait_for_libraries()
    from streetsense.perception.votes.samples import answers_on_folder, answers_on_study, photo_names_in

    study = choose_study_with_photos(label="The photos that it names are in", width=260)
    label = (
        "Votes (columns left, right, winner) or ratings (file, and a column such as safe). With rater and "
        "gender columns, you also get women's view."
    )
    with uploaded_answers(label, key="from-file") as path:
        with st.container(horizontal=True):
            name = st.text_input("Name of the survey", max_chars=LONGEST_SURVEY_NAME).strip()
            typed = st.text_input("Or the photos are in this folder").strip().strip('"')
        folder = Path(typed).expanduser() if typed else None
        options = choose_vote_options(
            path, photo_names_in(folder) if folder else study.photo_facts["file"].tolist()
        )
        is_waived = waive_genders(options)
        if not st.button("Read the file", type="primary"):
            return
        if path is None or not name or name in list_polls():
            raise InputError("Choose a file, and give the survey a name that no poll has.")
        checked_name(name)
        with progress_bar() as progress:
            if folder:
                sample, imported = answers_on_folder(path, folder, options, progress=progress)
            else:
                sample, imported = answers_on_study(path, study, options)
            refuse_unclear_genders(imported, is_waived=is_waived)
            tell_of(imported)
            views = make_views(name, sample, imported.answers, progress=progress)
    st.success(plain(f"Saved: {views['everyone'].description}"))
    show_link("See the map", address_of("residents", resume=False, step="see", poll=name))


def _from_poll() -> None:
    if not list_polls():
        raise NotEnoughDataError("There is no poll yet: make one in the first step.")
    with st.container(horizontal=True):
        poll = choose_poll()
        answers = poll.answers()
        groups = [
            {},
            *({column: [value]} for column, values in groups_in(answers).items() for value in values),
        ]
        group = st.selectbox(
            "Whose answers", groups, format_func=lambda g: describe_group(g).capitalize() or "Everyone"
        )
        name = st.text_input("Name of the new set", max_chars=60, placeholder="Residents").strip()
    chosen = of_group(answers, group).dropna(subset="value")
    st.caption(f"{counted(len(chosen), 'answer')} by {counted(named_raters(chosen), 'named rater')}.")
    with st.expander("Expert settings"):
        method = st.radio("Rank votes by", METHODS, format_func=lambda key: METHODS[key], horizontal=True)
        adapt = st.checkbox(
            "Start from the default set", True, help="Far more accurate when answers are few."
        )
        train = st.multiselect(
            "Also train", TRAINABLE, format_func=lambda key: TRAINABLE[key].label, placeholder="No networks"
        )
        overwrite = st.checkbox("Replace a set of the same name")
    if st.button("Make the set", type="primary", disabled=chosen.empty):
        if not name:
            raise InputError("Give the new set a name.")
        if anchors_path(checked_name(name)).exists() and not overwrite:
            raise InputError(
                f"There is a set called {name}: choose another name, or replace it in Expert settings."
            )
        options = {"method": method, "adapt": adapt, "group": group, "train": train, "overwrite": overwrite}
        start_job(MAKE, title=f"Making {name}", arguments={"poll": poll.name, "out": name, **options})
        st.rerun()


def _rescore(sets: dict[str, AnchorSet]) -> None:
    with st.container(horizontal=True):
        study = choose_study_with_photos()
        names = {name: name for name in sets}
        anchors = sets[linked_choice("Rating set", names, key="set", default=list(sets)[-1])]
        scorer = linked_choice("Scorer", scorers_of(anchors), key="scorer")
    borrowed = ", ".join(dimension for dimension in anchors.dimensions if dimension not in anchors.rated)
    st.caption(
        plain(whose_scores(study.info) or f"{study.name} follows the worldwide default.")
        + " Rescoring changes its stored scores, and can be undone at any time."
        + (f" The chosen set has no answers on {borrowed}: those come from the default." if borrowed else "")
    )
    say_if_demo(study)
    for caution in anchors.cautions:
        st.warning(plain(caution))
    with st.container(horizontal=True):
        if st.button("Rescore the study", type="primary"):
            arguments = {**job_target(study), "anchors": anchors.name, "scorer": scorer}
            start_job(RESCORE, title=f"Rescoring {study.name} with {anchors.name}", arguments=arguments)
            st.rerun()
        show_link("Only look at it on the map", map_address(study, scores=BY_SET + anchors.name))


def _compare(sets: dict[str, AnchorSet]) -> None:
    own = {name: name for name, anchors in sets.items() if "influence" in anchors.fitted["kernel"]}
    if len(own) < 2:
        raise NotEnoughDataError(
            "Make sets from two groups of raters, such as young and old, to map where they see streets "
            "differently."
        )
    with st.container(horizontal=True):
        study = choose_study_with_photos()
        first = sets[linked_choice("First group", own, key="first")]
        second = sets[linked_choice("Second group", {n: n for n in own if n != first.name}, key="second")]
        dimension = choose_dimension(first, second)
    show_gap(study, first, second, dimension, names=(first.name, second.name))
