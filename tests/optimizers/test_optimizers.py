import numpy as np
import pytest

from scrm_core.optimizers import scdg as scdg_module
from scrm_core.optimizers.base import Problem
from scrm_core.optimizers.particle_swarm import run_binary_particle_swarm
from scrm_core.optimizers.registry import OPTIMIZERS, minimize
from scrm_core.optimizers.scdg import run_scdg, update_group_sizes

# Shifted from the origin, toward which several optimizers are biased.
OPTIMUM = np.array([3.0, -2.0, 1.5, -3.5])


@pytest.fixture(params=OPTIMIZERS)
def optimizer(request):
    """Each registered optimizer in turn."""
    return OPTIMIZERS[request.param][1]


def make_sphere_problem(evaluated_points=None):
    """Return a sphere function centered on `OPTIMUM` that logs its input to `evaluated_points`."""

    def objective(x):
        if evaluated_points is not None:
            evaluated_points.append(x.copy())
        return ((x - OPTIMUM) ** 2).sum(axis=-1)

    return Problem(objective, np.full(4, -5.0), np.full(4, 5.0))


def test_optimizer_outperforms_random_search_on_shifted_optimum(optimizer):
    problem = make_sphere_problem()
    random_search_values = problem.objective(
        np.random.default_rng(0).uniform(-5, 5, (20, 810, 4))
    ).min(axis=1)
    assert np.median(minimize(optimizer, problem).values) < np.median(random_search_values) / 2


def test_optimizer_respects_budget_and_bounds_and_returns_best_point(optimizer):
    evaluated_points = []
    result = minimize(optimizer, make_sphere_problem(evaluated_points))
    points = np.concatenate(evaluated_points, axis=1)
    assert points.shape == (20, 810, 4)
    assert np.abs(points).max() <= 5
    np.testing.assert_array_equal(
        result.values, make_sphere_problem().objective(points).min(axis=1)
    )
    np.testing.assert_array_equal(result.values, make_sphere_problem().objective(result.points))
    assert (np.diff(result.curves, axis=1) <= 0).all()


def test_optimizer_is_reproducible_with_independent_runs(optimizer):
    first_result, second_result = (
        minimize(optimizer, make_sphere_problem(), iteration_count=4, seed=3) for _ in range(2)
    )
    np.testing.assert_array_equal(first_result.points, second_result.points)
    assert len(np.unique(first_result.values)) == 20


def test_scdg_explorer_count_decays_and_grows_after_three_stalls():
    explorer_counts, stall_counts, actual_counts = np.array([5]), np.array([0]), []
    history = [
        (0.1, 1),
        (0.4, 1),
        (0.8, 1),
        (0.8, 1),
        (0.8, 0),
        (0.8, 0),
        (0.8, 0),
        (0.8, 0),
        (1, 1),
    ]
    for t, is_improved in history:
        explorer_counts, stall_counts = update_group_sizes(
            explorer_counts, stall_counts, np.array([bool(is_improved)]), 10, t
        )
        actual_counts.append(explorer_counts[0])
    assert actual_counts == [4, 3, 2, 1, 1, 1, 3, 2, 1]
    assert update_group_sizes(np.array([4]), np.array([2]), np.array([False]), 10, 0.1)[0] == [5]


def test_scdg_starts_with_half_exploring_and_shuffles_groups(monkeypatch):
    step_sizes, original_move = [], scdg_module.move_sine_cosine
    monkeypatch.setattr(
        scdg_module,
        "move_sine_cosine",
        lambda state, x, r1: step_sizes.append(r1) or original_move(state, x, r1),
    )
    minimize(run_scdg, make_sphere_problem())
    is_explorer = np.array(step_sizes)[..., 0] > 1
    assert (is_explorer[0].sum(axis=1) == 5).all()
    assert np.unique(step_sizes[0]) == pytest.approx([1 - 1 / 80, 2 - 1 / 80])
    assert is_explorer.any(axis=0).all()
    assert is_explorer[-10:].mean() < is_explorer[:10].mean()


def test_binary_pso_recovers_target_bits():
    target_bits = np.arange(12) % 3 == 0
    problem = Problem(lambda x: (x != target_bits).sum(axis=-1), np.zeros(12), np.ones(12))
    assert np.median(minimize(run_binary_particle_swarm, problem).values) == 0
