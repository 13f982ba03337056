"""The second step: opening the poll, and getting its link to residents' phones."""

from urllib.parse import urlsplit

import streamlit as st

from streetsense.dashboard.forms.poll_photos import review_photos
from streetsense.dashboard.residents.poster import poster_html, qr_png
from streetsense.dashboard.residents.reach import Invitation, Reach, invitation, likely_sites, refusal_of
from streetsense.dashboard.shell.access import is_served_as
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.downloads import file_stem
from streetsense.dashboard.shell.frame import explaining_errors, show_finding
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.text import plain
from streetsense.perception.votes.asking import LONGEST_TEXT, WORDS, checked_texts, question_of, words_of
from streetsense.perception.votes.polls import Poll

_STEPS: dict[Reach, str] = {
    "this computer": """Pass this computer round, or let phones in:
1. **In one room:** start StreetSense again for your network, with the first command of the manual's Hosting
   page (`docs/hosting.md`). Come back here, and the link will work on this Wi-Fi.
2. **Across town:** ask your IT service for a web address that leads to this computer. The same page tells
   them how. Enter it below.""",
    "this network": """Phones on this network can open it:
1. Have residents join the same Wi-Fi as this computer. Guest networks often keep devices apart.
2. Scan the code with your own phone. If nothing opens, allow StreetSense in this computer's firewall.
3. Keep this computer awake, with StreetSense running. Print the poster on the day: the link can change.""",
    "anywhere": """1. Scan the code with your own phone, with its Wi-Fi off.
2. Send the link, or print the poster.
3. Keep StreetSense running until you close the poll.""",
}


def show_state(poll: Poll) -> None:
    """Whether residents can vote, with the button that changes it."""
    is_open = poll.settings()["is_open"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_open:
            st.success("The poll is open: whoever has the link can vote.", icon=":material/lock_open:")
        else:
            st.warning("The poll is closed: residents cannot vote.", icon=":material/lock:")
        label, kind = ("Close the poll", "secondary") if is_open else ("Open the poll", "primary")
        if st.button(label, key=f"open-{poll.identity}-{is_open}", type=kind):  # type: ignore[arg-type]
            poll.update_settings(is_open=not is_open)
            st.rerun()


def invite(poll: Poll) -> None:
    settings = poll.settings()
    question = question_of(settings, settings["dimensions"][0])
    show_finding(f"“{question}”")
    show_state(poll)
    listening = st.get_option("server.address") or "0.0.0.0"
    sites = likely_sites(
        st.context.url or "http://localhost",
        listening=listening,
        allowed=st.get_option("server.allowedHosts") or ["*"],
    )
    invited = invitation(settings.get("site") or sites[0], poll.name)
    refusal = refusal_of(
        invited.link,
        is_accepted=is_served_as(urlsplit(invited.link).hostname or ""),
        listening=listening,
        port=st.get_option("server.port"),
    )
    left, right = st.columns([1, 3], gap="medium")
    with left:
        _offer_code(poll, invited, question, can_be_followed=invited.reach != "this computer" and not refusal)
    with right:
        st.code(invited.link, language=None, wrap_lines=True)
        if invited.reach == "this computer":
            st.markdown("**This link works only on this computer: no phone can open it yet.**")
        if refusal:
            st.error(plain(refusal), icon=":material/block:")
        else:
            st.markdown(_STEPS[invited.reach])
        _offer_address(poll, [invitation(site, poll.name).link for site in sites[1:-1]])
        st.caption("Whoever can open the link can also look at every study here, but cannot change any.")
    if not settings.get("is_blurred"):
        st.caption("This poll's photos are blurred as each is first shown, so the first ballots are slow.")
    elif poll.sample.image_at is None:
        st.caption("These photos are only linked, so raters' phones need the internet. Check that they load.")
    with st.expander("Translate the ballot and the poster"):
        _offer_words(poll)
    with st.expander("Look through the photos", key="poll-photos", on_change="rerun") as photos:
        if photos.open:
            review_photos(poll)


def _offer_code(poll: Poll, invited: Invitation, question: str, *, can_be_followed: bool) -> None:
    if can_be_followed:  # A code that no phone can follow would only get printed.
        code = qr_png(invited.link)
        stem = file_stem(poll.name)
        poster = poster_html(
            invited.link, question=question, invitation=words_of(poll.settings())["invitation"]
        )
        st.image(code, width=210)
        with st.container(horizontal=True):
            st.download_button(
                "Poster to print", poster, f"{stem}_poster.html", "text/html", on_click="ignore"
            )
            st.download_button("QR code", code, f"{stem}_qr.png", "image/png", on_click="ignore")
    else:
        st.info("The QR code and the poster appear here once phones can reach the link.")
    show_link("Vote on this computer", address_of("rate", poll=poll.name))


def _offer_address(poll: Poll, others: list[str]) -> None:
    with (
        st.form(f"site-{poll.name}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        site = st.text_input(
            "The address at which residents reach StreetSense",
            poll.settings().get("site", ""),
            max_chars=300,
            placeholder="https://maps.example.org",
            help="This computer also has: " + ", ".join(f"`{link}`" for link in others) if others else None,
        ).strip()
        is_given = st.form_submit_button("Use this address")
    if is_given:
        with explaining_errors():
            poll.update_settings(site=site and invitation(site, poll.name).link.rpartition("/rate?")[0])
            st.rerun()


def _offer_words(poll: Poll) -> None:
    settings = poll.settings()
    with st.form(f"words-{poll.name}", border=False):
        is_answered = not poll.answers().empty
        questions = {
            dimension: st.text_input(
                f"The question on {dimension}",
                question_of(settings, dimension),
                LONGEST_TEXT,
                disabled=is_answered,
                help="It cannot change once someone has answered it.",
            )
            for dimension in settings["dimensions"]
        }
        columns = st.columns(3)
        own = settings.get("words", {})
        words = {
            key: columns[3 * number // len(WORDS)].text_input(usual, own.get(key, ""), LONGEST_TEXT)
            for number, (key, usual) in enumerate(WORDS.items())
        }
        if st.form_submit_button("Save the words"):
            asked = {} if is_answered else {"questions": checked_texts(questions)}
            poll.update_settings(words=checked_texts(words), **asked)
            st.rerun()
