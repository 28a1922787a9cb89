import numpy as np
import pandas as pd
import pytest

from scrm_core.errors import QuestionError
from scrm_core.schema.filters import compute_filter_mask
from scrm_core.tables.reading import read_table


@pytest.fixture
def orders():
    return read_table(
        pd.DataFrame(
            {
                "Order Status": ["Open", "Cancelled", "Open", None, "On hold, credit"],
                "qty (>0)": [5, 10, 1500, np.nan, 12.5],
                "date": np.array(
                    ["2016-12-31T23:00", "2017-01-01T09:30", "2017-01-02", "NaT", "2015-05-05"],
                    "M8[s]",
                ),
            }
        )
    )


@pytest.mark.parametrize(
    ("conditions", "expected_indices"),
    [
        ([], [0, 1, 2, 3, 4]),
        (["orderstatus != CANCELLED"], [0, 2, 3, 4]),
        (["Order Status = Open, Cancelled"], [0, 1, 2]),
        (["Order Status = On hold, credit"], [4]),
        (['Order Status == Cancelled, "On hold, credit"'], [1, 4]),
        (["Order Status ="], [3]),
        (["qty (>0) >= 10"], [1, 2, 4]),
        (["qty (>0)>1,000"], [2]),
        (["qty (>0) = 5, 12.5"], [0, 4]),
        (["date < 2017-01-01"], [0, 4]),
        (["date <= 2017-01-01"], [0, 1, 4]),
        (["date = 2017-01-01"], [1]),
        (["date > 2017-01-01 10:00"], [2]),
        (["date >= 2017-01-01", "Order Status = open"], [2]),
    ],
)
def test_compute_filter_mask_selects_matching_rows(orders, conditions, expected_indices):
    assert np.flatnonzero(compute_filter_mask(orders, conditions)).tolist() == expected_indices


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Order Status", "not a condition"),
        ("Order Stats = Open", "Nearest in spelling: Order Status"),
        ("Order Status != Canceled", "Nearest in spelling: Cancelled"),
        ("Order Status > Open", "no order"),
        ("qty (>0) < many", "not one"),
        ("date < 01/02/2017", "2017-01-31"),
    ],
)
def test_compute_filter_mask_rejects_invalid_condition(orders, condition, message):
    with pytest.raises(QuestionError, match=message):
        compute_filter_mask(orders, [condition])
