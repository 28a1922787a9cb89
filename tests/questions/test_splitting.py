import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrm_core.errors import QuestionError
from scrm_core.questions.asking import ask
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.question import Choices
from scrm_core.questions.splitting import make_split
from scrm_core.tables.reading import read_table

TARGET_CHOICES = Choices(target="y")


def split_table(table, choices=TARGET_CHOICES, **options):
    """Resolve the question for `table` and return its split; `options` go to `make_split`."""
    question = ask(table, choices)
    return make_split(table, question, labels_of(table, question), **options)


def get_index_pairs(split):
    """Return the (training, holdout) row indices of the test split and of each fold."""
    return [
        (split.development, split.test),
        *((fold.train, fold.validation) for fold in split.folds),
    ]


@given(st.integers(0, 999), st.integers(150, 600), st.integers(2, 4), st.booleans())
def test_split_keeps_orders_together_and_trains_on_every_class(
    seed, row_count, class_count, has_dates
):
    rng = np.random.default_rng(seed)
    order_ids = rng.integers(row_count // 2, size=row_count)
    target = rng.integers(class_count, size=row_count)
    frame = pd.DataFrame({"Order no": order_ids, "x": rng.normal(size=row_count), "y": target})
    if has_dates:  # an order's lines span several days, and a few have no date
        order_dates = pd.Series(
            np.datetime64("2024-01-01")
            + (order_ids + rng.integers(4, size=row_count)).astype("m8[D]")
        )
        frame["Order date"] = order_dates.where(rng.random(row_count) > 0.02)
    split = split_table(read_table(frame), seed=seed)
    assert split.method == ("time" if has_dates else "grouped")
    assert len(set(split.validation)) == len(split.validation)
    assert has_dates or sorted(split.validation) == sorted(split.development)
    for train, holdout in get_index_pairs(split):
        assert not set(order_ids[train]) & set(order_ids[holdout])
        assert set(train) <= set(split.development)
        assert len(set(target[train])) == class_count
        assert (
            not has_dates or frame["Order date"][train].max() < frame["Order date"][holdout].min()
        )


def test_stratified_split_preserves_event_rate_and_respects_seed(make_table, rng):
    is_event = np.arange(1000) < 50
    table = make_table({"x": rng.normal(size=1000), "y": is_event})
    split = split_table(table)
    assert (split.method, len(split.test), is_event[split.test].sum()) == ("stratified", 200, 10)
    assert [is_event[fold.validation].sum() for fold in split.folds] == [8] * 5
    assert np.array_equal(split.test, split_table(table).test)
    assert not np.array_equal(split.test, split_table(table, seed=1).test)


def test_time_split_holds_out_latest_rows_with_expanding_window_folds(make_table, rng, make_dates):
    days = rng.permutation(500)
    split = split_table(make_table({"date": make_dates(days), "y": rng.random(500) < 0.4}))
    assert [
        (days[train].max(), days[holdout].min(), days[holdout].max())
        for train, holdout in get_index_pairs(split)
    ] == [
        (399, 400, 499),
        (319, 320, 399),
        (239, 240, 319),
        (159, 160, 239),
    ]


def test_duplicates_with_distinct_ids_stay_together(make_table, rng):
    source_indices = rng.integers(400, size=1000)
    first_feature, second_feature = rng.normal(size=(2, 400))[:, source_indices]
    split = split_table(
        make_table(
            {
                "id": np.arange(1000),
                "a": first_feature,
                "b": second_feature,
                "y": source_indices % 3 == 0,
            }
        )
    )
    assert all(
        not set(source_indices[train]) & set(source_indices[holdout])
        for train, holdout in get_index_pairs(split)
    )


def test_chance_matches_are_not_duplicates(make_table, rng):
    low_cardinality_columns = {name: rng.choice(list("pqrs"), 2000) for name in "abc"}
    inactive_item_columns = {
        name: rng.poisson(50, 2000) * (np.arange(2000) % 2) for name in "abcdef"
    }
    for columns in (low_cardinality_columns, inactive_item_columns):
        split = split_table(make_table(columns, y=rng.random(2000) < 0.2))
        assert np.bincount(split.clusters).max() <= 2
        assert len(split.test) == pytest.approx(400, abs=3)


def test_snapshot_split_has_gap_of_horizon_length(make_table, snapshots):
    split = split_table(make_table(snapshots), Choices(stock="Closing stock", within_days=21))
    weeks = snapshots["Week"]
    assert {
        (weeks[holdout].min() - weeks[train].max()).days
        for train, holdout in get_index_pairs(split)
    } == {28}


def test_short_snapshot_history_is_split_by_item(make_table, snapshots):
    short_history = snapshots.head(60 * 8)
    split = split_table(make_table(short_history), Choices(stock="Closing stock"))
    items = short_history["Article"] + short_history["Depot"]
    assert split.method == "grouped"
    assert all(
        not set(items[train]) & set(items[holdout]) for train, holdout in get_index_pairs(split)
    )


def test_time_split_falls_back_without_recent_events(make_table, make_dates):
    split = split_table(make_table({"date": make_dates(np.arange(300)), "y": np.arange(300) < 40}))
    assert split.method == "stratified"
    assert "date could not be used" in split.reason


@pytest.mark.parametrize("has_dates", [False, True])
def test_user_test_file_is_the_test_set(make_table, rng, make_dates, has_dates):
    columns = {"x": rng.normal(size=400), "y": rng.random(400) < 0.4}
    table = make_table(columns | ({"date": make_dates(np.arange(400))} if has_dates else {}))
    split = split_table(table, test_from=300)
    assert (split.method, split.test.tolist()) == ("file", list(range(300, 400)))
    assert split.development.tolist() == list(range(300))
    assert [len(fold.validation) for fold in split.folds] == [60] * (3 if has_dates else 5)
    with pytest.raises(QuestionError, match="at least two classes"):
        split_table(table, test_from=399)


def test_ask_rejects_class_confined_to_one_group(make_table, rng):
    site = np.repeat(list("abcdef"), 20)
    table = make_table({"site": site, "x": rng.normal(size=120), "y": site == "a"})
    with pytest.raises(QuestionError, match="too few values of site"):
        ask(table, Choices(target="y", roles={"site": "group"}))


def test_identical_rows_with_equal_id_are_duplicates(make_table, rng):
    source_indices = np.tile(np.arange(500), 2)
    kind = rng.choice(list("pqr"), 500)[source_indices]
    split = split_table(
        make_table({"SKU": source_indices + 1000, "kind": kind, "y": source_indices % 4 == 0})
    )
    assert np.array_equal(split.clusters, source_indices)
