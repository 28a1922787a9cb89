"""The risk when deliveries are delayed or advanced.

Lead time is confounded in the training rows: items with long lead times are stocked differently, so
a model that is given a longer one predicts a lower risk. The effect of a delay is therefore
computed by arithmetic.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import gammaincc

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.decisions.training_statistics import TrainingStatistics
from scrm_core.decisions.worklist import Worklist
from scrm_core.erp.stock import StockPosition, build_stock_position, compute_mean_rate
from scrm_core.tables.arrays import to_day_array

_DEMAND_CV = 0.5  # the coefficient of variation of the demand over one horizon
_PRIOR_ITEM_COUNT = 20
_MAX_EVENT_RATE = 0.99
_MIN_LABEL_AGREEMENT = 0.9
_MIN_ROWS_PER_MODE = 30


@dataclass(frozen=True, eq=False)
class Lateness:
    """The lateness of the training rows.

    Attributes:
        overrun_days: Per row, actual minus promised; negative if early, NaN if either is missing.
        promised_column: The column with the promised date or duration.
    """

    overrun_days: FloatArray
    promised_column: str


def compute_lateness(statistics: TrainingStatistics) -> Lateness | None:
    """Return the lateness of the training rows, or None if the target is not a missed promise.

    The target qualifies if it is binary, and "actual exceeds promised" reproduces at least 90% of
    its labels for some pair of date or duration columns.
    """
    question, frame = statistics.run.question, statistics.frame
    column_pairs = product(
        question.leaks, question.get_columns_by_semantic_type("promised days", "promised date")
    )
    if question.choices.actual and question.choices.promised:
        column_pairs = product([question.choices.actual], [question.choices.promised])
    for actual_column, promised_column in column_pairs if statistics.run.has_two_classes else ():
        if frame[actual_column].dtype != frame[promised_column].dtype:
            continue
        meaning = question.meanings.get(promised_column)
        overrun_days = (
            to_day_array(frame[actual_column]) - to_day_array(frame[promised_column])
        ) * ((meaning and meaning.days) or 1)
        # An overdue order is labelled late, but has no actual value yet.
        is_late = (overrun_days > 0) | (np.isnan(overrun_days) & (statistics.labels == 1))
        if (overrun_days <= 0).any() and np.mean(
            is_late == (statistics.labels == 1)
        ) >= _MIN_LABEL_AGREEMENT:
            return Lateness(overrun_days, promised_column)
    return None


def can_delay(worklist: Worklist) -> bool:
    """Return whether a delay can be simulated: the risk is that of a shortage or of lateness."""
    return bool(
        worklist.stock
        or (worklist.class_index == 1 and compute_lateness(worklist.training_statistics))
    )


def predict_risk_with_delay(
    worklist: Worklist, frame: pd.DataFrame, delay_days: FloatArray
) -> FloatArray:
    """Predict the risk of `frame` with deliveries `delay_days` later, or earlier if negative.

    `delay_days` has one value per row, and must be all zero unless `can_delay(worklist)`.
    """
    if not delay_days.any():
        return worklist.predict_risk(frame)
    if worklist.stock:
        return _predict_shortage_risk(worklist, frame, delay_days)
    return _predict_lateness_risk(worklist, frame, delay_days)


def _predict_shortage_risk(
    worklist: Worklist, frame: pd.DataFrame, delay_days: FloatArray
) -> FloatArray:
    """Score the rows with their stock on hand reduced by the demand during the delay.

    The lower stock affects only the part of the horizon after the delay, so at most half a
    horizon's demand is subtracted. An item that awaits supply may also run out during the delay
    itself. The training rows contain no withheld deliveries, so that probability is a lower bound
    on the model's prediction.
    """
    statistics, horizon_days = worklist.training_statistics, worklist.schema.horizon_days
    stock, on_hand_column = (
        build_stock_position(frame, statistics.meanings),
        statistics.find_feature("on hand"),
    )
    assert stock
    assert on_hand_column
    consumed_units = compute_mean_rate(stock.demand_rates) * np.clip(
        delay_days, -horizon_days / 2, horizon_days / 2
    )
    on_hand = frame[on_hand_column].to_numpy()
    # An early delivery is limited to the units in transit, and consumption to the units on hand.
    remaining_units = on_hand - np.clip(consumed_units, -stock.in_transit, np.maximum(on_hand, 0))
    model_risk = worklist.predict_risk(frame.assign(**{on_hand_column: remaining_units}))
    is_awaiting_supply = (delay_days > 0) & _can_be_resupplied(stock, horizon_days)
    stockout_probability = is_awaiting_supply * _compute_stockout_probability(
        stock, np.maximum(delay_days, 1e-9), horizon_days
    )
    return np.asarray(
        np.maximum(model_risk, _estimate_event_rate(statistics) * stockout_probability)
    )


def _can_be_resupplied(stock: StockPosition, horizon_days: float) -> BoolArray:
    """Return a mask of the items with goods in transit, or a lead time within the horizon."""
    return np.asarray((stock.in_transit > 0) | (stock.lead_time_days < horizon_days))


def _compute_stockout_probability(
    stock: StockPosition, period_days: FloatArray | float, horizon_days: float
) -> FloatArray:
    """Return the probability that demand over `period_days` exceeds the stock on hand.

    No delivery arrives. Demand is gamma distributed, with a higher relative variance over shorter
    periods.
    """
    mean_demand = np.maximum(compute_mean_rate(stock.demand_rates) * period_days, 1e-9)
    scale = 1 + mean_demand * _DEMAND_CV**2 * np.sqrt(horizon_days / period_days)
    stockout_probability = gammaincc(
        mean_demand / scale, (np.maximum(stock.on_hand, 0) + 0.5) / scale
    )
    return np.asarray(np.nan_to_num(stockout_probability))


def _estimate_event_rate(statistics: TrainingStatistics) -> float:
    """Estimate P(event | stockout) from the training items that were expected to run out.

    The rate is far below 1 where forecasts are inaccurate, or where customers do not wait.
    """
    stock = build_stock_position(statistics.frame, statistics.meanings)
    horizon_days = statistics.schema.horizon_days
    assert stock
    stockout_probability = _compute_stockout_probability(stock, horizon_days, horizon_days)
    is_likely_stockout = ~_can_be_resupplied(stock, horizon_days) & (stockout_probability > 0.5)
    event_count = statistics.labels[is_likely_stockout].sum()
    return float(
        min(
            _MAX_EVENT_RATE,
            (event_count + _PRIOR_ITEM_COUNT)
            / (float(stockout_probability[is_likely_stockout].sum()) + _PRIOR_ITEM_COUNT),
        )
    )


def _predict_lateness_risk(
    worklist: Worklist, frame: pd.DataFrame, delay_days: FloatArray
) -> FloatArray:
    """Adjust the risk by shifting the empirical overrun distribution of each shipping mode.

    A delay makes late those on-time orders whose slack is less than `delay_days`.
    """
    statistics, risk = worklist.training_statistics, worklist.predict_risk(frame).copy()
    lateness = compute_lateness(statistics)
    assert lateness
    is_late = statistics.labels == 1
    # A row whose dates disagree with its label, such as a cancelled order, keeps its label under
    # any delay.
    overrun_days = np.where((lateness.overrun_days > 0) == is_late, lateness.overrun_days, np.nan)
    overrun_days = np.where(
        np.isnan(overrun_days), np.where(is_late, np.inf, -np.inf), overrun_days
    )
    mask_pairs = [(np.ones(len(frame), dtype=bool), np.ones(len(is_late), dtype=bool))]
    if mode_column := statistics.find_feature("shipping mode"):
        mode_counts = statistics.frame[mode_column].value_counts()
        for label in mode_counts.index[mode_counts >= _MIN_ROWS_PER_MODE]:
            mask_pairs.append(
                (
                    (frame[mode_column] == label).to_numpy(),
                    (statistics.frame[mode_column] == label).to_numpy(),
                )
            )
    delayed_risk = risk.copy()
    for row_mask, training_mask in mask_pairs:
        sorted_overruns = np.sort(overrun_days[training_mask])
        late_rate = np.mean(sorted_overruns > 0)
        delayed_late_rate = 1 - np.searchsorted(
            sorted_overruns, -delay_days[row_mask], side="right"
        ) / len(sorted_overruns)
        p_becomes_late = np.maximum(delayed_late_rate - late_rate, 0) / max(1 - late_rate, 1e-9)
        p_becomes_on_time = np.maximum(late_rate - delayed_late_rate, 0) / max(late_rate, 1e-9)
        delayed_risk[row_mask] = (
            risk[row_mask] * (1 - p_becomes_on_time) + (1 - risk[row_mask]) * p_becomes_late
        )
    return delayed_risk
