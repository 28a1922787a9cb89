"""SFS-Guided WOA (Salamai, Ageeli and El-kenawy, 2022).

Departure: diffusion is centered on the best point P, not on |P|, which would be wrong for negative
coordinates.
"""

from functools import partial

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.optimizers.base import SearchState
from scrm_core.optimizers.whale import move_whales


def run_guided_whale(state: SearchState) -> None:
    """Alternate guided whale moves with diffusion, recording the best points in `state`."""
    x, values = state.initialize_population()
    for t in state.iterate_progress(evaluations_per_iteration=2):
        x, values = state.accept_improvements(
            x, values, move_whales(state, x, t, partial(_move_guided, state, x, t))
        )
        x, values = state.accept_improvements(x, values, _diffuse_agents(state, x))


def _move_guided(state: SearchState, x: FloatArray, t: float) -> FloatArray:
    """Return w₁R₁ + z·w₂(R₂ − R₃) + (1 − z)·w₃(x − R₁).

    R₁ to R₃ are random agents, w₁ ~ U(0, 0.5), w₂ and w₃ ~ U(0, 1), and z = 1 − t².
    """
    r1, r2, r3 = (state.sample_agents(x) for _ in range(3))
    w1 = state.draw_uniform_per_agent() / 2
    w2 = state.draw_uniform_per_agent()
    w3 = state.draw_uniform_per_agent()
    z = 1 - t**2
    return w1 * r1 + z * w2 * (r2 - r3) + (1 - z) * w3 * (x - r1)


def _diffuse_agents(state: SearchState, x: FloatArray) -> FloatArray:
    """Return the Stochastic Fractal Search step Normal(P, |x − P|) + ηP − η′x; η, η′ ~ U(0, 1)."""
    best_point = state.best_point
    gaussian_step = state.rng.normal(best_point, np.abs(x - best_point))
    return np.asarray(
        gaussian_step
        + state.draw_uniform_per_agent() * best_point
        - state.draw_uniform_per_agent() * x
    )
