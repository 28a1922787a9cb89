from dataclasses import replace

import numpy as np
import pytest

import scrm_core
from scrm_core import Choices, Meaning, Policy, Scenario, ScrmError, parse_change, play
from scrm_core.decisions.propagation import apply_changes
from scrm_core.decisions.scenario_presets import build_presets
from scrm_core.decisions.sensitivity import build_levers, compute_sensitivity
from scrm_core.decisions.worklist import build_test_worklist
from scrm_core.tables.demos.stock import DistributorParameters
from tests.scenario_simulation import simulate_delivery_presets, simulate_stock_presets
from tests.synthetic_data import make_synthetic_table


def run_scenario(worklist, *changes, **scenario_fields):
    parsed_changes = tuple(parse_change(worklist.run, change) for change in changes)
    return play(worklist, Scenario(changes=parsed_changes, **scenario_fields))


def build_changed_frame(worklist, *changes):
    return apply_changes(
        worklist, worklist.frame, [parse_change(worklist.run, change) for change in changes]
    ).frame


def test_empty_scenario_reproduces_worklist_risk(stock_worklist):
    for result in (
        run_scenario(stock_worklist),
        run_scenario(stock_worklist, "on_hand += 0", "lead_time_weeks *= 1"),
    ):
        np.testing.assert_array_equal(result.risk, stock_worklist.risk)
        assert result.before == result.after


@pytest.mark.parametrize(
    ("change", "direction"),
    [
        ("on_hand += 3", -1),
        ("in_transit *= 2", -1),
        ("safety_stock += 10", -1),
        ("lead_time_weeks -= 1", -1),
        ("forecast_3_months += 20", 1),
        ("forecast_6_months *= 0.5", -1),
        ("sales_1_month *= 1.2", 1),
        ("lead_time_weeks += 1", 1),
    ],
)
def test_risk_is_monotonic_in_stock_demand_and_lead_time(stock_worklist, change, direction):
    signed_change = direction * (run_scenario(stock_worklist, change).risk - stock_worklist.risk)
    assert signed_change.min() >= -1e-12
    assert signed_change.sum() > 0.02 * stock_worklist.risk.sum()


def test_risk_is_monotonic_in_delay(stock_worklist):
    risks = [
        run_scenario(stock_worklist, delay_days=days).risk for days in (0, 1, 7, 14, 20, 28, 60)
    ]
    assert np.diff(risks, axis=0).min() >= -1e-12


def test_lead_time_change_is_independent_of_unit(stock_table):
    weekly_frame = stock_table.frame.rename(columns={"lead_time_weeks": "lead"})
    expected_event_counts = []
    for unit, units_per_week in (("weeks", 1), ("days", 7)):
        frame = weekly_frame.assign(lead=weekly_frame["lead"] * units_per_week)
        run = scrm_core.train(frame, Choices(meanings={"lead": Meaning("lead time", unit)}))
        expected_event_counts.append(
            run_scenario(
                scrm_core.worklist(run, frame), f"lead += {2 * units_per_week}"
            ).after.expected
        )
    assert expected_event_counts[0] == pytest.approx(expected_event_counts[1])


def test_demand_change_propagates_once_to_each_window(stock_worklist):
    original_frame = stock_worklist.frame
    difference = (
        build_changed_frame(stock_worklist, "forecast_3_months += 30")
        - original_frame[["forecast_6_months"]]
    )
    np.testing.assert_allclose(difference["forecast_6_months"], 60)
    doubled_frame = build_changed_frame(
        stock_worklist, "forecast_3_months *= 2", "forecast_6_months *= 2"
    )
    for name in ("forecast_3_months", "forecast_6_months", "sales_1_month"):
        np.testing.assert_allclose(doubled_frame[name], 2 * original_frame[name])


def test_mode_change_propagates_to_promised_days_and_date(deliveries_run):
    frame = build_changed_frame(build_test_worklist(deliveries_run), "Shipping mode = rail")
    assert set(frame["Promised days"]) == {12}
    assert set((frame["Promised date"] - frame["Order date"]).dt.days) == {12}


