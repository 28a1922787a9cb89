from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scrm_core
from scrm_core.models.boosting import Boosting

DEMAND_COLUMNS = ["forecast_3_months", "forecast_6_months", "sales_1_month", "sales_3_months"]


def predict_risk(run, frame):
    """Return the boosting model's event probability for each row of `frame`."""
    return run.get_model("boosting").load_final_model().predict_proba(frame)[:, 1]


def make_edge_case_frame(run):
    """Return high-risk and typical rows, some with negative stock or missing demand."""
    frame = run.table.frame.nsmallest(300, "on_hand").copy()
    frame.iloc[::5, frame.columns.get_loc("on_hand")] -= 20
    frame.iloc[::7, frame.columns.get_loc("sales_1_month")] = np.nan
    return frame


@given(column=st.sampled_from(["on_hand", "in_transit"]), increment=st.floats(0.1, 500))
def test_risk_is_non_increasing_in_stock(stock_run, column, increment):
    frame = make_edge_case_frame(stock_run)
    increased_frame = frame.assign(**{column: frame[column] + increment})
    assert (
        predict_risk(stock_run, increased_frame) <= predict_risk(stock_run, frame) + 1e-12
    ).all()


@given(column=st.sampled_from(DEMAND_COLUMNS), increment=st.floats(0.1, 500))
def test_risk_is_non_decreasing_in_demand(stock_run, column, increment):
    frame = make_edge_case_frame(stock_run)
    increased_frame = frame.assign(**{column: frame[column] + increment})
    assert (
        predict_risk(stock_run, increased_frame) >= predict_risk(stock_run, frame) - 1e-12
    ).all()


def test_zero_stock_raises_mean_risk(stock_run):
    frame = stock_run.table.frame
    assert (
        predict_risk(stock_run, frame.assign(on_hand=0.0)).mean()
        > 5 * predict_risk(stock_run, frame).mean()
    )


def test_positive_class_no_reverses_monotonic_constraints(stock_table):
    run = scrm_core.train(stock_table, scrm_core.Choices(target="backorder", positive="No"))
    assert run.question.classes[1] == "No"
    assert scrm_core.compare(run).measures().loc["boosting", "roc_auc"] > 0.85


def test_risk_is_invariant_to_lead_time_unit(stock_table, stock_run):
    frame = stock_table.frame.rename(columns={"lead_time_weeks": "lead_time_days"})
    frame["lead_time_days"] *= 7
    run_in_days = scrm_core.train(replace(scrm_core.read_table(frame), simulated=True))
    np.testing.assert_allclose(
        run_in_days.get_model().test_probabilities,
        stock_run.get_model("boosting").test_probabilities,
    )


def test_downsampling_preserves_mean_risk():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60_000, 3))
    labels = (rng.random(60_000) < 1 / (1 + np.exp(6 - 2 * features[:, 0]))).astype(int)
    estimator = Boosting(trees=120, learning_rate=0.1).fit(features, labels)
    assert (
        estimator.booster_.dump_model()["tree_info"][0]["tree_structure"]["internal_count"] < 30_000
    )
    assert estimator.predict_proba(features)[:, 1].mean() == pytest.approx(labels.mean(), rel=0.08)
