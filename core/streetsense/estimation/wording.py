"""Verdicts in words, the same on every page and in every report."""

from streetsense.estimation import verdicts
from streetsense.measures import Measure, incidents

UNKNOWN_OUTINGS_NOTE = (
    "The study does not say which photos were taken together, so ranges are widened for light and camera. "
    "Dates, or a sequence column, would narrow them."
)
UNNAMED_CAMERAS_NOTE = (
    "The study does not say which camera took which photos, so each part of town may have had its own. "
    "Verdicts allow for the usual difference between cameras, but cannot rule out a larger one."
)
ONE_OUTING_NOTE = (
    "Nearly every street was seen on one outing only. Only a second outing can rule out light and camera."
)
_EVIDENCE = {
    # They may have shared a camera, so this claims nothing about that.
    verdicts.REPEATED: "Two or more outings agree, so one day's light cannot explain it.",
    verdicts.ONE_OUTING: "Only one outing shows it, so light or camera may play a part: photograph it again.",
    verdicts.UNKNOWN_OUTINGS: "The outings are not known, so light or camera may play a part.",
}


def standing_words(measure: Measure, than: str = "typical") -> dict[str, str]:
    """Each standing in a few words. A measure with no good end is only lower or higher."""
    worse, better = ("worse", "better") if measure.good else ("lower", "higher")
    return {
        verdicts.WORSE: f"Clearly {worse} than {than}",
        verdicts.LIKELY_WORSE: f"Probably {worse}, not proven",
        verdicts.UNCLEAR: "No clear difference",
        verdicts.LIKELY_BETTER: f"Probably {better}, not proven",
        verdicts.BETTER: f"Clearly {better} than {than}",
        verdicts.NO_DATA: "No data",
    }


def verdict_words(measure: Measure, than: str = "typical") -> dict[str, str]:
    """The same for a legend or a filter, where "unclear" holds the likely standings too."""
    words = standing_words(measure, than) | {verdicts.UNCLEAR: "No proven difference"}
    return {key: words[key] for key in (verdicts.WORSE, verdicts.UNCLEAR, verdicts.BETTER, verdicts.NO_DATA)}


def verdict_sentence(standing: str, evidence: str, measure: Measure) -> str:
    """A place's standing, and whether one day's light is ruled out."""
    worse, better = ("worse", "better") if measure.good else ("lower", "higher")
    side = worse if standing in (verdicts.WORSE, verdicts.LIKELY_WORSE) else better
    if measure.group == incidents.GROUP:  # Records owe nothing to light or camera.
        return f"{standing_words(measure)[standing]}, going by what was recorded."
    if standing in (verdicts.WORSE, verdicts.BETTER):
        return f"It is clearly {side} than the typical street. {_EVIDENCE[evidence]}"
    if standing in (verdicts.LIKELY_WORSE, verdicts.LIKELY_BETTER):
        advice = "More photos would settle it." if evidence == verdicts.REPEATED else _EVIDENCE[evidence]
        return f"It is probably {side} than the typical street, but that is not proven. {advice}"
    if standing == verdicts.NO_DATA:
        return "Nothing has been seen here."
    return "It does not clearly differ from the typical street, whose value lies within its range."
