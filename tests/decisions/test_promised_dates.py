from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, Scenario, parse_change, play
from scrm_core.decisions.sensitivity import (
    build_levers,
    compute_sensitivity,
    resolve_settings,
    update_settings,
)
from scrm_core.decisions.worklist import build_test_worklist
from scrm_core.tables.demos.deliveries import simulate_deliveries

MODE_COLUMN, DAYS_COLUMN = "Shipping mode", "Promised days"
PROMISED_DAYS_BY_MODE = {"Express": 3, "Parcel": 5, "Road freight": 8, "Rail": 12}


@pytest.fixture(scope="module")
def worklist(deliveries_run):
    return build_test_worklist(deliveries_run)


def predict_with_changes(worklist, *changes):
    parsed_changes = tuple(parse_change(worklist.run, change) for change in changes)
    return play(worklist, Scenario(changes=parsed_changes)).risk


@pytest.mark.parametrize("mode", PROMISED_DAYS_BY_MODE)
@pytest.mark.parametrize("change", ["Promised days =", "Promised days +=", "Promised date +="])
def test_risk_is_monotonic_in_promise_after_mode_change(worklist, mode, change):
    risks = [
        predict_with_changes(worklist, f"{change} {days}", f"{MODE_COLUMN} = {mode}")
        for days in range(14)
    ]
    assert np.diff(risks, axis=0).max() <= 1e-12
    unchanged_index = PROMISED_DAYS_BY_MODE[mode] if change == "Promised days =" else 0
    np.testing.assert_allclose(
        risks[unchanged_index], predict_with_changes(worklist, f"{MODE_COLUMN} = {mode}")
    )


def test_mode_and_promise_match_simulator_in_any_order(worklist):
    # A promise that is one day longer is equivalent to a delivery that is one day earlier.
    simulated_frame = simulate_deliveries(10_000, seed=1, ship_by="Parcel", delay_days=-1)
    expected_rate = (simulated_frame["Late"].iloc[worklist.frame.index] == "Yes").mean()
    changes = (f"{MODE_COLUMN} = Parcel", f"{DAYS_COLUMN} = 6", "Promised date += 1")
    for ordered_changes in permutations(changes):
        risk = predict_with_changes(worklist, *ordered_changes)
        assert risk.mean() == pytest.approx(expected_rate, rel=0.25)


def test_last_mode_change_determines_promise(worklist):
    np.testing.assert_array_equal(
        predict_with_changes(worklist, f"{MODE_COLUMN} = Rail", f"{MODE_COLUMN} = Express"),
        predict_with_changes(worklist, f"{MODE_COLUMN} = Express"),
    )


@pytest.mark.parametrize(
    ("target", "is_monotonic"), [("Late", True), ("SLA breach", True), ("Cancelled", False)]
)
def test_confounded_promise_never_raises_lateness_without_actual_dates(target, is_monotonic):
    rng = np.random.default_rng(0)
    promised_days = rng.integers(2, 12, 3000)
    training_frame = pd.DataFrame(
        {
            MODE_COLUMN: rng.choice(["Air", "Sea"], 3000),
            DAYS_COLUMN: promised_days,
            target: np.where(rng.random(3000) < promised_days / 20, "Yes", "No"),
        }
    )
    run = scrm_core.train(training_frame, Choices(target=target, positive="Yes"), ["logistic"])
    worklist = build_test_worklist(run)
    risks = [
        predict_with_changes(worklist, f"{MODE_COLUMN} = Air", f"{DAYS_COLUMN} = {days}")
        for days in range(14)
    ]
    assert (np.diff(risks, axis=0).max() <= 1e-12) == is_monotonic


def test_resolve_settings_returns_effective_lever_values(worklist):
    row_index = int(np.flatnonzero(worklist.frame[MODE_COLUMN] == "Parcel")[0])
    levers = build_levers(worklist, row_index)
    settings = {}
    for column, value, expected_mode, expected_days in (
        (DAYS_COLUMN, 7.0, "Parcel", 7),
        (MODE_COLUMN, "Rail", "Rail", 12),
        (DAYS_COLUMN, 5.0, "Rail", 5),  # the row's original promise, with another mode
        (MODE_COLUMN, "Parcel", "Parcel", 5),
    ):
        settings = update_settings(worklist, settings, column, value)
        values = resolve_settings(worklist, row_index, levers, settings)
        assert (values[MODE_COLUMN], values[DAYS_COLUMN]) == (expected_mode, expected_days)
        sensitivity = compute_sensitivity(worklist, row_index, levers, settings)
        risks = predict_with_changes(
            worklist, f"{MODE_COLUMN} = {expected_mode}", f"{DAYS_COLUMN} = {expected_days}"
        )
        assert sensitivity.risk == pytest.approx(risks[row_index])
        assert sensitivity.curves[DAYS_COLUMN].is_monotonic_decreasing
        for name, curve in sensitivity.curves.items():
            assert curve[values[name]] == pytest.approx(sensitivity.risk)
