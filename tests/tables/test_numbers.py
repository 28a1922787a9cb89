import pandas as pd
import pytest

from scrm_core.tables.reading import read_table


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [("Monthly demand", True), ("On hand", True), ("Days of stock", False), ("Lead time", False)],
)
def test_999_is_a_sentinel_only_outside_unit_counts(name, is_kept):
    table = read_table(pd.DataFrame({name: [*range(2, 42), 999]}))
    assert (table.frame[name].iloc[-1] == 999) == is_kept


def test_percentage_keeps_its_exponent():
    table = read_table(pd.DataFrame({"rate": ["1e2%", "12.3%", "5E-1%"]}))
    assert table.frame["rate"].tolist() == [1, 0.123, 0.005]


@pytest.mark.parametrize(
    ("cells", "unit"),
    [(["5 s", "7 s"], "s"), (["1 day", "7 days"], "day"), (["1 box", "7 boxes"], "box")],
)
def test_unit_is_singular(cells, unit):
    assert read_table(pd.DataFrame({"size": cells})).rules["size"].unit == unit
