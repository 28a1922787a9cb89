from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import Holt, SimpleExpSmoothing
from statsmodels.tsa.seasonal import seasonal_decompose

from scrm_core import forecast, run_study
from scrm_core.forecasting import forecasters
from scrm_core.forecasting.series import Demand
from scrm_core.forecasting.smoothing import compute_seasonal_factors, fit_exponential_smoothing

NAN = np.nan
RNG = np.random.default_rng(0)
RANDOM_WALK = 100 + 0.8 * np.arange(60) + RNG.normal(0, 3, 60).cumsum() + RNG.normal(0, 3, 60)


def make_demand(values, frequency="week") -> Demand:
    values = np.array(values, dtype=float)
    return Demand(
        [f"I{index}" for index in range(len(values))],
        date(2024, 1, 1),
        frequency,
        values,
        date(2025, 1, 1),
    )


def simulate_drifting_demand(item_count, period_count, seed):
    rng = np.random.default_rng(seed)
    level = rng.lognormal(1, 1.3, (item_count, 1)) * np.exp(
        rng.normal(0, 0.08, (item_count, period_count)).cumsum(axis=1)
    )
    return rng.poisson(level * rng.gamma(3, 1 / 3, level.shape)).astype(float)


def test_exponential_smoothing_and_damped_trend_match_statsmodels():
    initialization = {"initialization_method": "known", "initial_level": RANDOM_WALK[:4].mean()}
    simple_fit = SimpleExpSmoothing(RANDOM_WALK, **initialization).fit(0.3, optimized=False)
    assert fit_exponential_smoothing(RANDOM_WALK[None], (0.3,))[0] == pytest.approx(
        simple_fit.forecast(1)
    )
    holt_model = Holt(RANDOM_WALK, damped_trend=True, initial_trend=0, **initialization)
    holt_fit = holt_model.fit(0.3, 0.15, damping_trend=0.9, optimized=False)
    level, trend, _ = fit_exponential_smoothing(RANDOM_WALK[None], (0.3,), beta=0.15)
    assert level + 0.9 * trend == pytest.approx(holt_fit.forecast(1))


def test_theta_and_seasonal_factors_match_statsmodels():
    expected_forecast = ThetaModel(RANDOM_WALK, deseasonalize=False).fit().forecast(6)
    np.testing.assert_allclose(
        forecasters.forecast_theta(RANDOM_WALK[None], 6, 52)[0], expected_forecast, rtol=0.01
    )
    y_seasonal = RANDOM_WALK * (1 + 0.5 * np.sin(np.arange(60) * np.pi / 6))
    expected_factors = seasonal_decompose(y_seasonal, "multiplicative", period=12).seasonal
    np.testing.assert_allclose(
        compute_seasonal_factors(y_seasonal[None], 12, 0)[0], expected_factors
    )


def test_intermittent_methods_match_closed_form():
    y = np.array([[0, 0, 6.0] * 8])
    assert forecasters.forecast_croston(y, 1, 12)[0] == pytest.approx(0.95 * 6 / 3)
    assert forecasters.forecast_imapa(y, 1, 12)[0] == pytest.approx(2, rel=0.1)
    y_obsolete = np.c_[y, np.zeros((1, 10))]
    assert forecasters.forecast_tsb(y_obsolete, 1, 12) == pytest.approx(
        0.85**10 * forecasters.forecast_tsb(y, 1, 12)
    )


def test_backtests_do_not_leak_future_values():
    y = simulate_drifting_demand(60, 40, seed=1)
    expected = forecast(make_demand(y), 4)
    y[:, expected.origins[2] :] *= 9
    actual = forecast(make_demand(y), 4)
    np.testing.assert_array_equal(expected.backtest_forecasts[:3], actual.backtest_forecasts[:3])
    np.testing.assert_array_equal(expected.blends[2][1], actual.blends[2][1])
    assert not np.isnan(expected.backtest_forecasts[2, -1]).any()


def test_blend_beats_naive_and_intervals_cover_holdout():
    y = simulate_drifting_demand(500, 56, seed=2)
    result, y_future = forecast(make_demand(y[:, :-4]), 4), y[:, -4:]
    low, high = result.bounds
    assert np.abs(result.mean - y_future).sum() < 0.85 * np.abs(y[:, [-5]] - y_future).sum()
    assert 0.75 < ((low <= y_future) & (y_future <= high)).mean() < 0.88
    errors = (
        y[:, [origin - 1 for origin in result.origins]].T[:, :, None] - result.backtest_actuals
    ).ravel()
    naive_metrics = result.accuracy.loc["naive"]
    assert naive_metrics[["RMSE", "MAE", "Bias"]].tolist() == pytest.approx(
        [np.sqrt(np.mean(errors**2)), np.abs(errors).mean(), errors.mean()], rel=1e-4
    )


def test_forecast_is_near_zero_on_closed_weekday():
    y = np.tile([50.0, 60, 55, 50, 70, 0, 20], 15) * np.random.default_rng(0).gamma(50, 0.02, 105)
    actual = forecast(make_demand([y], "day"), 7).mean[0]
    assert actual[5] < 0.3 * actual[4]


def test_short_series_use_named_fallback_methods():
    y = np.full((4, 30), NAN)
    y[0], y[2, -1], y[3, -3:] = 5, 8, [2, 4, 9]
    frame = forecast(make_demand(y), 1).frame()
    assert frame["method"].tolist() == [
        "blend",
        "no sale in a whole period",
        *["mean of its few periods"] * 2,
    ]
    assert frame["forecast"].tolist() == pytest.approx([5, 0, 8, 5], abs=0.1)


DEMAND_VALUES = st.sampled_from([NAN, 0, 0, 1, 2.5, 1e9])


@given(
    st.integers(1, 30).flatmap(
        lambda length: st.lists(
            st.lists(DEMAND_VALUES, min_size=length, max_size=length), min_size=1, max_size=3
        )
    ),
    st.integers(1, 9),
)
def test_forecast_and_bounds_are_finite_ordered_and_nonnegative(values, horizon):
    result = forecast(make_demand(values, "day"), horizon)
    frame = result.frame()
    assert len(frame) == len(values) * horizon
    assert (
        (frame["low"] >= 0)
        & (frame["low"] <= frame["forecast"])
        & (frame["forecast"] <= frame["high"])
    ).all()
    assert np.isfinite(frame["high"]).all()
    assert result.verdict("units").startswith("Expect about")


def test_run_study_learns_cycle_and_does_not_tune_on_test_periods():
    y = (
        100
        + 40 * np.sin(np.arange(200) * 2 * np.pi / 5)
        + np.random.default_rng(0).normal(0, 4, 200)
    )
    demand = make_demand([y], "day")
    study = run_study(demand)
    errors = study.accuracy["RMSE"]
    assert errors.drop("Seasonal naive").max() < 0.3 * errors["Seasonal naive"]
    y[-len(study.actual) :] = 0
    perturbed_study = run_study(replace(demand, values=y[None]))
    for comparison, perturbed_comparison in zip(
        study.comparisons.values(), perturbed_study.comparisons.values(), strict=True
    ):
        assert list(comparison.results) == ["SFS-Guided WOA", "PSO", "WOA", "GA"]
        assert comparison.final_objectives.equals(perturbed_comparison.final_objectives)
        assert comparison.optimal_value <= comparison.final_objectives.min().min() + 1e-9
