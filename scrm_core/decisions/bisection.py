"""Vectorized integer bisection."""

from collections.abc import Callable

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray

_PROBES_PER_CALL = 256


def bisect_minimum(
    is_sufficient: Callable[[IntArray, FloatArray], BoolArray],
    row_indices: IntArray,
    lower: FloatArray,
    upper: FloatArray,
) -> FloatArray:
    """Find per row an integer `n` such that `n` is sufficient and `n - 1` is not.

    A call to a tree ensemble costs about as much for one row as for hundreds. With few rows, each
    call therefore evaluates all midpoints of the next several bisection steps. The result does not
    depend on this batching.

    Args:
        is_sufficient: Maps row indices and one integer candidate for each to a boolean mask.
        row_indices: The rows to solve, shape (n_rows,).
        lower: Per row, an integer that is known to be insufficient.
        upper: Per row, an integer that is known to be sufficient.

    Returns:
        Integer-valued floats in (`lower`, `upper`], shape (n_rows,). Each is the minimum if
        `is_sufficient` is monotonic.
    """
    lower, upper = lower.copy(), upper.copy()
    while len(active_indices := np.flatnonzero(upper - lower > 1)):
        depth = max(1, int(np.log2(_PROBES_PER_CALL / len(active_indices))))
        grid = np.c_[lower[active_indices], upper[active_indices]]
        for _ in range(depth):
            midpoints = (grid[:, :-1] + grid[:, 1:]) // 2
            grid = np.insert(grid, np.arange(1, grid.shape[1]), midpoints, axis=1)
        probes = grid[:, 1:-1]
        is_passing = is_sufficient(
            row_indices[active_indices].repeat(probes.shape[1]), probes.ravel()
        ).reshape(probes.shape)
        grid_rows, low = np.arange(len(active_indices)), np.zeros(len(active_indices), dtype=int)
        for step in 2 ** np.arange(depth)[::-1]:
            middle = low + step
            is_in_lower_half = is_passing[grid_rows, middle - 1] & (
                grid[grid_rows, middle] > grid[grid_rows, low]
            )
            low = np.where(is_in_lower_half, low, middle)
        lower[active_indices] = grid[grid_rows, low]
        upper[active_indices] = grid[grid_rows, low + 1]
    return upper
