import itertools
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import scrm_core
from scrm_core import Policy, recommend, within_budget
from scrm_core.decisions.actions import compute_due_dates
from scrm_core.decisions.recommendations import NO_LEVER_MESSAGE, sort_by_saving
from scrm_core.decisions.risk_factors import compute_risk_factors
from scrm_core.decisions.worklist import build_test_worklist
from tests.synthetic_data import make_synthetic_table


def rescore_actions(worklist, actions, reduction=0):
    """Return the risk after applying `actions`, with each new value lowered by `reduction`."""
    frame = worklist.frame.iloc[actions.index].reset_index(drop=True)
    for lever in actions["lever"].unique():
        new_values = pd.Series((actions["to"] - reduction).to_numpy(float))
        frame[lever] = frame[lever].mask((actions["lever"] == lever).to_numpy(), new_values)
    return scrm_core.score(worklist.run, frame, model=worklist.trained_model.metadata.name)[
        "risk"
    ].to_numpy()


def assert_actions_are_minimal(worklist, pack_size, min_order_units=0):
    """Assert that each action reaches its target risk, and that one pack less would not."""
    actions = sort_by_saving(recommend(worklist))
    pack_size = np.broadcast_to(pack_size, len(worklist.frame))[actions.index]
    assert len(actions) > 0.8 * len(worklist.high_risk_indices) > 20
    np.testing.assert_allclose(rescore_actions(worklist, actions), actions["new_risk"])
    assert (actions["new_risk"] < actions["target"]).all()
    assert (actions["quantity"] % pack_size == 0).all()
    assert (actions["quantity"] >= min_order_units).all()
    is_above_minimum = actions["quantity"] - pack_size >= min_order_units
    assert (rescore_actions(worklist, actions, reduction=pack_size) >= actions["target"])[
        is_above_minimum
    ].all()


@pytest.mark.parametrize("model", ["boosting", "logistic"])
@pytest.mark.parametrize(
    "policy", [Policy(minimum=12), Policy(action_cost=15), Policy(capacity=60)]
)
def test_actions_reach_target_risk_with_minimal_pack_count(stock_worklist, model, policy):
    worklist = scrm_core.worklist(stock_worklist.run, stock_worklist.frame, policy, model=model)
    assert_actions_are_minimal(worklist, worklist.frame["pack_size"].to_numpy(), policy.minimum)


def test_real_backorders_have_minimal_actions_and_monotonic_risk(real_data_directory):
    choices = scrm_core.Choices(meanings={"lead_time": scrm_core.Meaning("lead time", "weeks")})
    run = scrm_core.train(real_data_directory / "backorder_train.csv.gz", choices)
    worklist = scrm_core.worklist(run, real_data_directory / "backorder_test.csv.gz")
    assert_actions_are_minimal(worklist, 1)

    def run_change(change):
        return scrm_core.play(
            worklist, scrm_core.Scenario(changes=(scrm_core.parse_change(run, change),))
        )

    risks = [
        worklist.risk,
        *(run_change(f"national_inv += {units}").risk for units in (1, 10, 1000)),
    ]
    assert np.diff(risks, axis=0).max() <= 1e-12
    assert run_change("lead_time += 4").after.expected >= 1.05 * worklist.risk.sum()


def test_order_is_recommended_only_if_cover_exceeds_lead_time(stock_worklist):
    actions = recommend(replace(stock_worklist, policy=Policy(action_cost=2)))
    stock = stock_worklist.stock
    order_indices = actions.index[actions["kind"] == "order"]
    assert len(order_indices)
    assert not (stock.days_of_cover[order_indices] < stock.lead_time_days[order_indices]).any()


def test_saving_does_not_exceed_value_of_supplied_units(stock_worklist):
    actions = sort_by_saving(recommend(stock_worklist))
    goods_cost = (
        actions["quantity"] * stock_worklist.frame["unit_price"].iloc[actions.index].to_numpy()
    )
    np.testing.assert_allclose(actions["cost"], goods_cost)
    assert (actions["saves"] <= goods_cost + 1e-9).all()


def test_unreachable_target_gives_no_lever_message(stock_worklist):
    frame = stock_worklist.frame.assign(
        on_hand=0, in_transit=0, sales_1_month=1e5, sales_3_months=3e5
    )
    actions = recommend(scrm_core.worklist(stock_worklist.run, frame.head(50)))
    assert (actions["action"] == NO_LEVER_MESSAGE).mean() > 0.5


def test_quantity_override_is_rescored(stock_worklist):
    action = recommend(stock_worklist, stock_worklist.ranked[:1], np.array([777.0]))
    assert action["action"].iloc[0].startswith("Expedite 777 by")
    assert rescore_actions(stock_worklist, action) == pytest.approx(action["new_risk"])


