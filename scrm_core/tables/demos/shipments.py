"""Simulated shipments in the 20 columns of the US Commodity Flow Survey's public file.

The export probability depends on the commodity and the origin. An export is routed to a gateway
state, so destination, distance and mode depend on the target, and `EXPORT_CNTRY` leaks it, all as
in the survey. No value is taken from the survey.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, IntArray

# State code: latitude, longitude, trade weight, gateway weight, export country code
_STATES = {
    "06": (36.0, -119.5, 12, 10, "O"),
    "08": (39.5, -105.0, 3, 0, "O"),
    "12": (27.5, -81.5, 6, 6, "O"),
    "13": (33.5, -84.0, 5, 2, "O"),
    "17": (41.5, -88.0, 7, 1, "O"),
    "22": (30.5, -91.0, 3, 3, "O"),
    "26": (42.5, -83.5, 5, 6, "C"),
    "27": (45.0, -93.5, 4, 1, "C"),
    "29": (38.5, -92.0, 4, 0, "O"),
    "36": (41.5, -74.5, 7, 7, "O"),
    "39": (40.0, -83.0, 6, 0, "C"),
    "42": (40.5, -77.0, 6, 0, "O"),
    "47": (36.0, -86.5, 4, 0, "O"),
    "48": (30.5, -97.0, 10, 9, "M"),
    "53": (47.5, -122.0, 3, 4, "C"),
}
# Commodity code: industry code, dollars per pound, median pounds, export log-odds offset,
# refrigeration probability, hazardous material probability
_COMMODITIES = {
    "02": ("4245", 0.15, 30_000, 0.4, 0.02, 0.0),
    "05": ("311", 2.5, 2_500, -0.2, 0.95, 0.0),
    "07": ("4244", 1.2, 900, -1.0, 0.45, 0.0),
    "12": ("212", 0.01, 45_000, -3.0, 0.0, 0.0),
    "17": ("4247", 0.45, 20_000, -2.5, 0.0, 0.98),
    "20": ("325", 1.5, 1_200, 0.7, 0.05, 0.45),
    "21": ("4242", 60, 8, -0.5, 0.3, 0.02),
    "24": ("326", 2.5, 250, 0.0, 0.01, 0.02),
    "26": ("321", 0.4, 6_000, -1.2, 0.0, 0.0),
    "32": ("331", 1.0, 3_500, -0.1, 0.0, 0.0),
    "34": ("333", 14, 60, 1.0, 0.0, 0.01),
    "35": ("334", 70, 10, 1.3, 0.0, 0.03),
    "36": ("336", 7, 120, 0.6, 0.0, 0.02),
}
_MODES = ("04", "05", "06", "11", "14")  # for-hire truck, private truck, rail, air, parcel
_METROS_PER_STATE = 3  # the last is the remainder of the state


def simulate_shipments(rows: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """Simulate freight shipments, about 4% of which are exports.

    Args:
        rows: The number of shipments.
        seed: The random seed.

    Returns:
        One row per shipment. The target is `EXPORT_YN`.
    """
    rng = np.random.default_rng(seed)
    latitude, longitude, trade_weights, gateway_weights = np.array(
        [state[:4] for state in _STATES.values()]
    ).T
    distance_miles = np.hypot(
        69 * (latitude - latitude[:, None]), 54 * (longitude - longitude[:, None])
    )
    price_per_pound, median_pounds, export_offset, refrigeration_rate, hazmat_rate = np.array(
        [parameters[1:] for parameters in _COMMODITIES.values()]
    ).T

    commodity = rng.integers(len(_COMMODITIES), size=rows)
    origin = rng.choice(len(_STATES), rows, p=trade_weights / trade_weights.sum())
    weight_noise, price_noise = rng.normal(size=(2, rows))
    weight = np.ceil(median_pounds[commodity] * np.exp(1.3 * weight_noise))
    value = np.ceil(weight * price_per_pound[commodity] * np.exp(0.7 * price_noise))
    export_score = (
        export_offset[commodity]
        + 0.09 * gateway_weights[origin]
        + 0.6 * weight_noise
        + 0.4 * price_noise
    )
    is_export = export_score + rng.logistic(size=rows) > 4.1

    destination = np.empty(rows, dtype=int)
    for state in range(len(_STATES)):
        for is_abroad, attraction in enumerate([trade_weights, gateway_weights]):
            row_mask = (origin == state) & (is_export == is_abroad)
            destination_weights = (
                attraction / (distance_miles[state] + (900 if is_abroad else 150)) ** 1.5
            )
            destination[row_mask] = rng.choice(
                len(_STATES), row_mask.sum(), p=destination_weights / destination_weights.sum()
            )
    origin_metro = origin * _METROS_PER_STATE + rng.integers(_METROS_PER_STATE, size=rows)
    is_at_port = is_export & (rng.random(rows) < 0.8)
    destination_metro = (
        destination * _METROS_PER_STATE + rng.integers(_METROS_PER_STATE, size=rows) * ~is_at_port
    )
    local_miles = rng.exponential(np.where(origin_metro == destination_metro, 15, 90))
    distance = np.ceil(distance_miles[origin, destination] + local_miles)

    uniform_draw = rng.random(rows)
    mode = np.select(
        [
            (weight < 500) & (uniform_draw < np.where(is_export, 0.55, 0.04)),
            (weight < 150) & (uniform_draw < 0.9),
            (weight > 40_000) & (distance > 300) & (uniform_draw < 0.6),
            (distance < 120) & ~is_export & (uniform_draw < 0.7),
        ],
        [3, 4, 2, 1],
    )
    areas = [
        f"{state}-{metro}"
        for index, state in enumerate(_STATES)
        for metro in (100 + 20 * index, 110 + 20 * index, 99999)
    ]
    metros = [area.partition("-")[2] for area in areas]
    countries = ["N", *(state[4] for state in _STATES.values())]
    return pd.DataFrame(
        {
            "SHIPMT_ID": np.arange(1, rows + 1),
            "ORIG_STATE": _make_categorical(origin, list(_STATES)),
            "ORIG_MA": _make_categorical(origin_metro, metros),
            "ORIG_CFS_AREA": _make_categorical(origin_metro, areas),
            "DEST_STATE": _make_categorical(destination, list(_STATES)),
            "DEST_MA": _make_categorical(destination_metro, metros),
            "DEST_CFS_AREA": _make_categorical(destination_metro, areas),
            "NAICS": _make_categorical(
                commodity, [parameters[0] for parameters in _COMMODITIES.values()]
            ),
            "QUARTER": _make_categorical(rng.integers(4, size=rows), ["1", "2", "3", "4"]),
            "SCTG": _make_categorical(commodity, list(_COMMODITIES)),
            "MODE": _make_categorical(mode, _MODES),
            "SHIPMT_VALUE": value,
            "SHIPMT_WGHT": weight,
            "SHIPMT_DIST_GC": distance,
            "SHIPMT_DIST_ROUTED": np.ceil(
                distance * np.where(mode == 3, 1.05, 1.1 + uniform_draw / 4)
            ),
            "TEMP_CNTL_YN": _make_categorical(
                rng.random(rows) < refrigeration_rate[commodity], ["N", "Y"]
            ),
            "EXPORT_YN": _make_categorical(is_export, ["N", "Y"]),
            "EXPORT_CNTRY": _make_categorical((destination + 1) * is_export, countries),
            "HAZMAT": _make_categorical(rng.random(rows) < hazmat_rate[commodity], ["N", "H"]),
            "WGT_FACTOR": (rng.lognormal(7, 1, rows) / weight**0.3).round(1),
        }
    )


def _make_categorical(codes: IntArray | BoolArray, labels: Sequence[str]) -> pd.Series:
    """Return `labels` indexed by `codes` as a categorical; `labels` may contain duplicates."""
    return pd.Series(pd.Categorical(list(labels)).take(codes.astype(int)))
