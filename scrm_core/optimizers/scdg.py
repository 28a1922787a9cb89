"""Sine Cosine Dynamic Group (Salamai, El-kenawy and Abdelhameed, 2021).

Departures: r₂ and r₃ use the Sine Cosine Algorithm's ranges, because with the paper's [0, 1] a
coordinate can only increase. The two groups use different step sizes, because they would otherwise
be identical.
"""

import numpy as np

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.optimizers.base import SearchState
from scrm_core.optimizers.sine_cosine import move_sine_cosine

_MAX_STALLED_ITERATIONS = 3


def run_scdg(state: SearchState) -> None:
    """Run SCDG, recording the best points in `state`.

    Exploring agents accept every move; exploiting agents accept only improvements.
    """
    x, values = state.initialize_population()
    agent_count = state.agent_count
    explorer_counts, stall_counts = np.full(len(x), agent_count // 2), np.zeros(len(x), dtype=int)
    for t in state.iterate_progress():
        # Agents are randomly reassigned to the two groups in every iteration.
        is_explorer = (
            state.draw_uniform_per_agent().argsort(axis=1) < explorer_counts[:, None, None]
        )
        previous_best_value = state.best_value
        candidates, candidate_values = state.evaluate(
            move_sine_cosine(state, x, r1=np.where(is_explorer, 2 - t, 1 - t))
        )
        is_accepted = is_explorer[..., 0] | (candidate_values < values)
        x = np.where(is_accepted[..., None], candidates, x)
        values = np.where(is_accepted, candidate_values, values)
        explorer_counts, stall_counts = update_group_sizes(
            explorer_counts, stall_counts, state.best_value < previous_best_value, agent_count, t
        )


def update_group_sizes(
    explorer_counts: IntArray,
    stall_counts: IntArray,
    is_improved: BoolArray,
    agent_count: int,
    t: float,
) -> tuple[IntArray, IntArray]:
    """Return each run's updated `explorer_counts` and `stall_counts`.

    The exploring group shrinks as `t` rises, and grows after three iterations with no improvement.
    """
    stall_counts = np.where(is_improved, 0, stall_counts + 1)
    is_stalled = stall_counts >= _MAX_STALLED_ITERATIONS
    reduced_counts = np.maximum(explorer_counts - 1, max(1, round(agent_count * (1 - t) / 2)))
    return np.where(
        is_stalled, np.minimum(explorer_counts + 2, agent_count // 2), reduced_counts
    ), np.where(is_stalled, 0, stall_counts)
