import pandas as pd
import pytest

from scrm_core import Meaning, read_table
from scrm_core.schema.meanings import suggest_meanings


@pytest.mark.parametrize(
    "text",
    [
        "Item,Lead time,Demand\n,days,per week\nA,7,10\nB,14,20\nC,5,30\n",
        "Item,Lead time,Demand per week\nA,7 days,10\nB,14 days,20\nC,5 days,30\n",
    ],
)
def test_suggest_meanings_reads_unit_from_units_row_or_values(tmp_path, text):
    (tmp_path / "stock.csv").write_text(text)
    _, *meanings = suggest_meanings(read_table(tmp_path / "stock.csv")).values()
    assert meanings == [Meaning("lead time", "days"), Meaning("sales", "weeks")]


def test_lead_time_without_unit_is_in_days():
    table = read_table(pd.DataFrame({"Lead time": [7, 14, 5, 21]}))
    assert suggest_meanings(table) == {"Lead time": Meaning("lead time", "days")}
