from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import permutations
from typing import get_args

import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, Meaning, PlanSettings, ReadOptions, ScrmError, Workspace
from scrm_core.decisions.annotations import Annotation
from scrm_core.questions.asking import resolve_column_usage
from scrm_core.questions.question import Role
from scrm_core.questions.table_combination import combine_tables
from scrm_core.schema.meanings import SemanticType
from scrm_core.tables.table import ColumnKind
from scrm_core.workspace.catalog import clone_workspace
from scrm_core.workspace.dependents import describe_dependents
from scrm_core.workspace.records.store import SavedPlanSettings
from scrm_core.workspace.runs import compute_run_fingerprint
from scrm_core.workspace.serialization import to_json


@pytest.fixture
def table():
    columns = {
        "sku": ["007", "008", "A-9", "A-10"],
        "supplier": ["Acme", "Bolt", "Acme", "Acme"],
        "price": ["€1.50", "€20", "€3", "€45000"],
        "due": ["2026-01-05", "2026-02-20", None, "2026-03-01"],
        "late": ["Yes", "No", "No", "Yes"],
    }
    return scrm_core.read_table(pd.DataFrame(columns))


@pytest.mark.parametrize("kind", get_args(ColumnKind))
def test_kind_change_is_reversible_without_a_source_file(table, kind):
    tables = Workspace().tables
    entry = tables.add(table)
    for name, rule in table.rules.items():
        try:
            entry = tables.reread(entry, ReadOptions(kinds={name: kind}))
        except ScrmError:
            continue
        retyped_table = tables.open(entry)
        assert retyped_table.get_kind(name) == kind
        assert retyped_table.frame.drop(columns=name).equals(table.frame.drop(columns=name))
        entry = tables.reread(entry, ReadOptions(kinds={name: rule.kind}))
        pd.testing.assert_frame_equal(tables.open(entry).frame, table.frame)
        assert tables.open(entry).rules == table.rules
    assert [path.name for path in Workspace().home.glob("entries/*")] == [entry.id]


def test_reread_keeps_the_id_and_fingerprint_follows_the_content(stock_run):
    workspace = Workspace()
    tables, entry = workspace.tables, workspace.tables.add(stock_run.table)
    workspace.get_record_store(entry).annotations.append(Annotation("A-1", "Done"))
    changed_entry = tables.reread(entry, ReadOptions(kinds={"pack_size": "category"}))
    assert (changed_entry.id, workspace.get_record_store(changed_entry).annotations.list_all()) == (
        entry.id,
        [Annotation("A-1", "Done")],
    )
    assert changed_entry.cache_key != entry.cache_key
    assert compute_run_fingerprint(stock_run, changed_entry) != compute_run_fingerprint(
        stock_run, entry
    )
    restored_entry = tables.reread(changed_entry, ReadOptions())
    assert compute_run_fingerprint(stock_run, restored_entry) == compute_run_fingerprint(
        stock_run, entry
    )
    workspace.delete_entry(tables.reread(restored_entry, ReadOptions(kinds={"sku": "category"})))
    assert list(workspace.home.glob("entries/*")) == []


def test_forecast_matches_only_the_content_it_was_made_from():
    workspace, sales_table = Workspace(), scrm_core.demo_table("sales", rows=2)
    entry, choices = workspace.tables.add(sales_table), scrm_core.SeriesChoices("week", "quantity")
    forecast = scrm_core.forecast(scrm_core.build_demand(sales_table, choices), 2)
    forecast_entry = workspace.forecasts.add(entry, choices, forecast)
    changed_entry = workspace.tables.reread(entry, ReadOptions(kinds={"quantity": "text"}))
    assert workspace.forecasts.find_for_table(changed_entry) is None
    restored_entry = workspace.tables.reread(changed_entry, ReadOptions())
    assert workspace.forecasts.find_for_table(restored_entry) == forecast_entry


def test_reread_in_a_clone_leaves_the_base_unchanged(table, tmp_path):
    base_workspace = Workspace(tmp_path / "base")
    entry = base_workspace.tables.add(table)
    clone_workspace(base_workspace.home, tmp_path / "clone")
    tables = Workspace(tmp_path / "clone").tables
    changed_entry = tables.reread(entry, ReadOptions(kinds={"price": "text"}))
    assert tables.open(changed_entry).get_kind("price") == "text"
    assert (
        base_workspace.tables.open(base_workspace.tables.find(entry.id)).get_kind("price")
        == "number"
    )


def test_no_stored_role_or_meaning_makes_a_table_unusable(table):
    tables = Workspace().tables
    entry, names = tables.add(table), [*table.rules, "absent"]
    cases = [Choices(roles={name: role}) for name in names for role in get_args(Role)]
    cases += [
        Choices(meanings={name: Meaning(semantic_type)})
        for name in names
        for semantic_type in get_args(SemanticType)
    ]
    cases.append(Choices(roles={"due": "time", "price": "time"}))
    retained_choices = []
    for choices in cases:
        stored_entry = replace(entry, metadata=entry.metadata | {"choices": to_json(choices)})
        roles, _, _ = resolve_column_usage(table, tables.get_choices(stored_entry))
        assert set(roles) == set(table.rules)
        retained_choices += [choices] * (tables.get_choices(stored_entry) == choices)
    assert Choices(meanings={"price": Meaning("on hand")}) in retained_choices
    assert Choices(roles={"due": "time"}) in retained_choices
    assert Choices(meanings={"supplier": Meaning("on hand")}) not in retained_choices


