"""The Sine Cosine Algorithm (Mirjalili, 2016)."""

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.optimizers.base import SearchState


def run_sine_cosine(state: SearchState) -> None:
    """Run the Sine Cosine Algorithm, recording the best points in `state`."""
    x, values = state.initialize_population()
    for t in state.iterate_progress():
        x, values = state.accept_improvements(x, values, move_sine_cosine(state, x, r1=2 * (1 - t)))


def move_sine_cosine(state: SearchState, x: FloatArray, r1: FloatArray | float) -> FloatArray:
    """Return the candidates x + r₁·s·|r₃P − x|.

    `r1` is the step size, r₂ ~ U(0, 2π), r₃ ~ U(0, 2), and s is sin r₂ or cos r₂ at random.
    """
    r2, r3 = 2 * np.pi * state.draw_uniform(), 2 * state.draw_uniform()
    s = np.where(state.draw_uniform() < 0.5, np.sin(r2), np.cos(r2))
    return np.asarray(x + r1 * s * np.abs(r3 * state.best_point - x))
