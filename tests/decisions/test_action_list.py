import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, Policy, ScrmError, Summary, Workspace
from scrm_core.decisions.action_list import build_action_list
from scrm_core.decisions.annotations import Annotation, get_latest_annotations
from scrm_core.decisions.drift import find_drifted_columns
from scrm_core.decisions.outcome_evaluation import evaluate_outcomes, match_outcomes
from scrm_core.decisions.worklist import build_test_worklist
from scrm_core.reports.action_rows import describe_actions
from scrm_core.tables.demos.stock import simulate_stock

MONDAY = date(2024, 1, 1)


def test_annotations_match_by_id_and_site_and_expire(stock_worklist):
    keys = build_action_list(stock_worklist).keys
    done_index, snoozed_index, dismissed_index = keys.index[:3]
    annotations = [
        Annotation(keys[done_index], "Done", "rang them", 40, MONDAY),
        Annotation(keys[snoozed_index], "Snoozed", since=MONDAY),
        Annotation(keys[dismissed_index], "Dismissed", since=MONDAY),
    ]
    frame = stock_worklist.frame.loc[[dismissed_index, snoozed_index, done_index, done_index]]
    frame = frame.assign(sku=frame["sku"].str.lower(), site=[*frame["site"][:3], "Elsewhere"])
    later_list = build_action_list(scrm_core.worklist(stock_worklist.run, frame))

    def get_rows_after(days):
        annotated_list = later_list.with_annotations(
            get_latest_annotations(annotations), MONDAY + timedelta(days), "next"
        )
        return annotated_list.get_detailed_rows(np.arange(4))

    assert get_rows_after(6)["status"].tolist() == ["Dismissed", "Snoozed", "Done", "To do"]
    assert get_rows_after(7)["status"].tolist() == ["Dismissed", "To do", "Done", "To do"]
    assert get_rows_after(28).loc[2, ["status", "note", "quantity"]].tolist() == [
        "To do",
        "rang them",
        40,
    ]


def test_annotation_without_id_applies_only_to_its_file(stock_worklist):
    action_list = build_action_list(
        scrm_core.worklist(stock_worklist.run, stock_worklist.frame.drop(columns="sku"))
    )
    annotations = get_latest_annotations(
        [Annotation(action_list.with_annotations({}, MONDAY, "one").keys[5], "Dismissed")]
    )
    assert (
        action_list.with_annotations(annotations, MONDAY, "one").table.loc[5, "status"]
        == "Dismissed"
    )
    assert set(action_list.with_annotations(annotations, MONDAY, "two").table["status"]) == {
        "To do"
    }


def test_new_column_flags_rows_not_previously_high(stock_worklist):
    frame, (first_index, second_index) = stock_worklist.frame, stock_worklist.high_risk_indices[:2]
    previous_frame = frame.assign(
        on_hand=frame["on_hand"].mask(frame.index == first_index, 1e6)
    ).drop(second_index)
    summary = Summary(stock_worklist, scrm_core.worklist(stock_worklist.run, previous_frame))
    assert set(summary.statistics.action_list.filter_rows({"is_new": [True]})) == {
        first_index,
        second_index,
    }
    assert summary.statistics.at_risk_change > 0


def test_filter_rows_applies_facets_and_search(stock_worklist):
    action_list = build_action_list(stock_worklist)
    actual = stock_worklist.frame.iloc[
        action_list.filter_rows({"site": ["Lyon"], "abc_class": ["A"]}, "valve")
    ]
    assert len(actual)
    assert set(actual["site"]) == {"Lyon"}
    assert actual["item_name"].str.contains("valve").all()
    assert stock_worklist.exposure.row_value[
        action_list.filter_rows({"abc_class": ["A"]})
    ].sum() == pytest.approx(0.8 * stock_worklist.exposure.row_value.sum(), rel=0.02)


def test_reasons_start_with_cause_and_are_independent_of_batch(stock_worklist):
    row = stock_worklist.frame.iloc[[0]].assign(on_hand=0, in_transit=0)
    row = row.assign(**dict.fromkeys(row.filter(regex="forecast|sales"), 9.0))
    single_row_reasons = build_action_list(
        scrm_core.worklist(stock_worklist.run, row)
    ).describe_reasons(np.array([0]))
    batch_list = build_action_list(
        scrm_core.worklist(stock_worklist.run, pd.concat([stock_worklist.frame.head(9), row]))
    )
    assert single_row_reasons[0].startswith("0 on hand")
    assert batch_list.describe_reasons(np.arange(10))[9] == single_row_reasons[0]


def test_drift_reports_only_changed_columns(stock_run):
    frame = stock_run.get_rows(stock_run.split.test)
    for sample in (frame, frame.head(40), frame.head(1)):
        assert find_drifted_columns(scrm_core.worklist(stock_run, sample)) == []
    drifted_frame = frame.assign(
        lead_time_weeks=frame["lead_time_weeks"] * 7, site="Oslo", past_due=np.nan
    )
    descriptions = {
        drift.column: drift.description
        for drift in find_drifted_columns(scrm_core.worklist(stock_run, drifted_frame))
    }
    assert descriptions.keys() == {"lead_time_weeks", "site", "past_due"}
    assert (
        f"typically {7 * frame['lead_time_weeks'].median():.0f} weeks"
        in descriptions["lead_time_weeks"]
    )
    assert "never met in 100%" in descriptions["site"]
    assert "blank in 100%" in descriptions["past_due"]


