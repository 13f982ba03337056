"""The checklist of a street audit: what each item is called, when a photo shows it, how far to trust it."""

from dataclasses import dataclass
from typing import Literal

# Columns of every scored photo, even those that have not earned a place among the findings.
ALWAYS_SCORED = ("blank_wall", "narrow_passage", "underpass", "building_works", "shopfronts", "motor_road")
# To be shown, an item must be right this often on photos from sources that it was not fitted on.
LEAST_PRECISION = 0.8
FEWEST_TESTED = 30
# Flagged photos in an item's retest, which decides nothing but is told beside its test.
RETESTED = 42
UNCHECKED = "It has not passed a check in this study."
# Far below the item's threshold: sending a planner to a motorway is worse than passing over one street.
MOTOR_ROAD_DOUBT = 0.25
# Qualities of a whole street. Every other problem, and all that a planner teaches, can be a short spot.
ALONG_THE_STREET = ("wide_road", "heavy_traffic", "parked_cars", "no_greenery", "no_footway")
# Many good streets have these too, so they give way to a finding that sets the place apart.
COMMONPLACE = tuple(finding for finding in ALONG_THE_STREET if finding != "no_footway")
# Gone, most likely, between the day of the photo and the day of the works. A planner may name others.
TEMPORARY = ("building_works",)
# A probe's flag is not believed in a photo that shows its look-alike: nobody can add windows to a fence.
MISTAKEN_FOR = {
    "blank_wall": ("security_fence", "building_works"),
    "dead_frontage": ("building_works", "underpass"),
    "underpass": ("elevated_railway",),
    "undercroft": ("elevated_railway",),
    "derelict_building": ("shopfronts",),
    "vacant_land": ("shopfronts",),
    "industrial_frontage": ("shopfronts",),
}
# Keys that mean something else among a place's findings, works and marks, so that no item may take them.
RESERVED_KEYS = ("bridge", "unlit", "unexplained", "choice", "note")


@dataclass(frozen=True)
class Item:
    """One line of the checklist. `phrase` reads mid-sentence, as in "the photos show a blank wall".

    A photo shows it from a probability of `threshold`. Of `tested` held-out photos so flagged, `right` did.
    `recall` is the share of the photos with it that are flagged, so its absence proves little.
    `right_again` counts the right ones among the `RETESTED`, if it had a retest.
    One that missed the bar, or was never tested, is only ever suggested until it is checked in a study.
    """

    name: str
    label: str
    phrase: str
    kind: Literal["problem", "asset"]
    threshold: float = 0.5
    right: int = 0
    tested: int = 0
    recall: float = 0.0
    right_again: int | None = None

    @property
    def column(self) -> str:
        return f"audit_{self.name}"

    @property
    def is_shown(self) -> bool:
        return self.tested >= FEWEST_TESTED and self.right / self.tested >= LEAST_PRECISION

    @property
    def trust(self) -> str:
        """Its accuracy, as a sentence."""
        if not self.is_shown:
            return UNCHECKED
        again = "" if self.right_again is None else f", and in {self.right_again} of {RETESTED} in a retest"
        return (
            f"Right in {self.right} of {self.tested} model-labelled test photos that it flagged{again}; "
            f"it finds about {self.recall:.0%} of those that show it."
        )


# The figures are those of data/audit/accuracy.json.
_ITEMS = (
    Item("blank_wall", "Blank wall", "a blank wall", "problem", 0.65, 35, 39, 0.23, 33),
    Item("dead_frontage", "Dead frontage", "walls, fences, sheds or yards", "problem", 0.95, 29, 35, 0.17),
    Item("underpass", "Underpass", "an underpass or a bridge overhead", "problem", 0.7, 34, 39, 0.57, 36),
    Item("building_works", "Building works", "building works or roadworks", "problem", 0.85, 26, 29, 0.08),
    Item("motor_road", "Motor road", "a motorway, ramp or road tunnel", "problem", 0.7, 34, 41, 0.32, 31),
    Item("wide_road", "Wide road", "three or more lanes of traffic", "problem", 0.85, 27, 30, 0.1, 27),
    Item("heavy_traffic", "Heavy traffic", "heavy traffic", "problem", 0.55, 37, 39, 0.43, 29),
    Item("parked_cars", "Kerbside parking", "parked cars lining the kerb", "problem", 0.95, 32, 37, 0.22, 35),
    Item("no_greenery", "No greenery", "no trees or planting", "problem", 0.8, 43, 49, 0.37, 31),
    Item("shopfronts", "Shopfronts", "shopfronts", "asset", 0.85, 29, 33, 0.22, 33),
    Item("people", "People on foot", "several people on foot", "asset", 0.6, 39, 43, 0.43, 35),
    Item("street_trees", "Street trees", "trees along the street", "asset", 0.5, 37, 47, 0.73),
    Item("graffiti", "Graffiti", "graffiti", "problem"),
    Item("shutters", "Shutters", "closed shutters or roller doors", "problem"),
    Item("security_fence", "Security fence", "a security fence", "problem"),
    Item("overgrowth", "Overgrowth", "dense or overgrown bushes beside the way", "problem"),
    Item("narrow_passage", "Alley", "an alley or a narrow passage", "problem"),
    Item("undercroft", "Undercroft", "a dark space under a building or a raised road", "problem"),
    Item("elevated_railway", "Elevated railway", "a street beneath an elevated railway", "problem", 0.4),
    Item("waters_edge", "Water's edge", "a way along the water's edge", "problem"),
    Item("vacant_land", "Vacant land", "vacant land", "problem"),
    Item("dumping", "Dumping", "dumped rubbish or bins in the street", "problem"),
    Item("no_footway", "No footway", "a road with no footway", "problem"),
    Item("hard_crossing", "Hard crossing", "a wide junction that is hard to cross", "problem"),
    Item("derelict_building", "Derelict building", "a derelict or boarded-up building", "problem"),
    Item("car_park", "Car park", "an open car park beside the street", "problem"),
    Item("industrial_frontage", "Industrial frontage", "warehouses, yards or loading bays", "problem"),
    Item("broken_paving", "Broken paving", "broken or potholed paving", "problem"),
)
ITEMS = {item.name: item for item in _ITEMS}
TESTED = {name: item for name, item in ITEMS.items() if item.tested}
FINDINGS = {name: item for name, item in ITEMS.items() if item.is_shown}
FINDING_COLUMNS = tuple(item.column for item in FINDINGS.values())
