"""A genetic algorithm: rank selection, arithmetic crossover, reset mutation and one elite."""

import numpy as np

from scrm_core.optimizers.base import SearchState, select_agents

_CROSSOVER_RATE, _MUTATION_RATE = 0.9, 0.1


def run_genetic_algorithm(state: SearchState) -> None:
    """Run the genetic algorithm, recording the best points in `state`."""
    x, values = state.initialize_population()
    run_indices, agent_count = np.arange(len(x)), state.agent_count
    selection_probabilities = np.arange(agent_count, 0, -1) / (agent_count * (agent_count + 1) / 2)
    for _ in state.iterate_progress():
        ranked_agents = select_agents(x, values.argsort(axis=1))
        first_parents, second_parents = (
            select_agents(
                ranked_agents,
                state.rng.choice(agent_count, values.shape, p=selection_probabilities),
            )
            for _ in range(2)
        )
        blend_weights = np.where(
            state.draw_uniform_per_agent() < _CROSSOVER_RATE, state.draw_uniform(), 1
        )
        children = blend_weights * first_parents + (1 - blend_weights) * second_parents
        elite, elite_value = ranked_agents[:, 0], values.min(axis=1)
        x, values = state.evaluate(
            np.where(state.draw_uniform() < _MUTATION_RATE, state.sample_population(), children)
        )
        worst_indices = values.argmax(axis=1)
        x[run_indices, worst_indices], values[run_indices, worst_indices] = elite, elite_value
