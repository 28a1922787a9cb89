import numpy as np
import pandas as pd
import pytest

from scrm_core import read_table
from scrm_core.tables.profile import compute_histogram, find_correlated_pairs, profile_columns


def test_correlated_pairs_match_pandas(stock_table):
    correlations = stock_table.frame.select_dtypes("number").corr().stack()
    expected = {
        pair: correlation
        for pair, correlation in correlations.items()
        if abs(correlation) > 0.8 and pair[0] < pair[1]
    }
    pairs = find_correlated_pairs(stock_table)
    actual = {
        tuple(sorted([first, second])): correlation
        for first, second, correlation in pairs.itertuples(index=False)
    }
    assert len(actual) > 2
    assert actual == pytest.approx(expected)


def test_correlated_pairs_handle_negative_correlation_flags_and_missing_values():
    level = np.arange(40.0) + 0.5
    frame = pd.DataFrame(
        {
            "level": level,
            "opposite": np.where(level < 5, np.nan, -level),
            "high": np.where(level > 20, "Yes", "No"),
            "constant": 2.5,
        }
    )
    pairs = find_correlated_pairs(read_table(frame))
    assert pairs.iloc[0].tolist() == ["level", "opposite", pytest.approx(-1)]
    assert set(pairs["second"]) == {"opposite", "high"}


def test_histogram_of_heavy_tail_is_balanced_and_counts_every_row(stock_table):
    bin_counts = compute_histogram(stock_table.frame["on_hand"], "number")
    assert bin_counts.sum() == len(stock_table.frame)
    assert bin_counts.max() < 0.4 * bin_counts.sum()


def test_profile_columns_reports_range_and_missing_fraction():
    (profile,) = profile_columns(read_table(pd.DataFrame({"qty": [4.0, 9, 7, 5]})))
    assert (profile.minimum, profile.maximum, profile.missing_fraction, profile.bin_counts) == (
        4,
        9,
        0,
        (1, 1, 1, 1),
    )
