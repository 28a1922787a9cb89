"""One-at-a-time sensitivity of a row's risk to its levers, the features that a user can adjust."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.promised_dates import predict_risk
from scrm_core.decisions.propagation import ScenarioInputs, apply_changes
from scrm_core.decisions.worklist import Worklist
from scrm_core.erp.stock import build_stock_position, get_window_days
from scrm_core.features.encoding import FeatureSpec

LeverValue = float | str
LeverSettings = Mapping[str, LeverValue | None]

_MAX_LEVER_COUNT = 4
_MAX_LABEL_COUNT = 12
_GRID_SIZE = 20


@dataclass(frozen=True)
class Lever:
    """An adjustable feature of one row.

    Attributes:
        feature: The feature's specification.
        current_value: The row's value; None if it is missing.
        options: The values to offer, ascending if numeric, including `current_value` if it is
            known.
    """

    feature: FeatureSpec
    current_value: LeverValue | None
    options: tuple[LeverValue, ...]

    def get_options(self, value: LeverValue | None) -> tuple[LeverValue, ...]:
        """Return `options`, with `value` inserted if it is absent, as a propagated value may be."""
        if value is None or value in self.options:
            return self.options
        options = (*self.options, value)
        return options if self.feature.is_categorical else tuple(sorted(options))


@dataclass(frozen=True, eq=False)
class SensitivityResult:
    """A row's risk under a set of lever settings.

    Attributes:
        risk: The risk with all settings applied.
        curves: By lever, the risk indexed by its value, with the other levers at their settings.
        notes: Messages that explain how the settings were applied.
        out_of_range_columns: The levers that are set outside the training range.
    """

    risk: float
    curves: dict[str, pd.Series]
    notes: tuple[str, ...]
    out_of_range_columns: tuple[str, ...]


def build_levers(worklist: Worklist, row_index: int) -> list[Lever]:
    """Return the levers of the row at `row_index`.

    For stock, these are on hand, in transit, lead time, demand and the policy's levers. Otherwise
    they are the policy's levers, the shipping mode, the promised days and the most important
    features. Date features, and features with a single option, are omitted.
    """
    statistics, row = worklist.training_statistics, worklist.get_row(row_index)
    stock = build_stock_position(row, statistics.meanings) if worklist.stock else None
    feature_names: list[str | None] = list(worklist.policy.levers)
    if stock:
        demand_column = stock.demand_columns[stock.primary_demand_index[0]]
        feature_names = [
            *statistics.find_features("on hand", "in transit", "lead time"),
            demand_column,
            *feature_names,
        ]
    else:
        feature_names += statistics.find_features("shipping mode", "promised days")
        feature_names += list(
            worklist.trained_model.global_importance.compute_importance(worklist.class_index).index
        )
    features = [
        worklist.run.encoder.get_feature(name)
        for name in dict.fromkeys(filter(None, feature_names))
    ]
    max_lever_count = _MAX_LEVER_COUNT + len(worklist.policy.levers)
    non_date_features = [feature for feature in features if feature.kind != "date"]
    levers = []
    for feature in non_date_features[:max_lever_count]:
        current_value = _get_value(row, feature)
        semantic_type = feature.meaning and feature.meaning.sense
        options: list[LeverValue]
        if feature.is_categorical:
            current_labels = [current_value] if current_value in feature.labels else []
            options = [*dict.fromkeys([*current_labels, *feature.labels[:_MAX_LABEL_COUNT]])]
        elif stock and semantic_type in ("on hand", "in transit", "forecast", "sales"):
            days = get_window_days(feature.meaning) * 3 if feature.name == demand_column else 60
            options = _build_value_grid(
                max(stock.daily_demand[0] * days, 2 * float(current_value or 0), 10), current_value
            )
        elif semantic_type in ("lead time", "promised days"):
            eight_weeks = 56 / ((feature.meaning and feature.meaning.days) or 1)
            max_increase = eight_weeks if stock else statistics.get_range(feature.name)[1]
            options = _build_value_grid(float(current_value or 0) + max_increase, current_value)
        else:
            options = sorted(
                {
                    *compute_quantile_values(worklist, feature.name),
                    *([current_value] if current_value is not None else []),
                }
            )
        if len(options) > 1:
            levers.append(Lever(feature, current_value, tuple(options)))
    return levers


def compute_quantile_values(worklist: Worklist, column: str) -> list[float]:
    """Return distinct training values of a numeric `column` at quantiles from 1% to 99%."""
    observed_values = worklist.training_statistics.frame[column].dropna()
    quantile_levels = np.linspace(0.01, 0.99, _GRID_SIZE)
    return (
        np.unique(np.quantile(observed_values, quantile_levels, method="nearest")).tolist()
        if len(observed_values)
        else []
    )


def update_settings(
    worklist: Worklist, settings: LeverSettings, column: str, value: LeverValue | None
) -> dict[str, LeverValue | None]:
    """Return `settings` with `column` set to `value`, without the settings of its dependents.

    Selecting a shipping mode thereby resets the promise to that mode's.
    """
    is_label = worklist.run.encoder.get_feature(column).is_categorical
    dependent_features = (
        worklist.training_statistics.get_dependent_features(column) if is_label else {}
    )
    return {
        name: setting for name, setting in settings.items() if name not in dependent_features
    } | {column: value}


def resolve_settings(
    worklist: Worklist, row_index: int, levers: list[Lever], settings: LeverSettings
) -> dict[str, LeverValue | None]:
    """Return each lever's effective value: its setting, else its propagated or current value."""
    inputs = _apply_settings(worklist, worklist.get_row(row_index), levers, settings)
    values = {}
    for lever in levers:
        name = lever.feature.name
        default = (
            _get_value(inputs.frame, lever.feature)
            if name in inputs.propagated_columns
            else lever.current_value
        )
        values[name] = default if settings.get(name) is None else settings[name]
    return values


