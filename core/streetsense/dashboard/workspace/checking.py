"""Putting a place on the Map into the plan, or keeping it out of every plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st
from numpy.typing import NDArray

import streetsense as ss
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.inspection.choices import segment_choices
from streetsense.inspection.records import CHOICE, Choice, read_records, records_stamp
from streetsense.network.spots import rows_of_places
from streetsense.study.store import Study


@dataclass(frozen=True)
class _Planned:
    """A stored plan, and for each segment the number of its scheme there, or 0."""

    name: str
    is_adopted: bool
    scheme: NDArray[np.intp]


def offer_planning(study: Study, rows: NDArray[np.intp], label: str = "Add to the plan") -> None:
    """Where these segments stand in the plans, and the owner's buttons that change it.

    They join the latest plan if that is a draft. Otherwise they are pinned, for the next proposal.
    Any among them that were excluded stay so.
    """
    network = network_of(study)
    if not len(rows) or not network.segments["walkable"].iloc[rows].all():
        return
    choices = _choices(study, records_stamp(study))
    is_excluded = choices[rows] == "excluded"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if is_excluded.all():
            st.markdown(":material/block: Excluded from plans.", width="content")
            _offer("Let it back in", _choosing(study, rows, "open"))
        elif is_owner():
            _offer_places_in_plans(study, rows[~is_excluded], label)


def _offer_places_in_plans(study: Study, rows: NDArray[np.intp], label: str) -> None:
    choices = _choices(study, records_stamp(study))[rows]
    plans = _plans(study, records_stamp(study))
    draft = plans[0] if plans and not plans[0].is_adopted else None
    holder = next((plan for plan in plans if plan.scheme[rows].all()), None)
    if holder:
        rank = int(holder.scheme[rows[0]])
        show_link("In the plan", address_of("plan", resume=False, plan=holder.name, scheme=rank))
        st.caption(plain(f"Scheme {rank} of {holder.name}"))
        if holder is plans[0]:
            return
    if draft:
        add = partial(_add_scheme, study, draft.name, _ids(study, rows[draft.scheme[rows] == 0]))
        label = plain(f"Add to {draft.name}") if holder else label
        _offer(label, add, is_main=True, meaning=f"As a new scheme of {draft.name}.")
    elif (choices == "pinned").all():
        proposal = address_of("plan", plan="", step=None, scheme=None, segment=_ids(study, rows)[0])
        show_link("In the plan", proposal)
        _offer("Take it out", _choosing(study, rows, "open"))
    else:
        _offer(label, _choosing(study, rows, "pinned"), is_main=True, meaning="Every new plan will have it.")
    if len(rows) == 1 and choices[0] == "open":
        _offer("Exclude", _choosing(study, rows, "excluded"), meaning="No plan will propose it.")


def _ids(study: Study, rows: NDArray[np.intp]) -> list[str]:
    return list(network_of(study).segments["segment"].iloc[rows])


def _choosing(study: Study, rows: NDArray[np.intp], choice: Choice) -> Callable[[], None]:
    return lambda: ss.set_choice(study, _ids(study, rows), choice)


def _add_scheme(study: Study, name: str, segments: list[str]) -> None:
    ss.open_draft(study, name).add_scheme(segments)


def _offer(label: str, action: Callable[[], None], *, is_main: bool = False, meaning: str = "") -> None:
    if is_owner() and st.button(
        label, type="primary" if is_main else "tertiary", help=plain(meaning) or None
    ):
        wait_for_libraries()
        with explaining_errors():
            action()
            st.rerun()


@cached
def _choices(study: Study, stamp: object) -> NDArray[np.str_]:
    """Whether each segment is pinned, excluded or open."""
    choices: NDArray[np.str_] = segment_choices(study, network_of(study))[CHOICE].to_numpy(str)
    return choices


@cached
def _plans(study: Study, stamp: object) -> list[_Planned]:
    """The stored plans, the latest first."""
    network = network_of(study)
    plans = []
    for name in reversed(read_records(study).plans):
        wait_for_libraries()
        plan = ss.saved_plan(study, name).details
        scheme = np.zeros(len(network.segments), np.intp)
        for rank, rows in zip(
            plan.schemes["rank"], rows_of_places(study, network, plan.schemes), strict=True
        ):
            scheme[rows] = rank
        plans.append(_Planned(name, bool(plan.adopted), scheme))
    return plans