def test_update_choices_merges_concurrent_changes_in_any_order(table):
    before = Choices("late", where=("price > 1",), roles={"sku": "id"})
    edits = [
        replace(before, roles={"sku": "id", "price": "excluded"}),
        replace(before, roles={}, meanings={"price": Meaning("unit value")}),
        replace(before, where=("price > 1", "supplier = Acme")),
        replace(before, where=(), target=None, actual="due"),
    ]
    expected = Choices(
        actual="due",
        where=("supplier = Acme",),
        roles={"price": "excluded"},
        meanings={"price": Meaning("unit value")},
    )
    tables = Workspace().tables
    entry = tables.add(table)
    for ordered_edits in list(permutations(edits))[::4]:
        tables.save_choices(entry, before)
        for after in ordered_edits:
            tables.update_choices(entry, before, after)
        assert tables.get_choices(tables.find(entry.id)) == expected


def test_update_choices_replaces_all_target_fields_together(table):
    tables = Workspace().tables
    entry = tables.add(table)
    tables.update_choices(entry, Choices(), Choices("late", "Yes"))
    tables.update_choices(entry, Choices(), Choices(stock="price"))
    assert tables.get_choices(tables.find(entry.id)) == Choices(stock="price")


def test_update_plan_merges_concurrent_changes(table):
    record_store = Workspace().get_record_store(Workspace().tables.add(table))
    record_store.plan_settings.update(
        SavedPlanSettings(), SavedPlanSettings(settings=PlanSettings(service=0.9))
    )
    record_store.plan_settings.update(
        SavedPlanSettings(), SavedPlanSettings(settings=PlanSettings(lead_days=3))
    )
    assert record_store.plan_settings.load().settings == PlanSettings(service=0.9, lead_days=3)


def test_join_keeps_both_tables_choices_and_filters_the_right_table_first(table):
    price_columns = {"vendor": ["Acme", "Acme", "Bolt"], "price": [5, 7, 9], "year": [25, 26, 26]}
    left_choices = Choices("late", where=("price < 100",), roles={"sku": "id"})
    right_choices = Choices(
        where=("year = 26",), roles={"year": "excluded"}, meanings={"price": Meaning("unit value")}
    )
    joined_table, choices = combine_tables(
        table,
        left_choices,
        scrm_core.read_table(pd.DataFrame(price_columns)),
        right_choices,
        ("supplier", "vendor"),
    )
    assert joined_table.frame["price (2)"].tolist() == [7, 9, 7, 7]
    assert choices == replace(
        left_choices,
        roles={"sku": "id", "year": "excluded"},
        meanings={"price (2)": Meaning("unit value")},
    )


def test_stack_keeps_choices_and_applies_the_right_filter_to_the_right_rows_only(table):
    right_choices = Choices(
        "late", where=("supplier = Bolt",), roles={"sku": "id", "price": "excluded"}
    )
    stacked_table, choices = combine_tables(
        table, Choices(roles={"price": "input"}), table, right_choices, None
    )
    assert stacked_table.frame["supplier"].tolist() == ["Acme", "Bolt", "Acme", "Acme", "Bolt"]
    assert choices == Choices("late", roles={"sku": "id", "price": "input"})


def test_describe_dependents_lists_plans_runs_and_annotations(table, stock_run):
    workspace = Workspace()
    stock_entry, sales_entry = (
        workspace.tables.add(replace(table, name=name)) for name in ("stock", "sales")
    )
    assert describe_dependents(workspace, stock_entry) == []
    workspace.get_record_store(sales_entry).plan_settings.save(
        SavedPlanSettings(source=stock_entry.id)
    )
    workspace.get_record_store(stock_entry).annotations.append(
        Annotation("007"), Annotation("007", "Done"), Annotation("008")
    )
    workspace.runs.add(replace(stock_run, models={}), "week 1", table_id=stock_entry.id)
    assert describe_dependents(workspace, stock_entry) == [
        "This also deletes its 2 marked items.",
        "The orders of sales take their stock from it, and will need another.",
        "Runs trained on it keep their own copy of its rows: week 1.",
    ]


def test_reread_of_a_query_result_recovers_discarded_values():
    pacific_time = timezone(timedelta(hours=-8))
    columns = {
        "quantity": [*map(str, range(1, 40)), "on request"],
        "price": [Decimal("1.250")] * 39 + [None],
        "due": [datetime(2026, 1, 15, 20, tzinfo=pacific_time)] * 40,
        "delivered": [datetime(2026, 1, 16, 2, tzinfo=UTC)] * 40,
    }
    tables = Workspace().tables
    entry = tables.add_frame(pd.DataFrame(columns, dtype=object), "query")
    original_frame = tables.open(entry).frame
    assert pd.isna(original_frame["quantity"].iloc[-1])
    assert original_frame.loc[0, ["price", "delivered"]].tolist() == [
        1.25,
        datetime(2026, 1, 15, 18),
    ]
    retyped_frame = tables.open(tables.reread(entry, ReadOptions(kinds={"quantity": "text"}))).frame
    assert retyped_frame["quantity"].iloc[-1] == "on request"
    pd.testing.assert_frame_equal(retyped_frame.iloc[:, 1:], original_frame.iloc[:, 1:])
