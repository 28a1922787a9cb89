from dataclasses import replace

import numpy as np
import pytest

import scrm_core
from scrm_core import Policy, ScrmError, Summary
from scrm_core.decisions.display_names import format_event_name
from scrm_core.decisions.exposure import Exposure, ValueUnit
from scrm_core.decisions.risk_bands import BandThresholds, assign_bands
from scrm_core.decisions.worklist import build_test_worklist, score_open_rows
from scrm_core.tables.demos.stock import simulate_stock
from tests.synthetic_data import make_synthetic_table


def compute_bands(risk, miss_cost, action_cost=None, capacity=None):
    action_costs = None if action_cost is None else np.full(len(risk), float(action_cost))
    exposure = Exposure(ValueUnit(), np.array(miss_cost, float), "", action_cost=action_costs)
    return list(
        assign_bands(np.array(risk), BandThresholds(medium=0.1, high=0.4), exposure, capacity).bands
    )


def test_band_threshold_is_inclusive():
    assert compute_bands([0.09, 0.1, 0.39, 0.4], [1] * 4) == ["low", "medium", "medium", "high"]


def test_row_is_high_when_expected_loss_covers_action_cost():
    # The expected losses are 50, 9, 30 and 2, against an action cost of 20.
    actual = compute_bands([0.05, 0.9, 0.3, 0.02], [1000, 10, 100, 100], action_cost=20)
    assert actual == ["high", "medium", "high", "low"]


def test_capacity_selects_exactly_top_rows_despite_ties():
    actual = compute_bands([0.5, 0.5, 0.5, 0.1], [10, 10, 10, 900], capacity=2)
    assert [band == "high" for band in actual] == [True, False, False, True]


def test_row_without_price_is_ranked_by_median_and_excluded_from_totals(stock_run):
    frame = stock_run.table.frame.head(200).drop(columns="backorder")
    priced_worklist = scrm_core.worklist(stock_run, frame)
    top_index = priced_worklist.ranked[0]
    unpriced_worklist = scrm_core.worklist(
        stock_run, frame.assign(unit_price=frame.unit_price.mask(frame.index == top_index))
    )
    assert np.isnan(unpriced_worklist.at_risk[top_index])
    assert "leave out 1 item" in unpriced_worklist.exposure.notes[0]
    assert top_index in unpriced_worklist.ranked[:20]


def test_at_risk_is_risk_times_horizon_demand_times_price(stock_worklist):
    frame = stock_worklist.frame
    has_demand = (frame["forecast_3_months"] > 10).to_numpy()
    expected = (
        stock_worklist.risk * frame["forecast_3_months"] * 28 / (365.25 / 4) * frame["unit_price"]
    )
    np.testing.assert_allclose(stock_worklist.at_risk[has_demand], expected[has_demand])


def test_exposure_is_not_monetary_without_price(stock_table):
    unpriced_frame = stock_table.frame.drop(columns="unit_price")
    worklist = scrm_core.worklist(
        scrm_core.train(unpriced_frame), unpriced_frame, Policy(action_cost=5)
    )
    assert "units at risk" in Summary(worklist).headline
    assert worklist.exposure.action_cost is None
    count_only_worklist = build_test_worklist(
        scrm_core.train(make_synthetic_table(), models=["logistic"])
    )
    assert count_only_worklist.exposure.value_unit == ValueUnit("row")
    assert set(scrm_core.recommend(count_only_worklist)["action"]) == {"Look into it"}


@pytest.mark.parametrize(
    "invalid_fields", [{"miss_cost": 0}, {"capacity": -1}, {"pack": float("nan")}]
)
def test_policy_rejects_nonpositive_values(invalid_fields):
    with pytest.raises(ScrmError, match="above zero"):
        Policy(**invalid_fields)