def compute_sensitivity(
    worklist: Worklist, row_index: int, levers: list[Lever], settings: LeverSettings
) -> SensitivityResult:
    """Compute the risk under `settings`, and each lever's curve, in one batch of rows.

    A lever that is absent from `settings`, or None there, keeps its current value unless another
    setting propagates to it.
    """
    row = worklist.get_row(row_index)[worklist.run.encoder.names]
    values = resolve_settings(worklist, row_index, levers, settings)
    base_inputs = _apply_settings(worklist, row, levers, settings)
    input_batches, options = [base_inputs], {}
    for lever in levers:
        name = lever.feature.name
        options[name] = lever.get_options(values[name])
        if lever.feature.is_categorical:
            for label in options[name]:
                updated_settings = update_settings(worklist, settings, name, label)
                is_selected = label == values[name]
                input_batches.append(
                    base_inputs
                    if is_selected
                    else _apply_settings(worklist, row, levers, updated_settings)
                )
        else:
            other_changes = _select_changes(worklist, row, levers, {**settings, name: None})
            sweep_change = Change(name, "=", np.array(options[name]))  # type: ignore[arg-type]
            input_batches.append(
                apply_changes(
                    worklist, row.iloc[[0] * len(options[name])], [*other_changes, sweep_change]
                )
            )
    risks: FloatArray = predict_risk(
        worklist,
        pd.concat([batch.frame for batch in input_batches], ignore_index=True),
        np.concatenate([batch.delay_days for batch in input_batches]),
        np.concatenate([batch.extension_days for batch in input_batches]),
    )
    risks_by_lever = np.split(
        risks[1:], np.cumsum([len(lever_options) for lever_options in options.values()])[:-1]
    )
    curves = {
        name: pd.Series(lever_risks, options[name])
        for name, lever_risks in zip(options, risks_by_lever, strict=False)
    }
    out_of_range_columns = tuple(
        name for name, mask in base_inputs.out_of_range_masks.items() if mask.any()
    )
    return SensitivityResult(
        float(risks[0]), curves, tuple(base_inputs.notes), out_of_range_columns
    )


def _apply_settings(
    worklist: Worklist, row: pd.DataFrame, levers: list[Lever], settings: LeverSettings
) -> ScenarioInputs:
    return apply_changes(worklist, row, _select_changes(worklist, row, levers, settings))


def _select_changes(
    worklist: Worklist, row: pd.DataFrame, levers: list[Lever], settings: LeverSettings
) -> list[Change]:
    """Convert `settings` to changes.

    A setting that equals the row's current value is retained only if another change would propagate
    to that column.
    """
    current_values = {lever.feature.name: lever.current_value for lever in levers}
    requested_changes = [
        Change(name, "=", value) for name, value in settings.items() if value is not None
    ]
    changes = [
        change for change in requested_changes if change.value != current_values[change.column]
    ]
    if len(changes) == len(requested_changes):
        return changes
    propagated_columns = apply_changes(worklist, row, changes).propagated_columns
    return [
        change
        for change in requested_changes
        if change in changes or change.column in propagated_columns
    ]


def _get_value(row: pd.DataFrame, feature: FeatureSpec) -> LeverValue | None:
    cell = row[feature.name].iloc[0]
    return None if pd.isna(cell) else str(cell) if feature.is_categorical else float(cell)


def _build_value_grid(max_value: float, current_value: LeverValue | None) -> list[LeverValue]:
    """Return round values from 0 to about `max_value`, denser near 0, where risk changes most."""
    magnitude = 10 ** np.floor(np.log10(max(max_value / _GRID_SIZE, 1)))
    step = next(
        magnitude * multiplier
        for multiplier in (1, 2, 5, 10)
        if max_value / (magnitude * multiplier) <= 1.5 * _GRID_SIZE
    )
    fine_values = [value for value in (1, 2, 5, 10, 20, 50) if value < step]
    values = {*np.arange(0, max_value + step, step).tolist(), *map(float, fine_values)}
    return [*sorted(values | ({float(current_value)} if current_value is not None else set()))]
