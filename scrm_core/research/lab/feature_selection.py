"""Feature selection by APSO, compared with binary PSO and with all features.

Only the final evaluation of each subset reads the test rows.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.evaluation.bootstrap import compute_ranking_metrics
from scrm_core.evaluation.statistical_tests import compute_chi_square
from scrm_core.features.binning import bin_feature
from scrm_core.features.encoding import FeatureSpec
from scrm_core.features.sampling import sample_stratified
from scrm_core.formatting import format_count
from scrm_core.models.recipe import make_recipe
from scrm_core.optimizers.base import Problem
from scrm_core.optimizers.particle_swarm import run_binary_particle_swarm
from scrm_core.optimizers.registry import DEFAULT_AGENT_COUNT, minimize
from scrm_core.research.lab import feature_weights
from scrm_core.research.lab.apso import run_forward_selection
from scrm_core.research.lab.selection_result import (
    ALL_FEATURES,
    APSO,
    BINARY_PSO,
    FeatureProfile,
    Selection,
    SelectionSettings,
    SubsetResult,
    restrict_features,
)
from scrm_core.research.lab.subset_evaluator import SubsetEvaluator, make_subset_evaluator
from scrm_core.runs.holdout import evaluate_holdout
from scrm_core.runs.job_progress import JobProgress, ProgressCallback, ignore_progress
from scrm_core.runs.run import Run
from scrm_core.runs.training import Trainer

_MAX_CROSS_VALIDATION_ROWS = 5000
_MAX_CONTINGENCY_ROWS = 50_000
_HOLDOUT_ROW_BUDGET = 40_000
_BIN_COUNT, _MAX_LEVELS = 10, 20
_MIN_ROWS_PER_CLASS = 5


def select(
    run: Run,
    settings: SelectionSettings | None = None,
    on_status: ProgressCallback = ignore_progress,
) -> Selection:
    """Select a subset of a run's features with APSO.

    Features are ranked by six filter weights, then added one at a time and cross-validated with
    seven classifiers on up to 5,000 development rows.

    Args:
        run: The run whose features and split are used. It needs no trained model.
        settings: The thresholds and the acceptance rule; by default, `SelectionSettings()`.
        on_status: Called with each progress update.

    Returns:
        The selected features, the trials, and each compared subset's test metrics.

    Raises:
        QuestionError: If a class has fewer than five independent development rows.
    """
    settings = settings or SelectionSettings()
    start_time = time.perf_counter()
    names = run.encoder.names
    row_indices = _sample_independent_rows(run)
    sample_indices = row_indices[
        sample_stratified(run.labels[row_indices], _MAX_CROSS_VALIDATION_ROWS, run.seed)
    ]
    matrix, labels = run.encoder.encode(run.get_rows(sample_indices)), run.labels[sample_indices]
    on_status(JobProgress("Feature selection", "weighing the inputs"))
    contingency_tables = {
        feature.name: _build_contingency_table(run, feature, row_indices[:_MAX_CONTINGENCY_ROWS])
        for feature in run.encoder.inputs
    }
    raw_weights = pd.DataFrame(
        [
            feature_weights.compute_contingency_weights(counts.to_numpy(float))
            for counts in contingency_tables.values()
        ],
        names,
    )
    is_categorical = np.array([feature.is_categorical for feature in run.encoder.inputs])
    frame = pd.DataFrame(matrix)
    imputed_matrix = np.where(
        is_categorical, frame.fillna(-1), frame.fillna(frame.median()).fillna(0)
    )
    raw_weights[5] = feature_weights.compute_relief_weights(imputed_matrix, is_categorical, labels)
    weights = feature_weights.normalize_by_rank(
        raw_weights.set_axis(list(feature_weights.WEIGHT_NAMES), axis=1)
    )
    grades = feature_weights.assign_grades(weights, settings.threshold)
    candidates = feature_weights.order_candidates(weights, grades)
    evaluator = make_subset_evaluator(matrix, labels, run.encoder, run.seed)

    expected_evaluation_count = 2 * len(candidates) + DEFAULT_AGENT_COUNT * (
        settings.swarm_iterations + 1
    ) * bool(settings.swarm_iterations)

    def make_reporting_scorer(stage: str) -> Callable[[Sequence[str]], pd.Series]:
        def score_and_report(feature_names: Sequence[str]) -> pd.Series:
            fraction = 0.9 * min(1, evaluator.evaluation_count / expected_evaluation_count)
            remaining_seconds = (
                (time.perf_counter() - start_time) * (1 - fraction) / fraction
                if fraction > 0.03
                else None
            )
            on_status(JobProgress("Feature selection", stage, fraction, remaining_seconds))
            return evaluator.compute_scores(feature_names)

        return score_and_report

    trials = tuple(
        run_forward_selection(
            candidates,
            make_reporting_scorer("adding inputs one by one"),
            settings.rule,
            settings.mark,
        )
    )
    # Per method: the selected feature names, and the seconds taken to select them.
    subsets = {
        APSO: (
            tuple(trial.input for trial in trials if trial.kept),
            time.perf_counter() - start_time,
        )
    }
    if settings.swarm_iterations:
        swarm_start_time, score_subset = (
            time.perf_counter(),
            make_reporting_scorer("binary PSO, for comparison"),
        )
        subsets[BINARY_PSO] = (
            _select_by_binary_pso(names, score_subset, settings, run.seed),
            time.perf_counter() - swarm_start_time,
        )
    subsets[ALL_FEATURES] = tuple(names), 0.0

    on_status(JobProgress("Feature selection", "testing each subset", 0.9))
    profiles = {
        name: _build_profile(contingency_tables[name], weights.loc[[name]].iloc[0], grades[name])
        for name in names
    }
    metrics = evaluator.compute_metrics(subsets[APSO][0])
    return Selection(
        settings,
        len(sample_indices),
        profiles,
        trials,
        {str(classifier): dict(row.items()) for classifier, row in metrics.iterrows()},  # type: ignore[arg-type]
        {title: _evaluate_subset(run, evaluator, *subset) for title, subset in subsets.items()},
    )


def _sample_independent_rows(run: Run) -> IntArray:
    """Return one development row per cluster, shuffled, so that no cluster spans two folds."""
    row_indices = np.random.default_rng(run.seed).permutation(run.split.development)
    row_indices = row_indices[
        np.sort(np.unique(run.split.clusters[row_indices], return_index=True)[1])
    ]
    if run.count_rows_by_class(row_indices).min() < _MIN_ROWS_PER_CLASS:
        raise QuestionError(
            f"Feature selection needs "
            f"{format_count(_MIN_ROWS_PER_CLASS, 'separate training row')} of "
            "every class. Merge the rarest classes, filter them out, or add rows."
        )
    return row_indices


def _build_contingency_table(run: Run, feature: FeatureSpec, row_indices: IntArray) -> pd.DataFrame:
    """Count rows by level of `feature` (index) and class (columns).

    Rare categories are pooled, because an identifier-like feature would otherwise appear perfectly
    predictive. For a date, the calendar component most associated with the target is used.
    """
    class_count, tables = len(run.question.classes), []
    for _, levels in bin_feature(
        feature, run.table.frame[feature.name].iloc[row_indices], _BIN_COUNT
    ):
        codes = np.minimum(levels.cat.codes.to_numpy(int), _MAX_LEVELS)
        level_names = [*levels.cat.categories[:_MAX_LEVELS], "all others"][: codes.max() + 1]
        counts = np.bincount(
            codes * class_count + run.labels[row_indices], minlength=len(level_names) * class_count
        )
        tables.append(pd.DataFrame(counts.reshape(-1, class_count), level_names))
    return max(
        tables, key=lambda table: compute_chi_square(table.to_numpy(float)).statistic - table.size
    )


def _build_profile(counts: pd.DataFrame, weights: pd.Series, grade: str) -> FeatureProfile:
    test_result = compute_chi_square(counts.to_numpy(float))
    counts_by_level = dict(zip(counts.index, counts.to_numpy().tolist(), strict=True))
    return FeatureProfile(
        dict(zip(weights.index, weights.tolist(), strict=True)),
        grade,
        test_result.statistic,
        test_result.df,
        test_result.p_value,
        counts_by_level,
    )


def _select_by_binary_pso(
    names: list[str],
    score_subset: Callable[[Sequence[str]], pd.Series],
    settings: SelectionSettings,
    seed: int,
) -> tuple[str, ...]:
    def decode_subset(bits: FloatArray) -> tuple[str, ...]:
        return tuple(name for name, bit in zip(names, bits, strict=True) if bit)

    def compute_objective(swarm: FloatArray) -> FloatArray:
        """Return each particle's negated fitness. An empty subset gets the worst value."""
        return np.array(
            [[-score_subset(decode_subset(bits)).min() if bits.any() else 1.0 for bits in swarm[0]]]
        )

    problem = Problem(compute_objective, np.zeros(len(names)), np.ones(len(names)))
    result = minimize(
        run_binary_particle_swarm,
        problem,
        run_count=1,
        iteration_count=settings.swarm_iterations,
        seed=seed,
    )
    return decode_subset(result.points[0]) or tuple(names)


def _evaluate_subset(
    run: Run, evaluator: SubsetEvaluator, feature_names: tuple[str, ...], selection_seconds: float
) -> SubsetResult:
    recipe = make_recipe(settings={"row_budget": _HOLDOUT_ROW_BUDGET})
    holdout = evaluate_holdout(
        recipe, Trainer(restrict_features(run, feature_names)).training_data, run.split
    )
    metrics = compute_ranking_metrics(holdout.test_probabilities, run.labels[run.split.test])
    return SubsetResult(
        feature_names,
        float(evaluator.compute_scores(feature_names).min()),
        selection_seconds,
        metrics["roc_auc"],
        metrics["pr_auc"],
    )
