"""Actions that set one column to another value, such as another shipping mode."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.decisions.actions import build_actions_frame
from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.propagation import apply_changes
from scrm_core.decisions.sensitivity import compute_quantile_values
from scrm_core.decisions.worklist import Worklist

_MAX_LABEL_COUNT = 12
_MIN_LABEL_FRACTION = 0.005


def find_order_lines(worklist: Worklist, row_indices: IntArray) -> pd.Series:
    """Return an integer order code, indexed by row index, for all lines of these rows' orders.

    A row without an order id forms its own order, as does every item of a stock list.
    """
    row_indices = np.unique(row_indices)
    order_column = worklist.run.question.get_column("group")
    if worklist.stock or order_column not in worklist.frame.columns:
        return pd.Series(row_indices, row_indices)
    order_ids = worklist.frame[str(order_column)]
    is_sibling = order_ids.isin(order_ids.iloc[row_indices].dropna().unique())
    row_indices = np.union1d(row_indices, np.flatnonzero(is_sibling))
    codes = pd.factorize(order_ids.iloc[row_indices])[0]
    return pd.Series(np.where(codes < 0, -1 - row_indices, codes), row_indices)


def find_changes(
    worklist: Worklist,
    column: str,
    order_codes: pd.Series,
    solved_indices: pd.Index,
    target_risk: FloatArray,
) -> pd.DataFrame:
    """Find the nearest value of `column` that brings high-band rows below `target_risk`.

    If the lines of an order share `column`, one value is selected for all of them.

    Args:
        worklist: The scored rows.
        column: The feature to change.
        order_codes: The rows to consider, from `find_order_lines`.
        solved_indices: The rows that already have an action.
        target_risk: Per row of `worklist`, the exclusive upper bound on the new risk.

    Returns:
        An actions frame, without the rows for which no value is sufficient.
    """
    is_order_level = order_codes.duplicated().any() and worklist.training_statistics.is_order_level(
        column
    )
    groups = order_codes if is_order_level else order_codes.index.to_series()
    is_high = worklist.band_assignment.is_high
    groups = groups[groups.isin(groups[is_high[groups.index]])]
    groups = groups[~groups.isin(groups[groups.index.isin(solved_indices)])]
    row_indices, group_indices = groups.index.to_numpy(), pd.factorize(groups)[0]
    if not len(row_indices):
        return build_actions_frame(row_indices, {})
    # The order's other lines must stay below their own thresholds.
    other_limits = np.maximum(worklist.band_assignment.target_risk, worklist.risk + 1e-9)
    risk_limits = np.where(is_high, target_risk, other_limits)[row_indices]
    values, value_indices, risks = _choose_values(
        worklist, column, row_indices, group_indices, risk_limits
    )

    is_solved = value_indices >= 0
    descriptions = [(value, *_describe_change(worklist, column, value)) for value in values]
    selected_changes = pd.DataFrame(descriptions, columns=["to", "action", "also"], dtype=object)
    selected_changes = selected_changes.iloc[value_indices[is_solved]]
    line_counts = np.bincount(group_indices)[group_indices[is_solved]]
    frame = worklist.frame.iloc[row_indices[is_solved]]
    is_label = worklist.run.encoder.get_feature(column).is_categorical
    columns = {
        "kind": "change",
        "action": [
            f"{action}, for all {line_count:,} lines" if line_count > 1 else action
            for action, line_count in zip(selected_changes["action"], line_counts, strict=True)
        ],
        "lever": column,
        "from": (frame[column].astype("str") if is_label else frame[column]).to_numpy(),
        "to": selected_changes["to"].to_numpy(),
        "also": selected_changes["also"].to_numpy(),
        "by": pd.Timestamp(worklist.as_of),
        "new_risk": risks[is_solved],
        "target": risk_limits[is_solved],
    }
    if is_order_level:
        columns["order_id"] = frame[worklist.run.question.get_column("group")].to_numpy()
    return build_actions_frame(row_indices[is_solved], columns)


def _choose_values(
    worklist: Worklist,
    column: str,
    row_indices: IntArray,
    group_indices: IntArray,
    risk_limits: FloatArray,
) -> tuple[list[float | str], IntArray, FloatArray]:
    """Return the candidate values, each row's index into them (-1 for none), and its new risk.

    A value qualifies if every row of the group is below its risk limit and the group's expected
    loss decreases. The nearest value is selected; ties are broken by the lowest expected loss.
    """
    frame = worklist.frame.iloc[row_indices][worklist.run.encoder.names]
    weights = np.maximum(worklist.exposure.weights[row_indices], 1e-12)
    normalized_weights = weights / np.bincount(group_indices, weights)[group_indices]

    def average_by_group(values: FloatArray | BoolArray) -> FloatArray:
        return np.asarray(np.bincount(group_indices, values * normalized_weights)[group_indices])

    current_risk = average_by_group(worklist.risk[row_indices])
    value_indices, best_score = np.full(len(frame), -1), np.full(len(frame), np.inf)
    best_risks = np.full(len(frame), np.nan)
    values: list[float | str] = []
    for value, row_distances in _generate_candidates(worklist, column, frame):
        distance = average_by_group(row_distances)
        # Skip groups that already have a sufficient value at a smaller distance.
        is_changed = average_by_group((frame[column] != value).to_numpy()) > 0
        indices = np.flatnonzero(is_changed & (distance < best_score))
        risk = np.ones(len(frame))
        if len(indices):
            risk[indices] = apply_changes(
                worklist, frame.iloc[indices], [Change(column, "=", value)]
            ).predict_risk()
        group_risk = average_by_group(risk)
        score = distance + 1e-6 * group_risk
        is_sufficient = average_by_group(risk >= risk_limits) == 0
        is_better = is_sufficient & (group_risk < current_risk) & (score < best_score)
        value_indices[is_better] = len(values)
        best_score[is_better], best_risks[is_better] = score[is_better], risk[is_better]
        values.append(value)
    return values, value_indices, best_risks


def _generate_candidates(
    worklist: Worklist, column: str, frame: pd.DataFrame
) -> Iterator[tuple[float | str, FloatArray]]:
    """Yield training values of `column`, each with its distance from every row of `frame`."""
    statistics = worklist.training_statistics
    if not worklist.run.encoder.get_feature(column).is_categorical:
        for value in compute_quantile_values(worklist, column):
            yield value, np.nan_to_num(np.abs(frame[column].to_numpy() - value))
        return
    label_fractions = statistics.frame[column].value_counts(normalize=True).head(_MAX_LABEL_COUNT)
    promise_column = statistics.find_feature("promised days")
    days_by_label = statistics.get_dependent_features(column).get(promise_column or "", pd.Series())
    for label in map(str, label_fractions.index[label_fractions >= _MIN_LABEL_FRACTION]):
        difference_days = (
            frame[promise_column].to_numpy() - days_by_label[label]
            if label in days_by_label
            else np.zeros(len(frame))
        )
        yield label, np.nan_to_num(np.abs(difference_days))


def _describe_change(worklist: Worklist, column: str, value: float | str) -> tuple[str, str]:
    """Return the action's display text, and the dependent changes as "name=value; ..."."""
    statistics, encoder = worklist.training_statistics, worklist.run.encoder
    dependent_features = statistics.get_dependent_features(column) if isinstance(value, str) else {}
    dependent_values = {
        name: value_by_label[value]
        for name, value_by_label in dependent_features.items()
        if value in value_by_label
    }
    action = f"Change {column} to {encoder.get_feature(column).format_value(value)}"
    if column == statistics.find_feature("shipping mode"):
        action = f"Ship by {value}"
        if (promise_column := statistics.find_feature("promised days")) in dependent_values:
            promise_feature = encoder.get_feature(str(promise_column))
            action += (
                f", and promise {promise_feature.format_value(dependent_values[promise_column])}"
            )
    assignments = (
        f"{name}={new_value if isinstance(new_value, str) else format(new_value, '.15g')}"
        for name, new_value in dependent_values.items()
    )
    return action, "; ".join(assignments)