def test_scenario_changes_only_its_segment(stock_worklist):
    result = run_scenario(
        stock_worklist, delay_days=14, segment={"site": ("LYON",)}, where=("on_hand < 50",)
    )
    is_in_segment = (
        (stock_worklist.frame["site"] == "Lyon") & (stock_worklist.frame["on_hand"] < 50)
    ).to_numpy()
    assert (result.risk != stock_worklist.risk)[is_in_segment].any()
    assert (result.risk == stock_worklist.risk)[~is_in_segment].all()
    assert result.band_moves.to_numpy().sum() == len(is_in_segment)
    assert is_in_segment[result.get_most_affected().index].all()


def test_high_band_can_grow_beyond_capacity(stock_worklist):
    capped_worklist = replace(stock_worklist, policy=Policy(capacity=20))
    assert run_scenario(capped_worklist).after.high == 20
    assert run_scenario(capped_worklist, delay_days=14).after.high > 20


def test_change_outside_training_range_warns(stock_worklist):
    assert not run_scenario(stock_worklist, "on_hand *= 0.9").warnings
    assert "on_hand goes beyond" in run_scenario(stock_worklist, "on_hand += 1000000").warnings[0]


def test_table_without_meanings_has_no_presets_but_accepts_changes():
    worklist = build_test_worklist(scrm_core.train(make_synthetic_table(), models=["logistic"]))
    assert build_presets(worklist) == {}
    assert run_scenario(worklist, "pressure += 1").after.expected > 1.3 * worklist.risk.sum()
    with pytest.raises(ScrmError, match="A delay needs"):
        run_scenario(worklist, delay_days=3)


def test_sensitivity_curves_match_scenario_risk(stock_worklist):
    row_index = int(stock_worklist.ranked[0])
    levers = build_levers(stock_worklist, row_index)
    settings = {lever.feature.name: lever.current_value for lever in levers}
    assert (
        compute_sensitivity(stock_worklist, row_index, levers, settings).risk
        == stock_worklist.risk[row_index]
    )
    sensitivity = compute_sensitivity(
        stock_worklist, row_index, levers, settings | {"on_hand": 20.0}
    )
    for name, curve in sensitivity.curves.items():
        changes = {"on_hand": 20} | {name: curve.index[-1]}
        result = run_scenario(
            stock_worklist, *(f"{column} = {value}" for column, value in changes.items())
        )
        assert curve.iloc[-1] == pytest.approx(result.risk[row_index])


@pytest.mark.parametrize(
    "distributor",
    [
        DistributorParameters(),
        DistributorParameters(
            lead_time_weeks=(3, 5, 10), on_time_rate=0.9, safety_factor_range=(1, 3), demand_shape=3
        ),
    ],
)
def test_stock_presets_match_simulator_within_30_percent(distributor):
    for preset, (predicted, simulated) in simulate_stock_presets(distributor, seed=11).items():
        assert predicted / simulated == pytest.approx(1, abs=0.3), preset


def test_delivery_presets_match_simulator_within_30_percent():
    for preset, (predicted, simulated) in simulate_delivery_presets(seed=11).items():
        assert predicted / simulated == pytest.approx(1, abs=0.3), preset


def test_sampled_scenario_approximates_full_result(stock_worklist):
    scenario = Scenario(delay_days=14)
    full_result = play(stock_worklist, scenario)
    sampled_result = play(stock_worklist, scenario, most_rows=3900)
    assert (full_result.sampling_note, "estimated from" in sampled_result.sampling_note) == (
        "",
        True,
    )
    assert full_result.after.expected == pytest.approx(full_result.risk.sum())
    assert full_result.after.high == (full_result.bands == "high").sum()
    assert sampled_result.after.expected == pytest.approx(full_result.after.expected, rel=0.15)
    assert sampled_result.before == full_result.before
