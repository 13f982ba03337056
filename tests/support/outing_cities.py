"""One simulated city of 220 blocks, photographed in the ways that could mislead. None follows our model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tests.support.street_cities import StreetCity, street_city

OFFSETS, NOISE, FADE = 0.5, 0.6, 1.5
_FIRST_DAY = pd.Timestamp("2025-06-02 09:00")


@dataclass(frozen=True)
class Shoot:
    """A city with the labels that its photos carry, and what truly shifts them.

    Sites of one `offset_group` share an offset. `light` is added to each site.
    """

    city: StreetCity
    offset_group: np.ndarray
    light: np.ndarray | float = 0.0
    lingering: float = 0.3
    tails: int | None = None
    day_offsets: float = 0.0
    offsets: float = OFFSETS

    def seen(self, truth, rng):
        city = replace(self.city, drive=self.offset_group)
        values = city.seen(
            truth, rng, offsets=self.offsets, noise=NOISE, lingering=self.lingering, tails=self.tails
        )
        by_day = rng.normal(0, self.day_offsets, self.city.drive.max() + 1)[self.city.drive]
        return values[0] + self.light + by_day


def labelled(city, **columns):
    return replace(city, sites=city.sites.drop(columns="sequence").assign(**columns))


def rows_of(city, rows):
    sites = city.sites.iloc[rows].reset_index(drop=True)
    sites["site"] = sites.index.astype(str)
    return replace(city, sites=sites, block=city.block[rows], drive=city.drive[rows])


def timed_days(day):
    """A frame every four seconds, from nine in the morning of each site's day."""
    turn = pd.Series(day).groupby(day).cumcount()
    return (_FIRST_DAY + pd.to_timedelta(day, "D") + pd.to_timedelta(4 * turn, "s")).to_numpy()


def equal_parts(city, count):
    return np.arange(len(city.block)) * count // len(city.block)


def quarter_of_site(city):
    return (city.middles[city.block] > city.across * city.block_metres / 2) @ [1, 2]


def one_pass(seed, **noise):
    city = street_city(drives=None, seed=seed)
    only = np.zeros(len(city.block), int)
    return Shoot(labelled(city, sequence="ride", date=timed_days(only)), only, **noise)


def in_clips(seed, count):
    shoot = one_pass(seed)
    clips = equal_parts(shoot.city, count).astype(str)
    return replace(shoot, city=labelled(shoot.city, sequence=clips))


def half_a_day_each(seed):
    """West on one day and east on the next, each in three clips."""
    city = street_city(drives=None, seed=seed)
    city = rows_of(city, np.argsort(quarter_of_site(city) % 2, kind="stable"))
    day = quarter_of_site(city) % 2
    return Shoot(
        labelled(city, sequence=(3 * day + equal_parts(city, 6) % 3).astype(str), date=timed_days(day)), day
    )


