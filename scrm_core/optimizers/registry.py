"""The optimizers by name, and the function that runs them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.optimizers.base import Problem, SearchState
from scrm_core.optimizers.genetic import run_genetic_algorithm
from scrm_core.optimizers.grey_wolf import run_grey_wolf
from scrm_core.optimizers.guided_whale import run_guided_whale
from scrm_core.optimizers.particle_swarm import run_particle_swarm
from scrm_core.optimizers.scdg import run_scdg
from scrm_core.optimizers.sine_cosine import run_sine_cosine
from scrm_core.optimizers.whale import run_whale

Optimizer = Callable[[SearchState], None]

OPTIMIZERS: dict[str, tuple[str, Optimizer]] = {
    "scdg": ("SCDG", run_scdg),
    "guided-woa": ("SFS-Guided WOA", run_guided_whale),
    "sca": ("Sine Cosine", run_sine_cosine),
    "pso": ("PSO", run_particle_swarm),
    "woa": ("WOA", run_whale),
    "gwo": ("GWO", run_grey_wolf),
    "ga": ("GA", run_genetic_algorithm),
}
DEFAULT_RUN_COUNT, DEFAULT_AGENT_COUNT, DEFAULT_ITERATION_COUNT = 20, 10, 80


@dataclass(frozen=True, eq=False)
class OptimizationResult:
    """The result of independent runs of one optimizer.

    Attributes:
        points: The best point of each run, shape (runs, coordinates).
        curves: The best value after each evaluation of the population, shape (runs, evaluations).
    """

    points: FloatArray
    curves: FloatArray

    @property
    def values(self) -> FloatArray:
        """The final best value of each run."""
        return self.curves[:, -1]


def minimize(
    optimizer: Optimizer,
    problem: Problem,
    *,
    run_count: int = DEFAULT_RUN_COUNT,
    agent_count: int = DEFAULT_AGENT_COUNT,
    iteration_count: int = DEFAULT_ITERATION_COUNT,
    seed: int = 0,
) -> OptimizationResult:
    """Minimize `problem` with `run_count` independent runs of `optimizer`.

    Each run evaluates `agent_count` × (`iteration_count` + 1) points, if `iteration_count` is even.
    """
    state = SearchState(problem, run_count, agent_count, iteration_count, seed)
    optimizer(state)
    return OptimizationResult(state.best_point[:, 0], np.column_stack(state.best_value_history))
