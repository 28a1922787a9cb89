"""Discretization of a feature into a few named bins, for frequency tables."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from scrm_core.features.encoding import FeatureSpec
from scrm_core.formatting import format_number

BLANK_LABEL = "blank"


def bin_feature(
    feature: FeatureSpec, series: pd.Series, bin_count: int
) -> Iterator[tuple[str, pd.Series]]:
    """Discretize `series` into named bins, with missing values in the bin `BLANK_LABEL`.

    Args:
        feature: The feature that `series` holds.
        series: Raw, unencoded values.
        bin_count: The number of quantile bins for a numeric feature. A feature with at most
            `max(bin_count, 10)` distinct values gets one bin per value instead.

    Yields:
        A title and a categorical series: one pair, or one per calendar component for a date.
    """
    if feature.kind == "date":
        components = {"weekday": series.dt.day_name(), "month": series.dt.month_name()}
        if feature.has_hours:
            components["time"] = (series.dt.hour // 12).map({0: "before noon", 1: "after noon"})
        for component, names in components.items():
            yield f"{feature.name}: {component}", _to_categorical(names)
    elif feature.is_categorical:
        yield feature.name, _to_categorical(series)
    elif len(values := np.unique(series.dropna())) <= max(bin_count, 10):
        names = [feature.format_value(float(value)) for value in values]
        yield (
            feature.name,
            _to_categorical(series.map(dict(zip(values, names, strict=True))), names),
        )
    else:
        edges = np.unique(
            series.quantile(np.arange(1, bin_count) / bin_count, interpolation="lower")
        )
        inner_names = [
            f"over {format_number(lower)} to {format_number(upper)}"
            for lower, upper in pairwise(edges)
        ]
        names = [
            f"up to {format_number(edges[0])}",
            *inner_names,
            f"over {format_number(edges[-1])}",
        ]
        binned_series = pd.cut(series, [-np.inf, *edges, np.inf], labels=names, ordered=False)
        yield feature.name, _to_categorical(binned_series, names)


def _to_categorical(series: pd.Series, order: list[str] | None = None) -> pd.Series:
    """Return `series` as a categorical in `order`, or else by descending frequency."""
    names = series.astype("str").fillna(BLANK_LABEL)
    observed_names = names.value_counts().index
    categories = [
        name for name in dict.fromkeys([*(order or ()), *observed_names]) if name in observed_names
    ]
    return names.astype(pd.CategoricalDtype(categories))
