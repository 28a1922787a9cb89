"""Assignment of rows to risk bands: high (avoid), medium (reduce) and low (accept)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.decisions.exposure import Exposure
from scrm_core.evaluation.ranking_metrics import find_best_threshold

BANDS = ("low", "medium", "high")
RISK_RESPONSES = {"low": "accept", "medium": "reduce", "high": "avoid"}
_MEDIUM_BAND_RECALL = 0.8
_MIN_WEIGHT = 1e-12


@dataclass(frozen=True)
class BandThresholds:
    """The default band boundaries, which costs and a capacity override.

    Attributes:
        medium: The minimum risk of the medium band.
        high: The minimum risk of the high band.
    """

    medium: float
    high: float


@dataclass(frozen=True, eq=False)
class BandAssignment:
    """The band of each row. Arrays have shape (n_rows,).

    Attributes:
        bands: An ordered categorical of `BANDS`.
        priority: The score by which rows are ranked for the high band.
        target_risk: The exclusive upper bound on the row's risk after an action.
    """

    bands: pd.Categorical[str]
    priority: FloatArray
    target_risk: FloatArray

    @property
    def is_high(self) -> BoolArray:
        """A mask of the rows in the high band."""
        return np.asarray(self.bands == "high")


def compute_default_thresholds(risk: FloatArray, has_event: BoolArray) -> BandThresholds:
    """Compute the band thresholds from the validation rows' `risk` and outcomes.

    The high band starts at the best decision threshold. The medium band starts at 80% recall, or at
    0.75 times the high threshold if that is lower.
    """
    high_threshold = find_best_threshold(risk, has_event)
    recall_threshold = (
        np.quantile(risk[has_event], 1 - _MEDIUM_BAND_RECALL) if has_event.any() else high_threshold
    )
    return BandThresholds(min(float(recall_threshold), 0.75 * high_threshold), high_threshold)


def assign_bands(
    risk: FloatArray, thresholds: BandThresholds, exposure: Exposure, capacity: int | None
) -> BandAssignment:
    """Assign each row to a band.

    With an action cost, a row is high if its expected loss is at least that cost. For calibrated
    risks, this threshold maximizes the expected saving.

    Args:
        risk: The event probability per row.
        thresholds: The default band boundaries.
        exposure: The miss cost and the action cost per row.
        capacity: If given, the high band is at most this many rows: those with the largest positive
            expected gain.
    """
    weights = np.maximum(exposure.weights, _MIN_WEIGHT)
    action_cost = 0.0 if exposure.action_cost is None else exposure.action_cost
    priority = risk * weights - action_cost
    if exposure.action_cost is not None:
        target_risk = np.minimum(action_cost / weights, 1)
    else:
        target_risk = np.full(len(risk), thresholds.high)
    if exposure.action_cost is None and capacity is None:
        priority = risk
    row_thresholds, is_high = target_risk, risk >= target_risk
    if capacity is not None:
        top_indices = np.argsort(-priority, kind="stable")[:capacity]
        is_high = np.zeros(len(risk), dtype=bool)
        is_high[top_indices] = priority[top_indices] > 0
        row_thresholds = np.minimum(
            (priority[is_high].min(initial=np.inf) + action_cost) / weights, 1
        )
        # With a small capacity, the cutoff can be so high that falling just below it would leave
        # most of the risk.
        target_risk = np.minimum(target_risk, row_thresholds)
    # Cap the medium threshold, so that a likely event is never in the low band only because its
    # exposure is small.
    is_at_least_medium = risk >= np.minimum(
        thresholds.medium * (row_thresholds / thresholds.high), thresholds.high
    )
    band_codes = np.where(is_high, 2, is_at_least_medium)
    return BandAssignment(
        pd.Categorical.from_codes(band_codes, pd.Index(BANDS), True), priority, target_risk
    )
