"""A simulated city that is surveyed twice, with schemes whose true effect is known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from tests.support.street_cities import StreetCity, street_city, street_lines


@dataclass(frozen=True)
class Resurvey:
    first: StreetCity
    second: StreetCity

    def scores(self, rng, *, gains=0.0, camera=0.0, truth=None, **noise):
        """What each survey sees. `gains` are by block, and `camera` lifts the whole second survey."""
        truth = self.first.patchy(rng) if truth is None else truth
        return self.first.seen(truth, rng, **noise)[0], self.second.seen(
            truth + gains + camera, rng, **noise
        )[0]

    def lines(self, blocks):
        """The centre lines of these blocks, each a scheme."""
        city = self.first
        runs_north = city.street_of_block[blocks] > city.across
        half = np.where(runs_north[:, None], [0, 0.5], [0.5, 0]) * city.block_metres
        ends = np.stack([city.middles[blocks] - half, city.middles[blocks] + half], axis=1)
        return street_lines(list(shapely.linestrings(ends)), name=[f"Block {block}" for block in blocks])

    def revisited_blocks(self):
        return np.intersect1d(self.first.block, self.second.block)

    def lowest_blocks(self, before, count=8):
        blocks, city = self.revisited_blocks(), self.first
        means = np.bincount(city.block, before)[blocks] / np.bincount(city.block)[blocks]
        return blocks[np.argsort(means)[:count]]


def resurvey(*, same_routes=True, seed=0, **driving):
    """The second survey follows the first one's routes, or goes its own way."""
    first = street_city(**driving, gps_metres=2.0, seed=seed)
    return Resurvey(first, first if same_routes else street_city(**driving, gps_metres=2.0, seed=seed + 1000))


def on_one_outing(city):
    """The city as a second survey sees it that passes once along each block, where the first photos were."""
    is_kept = city.drive == pd.Series(city.drive).groupby(city.block).transform("min").to_numpy()
    sites = city.sites[is_kept].reset_index(drop=True).assign(sequence="again")
    return replace(city, sites=sites, block=city.block[is_kept], drive=np.zeros(is_kept.sum(), int))
