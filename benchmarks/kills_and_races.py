"""Kills of a study's writer, races between two, and killed builds: `python -m benchmarks.kills_and_races`."""

import sys
import tempfile

from tests.support.build_mishaps import BuildTrials
from tests.support.mishaps import CHANGES, Trials

KILLS, RACES, BUILDS = 200, 50, 30


def main() -> int:
    faults: list[str] = []
    with tempfile.TemporaryDirectory() as root:
        trials, kills = Trials(root, seed=0), 0
        while kills < KILLS:  # A change that ends before its kill does not count.
            faults += trials.kill(trials.random.choice(list(CHANGES)))
            kills += trials.was_killed
        for _ in range(RACES):
            faults += trials.race(*trials.random.sample(list(CHANGES), 2))
    with tempfile.TemporaryDirectory() as root:
        builds, kills = BuildTrials(root, seed=0), 0
        while kills < BUILDS:
            faults += builds.kill()
            kills += builds.was_killed
    print(*faults, f"{KILLS} kills, {RACES} races and {BUILDS} killed builds: {len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
