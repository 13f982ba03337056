"""Everything that the model assumes before it sees a study, each with its reason.

Variances have log-normal priors. They are weak: they decide only what the photos cannot, as where no street
was seen twice. `docs/street-model.md` has the equations.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class LogNormal:
    """A prior on a variance: its median, and the standard deviation of its logarithm."""

    median: float
    spread: float


# Streets' effects, as shares of the variance of all the values. Five such effects share about half of it.
STREET = LogNormal(0.1, 1.5)
# The cautious fit expects streets to be alike, so it gives the outings whatever variance could be theirs.
STREET_IF_CAUTIOUS = LogNormal(0.003, 2.0)
VIEWING_SPREAD_IF_CAUTIOUS = 2.5

# Effects of the viewing, as multiples of the variance between one pass's frames, the briefest first.
VIEWING = {
    # A bus ahead, or a cloud. What the likeness of successive frames implies is added to these two medians.
    "pass": LogNormal(0.03, 1.0),
    "spell": LogNormal(0.03, 1.0),
    # The next two are usually absent, so the photos must show them.
    "drift": LogNormal(0.05, 1.5),
    "twilight": LogNormal(0.1, 1.5),
    # Recordings of one day may be one camera's, or several that nobody named.
    "recording": LogNormal(0.35, 1.0),
    # On London's revisits, this is 0.5 to 0.7.
    "outing": LogNormal(0.7, 0.6),
    # Two makes of camera may differ as much as two days do.
    "camera": LogNormal(0.7, 1.0),
    # The same for cameras that nobody named. Real differences between parts of town can stand in for this
    # effect, so its prior is firmer, or it would shrink to nothing.
    "presumed camera": LogNormal(0.7, 0.6),
}
# The cautious fit widens the priors of these effects. It leaves the brief ones alone: they last no longer
# than a street, so they could explain any street away, and one outing could never find a bad one.
FREED_IF_CAUTIOUS = ("drift", "twilight", "recording", "outing", "camera")
BRIEF_EFFECTS = ("pass", "spell")

# The frames' own noise is nearly always known from the data. Its prior is most of the variance, and counts
# for this many frames.
FRAME = LogNormal(0.7, 0.7)
PRIOR_FRAMES = 2
# The city's own level is left to the data: its prior is this many times the variance of the values.
LEVEL_VARIANCE = 10.0

# A spot is left to its own photos in the same way.
SPOT = LogNormal(LEVEL_VARIANCE, 0.01)

# Where outings or cameras are unknown, their variance is taken to be at most this multiple of the frames'.
UNKNOWN_OUTING = 0.85
# Unnamed outings that overlap this much are presumed to share a camera. Those that only meet at the edges of
# their parts of town overlap less.
LEAST_OVERLAP = 0.05
# A presumed camera that took more than this share of the passes cannot be told from the city's level.
NEARLY_ALL_PASSES = 0.9
# The variance between places ignores this share at each end, so a smaller bad district does not inflate it.
EXCEPTIONAL_SHARE = 0.15

# Light drifts over about this far or this long, whichever comes first. A bad street is shorter than that.
DRIFT_METRES = 2000.0
DRIFT_MINUTES = 20.0
# Even a short outing may fade from start to end, in this many straight pieces.
FEWEST_DRIFT_PIECES = 3
# Outings start at dawn or end at dusk, and the light then changes over about these shares of them.
TWILIGHT_SHARES = (1 / 2, 1 / 5)
# A bus ahead or a cloud lasts for a few blocks.
SPELL_METRES = 300.0
# A quarter is about a third of the study across.
QUARTERS_ACROSS = 3
# In a small study it is still a few blocks across, so that it cannot stand in for single streets.
SMALLEST_QUARTER_METRES = 300.0
# Streets this near each other tend to be alike.
NEIGHBOURHOOD_METRES = 500.0

# A street this many standard errors from what the others predict is as likely as not an exception to them.
EXCEPTION_ERRORS = 3.3

# Works that went where the first survey looked worst rebound by chance, and works sited in other ways do not.
# The photos cannot tell which it was. This is the prior probability that the survey chose them, and it is
# high because that is what a survey is for.
SITED_BY_SURVEY = 0.8
# Prior standard deviations of the slopes of the change on the first survey. The slope on a block's own score
# is left to the data, and those on its wider surroundings are expected to be small.
BLOCK_SLOPE = 3.0
WIDER_SLOPE = 0.3
# Real revisits have heavy tails, so ranges of change use Student's t with at most these degrees of freedom.
CHANGE_DEGREES_OF_FREEDOM = 20
# Where schemes were seen on outings of their own, the prior of the outings counts as this many more of them.
PRIOR_OUTINGS = 2
