"""Test functions on [-5, 5]ⁿ, each shifted so that its optimum of 0 lies away from the origin.

The benchmark prints their names, which are those of the literature.
"""

import numpy as np

DIMENSION_COUNT, BOUND = 10, 5.0
SHIFT = np.random.default_rng(0).uniform(-3, 3, DIMENSION_COUNT)


def sphere(x: np.ndarray) -> np.ndarray:
    """Evaluate the shifted sphere function along the last axis of `x`."""
    return ((x - SHIFT) ** 2).sum(axis=-1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    """Evaluate the shifted Rastrigin function along the last axis of `x`."""
    z = x - SHIFT
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=-1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    """Evaluate the shifted Rosenbrock function along the last axis of `x`."""
    z = x - SHIFT + 1
    return (100 * (z[..., 1:] - z[..., :-1] ** 2) ** 2 + (z[..., :-1] - 1) ** 2).sum(axis=-1)


def ackley(x: np.ndarray) -> np.ndarray:
    """Evaluate the shifted Ackley function along the last axis of `x`."""
    z = x - SHIFT
    root_mean_square, mean_cosine = (
        np.sqrt((z**2).mean(axis=-1)),
        np.cos(2 * np.pi * z).mean(axis=-1),
    )
    return 20 + np.e - 20 * np.exp(-0.2 * root_mean_square) - np.exp(mean_cosine)


FUNCTIONS = (sphere, rastrigin, rosenbrock, ackley)
