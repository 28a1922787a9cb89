"""Row samples and sample weights that preserve rare classes."""

import numpy as np

from scrm_core.arrays import FloatArray, IntArray


def sample_stratified(labels: IntArray, max_rows: int | None, seed: int) -> IntArray:
    """Return the sorted indices of at most `max_rows` rows, or of all rows if it is None.

    The most frequent classes in `labels` are under-sampled first, so rare classes stay complete.
    """
    if max_rows is None or len(labels) <= max_rows:
        return np.arange(len(labels))
    rng = np.random.default_rng(seed)
    indices_by_class = sorted(
        (np.flatnonzero(labels == class_index) for class_index in np.unique(labels)), key=len
    )
    samples = []
    for sampled_class_count, row_indices in enumerate(indices_by_class):
        sample_size = min(
            len(row_indices), max_rows // (len(indices_by_class) - sampled_class_count)
        )
        samples.append(rng.choice(row_indices, sample_size, replace=False))
        max_rows -= sample_size
    return np.sort(np.concatenate(samples))


def compute_sample_weights(
    labels: IntArray, class_proportions: FloatArray | IntArray
) -> FloatArray:
    """Return sample weights with mean 1 whose class totals are in `class_proportions`."""
    weights = class_proportions[labels] / np.bincount(labels)[labels]
    return np.asarray(weights / weights.mean())
