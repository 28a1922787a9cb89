"""Run mealpy with 10 agents and 80 iterations. Argument: an .npz file of the voters' risks."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from mealpy import GA, GWO, PSO, SCA, WOA, FloatVar
from standard_functions import BOUND, DIMENSION_COUNT, FUNCTIONS

OPTIMIZERS = {
    "sca": SCA.OriginalSCA,
    "pso": PSO.OriginalPSO,
    "woa": WOA.OriginalWOA,
    "gwo": GWO.OriginalGWO,
    "ga": GA.BaseGA,
}
arrays = np.load(sys.argv[1])
risks, targets = arrays["risks"], arrays["truth"]


def compute_voting_error(weights: np.ndarray) -> float:
    """Return the mean squared error of the risks averaged with `weights`."""
    return ((weights @ risks / max(weights.sum(), 1e-300) - targets) ** 2).mean()


def run_optimizer(
    optimizer_class: type,
    objective: Callable,
    lower_bounds: list[float],
    upper_bounds: list[float],
    run_count: int,
) -> list[float]:
    """Return the minimum of `objective` that each of `run_count` seeded runs reaches."""
    problem = {
        "obj_func": objective,
        "bounds": FloatVar(lower_bounds, upper_bounds),
        "minmax": "min",
        "log_to": None,
    }
    return [
        optimizer_class(80, 10).solve(problem, seed=seed).target.fitness
        for seed in range(run_count)
    ]


results = {}
for name, optimizer_class in OPTIMIZERS.items():
    start_time = time.perf_counter()
    run_optimizer(optimizer_class, compute_voting_error, [0.0] * len(risks), [1.0] * len(risks), 20)
    results[name] = {"seconds": time.perf_counter() - start_time}
    for function in FUNCTIONS:
        results[name][function.__name__] = run_optimizer(
            optimizer_class, function, [-BOUND] * DIMENSION_COUNT, [BOUND] * DIMENSION_COUNT, 60
        )
print(json.dumps(results))
