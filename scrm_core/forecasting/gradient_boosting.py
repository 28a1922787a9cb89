"""A global LightGBM forecaster that predicts each item's mean demand over the horizon."""

import numpy as np
lazy import lightgbm

from scrm_core.arrays import FloatArray
from scrm_core.forecasting.smoothing import compute_nan_mean, compute_seasonal_factors

_WINDOW_LENGTHS = (1, 2, 4, 8, 13, 26)
_MAX_ORIGINS = 26
_MAX_TRAINING_ROWS, _MIN_TRAINING_ROWS = 80_000, 500


def forecast_gradient_boosting(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Fit one model to all items of `y` with a weighted L1 loss, and forecast `horizon` periods.

    Every training example's horizon lies within the history.

    Returns:
        Shape (items, horizon); all NaN if there are fewer than 500 training examples.
    """
    origins = range(y.shape[1] - horizon, 3, -1)[:_MAX_ORIGINS]
    examples = []
    for index, origin in enumerate(origins):
        stride = 1 + len(y) * len(origins) // _MAX_TRAINING_ROWS
        y_sample = y[index % stride :: stride]
        features, scale = _build_features(y_sample[:, :origin], horizon, season_length)
        target = compute_nan_mean(y_sample[:, origin : origin + horizon]) / scale
        examples.append(np.c_[features, scale, target][~np.isnan(target)])
    if sum(map(len, examples)) < _MIN_TRAINING_ROWS:
        return np.full((len(y), horizon), np.nan)
    matrix = np.concatenate(examples)
    params = {"objective": "l1", "learning_rate": 0.1, "num_leaves": 15, "min_data_in_leaf": 100}
    params |= {"max_bin": 63, "deterministic": True, "force_col_wise": True, "verbose": -1}
    # Weighting by the square root of the scale keeps a few large items from dominating the loss.
    model = lightgbm.train(
        params, lightgbm.Dataset(matrix[:, :-2], matrix[:, -1], weight=matrix[:, -2] ** 0.5), 80
    )
    features, scale = _build_features(y, horizon, season_length)
    factors = compute_seasonal_factors(y, season_length, horizon)[:, -horizon:]
    level = np.asarray(model.predict(features)) * scale
    return np.asarray(
        level[:, None] * factors / np.maximum(factors.mean(axis=1, keepdims=True), 1e-9)
    )


def _build_features(
    y: FloatArray, horizon: int, season_length: int
) -> tuple[FloatArray, FloatArray]:
    """Return the features and each item's scale. Levels are scaled to be comparable by item."""
    scale = compute_nan_mean(y[:, -13:]) + 0.1 * compute_nan_mean(y) + 1e-9
    level_features = [
        compute_nan_mean(y[:, -window_length:]) for window_length in _WINDOW_LENGTHS
    ] + [
        compute_nan_mean(y),
        np.fmax.reduce(y[:, -13:], axis=1),
    ]
    last_season = y[:, -season_length:][:, :horizon] if y.shape[1] >= season_length else y[:, :0]
    sale_indicator = np.sign(y)
    unscaled_features = [
        compute_nan_mean(sale_indicator[:, -4:]),
        compute_nan_mean(sale_indicator[:, -26:]),
        np.where(sale_indicator == 1, np.arange(y.shape[1], 0, -1), np.inf)
        .min(axis=1)
        .clip(max=60),
        (~np.isnan(y[:, -13:])).sum(axis=1),
        np.log(scale),
    ]
    return np.column_stack(
        [
            *(feature / scale for feature in [*level_features, compute_nan_mean(last_season)]),
            *unscaled_features,
        ]
    ), scale