def test_evaluate_outcomes_groups_acted_on_rows_separately(stock_worklist):
    outcome_frame = simulate_stock(4000, seed=7)[["backorder", "site", "sku"]]
    table = scrm_core.read_table(outcome_frame.iloc[::-1], rules=stock_worklist.run.table.rules)
    acted_indices = stock_worklist.high_risk_indices[:5]
    later_index = stock_worklist.high_risk_indices[5]
    keys = stock_worklist.row_keys.keys
    annotations = [
        Annotation(keys[index], "Done", since=stock_worklist.as_of, listed=1)
        for index in acted_indices
    ]
    annotations.append(Annotation(keys[later_index], "Done", since=stock_worklist.as_of, listed=2))
    actual = evaluate_outcomes(
        stock_worklist, match_outcomes(stock_worklist, table), annotations, file_added_at=1
    )
    for group, row_indices in (
        ("acted_on", acted_indices),
        ("high", stock_worklist.high_risk_indices[5:]),
    ):
        outcomes = outcome_frame["backorder"][row_indices]
        assert actual.loc[group, ["row_count", "observed_count"]].tolist() == [
            outcomes.count(),
            (outcomes == "Yes").sum(),
        ]
    unmatched_table = scrm_core.read_table(outcome_frame.assign(sku="X" + outcome_frame["sku"]))
    with pytest.raises(ScrmError, match="sku and site"):
        match_outcomes(stock_worklist, unmatched_table)


def test_record_store_persists_and_is_deleted_with_its_run(stock_run):
    workspace = Workspace()
    entry = workspace.runs.add(stock_run)
    record_store = workspace.get_record_store(entry)
    annotation = Annotation("a", "Done", "=1+1", 3, MONDAY, 9)
    change = scrm_core.parse_change(stock_run, "site = Lyon")
    scenario = scrm_core.Scenario("Move", (change,), segment={"supplier": ("007",)})
    record_store.policy.save(Policy(capacity=1))
    record_store.policy.save(Policy("unit_price", 5.0, levers=("site",)))
    record_store.scenarios.save(scenario)
    record_store.annotations.append(annotation)
    record_store.scoring_files.add_outcomes(
        record_store.scoring_files.add(stock_run.table), stock_run.table
    )
    with pytest.raises(ScrmError, match="no other has"):
        record_store.scenarios.save(scenario)

    reopened_store = Workspace().get_record_store(entry)
    assert reopened_store.policy.load_or_default() == Policy("unit_price", 5.0, levers=("site",))
    assert (reopened_store.scenarios.list_all(), reopened_store.annotations.list_all()) == (
        [scenario],
        [annotation],
    )
    workspace.delete_entry(entry)
    assert (reopened_store.annotations.list_all(), list(workspace.home.glob("entries/*"))) == (
        [],
        [],
    )


def test_rereading_table_keeps_annotations_and_later_files(stock_table):
    workspace = Workspace()
    entry = workspace.tables.add(stock_table)
    workspace.get_record_store(entry).annotations.append(Annotation("a", "Done"))
    workspace.get_record_store(entry).scoring_files.add(stock_table)
    reread_entry = workspace.tables.reread(entry, scrm_core.ReadOptions(kinds={"site": "text"}))
    assert reread_entry.name == entry.name
    assert (
        len(workspace.get_record_store(reread_entry).annotations.list_all()),
        len(workspace.get_record_store(reread_entry).scoring_files.list_entries()),
    ) == (1, 1)


def test_order_exposure_is_quantity_times_price(deliveries_run):
    worklist = build_test_worklist(deliveries_run)
    np.testing.assert_allclose(
        worklist.exposure.miss_cost, worklist.frame["Quantity"] * worklist.frame["Unit price"]
    )


def test_action_list_adds_refill_after_action(stock_worklist):
    zero_stock_columns = {"on_hand": 0, "in_transit": 0, "safety_stock": 40, "lead_time_weeks": 6}
    demand_columns = {"forecast_3_months": 10 * 365.25 / 4, "pack_size": 25}
    frame = stock_worklist.get_row(stock_worklist.high_risk_indices[0]).assign(
        **zero_stock_columns, **demand_columns
    )
    action_list = build_action_list(scrm_core.worklist(stock_worklist.run, frame))
    rows = action_list.get_detailed_rows(np.arange(1))
    actual = rows.iloc[0]
    # 10 units a day over 42 days of lead time and 28 of cover, plus a safety stock of 40, is 740
    # units, or 30 packs.
    assert actual["quantity"] + actual["refill"] == 750
    expected_text = f"{actual['action']}; order {actual['refill']:.0f} more to refill"
    assert describe_actions(rows).tolist() == [expected_text]


def test_actions_to_approve_are_fewest_reaching_80_percent_of_saving(stock_worklist):
    summary = Summary(stock_worklist)
    savings = np.sort(summary.statistics.actions["saves"])[::-1]
    approval_count = len(summary.statistics.actions_to_approve)
    assert (
        savings[: approval_count - 1].sum()
        < 0.8 * savings.sum()
        <= summary.statistics.actions_to_approve["saves"].sum()
    )
    assert sum(map(int, re.findall(r"(\d+) items?", summary.approval_text))) == approval_count


def test_reasons_identify_causal_feature_in_wide_table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 60))).add_prefix("measure ")
    frame["late"] = frame["measure 57"] + 0.5 * rng.normal(size=1500) > 1
    worklist = build_test_worklist(scrm_core.train(frame, Choices("late")))
    reasons = build_action_list(worklist).describe_reasons(worklist.ranked[:20])
    assert all(reason.startswith("measure 57 is") for reason in reasons)
