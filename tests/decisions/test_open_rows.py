from datetime import date

import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, ScrmError, Summary
from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.drift import find_drifted_columns
from scrm_core.decisions.outcome_evaluation import (
    match_outcomes,
    read_listed_outcomes,
    score_for_evaluation,
)
from scrm_core.decisions.risk_factors import compute_risk_factors
from scrm_core.decisions.scenarios import Scenario
from scrm_core.decisions.worklist import score_open_rows
from scrm_core.reports.executive import report_html
from scrm_core.reports.worklist_export import export_worklist_csv
from scrm_core.tables.reading import read_table
from tests.purchase_orders import make_purchase_orders

OPEN_STATES = ["overdue", "not due"]


@pytest.fixture(scope="module")
def run():
    return scrm_core.train(make_purchase_orders()[0], models=["logistic"])


@pytest.fixture(scope="module")
def filtered_run():
    choices = Choices(where=("Site = North",))
    return scrm_core.train(make_purchase_orders()[0], choices, models=["logistic"])


def test_risk_factors_rank_nondelivering_supplier_worst(run):
    vendor_factor = (
        compute_risk_factors(score_open_rows(run).training_statistics, 1)
        .set_index("factor")
        .loc["Vendor"]
    )
    assert vendor_factor["worst"] == "Zinc"
    assert vendor_factor["worst_rate"] == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("export_age_days", [0, 700])
def test_worklist_lists_open_rows_and_overdue_risk_is_one(run, export_age_days):
    frame, states = make_purchase_orders(export_age_days, seed=1)
    worklist = scrm_core.worklist(run, frame)
    open_states = states[states.isin(OPEN_STATES)]
    assert worklist.frame.index.tolist() == open_states.index.tolist()
    assert (worklist.risk == 1).tolist() == (open_states == "overdue").tolist()
    exclusion_note, overdue_note = worklist.scope_notes
    assert f"{(states == 'cancelled').sum()} rows cancelled" in exclusion_note
    assert f"{states.isin(['late', 'on time', 'early']).sum()} rows closed" in exclusion_note
    assert f"late: {(states == 'overdue').sum()} orders" in overdue_note


def test_score_open_rows_matches_worklist_of_same_file(run):
    actual, expected = score_open_rows(run), scrm_core.worklist(run, make_purchase_orders()[0])
    assert actual.frame.index.equals(expected.frame.index)
    assert actual.risk == pytest.approx(expected.risk)


def test_open_orders_need_no_receipt_or_status_column(run):
    frame, states = make_purchase_orders(seed=1)
    is_open = states.isin(OPEN_STATES)
    worklist = scrm_core.worklist(run, frame[is_open].drop(columns=["Receipt date", "Status"]))
    assert worklist.is_overdue.tolist() == (states[is_open] == "overdue").tolist()


def test_overdue_rows_stay_certain_in_summary_reasons_and_scenarios(run):
    frame, states = make_purchase_orders(seed=1)
    overdue_frame = frame[states == "overdue"]
    worklist = scrm_core.worklist(run, overdue_frame)
    summary = Summary(worklist)
    expected_loss = (overdue_frame["Quantity"] * overdue_frame["Unit price"]).sum()
    assert (summary.at_risk, *summary.loss_interval) == pytest.approx([expected_loss] * 3)
    overdue_days = (pd.Timestamp(date.today()) - overdue_frame["Due date"].iloc[0]).days
    assert summary.action_list.describe_reasons(np.array([0]))[0].startswith(
        f"Overdue by {overdue_days} days"
    )
    scenario = Scenario(changes=(Change("Vendor", "=", "Iron"),))
    assert scrm_core.play(worklist, scenario).after.at_risk == pytest.approx(expected_loss)
    assert find_drifted_columns(worklist) == []


def test_file_without_open_rows_lists_closed_rows_with_outcomes(run):
    frame, states = make_purchase_orders(seed=1)
    is_past = states.isin(["late", "on time", "cancelled"])
    table = read_table(frame[is_past], rules=run.table.rules)
    worklist = scrm_core.worklist(run, table)
    expected = states[states.isin(["late", "on time"])] == "late"
    assert read_listed_outcomes(worklist, table).tolist() == expected.tolist()
    assert "shown as if new" in worklist.scope_notes[-1]


def test_outcomes_are_read_from_mixed_file_or_later_export(run):
    frame, states = make_purchase_orders(seed=1)
    table = read_table(frame, rules=run.table.rules)
    worklist = scrm_core.worklist(run, table)
    outcomes = read_listed_outcomes(score_for_evaluation(worklist, table), table)
    assert (outcomes == 0).tolist() == (states == "on time").tolist()
    later_frame = frame.assign(**{"Receipt date": frame["Due date"]})
    assert set(match_outcomes(worklist, read_table(later_frame, rules=run.table.rules))) == {0}


def test_filter_applies_to_later_file_and_is_noted_in_exports(filtered_run):
    frame, states = make_purchase_orders(seed=1)
    summary = Summary(scrm_core.worklist(filtered_run, frame))
    is_expected = states.isin(OPEN_STATES) & (frame["Site"] == "North")
    assert summary.worklist.frame.index.tolist() == frame.index[is_expected].tolist()
    assert "only rows where Site = North" in report_html(summary)
    assert b"Site = North" in export_worklist_csv(summary.action_list, np.arange(3))
    scored_frame = scrm_core.score(filtered_run, frame)
    assert scored_frame["PO number"].tolist() == frame["PO number"].tolist()
    with pytest.raises(ScrmError, match="outside the filter Site = North"):
        scrm_core.worklist(filtered_run, frame[frame["Site"] == "South"])


def test_filter_on_training_period_or_absent_column_is_skipped_with_note():
    training_frame = make_purchase_orders(export_age_days=700)[0]
    where = (f"Order date <= {training_frame['Order date'].max():%Y-%m-%d}", "Status != Cancelled")
    run = scrm_core.train(training_frame, Choices(where=where), models=["logistic"])
    frame, states = make_purchase_orders(seed=1)
    worklist = scrm_core.worklist(run, frame[states == "not due"].drop(columns="Status"))
    assert len(worklist.frame) == (states == "not due").sum()
    assert ["not applied" in note for note in worklist.scope_notes] == [True, True]


def test_overdue_rows_are_unaffected_by_delay_and_get_no_lever(run):
    worklist = score_open_rows(run)
    result = scrm_core.play(worklist, Scenario(delay_days=5))
    assert (result.risk > worklist.risk).tolist() == (~worklist.is_overdue).tolist()
    actions = scrm_core.recommend(worklist, np.flatnonzero(worklist.is_overdue))
    assert set(actions["action"]) == {"Overdue: get a new date"}


def test_stored_later_file_matches_api_worklist(run):
    workspace, frame = scrm_core.Workspace(), make_purchase_orders(seed=1)[0]
    record_store = workspace.get_record_store(workspace.runs.add(run))
    entry = record_store.scoring_files.add(read_table(frame, rules=run.table.rules))
    assert record_store.scoring_files.score(run, entry, None, None).risk == pytest.approx(
        scrm_core.worklist(run, frame).risk
    )
