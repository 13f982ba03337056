"""Two uploads side by side, as a before and after or else as two places."""

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.appraisal import shot_of
from streetsense.dashboard.panels.gallery import figure, image_tile, show_figures
from streetsense.dashboard.panels.uploads import Upload
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.measures import CATALOGUE
from streetsense.perception.before_after import Evidence, PhotoChange, Shot
from streetsense.study.store import Study

_REASONS: dict[Evidence, str] = {
    "said": "You say that these show one place.",
    "records": "Their cameras recorded the same spot and direction.",
    "pictures": "The same details are found in both pictures.",
}


def shots_of(uploads: list[Upload], table: pd.DataFrame) -> list[Shot]:
    """One for each file. `table` has a row for each of `uploads`."""
    return [
        shot_of(
            str(name),
            views,
            [uploads[row].view for row in views.index],
            [uploads[row].image for row in views.index],
        )
        for name, views in table.groupby(pd.Series([upload.source for upload in uploads]), sort=False)
    ]


def show_before_and_after(shots: list[Shot], study: Study) -> None:
    by_name = {shot.name: shot for shot in shots}
    chosen = []
    *pictures, verdict = st.columns([1, 1, 1.6], gap="medium")
    for number, (column, label) in enumerate(zip(pictures, ("First", "Second"), strict=True)):
        with column:
            chosen.append(by_name[st.selectbox(label, list(by_name), number)])
            show_figures([figure(image_tile(image)) for image in chosen[-1].images], columns=1)
    before, after = chosen
    with verdict, explaining_errors():
        key = "one-place-" + "-".join(sorted((before.name, after.name)))
        is_one_place = bool(st.session_state.get(key))
        change = ss.compare_photos(before, after, like=study, is_one_place=is_one_place).details
        if change.evidence:
            st.markdown(f"**Before and after.** {_REASONS[change.evidence]}")
        else:
            st.markdown(
                "**A comparison of two places.** Nothing shows that these are one place, seen facing one "
                "way, so their differences are not changes."
            )
        if change.evidence in (None, "said"):
            st.checkbox("They are one place, or one is a redesign of the other", key=key)
        if change.evidence:
            _show_change(change)
        else:
            _show_differences(change)


def _show_change(change: PhotoChange) -> None:
    _show_scores(change, "to", ("up {:.1f}", "down {:.1f}"), "no detectable change")
    st.caption("A change counts only if it is larger than unchanged streets show on another day and camera.")
    findings = [f"{label} (new)" for label in change.appeared] + [f"{label} (gone)" for label in change.gone]
    st.markdown(f"**Findings**: {', '.join(findings) or 'none clearly came or went'}.")
    _show_shares(change, "to")


def _show_differences(change: PhotoChange) -> None:
    gaps = ("the second is {:.1f} higher", "the first is {:.1f} higher")
    _show_scores(change, "and", gaps, "no clear difference")
    st.caption("A difference counts only if it is larger than one street shows on another day and camera.")
    findings = [f"{label} (only in the first)" for label in change.gone]
    findings += [f"{label} (only in the second)" for label in change.appeared]
    st.markdown(f"**Findings**: {', '.join(findings) or 'none clearly differs'}.")
    _show_shares(change, "and")


def _show_scores(change: PhotoChange, link: str, rise_and_fall: tuple[str, str], unclear: str) -> None:
    rise, fall = rise_and_fall
    lines = []
    for dimension, row in change.scores.iterrows():
        if row["detectable"]:
            verdict = f"**{(rise if row['change'] > 0 else fall).format(abs(row['change']))}**"
        else:
            verdict = f"{unclear} (under {row['high'] - row['change']:.1f})"
        label = CATALOGUE[str(dimension)].label
        lines.append(f"**{label}**: {row['before']:.1f} {link} {row['after']:.1f}, {verdict}")
    st.markdown("  \n".join(lines))


def _show_shares(change: PhotoChange, link: str) -> None:
    shares = [
        f"{CATALOGUE[str(column)].label} {row['before']:.0%} {link} {row['after']:.0%}"
        for column, row in change.shares.iterrows()
    ]
    st.markdown(f"**Share of the view**: {', '.join(shares) or 'much the same'}.")
    st.caption("Shares are as measured: traffic and framing move them too.")
