"""The loss that each row is exposed to: in money if a value is known, else in units or rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.decisions.policy import Policy
from scrm_core.erp.stock import StockPosition, build_stock_position
from scrm_core.formatting import format_amount, format_count
from scrm_core.schema.keywords import ID, NUMBER_SUFFIX, matches_keywords
from scrm_core.schema.meanings import Meaning, SemanticType
from scrm_core.tables.table import ColumnRule

_ABC_BOUNDARIES = (0.8, 0.95)


@dataclass(frozen=True)
class ValueUnit:
    """The unit in which amounts are expressed.

    Attributes:
        unit_name: A singular noun such as "unit" or "order"; None for money.
        currency: The currency symbol or code; empty if the file has none.
    """

    unit_name: str | None = None
    currency: str = ""

    @property
    def is_money(self) -> bool:
        """Whether amounts are monetary."""
        return self.unit_name is None

    @property
    def title(self) -> str:
        """The unit as a heading, such as "Money" or "Units"."""
        return f"{self.unit_name.capitalize()}s" if self.unit_name else "Money"

    @property
    def at_risk_title(self) -> str:
        """The heading for an expected loss, such as "Money at risk"."""
        return f"{self.title} at risk"

    def format_value(self, value: float) -> str:
        """Format `value` to three significant digits, with its unit or currency."""
        text = format_amount(abs(value))
        if self.unit_name:
            text = f"{text} {self.unit_name}{'' if text == '1' else 's'}"
        elif self.currency:
            text = (
                f"{text} {self.currency}" if self.currency[-1].isalpha() else self.currency + text
            )
        return f"−{text}" if round(value, 2) < 0 else text


@dataclass(frozen=True, eq=False)
class Exposure:
    """The cost of the event, and of acting, per row. Arrays have shape (n_rows,).

    Attributes:
        value_unit: The unit of `miss_cost`.
        miss_cost: The loss if the event occurs; NaN if the row's value is missing.
        basis: How `miss_cost` was computed, as display text.
        row_value: The row's value or volume, independent of the policy; None if rows are only
            counted.
        action_cost: The monetary cost of acting; None if it is not stated or not usable.
        notes: Messages about unused costs and missing values.
    """

    value_unit: ValueUnit
    miss_cost: FloatArray
    basis: str
    row_value: FloatArray | None = None
    action_cost: FloatArray | None = None
    notes: tuple[str, ...] = ()

    @property
    def weights(self) -> FloatArray:
        """Ranking weights: `miss_cost` with NaN imputed by the median, so that no row is missed."""
        return impute_median(self.miss_cost, 1.0)

    def compute_abc_classes(self) -> pd.Categorical[str] | None:
        """Return the ABC class per row, or None if no row has a value.

        By descending `row_value`, A covers the first 80% of the total and B the next 15%.
        """
        if self.row_value is None or not (row_value := np.nan_to_num(self.row_value)).any():
            return None
        order = np.argsort(-row_value, kind="stable")
        preceding_fraction = np.empty(len(row_value))
        preceding_fraction[order] = (row_value[order].cumsum() - row_value[order]) / row_value.sum()
        codes = np.searchsorted(_ABC_BOUNDARIES, preceding_fraction, side="right")
        return pd.Categorical.from_codes(codes, pd.Index(["A", "B", "C"]))


@dataclass(frozen=True, eq=False)
class TableSchema:
    """A table's column rules and meanings, with its row name and risk horizon.

    Attributes:
        rules: The parsing rule by column name.
        meanings: The meaning by column name.
        row_name: What one row represents, such as "item".
        horizon_days: The prediction horizon of a risk.
    """

    rules: Mapping[str, ColumnRule]
    meanings: Mapping[str, Meaning]
    row_name: str
    horizon_days: int

    def find_column(self, frame: pd.DataFrame, semantic_type: SemanticType) -> str | None:
        """Return the first column of `frame` with `semantic_type`, preferring names to codes."""
        candidates = [
            name
            for name, meaning in self.meanings.items()
            if meaning.sense == semantic_type and name in frame
        ]
        return min(
            candidates,
            key=lambda name: matches_keywords(name, ID) or matches_keywords(name, NUMBER_SUFFIX),
            default=None,
        )

    def get_amounts(self, frame: pd.DataFrame, semantic_type: SemanticType) -> FloatArray | None:
        """Return the values of the column with `semantic_type`, clipped at 0; None if absent."""
        name = self.find_column(frame, semantic_type)
        return None if name is None else _get_nonnegative_values(frame, name)

    def get_currency_unit(self, column: str | None) -> ValueUnit:
        """Return a monetary unit with the currency of `column`, if it has one."""
        return ValueUnit(
            currency=self.rules[column].unit if column and column in self.rules else ""
        )


def compute_exposure(frame: pd.DataFrame, schema: TableSchema, policy: Policy) -> Exposure:
    """Compute the exposure of each row of `frame`.

    `policy.miss_cost` overrides the value that is derived from the columns. `policy.action_cost`
    applies only if the loss is monetary. A cost that cannot be used is reported in
    `Exposure.notes`.
    """
    value_unit, row_value, basis = _compute_row_values(frame, schema)
    miss_cost, notes = np.ones(len(frame)) if row_value is None else row_value, []

    def resolve_cost(cost: float | str | None) -> FloatArray | None:
        if isinstance(cost, str) and (cost not in frame or frame[cost].dtype.kind != "f"):
            notes.append(f"These rows have no numbers in {cost}, so that cost is not used.")
            return None
        if isinstance(cost, str):
            return _get_nonnegative_values(frame, cost)
        return None if cost is None else np.full(len(frame), float(cost))

    if (policy_miss_cost := resolve_cost(policy.miss_cost)) is not None:
        miss_cost = policy_miss_cost
        if isinstance(policy.miss_cost, str):
            value_unit, basis = schema.get_currency_unit(policy.miss_cost), policy.miss_cost
        else:
            value_unit, basis = (
                ValueUnit(currency=value_unit.currency),
                "the cost of a miss that you stated",
            )
    if (action_cost := resolve_cost(policy.action_cost)) is not None and not value_unit.is_money:
        notes.append("The cost of acting is not used until you state the cost of a miss too.")
        action_cost = None
    if missing_count := int(np.isnan(miss_cost).sum()):
        notes.append(
            f"Totals leave out {format_count(missing_count, schema.row_name)} whose value is blank."
        )
    action_cost = None if action_cost is None else impute_median(action_cost, 0.0)
    return Exposure(value_unit, miss_cost, basis, row_value, action_cost, tuple(notes))


def compute_exposed_units(stock: StockPosition, horizon_days: int) -> FloatArray:
    """Return the demand over `horizon_days`, floored at 1, the smallest possible backorder."""
    return np.asarray(np.maximum(stock.daily_demand * horizon_days, 1))


def impute_median(values: FloatArray, default: float) -> FloatArray:
    """Replace NaN in `values` with the median, or with `default` if all are NaN."""
    observed_values = values[~np.isnan(values)]
    return np.nan_to_num(
        values, nan=float(np.median(observed_values)) if len(observed_values) else default
    )


def _compute_row_values(
    frame: pd.DataFrame, schema: TableSchema
) -> tuple[ValueUnit, FloatArray | None, str]:
    """Return the value unit, the value per row (None if rows are only counted) and its basis."""
    price_column = schema.find_column(frame, "unit value")
    quantity_column = schema.find_column(frame, "quantity")
    if stock := build_stock_position(frame, schema.meanings):
        units = compute_exposed_units(stock, schema.horizon_days)
        basis = f"{schema.horizon_days} days of demand"
    elif value_column := schema.find_column(frame, "order value"):
        return (
            schema.get_currency_unit(value_column),
            _get_nonnegative_values(frame, value_column),
            value_column,
        )
    elif quantity_column:
        units, basis = _get_nonnegative_values(frame, quantity_column), quantity_column
    else:
        return (
            ValueUnit(schema.row_name),
            None,
            f"one per {schema.row_name}, since no column holds a value",
        )
    if price_column:
        return (
            schema.get_currency_unit(price_column),
            units * _get_nonnegative_values(frame, price_column),
            f"{basis} × {price_column}",
        )
    return ValueUnit("unit"), units, f"{basis}, in units, since no column holds a price"


def _get_nonnegative_values(frame: pd.DataFrame, column: str) -> FloatArray:
    """Return `column` clipped at 0, since a return or a credit has no exposure."""
    return frame[column].clip(lower=0).to_numpy(float)
