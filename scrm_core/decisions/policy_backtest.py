"""The policy's saving on the test rows, compared with no action and with a baseline rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.decisions.exposure import ValueUnit, compute_exposure
from scrm_core.decisions.risk_bands import assign_bands
from scrm_core.decisions.worklist import Worklist
from scrm_core.formatting import format_count, format_percent

_CURVE_POINT_COUNT = 150
_CURVE_RANGE_FACTOR = 4  # the curve's extent, as a multiple of the number of flagged rows


@dataclass(frozen=True, eq=False)
class PolicyResult:
    """The result of one way of flagging rows, assuming that acting on a row prevents its event.

    Attributes:
        flagged_count: The number of rows acted on.
        true_positive_count: The number of flagged rows that had the event.
        saving: The prevented loss minus the action costs.
        saving_curve: The cumulative saving by the number of rows acted on, in priority order.
    """

    flagged_count: int
    true_positive_count: int
    saving: float
    saving_curve: pd.Series

    @property
    def precision_percent(self) -> int:
        """The percentage of flagged rows that had the event, rounded; 0 if none is flagged."""
        return round(100 * self.true_positive_count / max(self.flagged_count, 1))


@dataclass(frozen=True, eq=False)
class PolicyBacktest:
    """The results of the model and of the baseline rule on the test rows.

    Attributes:
        row_count: The number of test rows.
        event_count: The number of test rows that had the event.
        total_loss: The loss if no row is acted on.
        value_unit: The unit of losses and savings.
        model_result: The result of flagging by the model's risk.
        baseline_result: The result of flagging by the baseline rule.
        baseline_name: A description of the baseline rule.
    """

    row_count: int
    event_count: int
    total_loss: float
    value_unit: ValueUnit
    model_result: PolicyResult
    baseline_result: PolicyResult
    baseline_name: str

    def format_verdict(self, row_name: str, event_name: str) -> str:
        """Describe the precision and the recall, given a singular row name and a plural event."""
        prefix = f"In a test on {format_count(self.row_count, f'past {row_name}')}"
        if not self.model_result.flagged_count or not self.event_count:
            return (
                f"{prefix}, {self.model_result.flagged_count:,} were put at high risk and "
                f"{self.event_count:,} were "
                f"{event_name}: too few to judge it by."
            )
        return (
            f"{prefix}, {self.model_result.precision_percent}% of those put at high risk "
            f"turned out to be {event_name}. "
            f"Going by {self.baseline_name} gives {self.baseline_result.precision_percent}%, "
            f"and picking blindly {format_percent(self.event_count / self.row_count)}. "
            f"The list caught {self.model_result.true_positive_count:,} of "
            f"the {self.event_count:,} {event_name}."
        )


def backtest_policy(worklist: Worklist) -> PolicyBacktest:
    """Apply the policy of `worklist` to the test rows of its run.

    The test rows are valued using only the columns that `worklist` has. A capacity is scaled to the
    same fraction of rows.
    """
    run, policy, class_index = worklist.run, worklist.policy, worklist.class_index
    frame = run.get_rows(run.split.test)
    exposure = compute_exposure(
        frame[frame.columns.intersection(worklist.frame.columns)], worklist.schema, policy
    )
    has_event = run.labels[run.split.test] == class_index
    losses = np.nan_to_num(exposure.miss_cost) * has_event
    gains = losses - (0 if exposure.action_cost is None else exposure.action_cost)
    capacity = policy.capacity and max(1, round(policy.capacity * len(frame) / len(worklist.frame)))

    baseline = worklist.training_statistics.baseline
    model_assignment = assign_bands(
        worklist.trained_model.test_probabilities[:, class_index],
        worklist.thresholds,
        exposure,
        capacity,
    )
    baseline_assignment = assign_bands(
        baseline.test_probabilities[:, class_index], worklist.thresholds, exposure, capacity
    )
    baseline_mask = baseline_assignment.is_high
    if exposure.action_cost is None:
        # Without an action cost, compare the two at the same number of flagged rows.
        baseline_mask = np.zeros(len(frame), dtype=bool)
        baseline_mask[
            np.argsort(-baseline_assignment.priority, kind="stable")[
                : model_assignment.is_high.sum()
            ]
        ] = True
    max_curve_rows = min(
        len(frame),
        _CURVE_RANGE_FACTOR
        * max(int(model_assignment.is_high.sum()), int(baseline_mask.sum()), 10),
    )

    def evaluate_flags(priority: FloatArray, is_flagged: BoolArray) -> PolicyResult:
        cumulative_saving = np.r_[0, gains[np.argsort(-priority, kind="stable")].cumsum()]
        row_counts = np.union1d(
            np.linspace(0, max_curve_rows, _CURVE_POINT_COUNT).astype(int), [is_flagged.sum()]
        )
        true_positive_count = int(has_event[is_flagged].sum())
        saving = float(gains[is_flagged].sum())
        return PolicyResult(
            int(is_flagged.sum()),
            true_positive_count,
            saving,
            pd.Series(cumulative_saving[row_counts], row_counts),
        )

    return PolicyBacktest(
        len(frame),
        int(has_event.sum()),
        float(losses.sum()),
        exposure.value_unit,
        evaluate_flags(model_assignment.priority, model_assignment.is_high),
        evaluate_flags(baseline_assignment.priority, baseline_mask),
        baseline.description,
    )
