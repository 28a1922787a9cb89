import numpy as np

from scrm_core.decisions.bisection import bisect_minimum


def test_bisect_minimum_finds_smallest_sufficient_count():
    expected = np.array([1.0, 2, 77, 99_999, 100_000])
    actual = bisect_minimum(
        lambda row_indices, counts: counts >= expected[row_indices],
        np.arange(5),
        np.zeros(5),
        np.full(5, 1e5),
    )
    assert actual.tolist() == expected.tolist()


def test_bisect_minimum_is_independent_of_batch_for_nonmonotonic_predicate():
    def is_sufficient(row_indices, counts):
        return (counts >= 5000) | ((counts * 31 + row_indices) % 7 < 3) & (counts > 0)

    row_indices = np.arange(400)
    batch_counts = bisect_minimum(is_sufficient, row_indices, np.zeros(400), np.full(400, 5000.0))
    single_row_counts = [
        bisect_minimum(is_sufficient, row_indices[[index]], np.zeros(1), np.full(1, 5000.0))[0]
        for index in row_indices
    ]
    assert single_row_counts == batch_counts.tolist()
    assert (
        is_sufficient(row_indices, batch_counts) & ~is_sufficient(row_indices, batch_counts - 1)
    ).all()
