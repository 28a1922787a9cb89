import time

import numpy as np
import pytest

from scrm_core.questions.asking import ask
from scrm_core.questions.question import Choices

ROW_COUNT = 1500
TARGET_CHOICES = Choices(target="y")


@pytest.fixture
def columns(rng):
    numbers = {name: rng.integers(1, 12, ROW_COUNT) for name in "abcd"}
    labels = {name: rng.choice(list("KLMN"), ROW_COUNT) for name in "gh"}
    return numbers | labels | {"Promised days": rng.integers(6, 22, ROW_COUNT)}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a + b > limit", "ab"),
        ("a + b - c > limit - 6", "abc"),
        ("a + b + c + d > 2 * limit", "abcd"),
        ("a + b > 13", "ab"),
        ("a * b > 3 * limit", "ab"),
        ("20 * a / b > 2 * limit", "ab"),
        ("a * b / 5 + c > limit", "abc"),
        ("(a > 3) & (b < 9) & (g < 'M')", "abg"),
        ("((a > 6) & (b > 4)) | (c > 9)", "abc"),
        ("(g < 'M') & (h != 'K')", "gh"),
    ],
)
def test_columns_that_jointly_determine_target_are_excluded(
    make_table, columns, rng, formula, expected
):
    is_event = eval(formula, {"limit": columns["Promised days"], **columns})
    valid_feature = rng.normal(size=ROW_COUNT) + 1.5 * is_event
    assert list(
        ask(make_table(columns, z=valid_feature, y=is_event), TARGET_CHOICES).leaks
    ) == list(expected)


def test_formula_is_detected_despite_blanks_label_noise_and_200_columns(make_table, columns, rng):
    is_event = (columns["a"] + columns["b"] > columns["Promised days"]) ^ (
        rng.random(ROW_COUNT) < 0.01
    )
    columns["a"] = np.where(rng.random(ROW_COUNT) < 0.1, np.nan, columns["a"])
    noise_columns = {f"x{index}": rng.normal(size=ROW_COUNT) for index in range(200)}
    assert list(ask(make_table(columns | noise_columns, y=is_event), TARGET_CHOICES).leaks) == [
        "a",
        "b",
    ]


def test_unnamed_limit_of_sum_is_not_a_leak(make_table, columns):
    limit = columns.pop("Promised days")
    table = make_table(columns, z=limit, y=columns["a"] + columns["b"] > limit)
    assert list(ask(table, TARGET_CHOICES).leaks) == ["a", "b"]


def test_strong_noisy_predictors_are_not_leaks(make_table, columns, rng):
    is_event = columns["a"] + columns["b"] + rng.normal(0, 2, ROW_COUNT) > columns["Promised days"]
    assert ask(make_table(columns, y=is_event), TARGET_CHOICES).leaks == {}


def test_stock_arithmetic_is_not_a_leak(make_table, columns):
    stock_columns = {
        "On hand": columns["a"],
        "In transit": columns["b"],
        "Forecast": 2 * columns["c"],
    }
    is_event = columns["a"] + columns["b"] - columns["d"] < 2 * columns["c"] - 6
    assert (
        ask(make_table(stock_columns, Allocated=columns["d"], y=is_event), TARGET_CHOICES).leaks
        == {}
    )


def test_ask_time_is_linear_in_date_columns(make_table, make_dates, rng):
    def measure_cpu_seconds(column_count):
        start_days = rng.integers(500, size=300)
        headers = ["Planned date {}", "Delivered date {}", "Step date {}"]
        table = make_table(
            {
                headers[index % 3].format(index): make_dates(
                    start_days + rng.integers(30, size=300)
                )
                for index in range(column_count)
            }
        )
        start_seconds = time.process_time()
        ask(table)
        return time.process_time() - start_seconds

    assert measure_cpu_seconds(400) < 20 * measure_cpu_seconds(40)
