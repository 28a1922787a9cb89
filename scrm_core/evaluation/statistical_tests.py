"""Significance tests. `values` always has one row per repeated run and one column per method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri
lazy from scipy.stats import ranksums
lazy from statsmodels.stats.multitest import multipletests
lazy from statsmodels.stats.oneway import anova_oneway

from scrm_core.arrays import FloatArray


@dataclass(frozen=True)
class AnovaResult:
    """The result of a one-way ANOVA.

    Attributes:
        f_statistic: The ratio of the between-group to the within-group mean square.
        df_between: The numerator's degrees of freedom.
        df_within: The denominator's degrees of freedom.
        p_value: For the null hypothesis of equal means.
    """

    f_statistic: float
    df_between: int
    df_within: int
    p_value: float


@dataclass(frozen=True)
class ChiSquareResult:
    """The result of Pearson's chi-square test of independence.

    Attributes:
        statistic: Computed without a continuity correction.
        df: The degrees of freedom.
        p_value: 1 if `df` is 0.
    """

    statistic: float
    df: int
    p_value: float


def compute_chi_square(counts: FloatArray) -> ChiSquareResult:
    """Run a chi-square test of independence on `counts`, shape (levels, classes).

    Unlike the SciPy test, it accepts a class with no rows.
    """
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = float(((counts - expected) ** 2 / np.maximum(expected, 1e-300)).sum())
    df = (len(counts) - 1) * (int(np.count_nonzero(counts.sum(axis=0))) - 1)
    return ChiSquareResult(statistic, df, float(chdtrc(df, statistic)) if df else 1.0)


def summarize_runs(values: pd.DataFrame) -> pd.DataFrame:
    """Return the min, median, mean, max and std of `values`, with one row per method."""
    return values.agg(["min", "median", "mean", "max", "std"]).T


def compute_anova(values: pd.DataFrame) -> AnovaResult:
    """Run a one-way ANOVA across the methods, assuming equal variances.

    If every method is constant, the p-value is 0 where the means differ and 1 otherwise.
    """
    df_between, df_within = values.shape[1] - 1, values.size - values.shape[1]
    if not values.std().any():
        means_differ = values.mean().nunique() > 1
        return AnovaResult(
            np.inf if means_differ else 0.0, df_between, df_within, float(not means_differ)
        )
    # F is scale-invariant, and standardizing preserves precision for nearly equal values.
    standardized = (values - values.to_numpy().mean()) / values.to_numpy().std()
    with np.errstate(divide="ignore", invalid="ignore"):
        result = anova_oneway(list(standardized.to_numpy().T), use_var="equal")
    return AnovaResult(float(result.statistic), df_between, df_within, float(result.pvalue))


def compute_rank_sum_tests(values: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Run a Wilcoxon rank-sum test of each other method against the `reference` column.

    Returns:
        One row per other method: `z`, `p` and `corrected` (the Holm-adjusted p-value).
    """
    other_methods = values.drop(columns=reference)
    z_scores, p_values = ranksums(other_methods, values[[reference]])
    return pd.DataFrame(
        {"z": z_scores, "p": p_values, "corrected": multipletests(p_values, method="holm")[1]},
        other_methods.columns,
    )


def compute_residuals(values: pd.DataFrame) -> pd.DataFrame:
    """Return `method`, `value`, `fitted` (the method's mean), `residual` and `quantile` per run."""
    runs = values.melt(var_name="method")
    runs["fitted"] = runs.groupby("method")["value"].transform("mean")
    runs["residual"] = runs["value"] - runs["fitted"]
    return add_normal_quantiles(runs)


def add_normal_quantiles(runs: pd.DataFrame) -> pd.DataFrame:
    """Return `runs` with a `quantile` column: the normal quantile of each `residual`'s rank."""
    return runs.assign(quantile=ndtri((runs["residual"].rank(method="first") - 0.5) / len(runs)))
