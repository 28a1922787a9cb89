"""The Whale Optimization Algorithm (Mirjalili and Lewis, 2016)."""

from collections.abc import Callable

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.optimizers.base import SearchState


def run_whale(state: SearchState) -> None:
    """Run the Whale Optimization Algorithm, recording the best points in `state`."""
    x, values = state.initialize_population()
    for t in state.iterate_progress():
        x, values = state.accept_improvements(x, values, move_whales(state, x, t))


def move_whales(
    state: SearchState, x: FloatArray, t: float, explore: Callable[[], FloatArray] | None = None
) -> FloatArray:
    """Return the candidates of one WOA iteration.

    With probability 0.5 an agent spirals around the best point P. Otherwise it encircles P, moving
    to P − A·|C·P − x|, if |A| < 1, and explores if not. A ~ U(−a, a), C ~ U(0, 2), and a = 2(1 −
    t). Exploration calls `explore`, or by default encircles a random agent.
    """
    best_point, a = state.best_point, 2 * (1 - t)
    A = 2 * a * state.draw_uniform_per_agent() - a
    C = 2 * state.draw_uniform_per_agent()
    spiral_phase = 2 * state.draw_uniform_per_agent() - 1

    def encircle_target(target: FloatArray) -> FloatArray:
        return np.asarray(target - A * np.abs(C * target - x))

    spiral_move = (
        np.abs(best_point - x) * np.exp(spiral_phase) * np.cos(2 * np.pi * spiral_phase)
        + best_point
    )
    exploration_move = explore() if explore else encircle_target(state.sample_agents(x))
    linear_move = np.where(np.abs(A) < 1, encircle_target(best_point), exploration_move)
    return np.asarray(np.where(state.draw_uniform_per_agent() < 0.5, spiral_move, linear_move))
