"""GWR and multiscale GWR can disagree on which effects vary. This says which of the two to go by."""

from collections.abc import Sequence
from dataclasses import dataclass

from streetsense.analysis.local_effects import Effects, local_effects, varying_words
from streetsense.analysis.multiscale import MOST_PREDICTORS, Multiscale, multiscale_effects
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

# By the usual rule, AICc tells two models apart only by more than this.
CLEAR_AICC_GAP = 3


@dataclass(frozen=True)
class SecondOpinion:
    """The effects to take as `varying`, given both models, and a `sentence` that says why, or ""."""

    varying: list[str]
    sentence: str
    disagrees: bool = False


def second_opinion(
    study: Study, shown: Effects, predictors: Sequence[str], *, seed: int = 0, progress: Progress = silent
) -> SecondOpinion:
    """What the other model makes of the same `predictors`. A multiscale one is slow, so it is only read."""
    outcome = shown.effects.outcome
    if isinstance(shown, Multiscale):
        return weigh(study, local_effects(study, outcome, predictors, seed=seed, progress=progress), shown)
    if multiscale_effects.is_stored(study, outcome, predictors, seed=seed):
        return weigh(study, shown, multiscale_effects(study, outcome, predictors, seed=seed))
    if not shown.varying or len(shown.effects.predictors) > MOST_PREDICTORS:
        return SecondOpinion(shown.varying, "")
    return SecondOpinion(
        shown.varying,
        "GWR gives every effect one bandwidth, which can make a steady effect seem to vary. Before you rely "
        "on this, fit the multiscale model: if the two disagree, both will say which to go by.",
    )


def weigh(study: Study, gwr: Effects, multiscale: Effects) -> SecondOpinion:
    """Trust the model that fits clearly better. If neither does, trust only what both find."""
    if gwr.varying == multiscale.varying:
        return SecondOpinion(gwr.varying, "GWR and multiscale GWR agree on which effects vary.")
    single, several = (model.models["aicc"].iloc[-1] for model in (gwr, multiscale))
    if several < single - CLEAR_AICC_GAP:
        varying = multiscale.varying
        advice = f"Go by multiscale GWR, which fits better (AICc {several:,.0f} against {single:,.0f})."
    elif single < several - CLEAR_AICC_GAP:
        varying = gwr.varying
        advice = f"Go by GWR, which fits better (AICc {single:,.0f} against {several:,.0f})."
    else:
        varying = [column for column in gwr.varying if column in multiscale.varying]
        advice = "They fit about equally well, so take an effect to vary only if both find that it does."
    claims = f"GWR finds that {_claim(study, gwr)}, but multiscale GWR that {_claim(study, multiscale)}."
    return SecondOpinion(varying, f"{claims} {advice}", disagrees=True)


def _claim(study: Study, model: Effects) -> str:
    labels = [study.describe(column).label for column in model.varying]
    return f"the {varying_words(labels)}" if labels else "no effect clearly varies"
