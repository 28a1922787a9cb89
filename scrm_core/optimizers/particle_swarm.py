"""Particle swarm optimization (PSO), continuous and binary."""

import numpy as np
from scipy.special import expit

from scrm_core.arrays import FloatArray
from scrm_core.optimizers.base import SearchState

_ACCELERATION = 2.0
_MAX_VELOCITY_FRACTION = 0.2  # of each coordinate's range
_MAX_BINARY_VELOCITY = 6.0


def run_particle_swarm(state: SearchState) -> None:
    """Run continuous PSO, recording the best points in `state`."""
    x, personal_best_values = state.initialize_population()
    personal_best = x
    velocity = np.zeros_like(x)
    max_velocity = _MAX_VELOCITY_FRACTION * (
        state.problem.upper_bounds - state.problem.lower_bounds
    )
    for t in state.iterate_progress():
        velocity = np.clip(
            _compute_velocity(state, velocity, x, personal_best, t), -max_velocity, max_velocity
        )
        x = np.clip(x + velocity, state.problem.lower_bounds, state.problem.upper_bounds)
        personal_best, personal_best_values = state.accept_improvements(
            personal_best, personal_best_values, x
        )


def run_binary_particle_swarm(state: SearchState) -> None:
    """Run binary PSO, recording the best points in `state`.

    Each coordinate is 1 with probability sigmoid(velocity), and 0 otherwise.
    """
    x, personal_best_values = state.evaluate((state.draw_uniform() < 0.5) * 1.0)
    personal_best, velocity = x, np.zeros_like(x)
    for t in state.iterate_progress():
        velocity = np.clip(
            _compute_velocity(state, velocity, x, personal_best, t),
            -_MAX_BINARY_VELOCITY,
            _MAX_BINARY_VELOCITY,
        )
        x = (state.draw_uniform() < expit(velocity)) * 1.0
        personal_best, personal_best_values = state.accept_improvements(
            personal_best, personal_best_values, x
        )


def _compute_velocity(
    state: SearchState, velocity: FloatArray, x: FloatArray, personal_best: FloatArray, t: float
) -> FloatArray:
    """Return ωv + c₁u(personal best − x) + c₂u(P − x), where each u ~ U(0, 1).

    The inertia ω falls from 0.9 to 0.4; otherwise the swarm does not converge.
    """
    inertia = 0.9 - 0.5 * t
    return np.asarray(
        inertia * velocity
        + _ACCELERATION * state.draw_uniform() * (personal_best - x)
        + _ACCELERATION * state.draw_uniform() * (state.best_point - x)
    )
