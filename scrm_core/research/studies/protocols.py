"""The published and the leak-free evaluation protocol, applied to the same rows.

A run under the published protocol has leakage. It is built only here, and is never stored.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.evaluation.bootstrap import ClassificationMetrics
from scrm_core.evaluation.ranking_metrics import compute_ranking_curve
from scrm_core.features.encoding import fit_encoder
from scrm_core.formatting import format_list
from scrm_core.questions.asking import ask
from scrm_core.questions.question import Choices
from scrm_core.questions.split import Fold, Split
from scrm_core.runs.creation import create_run
from scrm_core.runs.run import Run
from scrm_core.tables.table import Table

_MAX_TABLE_ROWS, _SAMPLING_BLOCK_ROWS = 250_000, 50
_MIN_ROWS_PER_CLASS = 10
_NO_LEAKAGE_MESSAGE = (
    "This table has no column known only afterwards, and no orders or dates for a random split to "
    "mix up, so the protocols differ little"
)


def make_leak_free_run(table: Table, choices: Choices | None, row_count: int, seed: int) -> Run:
    """Create SCRM's standard run with one fold, sampled by cluster to about `row_count` rows."""
    # Blocks of adjacent rows are sampled, because the lines of an order are usually adjacent.
    stride = -(-len(table.frame) // _MAX_TABLE_ROWS)
    if stride > 1:
        block_mask = np.arange(len(table.frame)) // _SAMPLING_BLOCK_ROWS % stride == 0
        table = replace(table, frame=table.frame[block_mask].reset_index(drop=True))
    run = create_run(table, ask(table, choices, seed=seed), seed=seed)
    split, fold = run.split, run.folds[0]
    fraction = row_count / (len(split.development) + len(split.test))
    is_sampled = (
        np.random.default_rng(seed).random(int(split.clusters.max()) + 1)[split.clusters] < fraction
    )

    def subsample_rows(row_indices: IntArray) -> IntArray:
        # A class that would become too rare in this partition keeps all its rows.
        is_rare_class = (
            run.count_rows_by_class(row_indices[is_sampled[row_indices]]) < _MIN_ROWS_PER_CLASS
        )
        return np.asarray(
            row_indices[is_sampled[row_indices] | is_rare_class[run.labels[row_indices]]]
        )

    fold = Fold(subsample_rows(fold.train), subsample_rows(fold.validation))
    development_indices = np.union1d(fold.train, fold.validation)
    split = replace(
        split, development=development_indices, test=subsample_rows(split.test), folds=(fold,)
    )
    return replace(run, split=split)


def make_published_run(run: Run, leaking_columns: list[str]) -> Run:
    """Return a copy of `run` with a random split, and with `leaking_columns` as extra features."""
    split = make_random_split(
        run.labels, np.union1d(run.split.development, run.split.test), run.seed
    )
    feature_names = tuple(
        name for name in run.table.rules if name in (*run.question.inputs, *leaking_columns)
    )
    question = replace(run.question, inputs=feature_names)
    encoder = fit_encoder(run.table, question, split.development)
    return replace(run, question=question, split=split, encoder=encoder)


def make_random_split(labels: IntArray, row_indices: IntArray, seed: int) -> Split:
    """Split `row_indices` within each class: 64% training, 16% validation and 20% test."""
    row_indices = np.random.default_rng(seed).permutation(row_indices)
    buckets = pd.Series(labels[row_indices]).groupby(labels[row_indices]).cumcount().to_numpy() % 25
    is_test, is_validation = buckets % 5 == 1, np.isin(buckets, (2, 8, 14, 20))
    fold = Fold(
        np.sort(row_indices[~is_test & ~is_validation]), np.sort(row_indices[is_validation])
    )
    development_indices, singleton_clusters = np.sort(row_indices[~is_test]), np.arange(len(labels))
    return Split(
        "stratified",
        "At random.",
        development_indices,
        np.sort(row_indices[is_test]),
        (fold,),
        singleton_clusters,
    )


def get_leaking_columns(run: Run) -> list[str]:
    """Return the columns that the leakage check flagged in `run`, except free text."""
    return [name for name in run.question.leaks if run.table.get_kind(name) != "text"]


def find_leakage_sources(published_run: Run, leak_free_run: Run) -> list[str]:
    """Return one clause for each kind of target, group or temporal leakage in `published_run`."""
    sources, split = [], published_run.split
    if leaking_features := [
        name for name in published_run.question.inputs if name not in leak_free_run.question.inputs
    ]:
        sources.append(f"reads {format_list(leaking_features, 4)}, known only after the outcome")
    clusters = leak_free_run.split.clusters
    if (overlap := np.isin(clusters[split.test], clusters[split.development]).mean()) > 0.02:
        sources.append(f"has met another line of the same order for {overlap:.0%} of its test rows")
    if leak_free_run.split.method == "time":
        sources.append("learns from rows later than those that test it")
    return sources


def format_leakage_sources(sources: list[str]) -> str:
    """Join the clauses in `sources` into a sentence, or state that there is no leakage."""
    return (
        f"Under the study's protocol the model {'; '.join(sources)}."
        if sources
        else f"{_NO_LEAKAGE_MESSAGE}."
    )


@dataclass(frozen=True, eq=False)
class HoldoutPredictions:
    """Several models' predictions for one protocol's test rows.

    Attributes:
        labels: Class index of each test row.
        probabilities: Class probabilities of shape (rows, classes), by model name.
    """

    labels: IntArray
    probabilities: dict[str, FloatArray]

    @property
    def majority_fraction(self) -> float:
        """The accuracy of always predicting the most frequent class."""
        return float(np.bincount(self.labels).max() / len(self.labels))

    def evaluate_model(self, name: str) -> ClassificationMetrics:
        """Return the classification metrics of the model `name`."""
        return ClassificationMetrics(self.probabilities[name], self.labels)

    def compute_metrics(self) -> pd.DataFrame:
        """Return models by metrics, with each row predicted as its most probable class."""
        return pd.DataFrame(
            {name: self.evaluate_model(name).compute_metrics(0.5) for name in self.probabilities}
        ).T

    def compute_curves(self, class_index: int, *names: str) -> dict[str, pd.DataFrame]:
        """Return the one-vs-rest curves of `class_index` for the models `names`, or for all."""
        model_names = names or self.probabilities
        return {
            name: compute_ranking_curve(*self.evaluate_model(name).get_one_vs_rest(class_index))
            for name in model_names
        }
