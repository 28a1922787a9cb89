"""Univariate association between each feature and the event, in the training rows."""

from typing import Any

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray
from scrm_core.decisions.training_statistics import TrainingStatistics
from scrm_core.evaluation.statistical_tests import compute_chi_square
from scrm_core.features.binning import bin_feature

_BIN_COUNT = 5
_MIN_LEVEL_ROWS = 30
_MIN_EXPECTED_COUNT = 5
_MAX_LEVEL_COUNT = 30
_SIGNIFICANCE_LEVEL = 0.05
_MIN_RATE_RATIO = 1.1
_ADVICE_TEMPLATES = {
    "shipping mode": "Move orders from {worst} to {best}, or promise more days on {worst}.",
    "promised days": "Promise more days where you now promise {worst}.",
    "supplier": "Review {worst} with the supplier, and prefer {best} where you can.",
    "site": "Find out what {best} does that {worst} does not.",
    "region": "Allow more time for {worst}.",
    "category": "Hold more stock, or allow more time, for {worst}.",
}


def compute_risk_factors(statistics: TrainingStatistics, class_index: int) -> pd.DataFrame:
    """Run a chi-square test of each feature against the class `class_index`.

    Only one row per order is counted, since its lines have correlated outcomes.

    Returns:
        One row per factor, the strongest first: its `worst` and `best` levels and their event
        rates, `chi_square`, `df`, `p`, `advice`, and `is_real`, which is significance at the 0.05
        level after a Bonferroni correction.
    """
    _, first_line_indices = np.unique(
        statistics.run.split.clusters[statistics.row_indices], return_index=True
    )
    sample = statistics.frame.iloc[first_line_indices]
    has_event = statistics.labels[first_line_indices] == class_index
    records = []
    for feature in statistics.run.encoder.inputs:
        for name, levels in bin_feature(feature, sample[feature.name], _BIN_COUNT):
            if test_result := _run_chi_square_test(levels, has_event):
                records.append(
                    {
                        "factor": name,
                        **test_result,
                        "sense": feature.meaning and feature.meaning.sense,
                    }
                )
    column_names = [
        "factor",
        "worst",
        "worst_rate",
        "best",
        "best_rate",
        "chi_square",
        "df",
        "p",
        "sense",
    ]
    frame = pd.DataFrame(records, columns=column_names)
    frame["is_real"] = frame["p"] < _SIGNIFICANCE_LEVEL / max(len(frame), 1)
    frame["advice"] = [_format_advice(record) for record in frame.to_dict("records")]
    strength = (frame["chi_square"] - frame["df"]).where(frame["is_real"], -frame["p"])
    return frame.drop(columns="sense").iloc[np.argsort(-strength, kind="stable")]


def _run_chi_square_test(levels: pd.Series, has_event: BoolArray) -> dict[str, object] | None:
    """Run Pearson's test on the levels with an expected count of at least 5 per outcome."""
    counts = pd.Series(has_event).groupby(levels.to_numpy()).agg(["sum", "size"])
    minority_rate = max(min(has_event.mean(), 1 - has_event.mean()), 1e-9)
    has_enough_rows = counts["size"] >= max(_MIN_LEVEL_ROWS, _MIN_EXPECTED_COUNT / minority_rate)
    counts = counts[has_enough_rows].nlargest(_MAX_LEVEL_COUNT, "size")
    overall_rate = counts["sum"].sum() / max(counts["size"].sum(), 1)
    if len(counts) < 2 or overall_rate in (0, 1):
        return None
    rates = counts["sum"] / counts["size"]
    test_result = compute_chi_square(
        np.c_[counts["sum"], counts["size"] - counts["sum"]].astype(float)
    )
    return {
        "worst": rates.idxmax(),
        "worst_rate": rates.max(),
        "best": rates.idxmin(),
        "best_rate": rates.min(),
        "chi_square": test_result.statistic,
        "df": test_result.df,
        "p": test_result.p_value,
    }


def _format_advice(factor: dict[Any, Any]) -> str:
    if not factor["is_real"]:
        return "Nothing: the difference could be chance."
    if factor["worst_rate"] < _MIN_RATE_RATIO * factor["best_rate"]:
        return "Nothing: the difference is real, but small."
    default_template = "Check first where {factor} is {worst}."
    return _ADVICE_TEMPLATES.get(str(factor["sense"]), default_template).format_map(factor)