def test_due_date_on_weekend_moves_to_friday_but_not_before_today():
    monday, saturday = date(2024, 1, 1), date(2024, 1, 6)
    assert compute_due_dates(monday, np.array([-9, 2.9, 6, np.inf]), 28).day.tolist() == [
        1,
        3,
        5,
        29,
    ]
    assert compute_due_dates(saturday, np.array([0.0]), 28).day.tolist() == [6]


def test_mode_change_with_its_promise_reproduces_new_risk(deliveries_run):
    worklist = build_test_worklist(deliveries_run)
    actions = sort_by_saving(recommend(worklist))
    frame = worklist.frame.iloc[actions.index]
    promised_days = (
        actions["to"]
        .map({"Express": 3, "Parcel": 5, "Road freight": 8, "Rail": 12})
        .to_numpy(float)
    )
    promised_dates = frame["Order date"] + pd.to_timedelta(promised_days, unit="D")
    changes = {
        "Shipping mode": actions["to"].to_numpy(),
        "Promised days": promised_days,
        "Promised date": promised_dates,
    }
    assert len(actions) > 20
    np.testing.assert_allclose(worklist.predict_risk(frame.assign(**changes)), actions["new_risk"])


@pytest.mark.parametrize(
    "policy", [Policy(), Policy(action_cost=40), Policy(capacity=80), Policy(levers=("Carrier",))]
)
def test_all_lines_of_order_get_same_change(deliveries_run, policy):
    worklist = replace(build_test_worklist(deliveries_run), policy=policy)
    actions = recommend(worklist, np.arange(len(worklist.frame)))
    is_change = actions["kind"].notna()
    by_order = actions["to"].fillna("no change").groupby(worklist.frame["Order number"].array)
    assert by_order.nunique().max() == 1
    assert set(actions["lever"].dropna()) == {"Shipping mode", *policy.levers}
    assert (actions["new_risk"] < actions["target"])[is_change].all()
    assert (actions.groupby("order_id", observed=True)["saves"].sum() > 0).all()
    # A line that is requested alone gets the action of its whole order.
    for row_index in actions.index[is_change & ~worklist.band_assignment.is_high][:5]:
        (action,) = recommend(worklist, np.array([row_index]))["action"]
        assert action == actions["action"][row_index]
    assert (is_change & ~worklist.band_assignment.is_high).any()


def test_lines_without_order_id_are_solved_separately(deliveries_run):
    frame = build_test_worklist(deliveries_run).frame.head(300)
    actions = [
        recommend(scrm_core.worklist(deliveries_run, variant))["action"].tolist()
        for variant in (
            frame.drop(columns="Order number"),
            frame.assign(**{"Order number": None}),
            frame.assign(**{"Order number": [f"SO-{index}" for index in range(300)]}),
        )
    ]
    assert actions[0] == actions[1] == actions[2]


def test_within_budget_selects_whole_orders():
    actions = pd.DataFrame(
        {"order_id": ["A", "A", None, None], "cost": 1.0, "saves": [10.0, 1.0, 4.0, 3.0]}
    )
    selected = [within_budget(actions, budget).index.tolist() for budget in (1, 2, 3)]
    assert selected == [[2], [0, 1], [0, 1, 2]]


def test_any_feature_can_be_a_lever():
    worklist = build_test_worklist(scrm_core.train(make_synthetic_table(), models=["logistic"]))
    actions = recommend(replace(worklist, policy=Policy(levers=("pressure",))))
    assert (actions["to"] < actions["from"]).all()
    np.testing.assert_allclose(rescore_actions(worklist, actions), actions["new_risk"], atol=0.1)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 50)), max_size=8), st.integers(0, 80))
def test_within_budget_matches_exhaustive_search(options, budget):
    selected_actions = within_budget(
        pd.DataFrame(options, columns=["cost", "saves"], dtype=float), budget
    )
    subsets = [
        subset
        for size in range(len(options) + 1)
        for subset in itertools.combinations(options, size)
    ]
    expected_saving = max(
        sum(saving for _, saving in subset)
        for subset in subsets
        if sum(cost for cost, _ in subset) <= budget
    )
    assert selected_actions["cost"].sum() <= budget
    assert selected_actions["saves"].sum() == expected_saving


def test_risk_factors_identify_simulated_causes_and_match_scipy(deliveries_run):
    statistics = build_test_worklist(deliveries_run).training_statistics
    actual = compute_risk_factors(statistics, 1).set_index("factor")
    assert actual.loc["Carrier", ["worst", "best", "is_real"]].tolist() == [
        "Dunmore",
        "Arrowline",
        True,
    ]
    assert "could be chance" in actual.loc["Customer segment", "advice"]
    orders = statistics.frame.drop_duplicates("Order number")
    expected = chi2_contingency(pd.crosstab(orders["Carrier"], orders["Late"]))
    assert actual.loc["Carrier", ["chi_square", "df"]].tolist() == pytest.approx(
        [expected.statistic, expected.dof]
    )
    assert np.log(actual.loc["Carrier", "p"]) == pytest.approx(np.log(expected.pvalue))
