import pandas as pd
import pytest

from scrm_core.errors import ReadError
from scrm_core.tables.combining import join_tables, stack_tables, suggest_keys
from scrm_core.tables.reading import read_table


def make_table(**columns):
    return read_table(pd.DataFrame(columns))


def test_join_tables_keeps_row_count_and_reports_unmatched_and_conflicting_keys():
    orders = make_table(sku=["a1", "B2", "C3", "007"], qty=[5, 6, 7, 8])
    prices = make_table(part=["A1", "A 1", "B2", "B2", "7"], price=[2.5, 2.5, 3, 4, 9])
    assert suggest_keys(orders, prices) == ("sku", "part")
    joined = join_tables(orders, prices, "sku", "part")
    assert joined.frame["price"].fillna(0).tolist() == [2.5, 0, 0, 9]
    examples = {note.examples for note in joined.notes if note.column == "sku"}
    assert {("B2",), ("C3",)} <= examples


def test_stack_tables_unifies_kinds_and_spellings():
    first_table, second_table = (
        make_table(qty=[5, 6], late=["Yes", "No"]),
        make_table(LATE=[True, False], Qty=[0, 1]),
    )
    actual = stack_tables([first_table, second_table]).frame.to_numpy().tolist()
    assert actual == [[5, "Yes"], [6, "No"], [0, "Yes"], [1, "No"]]


def test_stack_tables_rejects_different_columns():
    with pytest.raises(ReadError, match="price"):
        stack_tables([make_table(qty=[5]), make_table(qty=[5], price=[2])])
