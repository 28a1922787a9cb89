"""The Grey Wolf Optimizer (Mirjalili, Mirjalili and Lewis, 2014)."""

import numpy as np

from scrm_core.optimizers.base import SearchState, select_agents


def run_grey_wolf(state: SearchState) -> None:
    """Run the Grey Wolf Optimizer, recording the best points in `state`.

    A candidate is the mean of L − A·|C·L − x| over the three best agents L, where A ~ U(−a, a), C ~
    U(0, 2), and `a` falls linearly from 2 to 0.
    """
    x, values = state.initialize_population()
    for t in state.iterate_progress():
        a, leaders = 2 * (1 - t), select_agents(x, values.argsort(axis=1)[:, :3])
        candidates = [
            leader
            - a * (2 * state.draw_uniform() - 1) * np.abs(2 * state.draw_uniform() * leader - x)
            for leader in np.split(leaders, leaders.shape[1], axis=1)
        ]
        x, values = state.accept_improvements(x, values, np.mean(candidates, axis=0))
