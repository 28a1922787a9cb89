"""Comparison of a run's models and baselines on the test rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from scrm_core.evaluation.bootstrap import BootstrappedMetrics, draw_bootstrap
from scrm_core.evaluation.metrics import METRICS
from scrm_core.evaluation.ranking_metrics import find_best_threshold
from scrm_core.models.registry import EXTRACTOR_NAMES, HEAD_NAMES, get_grid_model_name
from scrm_core.runs.baselines import MAJORITY_CLASS, SINGLE_FEATURE_RULE, Baseline, fit_baselines
from scrm_core.runs.run import Run, TrainedModel

INTERVAL_QUANTILES = (0.025, 0.975)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model or baseline in a comparison.

    Attributes:
        description: Display text: a model's departures from its defaults, or a baseline's rule.
        metrics: Test metrics, with their bootstrap resamples.
        threshold: Decision threshold, selected on the validation rows.
    """

    description: str
    metrics: BootstrappedMetrics
    threshold: float


@dataclass(frozen=True)
class MetricDifference:
    """The best model's test score minus that of another candidate.

    Attributes:
        reference_name: Name of the other candidate.
        estimate: The difference in the run's selection metric.
        low: Lower bound of its 95% paired bootstrap interval.
        high: Upper bound of that interval.
    """

    reference_name: str
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """Test metrics of a run's models and baselines, as returned by `compare`.

    Attributes:
        run: The evaluated run.
        candidates: By name: the models in descending order of validation score, then the baselines.
    """

    run: Run
    candidates: dict[str, Candidate]

    @property
    def best_name(self) -> str:
        """The name of the model with the highest validation score."""
        return next(iter(self.candidates))

    def get_threshold(self, name: str, override: float | None) -> float:
        """Return `override`, or the threshold of the candidate `name` if it is None.

        The majority-class baseline ignores `override`.
        """
        return (
            self.candidates[name].threshold
            if override is None or name == MAJORITY_CLASS
            else override
        )

    def measures(self, threshold: float | None = None) -> pd.DataFrame:
        """Compute every candidate's metrics on the test rows.

        Args:
            threshold: Decision threshold for all candidates but the majority-class baseline. By
                default, each uses the threshold selected on the validation rows.

        Returns:
            One row per candidate and one column per metric, such as "roc_auc" or "recall".
        """
        metrics_by_name = {
            name: candidate.metrics.compute_metrics(self.get_threshold(name, threshold))
            for name, candidate in self.candidates.items()
        }
        return pd.DataFrame.from_dict(metrics_by_name, orient="index")

    @property
    def has_network_grid(self) -> bool:
        """Whether the run has a model that is a classifier head on a network."""
        return any(
            trained_model.metadata.recipe.spec.components
            for trained_model in self.run.models.values()
        )

    def compute_resampled_metric(
        self, metric: str, names: Sequence[str], threshold: float | None
    ) -> pd.DataFrame:
        """Return `metric` at `threshold`, with a row per bootstrap resample, a column per name."""
        metrics_by_name = {name: self.candidates[name].metrics for name in names}
        return pd.DataFrame(
            {
                name: metrics.compute_resampled_metrics(self.get_threshold(name, threshold))[metric]
                for name, metrics in metrics_by_name.items()
            }
        )

    def interval(self, name: str, measure: str) -> tuple[float, float]:
        """Compute the 95% bootstrap interval of a threshold-free metric on the test rows.

        Args:
            name: Name of a model or baseline.
            measure: Key of the metric, such as "roc_auc" or "pr_auc".

        Returns:
            The lower and upper bound.

        Raises:
            KeyError: If `name` is not a candidate, or `measure` is not a threshold-free metric.
        """
        low, high = (
            self.candidates[name]
            .metrics.resampled_ranking_metrics[measure]
            .quantile(list(INTERVAL_QUANTILES))
        )
        return low, high

    def compute_difference(self, reference_name: str) -> MetricDifference:
        """Compare the best model with the candidate `reference_name` on the selection metric."""
        metric = self.run.selection_metric
        best_metrics, reference_metrics = (
            self.candidates[name].metrics for name in (self.best_name, reference_name)
        )
        differences = (
            best_metrics.resampled_ranking_metrics[metric]
            - reference_metrics.resampled_ranking_metrics[metric]
        )
        low, high = differences.quantile(list(INTERVAL_QUANTILES))
        return MetricDifference(
            reference_name,
            best_metrics.ranking_metrics[metric] - reference_metrics.ranking_metrics[metric],
            low,
            high,
        )

    def verdict(self) -> str:
        """Summarize the comparison.

        Returns:
            A sentence that names the best model and says whether its margin over the
            single-feature baseline and the runner-up is significant at the 95% level.
        """
        metric = self.run.selection_metric
        score = self.candidates[self.best_name].metrics.ranking_metrics[metric]
        prefix = f"{self.best_name} wins with a {METRICS[metric].title} of {score:.3f}"
        baseline_difference = self.compute_difference(SINGLE_FEATURE_RULE)
        if not baseline_difference.low > 0:
            description = self.candidates[SINGLE_FEATURE_RULE].description
            return f"{prefix}, but it is not clearly better than using {description}."
        other_names = [name for name in self.run.ranking if name != self.best_name]
        margin = min(
            map(self.compute_difference, other_names),
            key=lambda difference: difference.estimate,
            default=baseline_difference,
        )
        runner_up = (
            "the best one-column rule"
            if margin.reference_name == SINGLE_FEATURE_RULE
            else margin.reference_name
        )
        if margin.low > 0:
            return f"{prefix}, and its lead of {margin.estimate:.3f} over {runner_up} is real."
        if margin.high < 0:
            return (
                f"{self.best_name} won on the validation rows, but {runner_up} beats it by "
                f"{-margin.estimate:.3f} {METRICS[metric].title} on the test rows: "
                "no clear winner."
            )
        return f"{prefix}, but {runner_up} is too close to call: the gap could be chance."


