"""Application of column changes to rows, with propagation to the dependent columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.late_delivery import can_delay, compute_lateness
from scrm_core.decisions.promised_dates import (
    PROMISE_SEMANTIC_TYPES,
    is_lateness_risk,
    predict_risk,
)
from scrm_core.decisions.worklist import Worklist
from scrm_core.erp.stock import build_stock_position, compute_mean_rate, get_window_days
from scrm_core.formatting import format_list
from scrm_core.schema.meanings import DEMAND_TYPES, STOCK_POSITION_TYPES


@dataclass(eq=False)
class ScenarioInputs:
    """The model's inputs after a set of changes, and the delays that no feature can express.

    Attributes:
        worklist: Supplies the model and the training statistics.
        frame: The changed rows.
        delay_days: Per row, how many days later the delivery is.
        explicit_columns: The columns that the user changed, which propagation does not overwrite.
        propagated_columns: The columns that propagation changed.
        notes: Messages that explain how the changes were applied.
        out_of_range_masks: By column, a mask of the rows that were moved outside the training
            range.
    """

    worklist: Worklist
    frame: pd.DataFrame
    delay_days: FloatArray
    explicit_columns: frozenset[str]
    propagated_columns: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    out_of_range_masks: dict[str, BoolArray] = field(default_factory=dict)
    _extension_days_by_column: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def extension_days(self) -> FloatArray:
        """The days added to each row's promise.

        The promised days and the promised date describe one promise, so the larger extension
        applies.
        """
        if not self._extension_days_by_column:
            return np.zeros(len(self.frame))
        return np.asarray(np.maximum.reduce(list(self._extension_days_by_column.values())))

    def predict_risk(self) -> FloatArray:
        """Predict the risk of each changed row, including delays and promise extensions."""
        return predict_risk(self.worklist, self.frame, self.delay_days, self.extension_days)

    def add_cover(self, days: float) -> None:
        """Add `days` of mean demand to the stock on hand, rounded up to whole units."""
        stock = build_stock_position(self.frame, self.worklist.training_statistics.meanings)
        assert stock
        self._add_stock(np.ceil(compute_mean_rate(stock.demand_rates) * days))

    def apply(self, change: Change) -> None:
        """Apply `change` in place, and propagate it to the dependent columns."""
        column, statistics = change.column, self.worklist.training_statistics
        if isinstance(change.value, str):
            return self._set_label(column, change.value)
        if self.frame[column].dtype.kind == "M":
            days = change.value if change.sign == "+=" else -change.value
            return self._shift_date(column, days)
        old_values = self.frame[column].to_numpy()
        meaning = statistics.meanings.get(column)
        semantic_type = meaning.sense if meaning else None
        if column in self._extension_days_by_column:
            old_values = old_values + self._extension_days_by_column[column] / (
                (meaning and meaning.days) or 1
            )
        if semantic_type == "lead time":
            old_values = np.nan_to_num(old_values, nan=statistics.get_median(column))
        new_values = _compute_new_values(old_values, change)
        if semantic_type in (*STOCK_POSITION_TYPES, "lead time", "promised days", "quantity"):
            new_values = np.maximum(new_values, np.minimum(np.nan_to_num(old_values), 0))
        self._record_out_of_range(column, old_values, new_values)
        delta = np.nan_to_num(new_values - old_values)
        if semantic_type == "lead time" and can_delay(self.worklist):
            self._add_delay(column, delta * ((meaning and meaning.days) or 1))
        elif _is_promise(self.worklist, column):
            self._extend_promise(column, delta * ((meaning and meaning.days) or 1))
        elif semantic_type == "safety stock" and self.worklist.stock:
            self._add_stock(delta)
            self.notes.append(f"A change in {column} is counted as that much stock on hand.")
        else:
            self.frame[column] = new_values
            if semantic_type in DEMAND_TYPES and self.worklist.stock:
                self._propagate_demand(change, old_values, new_values)
        return None

    def _add_delay(self, column: str, days: FloatArray | float) -> None:
        self.delay_days = self.delay_days + days
        self.notes.append(
            f"The change in {column} is worked out as days gained or lost on each delivery."
        )

    def _extend_promise(self, column: str, days: FloatArray | float) -> None:
        self._extension_days_by_column[column] = (
            self._extension_days_by_column.get(column, np.zeros(len(self.frame))) + days
        )
        if compute_lateness(self.worklist.training_statistics):
            method_text = "is worked out as days gained or lost on each delivery."
        else:
            method_text = (
                "is estimated from past orders with other promises, and is not allowed to make a "
                "longer promise riskier. Train with actual delivery dates for a better estimate."
            )
        self.notes.append(f"The change in {column} {method_text}")

    def _shift_date(self, column: str, days: float) -> None:
        if _is_promise(self.worklist, column):
            self._extend_promise(column, days)
        else:
            self.frame[column] += pd.Timedelta(days=days)

    def _add_stock(self, units: FloatArray) -> None:
        column = str(self.worklist.training_statistics.find_feature("on hand"))
        old_values = self.frame[column].to_numpy()
        self.frame[column] = np.maximum(old_values + units, np.minimum(old_values, 0))

    def _claim_dependents(self, columns: Sequence[str], source_column: str) -> list[str]:
        """Record and return those of `columns` that `source_column` may propagate to.

        A column is changed only by the first change that propagates to it.
        """
        unclaimed_columns = [
            name for name in columns if name not in self.explicit_columns | self.propagated_columns
        ]
        self.propagated_columns.update(unclaimed_columns)
        if unclaimed_columns:
            self.notes.append(
                f"Along with {source_column}, SCRM changed {format_list(unclaimed_columns)}."
            )
        return unclaimed_columns

    def _propagate_demand(
        self, change: Change, old_values: FloatArray, new_values: FloatArray
    ) -> None:
        """Scale all demand windows by a decrease or a factor; add an increase at its daily rate."""
        meanings = self.worklist.training_statistics.meanings
        demand_columns = [
            name for name, meaning in meanings.items() if meaning.sense in DEMAND_TYPES
        ]
        scale_factor = np.divide(
            new_values,
            old_values,
            out=np.ones(len(old_values)),
            where=(new_values < old_values) & (old_values > 0),
        )
        added_daily_demand = np.nan_to_num(
            np.maximum(new_values - old_values, 0)
        ) / get_window_days(meanings[change.column])
        for name in self._claim_dependents(demand_columns, change.column):
            if change.sign == "*=":
                self.frame[name] *= float(change.value)
            else:
                self.frame[name] = self.frame[
                    name
                ] * scale_factor + added_daily_demand * get_window_days(meanings[name])

    def _set_label(self, column: str, label: str) -> None:
        statistics = self.worklist.training_statistics
        is_changed = (self.frame[column] != label).to_numpy()
        self.frame[column] = pd.Categorical.from_codes(
            np.zeros(len(is_changed), int), pd.Index([label])
        )
        dependent_values = {
            name: value_by_label[label]
            for name, value_by_label in statistics.get_dependent_features(column).items()
            if label in value_by_label
        }
        for name in self._claim_dependents(list(dependent_values), column):
            old_values = self.frame[name]
            new_values = (
                old_values.astype("str") if isinstance(dependent_values[name], str) else old_values
            )
            self.frame[name] = new_values.mask(is_changed, dependent_values[name])
            promised_date_column = statistics.find_feature("promised date")
            if name == statistics.find_feature("promised days") and promised_date_column:
                days = (self.frame[name] - old_values).fillna(0) * (
                    statistics.meanings[name].days or 1
                )
                for date_column in self._claim_dependents([promised_date_column], name):
                    self.frame[date_column] += pd.to_timedelta(days, unit="D")

    def _record_out_of_range(
        self, column: str, old_values: FloatArray, new_values: FloatArray
    ) -> None:
        low, high = self.worklist.training_statistics.get_range(column)
        self.out_of_range_masks[column] = (new_values != old_values) & (
            (new_values < low) | (new_values > high)
        )


def apply_changes(
    worklist: Worklist, frame: pd.DataFrame, changes: Sequence[Change], delay_days: float = 0
) -> ScenarioInputs:
    """Apply `changes` and a uniform `delay_days` to a copy of `frame`.

    Label changes are applied before numeric changes. Of several label changes to one column, only
    the last applies.
    """
    # A promise first takes the new mode's value; an explicit change to it is relative to that
    # value.
    explicit_columns = frozenset(
        change.column for change in changes if not _is_promise(worklist, change.column)
    )
    inputs = ScenarioInputs(
        worklist, frame.copy(deep=False), np.full(len(frame), float(delay_days)), explicit_columns
    )
    last_label_changes = {
        change.column: change for change in changes if isinstance(change.value, str)
    }
    numeric_changes = [change for change in changes if not isinstance(change.value, str)]
    # Apply on-hand changes first, so that an assignment does not overwrite stock that another
    # change adds.
    numeric_changes.sort(
        key=lambda change: change.column != worklist.training_statistics.find_feature("on hand")
    )
    # Apply the shipping mode before other labels, so that it determines the promise.
    mode_column = worklist.training_statistics.find_feature("shipping mode")
    label_changes = sorted(
        last_label_changes.values(), key=lambda change: change.column != mode_column
    )
    for change in (*label_changes, *numeric_changes):
        inputs.apply(change)
    return inputs


def _is_promise(worklist: Worklist, column: str) -> bool:
    meaning = worklist.training_statistics.meanings.get(column)
    return bool(meaning and meaning.sense in PROMISE_SEMANTIC_TYPES) and is_lateness_risk(worklist)


def _compute_new_values(old_values: FloatArray, change: Change) -> FloatArray:
    # A sensitivity curve passes one value per row.
    value = np.asarray(change.value, dtype=float)
    if change.sign == "=":
        return np.full(len(old_values), value)
    return np.asarray(
        {"+=": np.add, "-=": np.subtract, "*=": np.multiply}[change.sign](old_values, value)
    )
