"""All metrics of one set of predictions, on the original rows and on bootstrap resamples.

Rows are assigned to a few hundred blocks, and the blocks are resampled. Rows of one cluster (such
as an order) share a block, so intervals account for their correlation. Every model uses the same
draws, so differences are paired. A resample is a small matrix product, which keeps the threshold
slider responsive.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.evaluation.metrics import METRICS, compute_metrics, predict_classes
from scrm_core.evaluation.ranking_metrics import compute_auc, count_by_threshold

RESAMPLE_COUNT = 400
_MAX_BLOCKS = 500
_MAX_BIN_EDGES = 300


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The draws of a block bootstrap.

    Attributes:
        block_indices: The block of each row, shape (rows,).
        draw_counts: How often each block was drawn, shape (resamples, blocks).
    """

    block_indices: IntArray
    draw_counts: FloatArray

    def sum_by_bin(
        self, bin_indices: IntArray, bin_count: int, weights: FloatArray | BoolArray | None = None
    ) -> FloatArray:
        """Sum the row weights in each bin, for every resample.

        Args:
            bin_indices: The bin of each row, from 0 to `bin_count` - 1.
            bin_count: The number of columns in the result.
            weights: One per row. None counts rows.

        Returns:
            An array of shape (resamples, bin_count).
        """
        block_count = self.draw_counts.shape[1]
        block_sums = np.bincount(
            self.block_indices * bin_count + bin_indices, weights, block_count * bin_count
        )
        return np.asarray(self.draw_counts @ block_sums.reshape(block_count, bin_count))


def draw_bootstrap(clusters: IntArray, seed: int) -> Bootstrap:
    """Draw `RESAMPLE_COUNT` resamples of blocks, keeping rows with equal `clusters` together."""
    rng = np.random.default_rng(seed)
    cluster_ids, cluster_indices = np.unique(clusters, return_inverse=True)
    block_count = min(len(cluster_ids), _MAX_BLOCKS)
    block_indices = (rng.permutation(len(cluster_ids)) % block_count)[cluster_indices]
    draw_counts = rng.multinomial(
        block_count, np.full(block_count, 1 / block_count), RESAMPLE_COUNT
    )
    return Bootstrap(block_indices, draw_counts.astype(float))


def compute_ranking_metrics(probabilities: FloatArray, labels: IntArray) -> dict[str, float]:
    """Return `roc_auc`, `pr_auc` and `brier`. Multiclass AUCs are one-vs-rest macro averages.

    Args:
        probabilities: Shape (rows, classes).
        labels: The true class index of each row.
    """
    class_aucs = [
        compute_auc(*count_by_threshold(risk, is_event)[1:])
        for risk, is_event in _split_one_vs_rest(probabilities, labels)
    ]
    means = {name: float(np.mean([aucs[name] for aucs in class_aucs])) for name in class_aucs[0]}
    return means | {"brier": float(_compute_squared_errors(probabilities, labels).mean())}


@dataclass(frozen=True, eq=False)
class ClassificationMetrics:
    """The metrics of one set of predictions.

    A `threshold` applies to binary predictions only; multiclass ones use the argmax.

    Attributes:
        probabilities: Shape (rows, classes).
        labels: The true class index of each row.
    """

    probabilities: FloatArray
    labels: IntArray

    def get_one_vs_rest(self, class_index: int) -> tuple[FloatArray, BoolArray]:
        """Return the probabilities of `class_index` and the mask of rows that have that class."""
        return self.probabilities[:, class_index], self.labels == class_index

    def compute_confusion_matrix(self, threshold: float) -> IntArray:
        """Return the row counts at `threshold`, shape (actual class, predicted class)."""
        class_count = self.probabilities.shape[1]
        return np.bincount(self._compute_cell_indices(threshold), minlength=class_count**2).reshape(
            class_count, class_count
        )

    def compute_metrics(self, threshold: float) -> dict[str, float]:
        """Return every metric in `METRICS` at `threshold`. Undefined ones are NaN."""
        metrics = (
            compute_metrics(self.compute_confusion_matrix(threshold).astype(float))
            | self.ranking_metrics
        )
        return {name: float(metrics[name]) for name in METRICS}

    @cached_property
    def ranking_metrics(self) -> dict[str, float]:
        """The threshold-independent metrics: `roc_auc`, `pr_auc` and `brier`."""
        return compute_ranking_metrics(self.probabilities, self.labels)

    def _compute_cell_indices(self, threshold: float) -> IntArray:
        class_count = self.probabilities.shape[1]
        return np.asarray(
            self.labels.astype(int) * class_count + predict_classes(self.probabilities, threshold)
        )


@dataclass(frozen=True, eq=False)
class BootstrappedMetrics(ClassificationMetrics):
    """Classification metrics that are also computed on resamples of the rows.

    Attributes:
        bootstrap: Draws over the same rows as `labels`.
    """

    bootstrap: Bootstrap

    def compute_resampled_metrics(self, threshold: float) -> pd.DataFrame:
        """Return the metrics at `threshold`: one row per resample, one column per metric."""
        class_count = self.probabilities.shape[1]
        counts = self.bootstrap.sum_by_bin(self._compute_cell_indices(threshold), class_count**2)
        metrics = compute_metrics(counts.reshape(-1, class_count, class_count))
        return self.resampled_ranking_metrics.assign(**metrics)[list(METRICS)]

    @cached_property
    def resampled_ranking_metrics(self) -> pd.DataFrame:
        """`roc_auc`, `pr_auc` and `brier`, with one row per resample."""
        class_aucs = []
        for risk, is_event in _split_one_vs_rest(self.probabilities, self.labels):
            bin_indices, bin_count = _bin_by_risk(risk, is_event)
            positive_counts, negative_counts = (
                self.bootstrap.sum_by_bin(bin_indices, bin_count, mask)
                for mask in (is_event, ~is_event)
            )
            class_aucs.append(pd.DataFrame(compute_auc(positive_counts, negative_counts)))
        single_bin = np.zeros(len(self.labels), dtype=int)
        squared_errors = _compute_squared_errors(self.probabilities, self.labels)
        brier = self.bootstrap.sum_by_bin(
            single_bin, 1, squared_errors
        ) / self.bootstrap.sum_by_bin(single_bin, 1)
        return pd.concat(class_aucs).groupby(level=0).mean().assign(brier=brier[:, 0])


def _split_one_vs_rest(
    probabilities: FloatArray, labels: IntArray
) -> list[tuple[FloatArray, BoolArray]]:
    class_indices = [1] if probabilities.shape[1] == 2 else np.unique(labels).tolist()
    return [(probabilities[:, class_index], labels == class_index) for class_index in class_indices]


def _compute_squared_errors(probabilities: FloatArray, labels: IntArray) -> FloatArray:
    """Return each row's squared error, halved so that two classes give the binary Brier score."""
    one_hot = np.arange(probabilities.shape[1]) == labels[:, None]
    return np.asarray(((probabilities - one_hot) ** 2).sum(axis=1) / 2)


def _bin_by_risk(risk: FloatArray, is_event: BoolArray) -> tuple[IntArray, int]:
    """Return each row's risk bin, highest risk first, and the number of bins.

    Both AUCs depend only on the order relative to the events, so the edges are event quantiles.
    """
    negated_risk = -risk[is_event] if is_event.any() else -risk
    edges = np.unique(
        np.quantile(negated_risk, np.linspace(0, 1, _MAX_BIN_EDGES), method="nearest")
    )
    ranks = np.searchsorted(edges, -risk, "left") + np.searchsorted(edges, -risk, "right")
    return ranks, 2 * len(edges) + 1