def build_network_grid(scores: pd.Series) -> pd.DataFrame:
    """Pivot `scores` by model name to networks by heads, dropping empty rows and columns."""
    scores_by_head = {
        head or "softmax": {
            network or "no network": scores.get(get_grid_model_name(network, head), math.nan)
            for network in (None, *EXTRACTOR_NAMES)
        }
        for head in (None, *HEAD_NAMES)
    }
    return pd.DataFrame(scores_by_head).dropna(how="all").dropna(how="all", axis=1)


def compare(run: Run) -> Comparison:
    """Evaluate a run's models and two baselines on its test rows.

    Args:
        run: A run with at least one trained model.

    Returns:
        The comparison. All candidates share the same bootstrap resamples of the row clusters.

    Raises:
        ModelError: If `run` has no trained model.
    """
    run.get_model()  # raises ModelError if the run has no model
    bootstrap = draw_bootstrap(run.split.clusters[run.split.test], run.seed)
    test_labels, is_validation_event = (
        run.labels[run.split.test],
        run.labels[run.validation_indices] == 1,
    )

    def make_candidate(description: str, predictions: TrainedModel | Baseline) -> Candidate:
        threshold = find_best_threshold(
            predictions.validation_probabilities[:, 1], is_validation_event
        )
        return Candidate(
            description,
            BootstrappedMetrics(predictions.test_probabilities, test_labels, bootstrap),
            threshold,
        )

    ranked_models = {name: run.models[name] for name in run.ranking}
    models = {
        name: make_candidate(model.metadata.recipe.override_summary, model)
        for name, model in ranked_models.items()
    }
    baselines = {
        name: make_candidate(baseline.description, baseline)
        for name, baseline in fit_baselines(run).items()
    }
    return Comparison(run, models | baselines)
