"""Residents: ask a question, invite people, count their votes, and see the city as they do."""

import streamlit as st

from streetsense.dashboard.forms.poll_tools import choose_poll, show_jobs
from streetsense.dashboard.forms.removal import offer_deleting_poll
from streetsense.dashboard.residents.asking import NEW_POLL, ask
from streetsense.dashboard.residents.counting import count
from streetsense.dashboard.residents.inviting import invite
from streetsense.dashboard.residents.sets import MAKE, RESCORE, show_sets
from streetsense.dashboard.residents.viewing import see
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, linked_choice
from streetsense.dashboard.shell.frame import SIGNING_IN, start_page, toolbar
from streetsense.dashboard.shell.links import show_link
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.perception.views import list_surveys
from streetsense.perception.votes.polls import list_polls, open_polls
from streetsense.system.jobs import list_jobs

OWNERS_STEPS = {"ask": "1\\. Ask", "invite": "2\\. Invite", "count": "3\\. Count", "see": "4\\. See and plan"}


def is_being_drawn(poll: str) -> bool:
    return any(job.arguments["name"] == poll for job in list_jobs(NEW_POLL) if job.state != "done")


def stop_if_owners_step() -> None:
    """A link to the organiser's tools must not look broken to an organiser who has become a visitor."""
    is_owners_step = st.query_params.get("step") in OWNERS_STEPS.keys() - {"see"}
    if is_owners_step and not is_owner():
        st.info(
            f"This step is for the dashboard's owner, and you are a visitor. {SIGNING_IN}",
            icon=":material/lock:",
        )
        show_link("See results as a visitor", address_of("residents", resume=False, step="see"))
        st.stop()


def stop_unless_chosen(names: list[str]) -> None:
    """A poll that is still being drawn, or is gone, must not be mistaken for another."""
    wanted = st.query_params.get("poll")
    if wanted and wanted not in names:
        if not is_owner() and wanted in list_polls():
            st.info("This poll's results have not been mapped yet. Its organiser can do that.")
        elif not (is_owner() and is_being_drawn(wanted)):
            st.warning(
                "The poll in this link is not here. It may have been deleted.", icon=":material/link_off:"
            )
            show_link("Go on without it", address_of("residents", resume=False, step=step))
        st.stop()
    if not names:
        raise NotEnoughDataError(
            "There is no poll yet: make one in the first step."
            if is_owner()
            else "No results have been mapped yet. The owner of this dashboard can ask residents."
        )


start_page("Residents")
stop_if_owners_step()
steps = (OWNERS_STEPS if is_owner() else {"see": "Results"}) | {"sets": "Files and rating sets"}
with st.container(horizontal=True, vertical_alignment="center"):
    step = linked_choice(
        "Step",
        steps,
        key="step",
        widget=st.segmented_control,
        required=True,
        label_visibility="collapsed",
    )
    if not is_owner() and open_polls():
        show_link("Vote", address_of("rate", resume=False))
show_jobs(*{"ask": [NEW_POLL], "invite": [NEW_POLL], "sets": [MAKE, RESCORE]}.get(step, []))
if step == "ask":
    ask()
elif step == "sets":
    show_sets()
elif step == "see":
    surveys = list(dict.fromkeys([*(list_polls() if is_owner() else []), *list_surveys()]))
    stop_unless_chosen(surveys)
    with toolbar():
        survey = linked_choice("Poll", {name: name for name in surveys}, key="poll", clears=["on"], width=220)
    see(survey)
else:
    stop_unless_chosen(list_polls())
    try:
        with toolbar():
            poll = choose_poll(width=220)
    except InputError:  # A damaged poll can still be deleted.
        offer_deleting_poll()
        raise
    (invite if step == "invite" else count)(poll)
    following = "count" if step == "invite" else "see"
    words = "Next: count the votes" if step == "invite" else "Next: see the map"
    show_link(words, address_of("residents", step=following, poll=poll.name))
