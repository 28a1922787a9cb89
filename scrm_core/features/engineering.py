"""Derived features: calendar components, date differences and stock cover ratios."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.erp.stock import compute_mean_rate, get_window_days
from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.schema.meanings import DAYS_PER_UNIT, DEMAND_TYPES

MAX_LABELS = 250
"""Labels with this frequency rank or higher share one code, as each has too few rows."""
_MAX_DIFFERENCED_DATES = 8
# Added to each ratio's numerator and denominator, so that zero stock and zero demand keep their
# order.
_RATIO_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class DerivedFeature:
    """One derived feature.

    Attributes:
        values: One value per row; NaN if missing.
        direction: The monotonic constraint: +1 if an increase can only raise the risk of a
            shortage, -1 if it can only lower it, 0 if unconstrained.
        is_categorical: Whether `values` are label codes.
    """

    values: FloatArray
    direction: int = 0
    is_categorical: bool = False


def derive_features(
    matrix: FloatArray, encoder: FeatureEncoder, *, include_cover: bool
) -> list[DerivedFeature]:
    """Derive the features of an encoded matrix, in an order that does not depend on its values.

    Args:
        matrix: The output of `encoder.encode`.
        encoder: Gives the type and meaning of each column.
        include_cover: Whether to append the cover ratios, if `encoder` has stock and demand.
    """
    supply_indices = encoder.get_indices("on hand", "in transit")
    demand_indices = encoder.get_indices(*DEMAND_TYPES) if supply_indices else []
    features: list[DerivedFeature] = []
    for index, spec in enumerate(encoder.inputs):
        values = matrix[:, index]
        if spec.kind == "date":
            features += _derive_calendar_features(values, spec)
        elif spec.kind in ("category", "text"):
            features.append(DerivedFeature(np.minimum(values, MAX_LABELS), is_categorical=True))
        else:
            features.append(
                DerivedFeature(values, (index in demand_indices) - (index in supply_indices))
            )
    date_indices = [index for index, spec in enumerate(encoder.inputs) if spec.kind == "date"]
    for first_index, second_index in combinations(date_indices[:_MAX_DIFFERENCED_DATES], 2):
        features.append(DerivedFeature(matrix[:, second_index] - matrix[:, first_index]))
    if include_cover and has_cover_features(encoder):
        features += (
            DerivedFeature(ratio, direction=-1) for ratio in compute_cover_ratios(matrix, encoder)
        )
    return features


def has_cover_features(encoder: FeatureEncoder) -> bool:
    """Return whether `encoder` has the on-hand and demand features that cover ratios need."""
    return bool(encoder.get_indices("on hand") and encoder.get_indices(*DEMAND_TYPES))


def compute_cover_ratios(matrix: FloatArray, encoder: FeatureEncoder) -> Iterator[FloatArray]:
    """Yield per-row ratios and differences of stock to demand, the overall ratio first.

    Each is non-decreasing in on-hand and in-transit stock, and non-increasing in demand. To keep
    that property, negative quantities count as zero in a ratio.
    """

    def compute_ratio(stock: FloatArray, requirement: FloatArray) -> FloatArray:
        return (np.maximum(stock, 0) + _RATIO_SMOOTHING) / (
            np.maximum(requirement, 0) + _RATIO_SMOOTHING
        )

    def get_period_days(index: int) -> float:
        return get_window_days(encoder.inputs[index].meaning)

    on_hand = matrix[:, encoder.get_indices("on hand")].sum(axis=1)
    in_transit = np.nansum(matrix[:, encoder.get_indices("in transit")], axis=1)
    supply = np.maximum(on_hand, 0) + in_transit
    demand_indices = encoder.get_indices(*DEMAND_TYPES)
    rates = np.maximum(matrix[:, demand_indices], 0) / [
        get_period_days(index) for index in demand_indices
    ]
    daily_demand = compute_mean_rate(rates)

    yield compute_ratio(supply, daily_demand * 2 * DAYS_PER_UNIT["months"])
    yield compute_ratio(on_hand, daily_demand * 2 * DAYS_PER_UNIT["months"])
    for index in demand_indices:
        yield compute_ratio(supply, matrix[:, index])
    for semantic_type in DEMAND_TYPES:
        for shortest_window_index in sorted(
            encoder.get_indices(semantic_type), key=get_period_days
        )[:1]:
            yield compute_ratio(on_hand, matrix[:, shortest_window_index])
            yield on_hand + in_transit - matrix[:, shortest_window_index]
    for index in encoder.get_indices("lead time"):
        # Rounded, so that a lead time in days and the same one in weeks agree exactly.
        yield compute_ratio(
            supply, daily_demand * np.round(matrix[:, index] * get_period_days(index), 6)
        )
    for index in encoder.get_indices("safety stock"):
        yield compute_ratio(on_hand, matrix[:, index])


def _derive_calendar_features(days: FloatArray, spec: FeatureSpec) -> Iterator[DerivedFeature]:
    """Yield month, weekday and hour, but not the date: new rows lie outside its training range."""
    day_numbers = np.floor(days)
    months = np.nan_to_num(day_numbers).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    yield DerivedFeature(np.where(np.isnan(days), np.nan, months % 12))
    yield DerivedFeature((day_numbers + 3) % 7)  # 1 January 1970 was a Thursday
    if spec.has_hours:
        yield DerivedFeature(np.floor(np.round((days - day_numbers) * 24, 6)))
