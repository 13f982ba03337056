"""Compare: two to four studies or districts, on one footing."""

import streamlit as st

import streetsense as ss
from streetsense.analysis.districts import study_places
from streetsense.comparing import MOST_SIDES
from streetsense.dashboard.panels import comparison_views as views
from streetsense.dashboard.shell.address import linked, linked_choice
from streetsense.dashboard.shell.downloads import credit, say_whose_view
from streetsense.dashboard.shell.frame import settings, show_method, start_page, toolbar
from streetsense.dashboard.shell.loaders import cached, load_study, study_names
from streetsense.dashboard.shell.pickers import FIRST_STUDY, PLACES, choose_scorer
from streetsense.dashboard.shell.remembering import load_ahead, remembered
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.perception.footing import differing_segmenters
from streetsense.study.store import Study

# A study's name cannot hold a slash, so this cannot be one.
NOTHING = "/"
# Each side's label, and its name in the page's address.
SIDES = (("Compare", "study"), ("With", "with"), ("And", "third"), ("And also", "fourth"))
VIEWS = {
    "maps": ("Maps", views.show_maps),
    "profiles": ("Every measure", views.show_profiles),
    "clustering": ("Clustering", views.show_clustering),
    "types": ("Street types", views.show_types),
    "drivers": ("Drivers", views.show_drivers),
}


@cached
def districts_with_sites(study: Study) -> list[str]:
    try:
        return study_places(study).with_sites
    except NotEnoughDataError:
        return []


def choose_parts(scorer: str) -> list[tuple[Study, str]]:
    names = study_names()
    if not names:
        raise NotEnoughDataError("There are no studies yet: make one on the Studies page.")
    parts: list[tuple[Study, str]] = []
    row = st.container(horizontal=True, vertical_alignment="bottom", key="sides")
    for number, (label, key) in enumerate(SIDES[:MOST_SIDES]):
        with row if number < 2 else settings():
            taken = [study.folder.name for study, _ in parts]
            unused = [
                name
                for name in (FIRST_STUDY, "boston", "new_york", *names)
                if name in names and name not in taken
            ]
            options = names if number < 2 else {NOTHING: "Nothing more"} | names
            name = linked_choice(
                label,
                options,
                key=key,
                default=unused[0] if unused and number < 2 else None,
                clears=PLACES if key == "study" else (f"{key}_district",),
                keeps=["with"],
            )
            district = NOTHING
            if name != NOTHING:
                study = load_study(name, scorer=scorer)
                if districts := districts_with_sites(load_study(name)):
                    choices = {NOTHING: "The whole study"} | dict(zip(districts, districts, strict=True))
                    district = linked_choice(f"{label}: district", choices, key=f"{key}_district")
                parts.append((study, "" if district == NOTHING else district))
    return parts


start_page("Compare")
with settings():
    scorer = choose_scorer()
parts = choose_parts(scorer)
studies = [study for study, _ in parts]
credit(*studies)
mix = bool(differing_segmenters(studies)) and linked(
    settings().checkbox,
    "Compare shares even though different segmenters measured them",
    key="mix",
    default=False,
)
found = remembered(
    "Putting the places on one scale",
    lambda progress: ss.compare(*parts, mix_segmenters=mix, progress=progress),
    [(study.key, name) for study, name in parts],
    mix,
)
comparison = found.details
say_whose_view(found.whose_view)
show_method("Ranges come from resampling blocks of neighbouring sites, and allow for outings.")
with toolbar():
    labels = {column: measure.label for column, measure in comparison.measures.items()}
    measure = comparison.measures[linked_choice("Measure", labels, key="measure", width=190)]
    titles = {name: title for name, (title, _) in VIEWS.items()}
    view = linked_choice("Show", titles, key="compared", width=170)
VIEWS[view][1](comparison, measure)
for note in comparison.notes:
    st.info(plain(note), icon=":material/info:")
if any(study.info.synthetic for study in studies):
    st.warning("A synthetic study describes no real place.", icon=":material/science:")
if any(study.is_demo for study in studies):
    st.caption(
        "The demo studies are small samples of photos. They show the tool, and do not rank the cities."
    )
load_ahead("esda", "sklearn.cluster", "xgboost")
