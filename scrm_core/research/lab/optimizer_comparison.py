"""Comparison of the optimizers on one problem, with equal evaluation budgets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.evaluation.statistical_tests import compute_rank_sum_tests
from scrm_core.formatting import format_list
from scrm_core.models.voting import build_voting_loss, normalize_weights
from scrm_core.optimizers.registry import OPTIMIZERS, OptimizationResult, minimize
from scrm_core.runs.run import Run
from scrm_core.runs.voting import get_members

EXACT_OPTIMUM, EQUAL_WEIGHTS = "Exact optimum", "equal weights"
_SIGNIFICANCE_LEVEL = 0.05
_RELATIVE_TOLERANCE = 0.001


@dataclass(frozen=True, eq=False)
class OptimizerComparison:
    """Repeated runs of several optimizers on a problem whose exact optimum is known.

    Attributes:
        results: The runs by optimizer title. The first optimizer is the reference.
        optimal_weights: The exact solution.
        optimal_value: The objective at `optimal_weights`.
        compute_holdout_losses: Maps weights to the loss of each holdout row.
        clusters: Cluster index of each holdout row. Rows in one cluster are correlated.
        baseline_losses: The holdout losses of solutions that need no optimizer, by name.
        member_names: The ensemble members, if the weights are those of an ensemble.
    """

    results: dict[str, OptimizationResult]
    optimal_weights: FloatArray
    optimal_value: float
    compute_holdout_losses: Callable[[FloatArray], FloatArray]
    clusters: IntArray
    baseline_losses: dict[str, FloatArray]
    member_names: Sequence[str] = ()

    @property
    def reference_name(self) -> str:
        """The title of the optimizer that the others are tested against."""
        return next(iter(self.results))

    @cached_property
    def final_objectives(self) -> pd.DataFrame:
        """The final objective values, with one row per run and one column per optimizer."""
        return pd.DataFrame({name: result.values for name, result in self.results.items()})

    @cached_property
    def median_solutions(self) -> dict[str, FloatArray]:
        """The solution of each optimizer's median run, then the exact solution."""
        solutions = {
            name: result.points[np.argsort(result.values)[len(result.values) // 2]]
            for name, result in self.results.items()
        }
        return solutions | {EXACT_OPTIMUM: self.optimal_weights}

    @property
    def weights(self) -> pd.DataFrame:
        """`median_solutions` as rows that sum to 1, with one column per ensemble member."""
        solutions = np.array(list(self.median_solutions.values()))
        return pd.DataFrame(
            normalize_weights(solutions), list(self.median_solutions), list(self.member_names)
        )

    @cached_property
    def holdout_summary(self) -> pd.DataFrame:
        """One row per solution and baseline, with three columns.

        "loss" is the mean holdout loss, "gap" its difference from the reference optimizer's, and
        "margin" the half-width of the gap's cluster-robust 95% interval.
        """
        solution_losses = {
            name: self.compute_holdout_losses(solution)
            for name, solution in self.median_solutions.items()
        }
        statistics = {}
        for name, losses in (solution_losses | self.baseline_losses).items():
            gaps = losses - solution_losses[self.reference_name]
            cluster_sums = pd.Series(gaps - gaps.mean()).groupby(self.clusters).sum()
            statistics[name] = (
                losses.mean(),
                gaps.mean(),
                1.96 * np.sqrt((cluster_sums**2).sum()) / len(gaps),
            )
        return pd.DataFrame(statistics, ["loss", "gap", "margin"]).T

    def format_objective_verdict(self) -> str:
        """Return a sentence that says which optimizers reach the lowest median objective."""
        gaps = self.final_objectives.median() / max(self.optimal_value, 1e-300) - 1
        best_name = str(gaps.idxmin())
        if gaps.max() - gaps.min() < _RELATIVE_TOLERANCE:
            return (
                "They tie: every optimiser's middle run ends within "
                f"{max(gaps.max(), 0.0001):.2%} of the exact optimum."
            )
        test_results = compute_rank_sum_tests(self.final_objectives, best_name)
        tied_names = test_results.index[
            (test_results["corrected"] >= _SIGNIFICANCE_LEVEL)
            | (gaps[test_results.index] - gaps[best_name] < _RELATIVE_TOLERANCE)
        ]
        prefix = (
            f"{format_list([best_name, *tied_names])} tie for"
            if len(tied_names)
            else f"{best_name} finds"
        )
        return (
            f"{prefix} the lowest objective, {max(gaps[best_name], 0):.2%} above the exact "
            f"optimum; {gaps.idxmax()} is furthest, at {gaps.max():.2%}."
        )

    def format_holdout_verdict(self) -> str:
        """Return text that compares the optimizers' holdout losses, and the best baseline's."""
        summary = self.holdout_summary
        optimizer_summary = summary.loc[list(self.results)]
        significant_summary = optimizer_summary[
            optimizer_summary["gap"].abs()
            > np.maximum(
                optimizer_summary["margin"], _RELATIVE_TOLERANCE * optimizer_summary["loss"]
            )
        ]
        prefix = "On held-out rows, no optimiser's weights predict clearly better or worse."
        if len(significant_summary):
            clauses = (
                f"{name} predicts {'worse' if gap > 0 else 'better'}"
                for name, gap in significant_summary["gap"].items()
            )
            prefix = f"On held-out rows, against {self.reference_name}: {format_list(clauses)}."
        baseline_summary = summary.drop([*self.results, EXACT_OPTIMUM])
        baseline_name = str(baseline_summary["loss"].idxmin())
        gap, margin = (
            baseline_summary["gap"][baseline_name],
            baseline_summary["margin"][baseline_name],
        )
        if abs(gap) <= margin:
            return (
                f"{prefix} {self.reference_name}'s weights do "
                f"no better than {baseline_name}, beyond chance."
            )
        relative_gap, verb = (
            abs(gap) / baseline_summary["loss"][baseline_name],
            "beat" if gap > 0 else "lose to",
        )
        return (
            f"{prefix} {self.reference_name}'s weights {verb} {baseline_name} "
            f"by {relative_gap:.1%} in squared error."
        )


def vote_contest(run: Run, names: Sequence[str]) -> OptimizerComparison:
    """Compare all optimizers at finding the weights of a voting ensemble.

    The optimizers see only the validation rows. The test rows are used for reporting.

    Args:
        run: A run with trained models.
        names: Names of two or more of its models.

    Returns:
        Each optimizer's repeated runs, the exact optimum, and their losses on the test rows.

    Raises:
        ModelError: If `names` has fewer than two distinct names, or one that `run` lacks.
    """
    tuning_probabilities = {
        member.metadata.name: member.validation_probabilities for member in get_members(run, names)
    }
    test_probabilities = {name: run.models[name].test_probabilities for name in names}
    return compare_weight_optimizers(
        run, tuning_probabilities, run.labels[run.validation_indices], test_probabilities
    )


def compare_weight_optimizers(
    run: Run,
    tuning_probabilities: dict[str, FloatArray],
    tuning_labels: IntArray,
    test_probabilities: dict[str, FloatArray],
) -> OptimizerComparison:
    """Run every optimizer on the mean squared error of a weighted ensemble.

    Args:
        run: Supplies the seed, and the test rows' labels and clusters.
        tuning_probabilities: Each member's class probabilities for the rows to optimize on.
        tuning_labels: Class index of each of those rows.
        test_probabilities: Each member's class probabilities for the test rows of `run`.
    """
    names, objective = (
        list(tuning_probabilities),
        build_voting_loss(list(tuning_probabilities.values()), tuning_labels),
    )
    y_prob = np.array([test_probabilities[name] for name in names])
    y_one_hot = np.arange(y_prob.shape[2]) == run.labels[run.split.test, None]

    def compute_holdout_losses(weights: FloatArray) -> FloatArray:
        return np.asarray(
            ((np.tensordot(normalize_weights(weights), y_prob, 1) - y_one_hot) ** 2).mean(axis=1)
        )

    single_member_weights = {
        f"{name} alone": row for name, row in zip(names, np.eye(len(names)), strict=True)
    }
    optimal_weights = objective.solve_exact_weights()
    return OptimizerComparison(
        {
            title: minimize(optimizer, objective.problem, seed=run.seed)
            for title, optimizer in OPTIMIZERS.values()
        },
        optimal_weights,
        float(objective(optimal_weights)),
        compute_holdout_losses,
        run.split.clusters[run.split.test],
        {
            name: compute_holdout_losses(weights)
            for name, weights in (
                {EQUAL_WEIGHTS: np.ones(len(names))} | single_member_weights
            ).items()
        },
        names,
    )
