"""The demand model, on series with planted rates, seasons and spreads."""

import numpy as np
import pandas as pd
import pytest

from scrm_core.forecasting.demand_history import DemandHistory
from scrm_core.forecasting.demand_model import fit_demand_model


def fit(values, frequency="week", is_out_of_stock=False):
    values = np.atleast_2d(np.asarray(values, float))
    exposure = ~np.isnan(values) * (7.0 if frequency == "week" else 30.0)
    history = DemandHistory(np.nan_to_num(values), exposure, frequency, pd.Timestamp(2020, 1, 1))
    return fit_demand_model(history, np.full(len(values), is_out_of_stock))


def test_rate_is_unbiased_and_not_seasonal_on_lumpy_demand():
    rng, shape = np.random.default_rng(0), (1500, 104)
    model = fit((rng.random(shape) < 0.1) * rng.lognormal(3, 0.8, shape))
    assert np.nanmean(model.rate) * 7 == pytest.approx(0.1 * np.exp(3.32), rel=0.05)
    assert (np.ptp(model.seasonal_factors, axis=1) > 0).mean() < 0.01


def test_spread_recovers_planted_dispersion():
    model = fit(np.random.default_rng(1).negative_binomial(10, 0.2, (200, 100)))
    assert np.median(model.dispersion) == pytest.approx(5, rel=0.2)
    assert np.median(model.level_variance) < 0.02


def test_level_variance_grows_when_errors_persist():
    rng = np.random.default_rng(2)
    walks = 500 * np.exp(rng.normal(0, 0.05, (100, 80)).cumsum(axis=1))
    steady, drifting = fit(rng.poisson(500, walks.shape)), fit(rng.poisson(walks))
    assert np.median(drifting.level_variance) > 10 * np.median(steady.level_variance)


def test_seasonal_peak_is_kept_and_trend_is_no_season():
    noise = np.random.default_rng(3).normal(1, 0.03, (2, 26))
    months = np.arange(26)
    model = fit(noise * [np.where(months % 12 == 2, 900, 90), 100 + 10 * months], "month")
    forecasts = 30 * model.rate[:, None] * model.seasonal_factors
    assert forecasts[0, [2, 3]] == pytest.approx([900, 90], rel=0.1)
    assert np.ptp(model.seasonal_factors[1]) < 0.1


def test_item_in_its_off_season_is_not_dead():
    in_season = np.arange(36) % 12 < 3
    model = fit(in_season * np.random.default_rng(4).poisson(300, 36), "month")
    assert 30 * model.rate * model.seasonal_factors[0, 0] == pytest.approx(300, rel=0.15)


def test_level_shift_is_followed_but_one_large_order_is_not():
    model = fit([[2, 300, 310, 320], [900, 3, 0, 0]], "month")
    assert 30 * model.rate == pytest.approx([310, 1], abs=5)
    assert 7 * fit([10, 0] * 30 + [0, 900, 0]).rate < 100


def test_recent_zeros_are_a_stockout_only_without_stock():
    recent_gap, long_gap = [70] * 40 + [0] * 9, [70] * 20 + [0] * 29
    assert fit([recent_gap, long_gap], is_out_of_stock=True).rate == pytest.approx([10, 0])
    assert fit(recent_gap).is_dead.all()