def a_camera_a_quarter(seed, *, named=False, one_day=False):
    """Each of four cameras covers its own quarter on two days."""
    city = street_city(drives=None, seed=seed)
    quarters = [np.flatnonzero(quarter_of_site(city) == quarter) for quarter in range(4)]
    city = rows_of(city, np.concatenate([rows for rows in quarters for _ in range(2)]))
    day = np.repeat(np.arange(8), np.repeat([len(rows) for rows in quarters], 2))
    cameras = {"camera": (day // 2).astype(str)} if named else {}
    city = replace(
        labelled(city, sequence=day.astype(str), date=_FIRST_DAY if one_day else timed_days(day), **cameras),
        drive=day,
    )
    return Shoot(city, day // 2, day_offsets=0.1)


def short_outings_by_quarter(seed, *, named=False, outings=150):
    """Each of four cameras keeps to its own quarter, on many outings."""
    city = street_city(drives=outings, blocks_a_drive=6, seed=seed)
    quarter = pd.Series(quarter_of_site(city))
    city = rows_of(city, np.flatnonzero(quarter == quarter.groupby(city.drive).transform("first")))
    if named:
        city = replace(city, sites=city.sites.assign(camera=quarter_of_site(city).astype(str)))
    return Shoot(city, quarter_of_site(city), day_offsets=0.2)


def straying_outings(seed):
    """Each of four unnamed cameras sets out from its own quarter, and may wander into the others."""
    city = street_city(drives=150, blocks_a_drive=6, seed=seed)
    home = pd.Series(quarter_of_site(city)).groupby(city.drive).transform("first")
    return Shoot(city, home.to_numpy(), day_offsets=0.2)


def a_street_a_day_by_quarter(seed):
    """Each of four unnamed cameras takes one street of its own quarter a day, so no two outings overlap."""
    city = street_city(drives=None, seed=seed)
    day = pd.factorize(4 * city.drive + quarter_of_site(city))[0]
    city = replace(labelled(city, sequence=day.astype(str), date=timed_days(day)), drive=day)
    return Shoot(city, quarter_of_site(city), day_offsets=0.2)


def dusk(seed, *, last=1 / 3, dated=True):
    shoot = one_pass(seed)
    light = -FADE * (1 + np.linspace(-1 / last, 0, len(shoot.city.block))).clip(min=0)
    city = shoot.city if dated else replace(shoot.city, sites=shoot.city.sites.drop(columns="date"))
    return replace(shoot, city=city, light=light)


def clouds(seed):
    """The light falls by a point and returns, twice."""
    shoot = one_pass(seed)
    turn = np.linspace(0, 4 * np.pi, len(shoot.city.block)) + np.random.default_rng(seed).uniform(0, 7)
    return replace(shoot, light=0.5 * np.sin(turn))


def hidden_drives(seed, *, by="quarter", sequence_each=False):
    """Four drives that no column tells of: of a quarter each, of a run of streets each, or wandering."""
    if by == "wandering":
        city = street_city(drives=4, blocks_a_drive=70, seed=seed)
        drive = city.drive
    else:
        city = street_city(drives=None, seed=seed)
        drive = quarter_of_site(city) if by == "quarter" else equal_parts(city, 4)
    return Shoot(labelled(city, **({"sequence": city.sites["site"]} if sequence_each else {})), drive)


def unnamed_cameras(seed):
    """On one day, so that they count as one outing. Each takes one street."""
    city = street_city(drives=None, seed=seed)
    return Shoot(labelled(city, sequence=city.drive.astype(str), date=_FIRST_DAY), city.drive)


def drives(seed, *, lingering=0.0, tails=None, **driving):
    city = street_city(seed=seed, **driving)
    return Shoot(city, city.drive, lingering=lingering, tails=tails)


SHOOTS = {
    "One pass in steady light": one_pass,
    "One pass, frames much alike": lambda seed: one_pass(seed, lingering=0.7),
    "One outing in three clips": lambda seed: in_clips(seed, 3),
    "One pass, cut into a file a minute": lambda seed: in_clips(seed, 73),
    "Two outings of half the city each, in clips": half_a_day_each,
    "Four cameras, each twice over its own quarter": a_camera_a_quarter,
    "The same, with the cameras named": lambda seed: a_camera_a_quarter(seed, named=True),
    "The same, unnamed and all on one day": lambda seed: a_camera_a_quarter(seed, one_day=True),
    "Four named cameras on short outings, a quarter each": lambda s: short_outings_by_quarter(s, named=True),
    "The same short outings, cameras unnamed": short_outings_by_quarter,
    "The same, a third as many outings": lambda seed: short_outings_by_quarter(seed, outings=50),
    "The same, straying into other quarters": straying_outings,
    "The same, a street a day and none seen twice": a_street_a_day_by_quarter,
    "An unnamed camera a street, on one day": unnamed_cameras,
    "Dusk over the last third": dusk,
    "Dusk over the last sixth, undated": lambda seed: dusk(seed, last=1 / 6, dated=False),
    "Clouds that come and go": clouds,
    "Four unknown outings, a quarter each": hidden_drives,
    "Four unknown outings, a sequence for each photo": lambda s: hidden_drives(
        s, by="run", sequence_each=True
    ),
    "Four unknown outings that wander": lambda seed: hidden_drives(seed, by="wandering"),
    "Four outings a block": drives,
    "The same, frames much alike": lambda seed: drives(seed, lingering=0.7),
    "The same, heavy-tailed frames": lambda seed: drives(seed, tails=4),
    "Six long outings": lambda seed: drives(seed, drives=6, blocks_a_drive=120, lingering=0.4),
    "Each street an outing of its own": lambda seed: drives(seed, drives=None),
    "The same, with offsets twice as large": lambda seed: replace(
        drives(seed, drives=None), offsets=2 * OFFSETS
    ),
    "One frame a block": lambda seed: drives(seed, across=16, drives=30, frames_a_block=1),
}
