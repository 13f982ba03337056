import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp

from streetsense.errors import InputError
from streetsense.planning import solver
from streetsense.planning.solver import Knapsack, best_choice, quick_choice


def case(seed, count, scale=1.0):
    rng = np.random.default_rng(seed)
    cost = rng.integers(0, 30, count) * scale
    district, budget = rng.integers(0, 3, count), cost.sum() * rng.uniform(0.1, 0.8)
    floors = np.minimum(budget * rng.uniform(0, 0.33, 3), np.bincount(district, cost, 3)) * (seed % 2)
    return Knapsack(cost, district, floors, budget), (cost / scale + 1) * rng.uniform(0.5, 1.5, count)


@pytest.mark.parametrize("scale", [1.0, 2.0**20])
def test_the_choice_is_the_best_of_all_subsets(scale, monkeypatch):
    monkeypatch.setattr(solver, "_FIRST_CORE", 2)  # so that most candidates are settled by the bound
    subsets = np.array(list(itertools.product((0, 1), repeat=10)))
    for seed in range(30):
        problem, value = case(seed, 10, scale)
        spent = subsets @ (problem.cost[:, None] * (problem.district[:, None] == np.arange(3)))
        fits = (spent.sum(axis=1) <= problem.budget) & (spent >= problem.floors).all(axis=1)
        if not fits.any():
            with pytest.raises(InputError, match="lower the shares"):
                best_choice(problem, value)
            continue
        chosen = best_choice(problem, value).chosen
        assert fits[(subsets == chosen).all(axis=1)].all()
        assert value[chosen].sum() == pytest.approx((subsets @ value)[fits].max())


@pytest.mark.parametrize("seed", [0, 1])
def test_a_larger_case_and_its_relaxation_match_highs_on_the_whole_problem(seed):
    problem, value = case(seed, 150)
    rows = np.vstack([problem.cost, problem.cost * (problem.district == np.arange(3)[:, None])])
    limits = LinearConstraint(rows, [0, *problem.floors], [problem.budget, *[np.inf] * 3])
    for whole, taken in ((1, best_choice(problem, value).chosen), (0, quick_choice(problem, value))):
        options = {"bounds": Bounds(0, 1), "integrality": whole, "options": {"mip_rel_gap": 0}}
        assert value @ taken == pytest.approx(-milp(-value, constraints=limits, **options).fun)


@pytest.mark.slow
def test_highs_prints_nothing_among_our_results():
    program = """
import numpy as np
from streetsense.planning.solver import Knapsack, best_choice
print("before")
for seed in (6, 14, 27, 29):  # HiGHS prints a line on each of these.
    rng = np.random.default_rng(seed)
    cost = rng.uniform(20, 200, 60) * rng.choice([10, 350, 1200], 60)
    problem = Knapsack(cost, np.zeros(60, np.intp), np.zeros(1), cost.sum() / 5)
    best_choice(problem, rng.gamma(1, 1, 60) * cost**0.7)
print("after")
"""
    # As most users run it: with -E, no setting turns off the buffering of the output.
    assert subprocess.check_output([sys.executable, "-E", "-c", program], text=True) == "before\nafter\n"


@pytest.mark.parametrize("status", [1, 4])
@pytest.mark.parametrize("has_answer", [False, True])
def test_a_time_out_or_a_solver_error_gives_a_plan_that_is_not_called_exact(monkeypatch, status, has_answer):
    def failing(*problem, **options):
        return OptimizeResult(x=milp(*problem, **options).x if has_answer else None, status=status)

    problem, value = case(0, 50)
    best = best_choice(problem, value)
    monkeypatch.setattr("scipy.optimize.milp", failing)
    found = best_choice(problem, value)
    assert (best.is_exact, found.is_exact) == (True, False)
    assert problem.cost @ found.chosen <= problem.budget
    assert value @ found.chosen > 0.9 * (value @ best.chosen)