def test_backtest_saving_uses_test_rows_and_is_near_curve_maximum(stock_run):
    worklist = replace(build_test_worklist(stock_run), policy=Policy(miss_cost=500, action_cost=40))
    backtest = Summary(worklist).backtest
    is_flagged = worklist.risk >= 40 / 500
    has_event = (worklist.frame["backorder"] == "Yes").to_numpy()
    assert (
        backtest.model_result.saving == 500 * (is_flagged & has_event).sum() - 40 * is_flagged.sum()
    )
    assert backtest.total_loss == 500 * has_event.sum()
    assert backtest.model_result.saving > 0.8 * backtest.model_result.saving_curve.max() > 0
    assert backtest.model_result.saving > backtest.baseline_result.saving


def test_loss_interval_has_about_90_percent_coverage(stock_run):
    future_frame = simulate_stock(80_000, seed=1).dropna(subset="backorder")
    full_worklist = scrm_core.worklist(stock_run, future_frame, Policy(miss_cost=1))
    is_covered = []
    for row_indices in np.array_split(np.arange(len(future_frame)), 50):
        batch_worklist = replace(
            full_worklist,
            frame=full_worklist.frame.iloc[row_indices],
            probabilities=full_worklist.probabilities[row_indices],
        )
        low, high = Summary(batch_worklist).loss_interval
        is_covered.append(low <= (batch_worklist.frame["backorder"] == "Yes").sum() <= high)
    assert 0.75 <= np.mean(is_covered) < 1


def test_summary_breakdowns_sum_to_total(stock_worklist):
    summary = Summary(stock_worklist)
    row_counts, losses = summary.risk_matrix
    assert row_counts.to_numpy().sum() == len(stock_worklist.frame)
    for total in (losses.to_numpy().sum(), summary.concentration["Site"].sum()):
        assert total == pytest.approx(summary.at_risk)


def test_default_model_prefers_monotonic_model(stock_run):
    boosting_model = stock_run.models["boosting"]
    metadata = replace(
        boosting_model.metadata, validation=boosting_model.metadata.validation | {"pr_auc": 0.0}
    )
    run = stock_run.with_model(replace(boosting_model, metadata=metadata))
    assert (run.ranking[0], run.default_model_name) == ("logistic", "boosting")


def test_score_open_rows_selects_rows_with_blank_target(stock_run):
    worklist = score_open_rows(stock_run)
    assert list(worklist.frame.index) == list(
        np.flatnonzero(stock_run.table.frame["backorder"].isna())
    )
    np.testing.assert_array_equal(scrm_core.score(stock_run, worklist.frame)["risk"], worklist.risk)
    assert ((worklist.predicted == "Yes") == (worklist.bands == "high")).all()


def test_expected_events_match_test_outcomes(stock_run):
    worklist = build_test_worklist(stock_run)
    backtest, band_totals = Summary(worklist).backtest, Summary(worklist).by_band
    assert band_totals["expected"].sum() == pytest.approx(backtest.event_count, rel=0.3)
    assert band_totals.loc["high", "rows"] == backtest.model_result.flagged_count
    assert (
        backtest.model_result.true_positive_count
        == (worklist.frame["backorder"][worklist.bands == "high"] == "Yes").sum()
    )


def test_find_rows_matches_id_or_name_substring(stock_run):
    worklist = score_open_rows(stock_run)
    assert worklist.find_rows(f" {worklist.frame['sku'].iloc[17].lower()} ").tolist() == [17]
    bolt_indices = worklist.find_rows("hex BOLT")
    assert len(bolt_indices) == worklist.frame["item_name"].str.startswith("Hex bolt").sum()
    assert (np.diff(worklist.bands.codes[bolt_indices]) <= 0).all()
    assert not len(worklist.find_rows(".*"))


def test_format_event_name_describes_class(stock_run):
    assert format_event_name(stock_run.question, 1) == "backorders"
    assert format_event_name(stock_run.question, 0) == "rows where backorder is No"


def test_score_rejects_text_only_numeric_feature(stock_worklist):
    frame = stock_worklist.frame.head(30)
    with pytest.raises(ScrmError, match="on_hand, and this file has only words"):
        scrm_core.score(stock_worklist.run, frame.assign(on_hand=frame["item_name"]))
    assert scrm_core.score(stock_worklist.run, frame.assign(on_hand="N/A"))["risk"].notna().all()
