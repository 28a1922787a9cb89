"""The problem definition and search state that all optimizers share.

A population `x` has shape (runs, agents, coordinates), and its `values` have shape (runs, agents).
In the optimizers' formulas, P is the best point of a run, and `t` is the completed fraction of the
iterations.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Problem:
    """A box-constrained minimization problem.

    Attributes:
        objective: Maps points of shape (..., coordinates) to values of shape (...).
        lower_bounds: Inclusive, shape (coordinates,).
        upper_bounds: Inclusive, shape (coordinates,).
        initial_point: If set, the first agent of every run starts here.
    """

    objective: Callable[[FloatArray], FloatArray]
    lower_bounds: FloatArray
    upper_bounds: FloatArray
    initial_point: FloatArray | None = None


class SearchState:
    """The mutable state of a search, which gives every optimizer the same evaluation budget.

    Attributes:
        shape: The shape of a population.
        best_point: The best point of each run so far, shape (runs, 1, coordinates).
        best_value: Its objective value, shape (runs,).
        best_value_history: `best_value` after each call of `evaluate`.
    """

    def __init__(
        self, problem: Problem, run_count: int, agent_count: int, iteration_count: int, seed: int
    ) -> None:
        self.problem, self.agent_count, self.iteration_count = problem, agent_count, iteration_count
        self.shape = (run_count, agent_count, len(problem.lower_bounds))
        self.rng = np.random.default_rng(seed)
        self.best_point: FloatArray = np.zeros((run_count, 1, len(problem.lower_bounds)))
        self.best_value: FloatArray = np.full(run_count, np.inf)
        self.best_value_history: list[FloatArray] = []

    def draw_uniform(self) -> FloatArray:
        """Return an independent U(0, 1) draw for every coordinate of a population."""
        return self.rng.random(self.shape)

    def draw_uniform_per_agent(self) -> FloatArray:
        """Return one U(0, 1) draw per agent, shape (runs, agents, 1)."""
        return self.rng.random((*self.shape[:2], 1))

    def sample_population(self) -> FloatArray:
        """Return a population drawn uniformly within the bounds."""
        return self.problem.lower_bounds + self.draw_uniform() * (
            self.problem.upper_bounds - self.problem.lower_bounds
        )

    def initialize_population(self) -> tuple[FloatArray, FloatArray]:
        """Return a random population that includes the initial point, if any, and its values."""
        x = self.sample_population()
        if self.problem.initial_point is not None:
            x[:, 0] = self.problem.initial_point
        return self.evaluate(x)

    def iterate_progress(self, evaluations_per_iteration: int = 1) -> Iterator[float]:
        """Yield 1/T, 2/T, …, 1, where T = `iteration_count // evaluations_per_iteration`."""
        step_count = self.iteration_count // evaluations_per_iteration
        return (step / step_count for step in range(1, step_count + 1))

    def evaluate(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return `x` clipped to the bounds and its values, and update each run's best point."""
        x = np.clip(x, self.problem.lower_bounds, self.problem.upper_bounds)
        values = self.problem.objective(x)
        min_values = values.min(axis=1)
        is_improved = min_values < self.best_value
        self.best_point = np.where(
            is_improved[:, None, None],
            select_agents(x, values.argmin(axis=1)[:, None]),
            self.best_point,
        )
        self.best_value = np.where(is_improved, min_values, self.best_value)
        self.best_value_history.append(self.best_value)
        return x, values

    def accept_improvements(
        self, x: FloatArray, values: FloatArray, candidates: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Evaluate `candidates`, and return each agent's better point and its value."""
        candidates, candidate_values = self.evaluate(candidates)
        is_improved = candidate_values < values
        new_x = np.where(is_improved[..., None], candidates, x)
        new_values = np.where(is_improved, candidate_values, values)
        return new_x, new_values

    def sample_agents(self, x: FloatArray) -> FloatArray:
        """Return, for each agent of `x`, a random agent of the same run."""
        return select_agents(x, self.rng.integers(self.agent_count, size=self.shape[:2]))


def select_agents(x: FloatArray, agent_indices: IntArray) -> FloatArray:
    """Return the agents of `x` at `agent_indices`, which has shape (runs, selected agents)."""
    return x[np.arange(len(x))[:, None], agent_indices]
