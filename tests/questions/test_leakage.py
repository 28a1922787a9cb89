import numpy as np
import pytest

from scrm_core.questions.asking import ask
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.question import Choices
from scrm_core.questions.splitting import make_split

ROW_COUNT = 3000
TARGET_CHOICES = Choices(target="y")


@pytest.fixture
def leakage_data(rng, make_dates):
    """Valid features with neutral names plus the target, and one leaking column per leak type."""
    order_days, promised_days = rng.integers(500, size=ROW_COUNT), rng.integers(8, 30, ROW_COUNT)
    overrun_days = rng.normal(-2, 3, ROW_COUNT).round().astype(int)
    is_late = overrun_days > 0
    is_late_subset = is_late & (rng.random(ROW_COUNT) < 0.4)
    valid_features = {
        "a": make_dates(order_days),
        "b": promised_days,
        "c": rng.normal(size=ROW_COUNT) + 2.9 * is_late,  # ROC AUC 0.98
        "d": np.where(
            is_late & (rng.random(ROW_COUNT) < 0.2), "Z", rng.choice(list("XY"), ROW_COUNT)
        ),
        "e": np.where(
            rng.random(ROW_COUNT) < 0.2 + 0.4 * is_late, np.nan, rng.normal(size=ROW_COUNT)
        ),
    }
    leaks = {
        "noisy copy": is_late ^ (rng.random(ROW_COUNT) < 0.01),
        "labels": np.where(
            is_late, rng.choice(list("PQ"), ROW_COUNT), rng.choice(list("RS"), ROW_COUNT)
        ),
        "number": overrun_days * 24.0,
        "filled": np.where(is_late_subset, rng.random(ROW_COUNT), np.nan),
        "non-zero": is_late_subset * rng.random(ROW_COUNT),
        "pair": promised_days + overrun_days,
        "offset pair": promised_days + overrun_days + 50,
        "ratio": promised_days * 1.1 ** overrun_days.astype(float) * 7,
        "date pair": make_dates(order_days + promised_days + overrun_days),
        "later date": make_dates(order_days + rng.integers(4, size=ROW_COUNT)),
        "coded status": np.where(rng.random(ROW_COUNT) < 0.4, "U", np.where(is_late, "P", "R")),
        "text status": rng.choice(["Complete", "Pending", "Cancelled"], ROW_COUNT),
    }
    return valid_features | {"y": is_late}, leaks


def test_ask_excludes_each_leak_type_and_no_valid_feature(make_table, leakage_data):
    columns, leaks = leakage_data
    questions = {
        leak_type: ask(make_table(columns, z=leak), TARGET_CHOICES)
        for leak_type, leak in leaks.items()
    }
    assert {
        leak_type: question.inputs for leak_type, question in questions.items()
    } == dict.fromkeys(leaks, tuple("abcde"))
    assert all(question.reasons["z"] == question.leaks["z"] for question in questions.values())


def test_restored_leaks_lists_leak_with_input_role(make_table, leakage_data):
    columns, leaks = leakage_data
    table = make_table(columns, z=leaks["pair"])
    assert ask(table, Choices(target="y", roles={"z": "input"})).restored_leaks == ("z",)
    assert ask(table, TARGET_CHOICES).restored_leaks == ()


def test_pair_leak_is_detected_when_promised_column_is_excluded(make_table, leakage_data):
    columns, leaks = leakage_data
    choices = Choices(target="y", roles={"b": "excluded"})
    assert "z" in ask(make_table(columns, z=leaks["pair"]), choices).leaks


def test_date_determined_by_category_is_not_a_leak(make_table, leakage_data):
    columns, _ = leakage_data
    due_dates = columns["a"] + np.where(columns["d"] == "X", 3, 9).astype("m8[D]")
    assert "z" in ask(make_table(columns, z=due_dates), TARGET_CHOICES).inputs


def test_column_blank_in_open_rows_is_a_leak(make_table, leakage_data, rng):
    columns, _ = leakage_data
    is_open = np.arange(ROW_COUNT) < 50
    target = np.where(is_open, None, np.where(columns["y"], "Yes", "No"))
    table = make_table(columns, y=target, z=np.where(is_open, np.nan, rng.random(ROW_COUNT)))
    assert list(ask(table, TARGET_CHOICES).leaks) == ["z"]


def test_post_outcome_header_requires_dependence_on_target(make_table, leakage_data, rng):
    columns, _ = leakage_data
    correlated_values = rng.normal(size=ROW_COUNT) + columns["y"]
    keyword_columns = {
        "Delay hours": correlated_values,
        "Average delay": correlated_values,
        "Real share": rng.random(ROW_COUNT),
    }
    assert list(ask(make_table(columns | keyword_columns), TARGET_CHOICES).leaks) == ["Delay hours"]


def test_stock_and_demand_pair_is_not_a_leak(make_table, rng):
    stock, demand = rng.lognormal(4, 1, ROW_COUNT), rng.lognormal(3, 1, ROW_COUNT)
    table = make_table({"On hand": stock, "Forecast": demand, "y": stock < demand})
    assert ask(table, TARGET_CHOICES).leaks == {}


def test_indicator_of_one_class_is_a_multiclass_leak(make_table, rng):
    target = rng.choice(list("pqrs"), ROW_COUNT)
    table = make_table({"x": rng.normal(size=ROW_COUNT), "z": target == "q", "y": target})
    assert list(ask(table, TARGET_CHOICES).leaks) == ["z"]


def test_leak_of_rare_class_is_detected(make_table, rng):
    is_event = np.arange(100_000) % 2000 == 0
    table = make_table({"x": rng.normal(size=len(is_event)), "z": is_event * 5.5, "y": is_event})
    assert list(ask(table, TARGET_CHOICES).leaks) == ["z"]


def test_pair_leak_is_detected_among_300_columns(make_table, rng):
    columns = {f"c{index}": rng.normal(size=600) for index in range(299)}
    overrun = rng.normal(size=600)
    table = make_table(columns, z=columns["c77"] + overrun, y=overrun > 0.5)
    assert list(ask(table, TARGET_CHOICES).leaks) == ["z"]


@pytest.mark.parametrize("seed", [0, 5])
def test_leakage_detection_ignores_test_rows(make_table, rng, seed):
    is_event = rng.random(ROW_COUNT) < 0.3
    columns = {"x": rng.normal(size=ROW_COUNT), "y": is_event}
    table = make_table(columns, z=is_event)
    question = ask(table, TARGET_CHOICES, seed=seed)
    test_indices = make_split(table, question, labels_of(table, question), seed=seed).test
    development_only_copy = is_event ^ np.isin(np.arange(ROW_COUNT), test_indices)
    assert "z" in ask(make_table(columns, z=development_only_copy), TARGET_CHOICES, seed=seed).leaks
    assert (
        "z"
        not in ask(
            make_table(columns, z=development_only_copy), TARGET_CHOICES, seed=seed + 1
        ).leaks
    )
