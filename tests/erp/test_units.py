import pandas as pd
import pytest

from scrm_core.erp.cell_values import split_units
from scrm_core.erp.options import MissingFactorError
from scrm_core.erp.unit_names import measure_unit
from scrm_core.errors import AmbiguousError, QuestionError
from tests.erp.line_exports import get_on_order, load_exports, make_lines, sum_demand


def test_order_lines_convert_to_the_unit_of_the_item():
    stock = """
        Item,On hand,Daily demand,UoM,Purchase unit,Conversion factor,Units per case
        A,5,1,EA,Box,12,
        B,5,1,kg,,,
        C,5,1,Pcs,,,
        D,5,1,Each,,,24
        E,5,1,KG,,,
        F,5,1,Case,,,
        G,5,1,EA,,,
        H,5,1,EA,,,
    """
    orders = """
        PO number,Item,Order qty,Received qty,UoM,Unit cost,Promised date
        P1,A,5,1,BX,24,2027-02-01
        P2,B,2500,0,g,0.01,2027-02-01
        P3,C,2,0,Box of 6,6,2027-02-01
        P4,D,2,0,CS,48,2027-02-01
        P5,E,2,0,Bag 25 kg,50,2027-02-01
        P6,F,2,0,Cases,3,2027-02-01
        P7,G,2,0,Pallet,100,2027-02-01
        P8,H,2,0,Pallet,100,2027-02-01
    """
    dataset = load_exports(orders, stock=stock, units={"Pallets": "100", "H/Pallet": "50"})
    assert get_on_order(dataset) == pytest.approx(
        {"A": 48, "B": 2.5, "C": 12, "D": 48, "E": 50, "F": 2, "G": 200, "H": 100}
    )
    costs = dataset.purchase_orders["unit_cost"].tolist()
    assert costs == pytest.approx([2, 10, 1, 2, 2, 3, 1, 2])


def test_line_factor_applies_to_packages_and_to_other_lines_of_the_item():
    dataset = load_exports("""
        Date,Item,Quantity,UoM,Factor
        2026-12-01,A,2,Box,12
        2026-12-02,A,1,Box,
        2026-12-03,A,5,Each,12
    """)
    assert sum_demand(dataset) == {"A": 41}


def test_unknown_factor_is_asked_for_and_validated():
    sales = "Date,Item,Quantity,UoM\n2026-12-01,A,2,Box\n2026-12-02,A,5,Each"
    with pytest.raises(MissingFactorError, match="one Box"):
        load_exports(sales)
    with pytest.raises(QuestionError, match="above zero"):
        load_exports(sales, units={"Box": "0"})


def test_stock_level_is_not_taken_for_a_base_quantity():
    lines = make_lines("2026-12-01", "2026-12-04", "A").assign(UoM="Each")
    lines["Stock Qty"] = [90, 80, 70, 60]
    with pytest.raises(AmbiguousError, match="no fixed multiple"):
        load_exports(lines)


def test_unit_in_a_cell_applies_to_that_cell_only():
    stock = """
        Item,On hand,MOQ,Daily demand,Lead time
        A,40 pcs,2 dozen,1,10 working days
        B,3 kg,500 g,1,2-3 weeks
        C,7,5,1,9
        D,7,5 days,1,9
    """
    positions = load_exports(stock=stock).positions
    assert positions[["on_hand", "minimum_order", "lead_time_days"]].fillna(0).values.tolist() == [
        [40, 24, 14],
        [3, 0.5, 21],
        [7, 5, 9],
        [7, 0, 9],
    ]


@pytest.mark.parametrize(
    ("cell", "number", "unit"),
    [
        ("ca. 14 days", "14", "days"),
        ("<2W>", "2", "W"),
        ("12 m2", "12", "m2"),
        ("EUR 1.234,50", "1.234,50", "EUR"),
        ("-5 EA", "-5", "EA"),
        ("1e3", "1e3", None),
        ("1.5k", "unreadable", None),
        ("see note 5", "unreadable", None),
        ("2 weeks 3 days", "unreadable", None),
    ],
)
def test_split_units(cell, number, unit):
    numbers, units = split_units(pd.Series([cell]), allow_range=True)
    assert (numbers[0], None if units is None else units[0]) == (number, unit)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("CS12", ("each", 12)), ("6 pack", ("each", 6)), ("Drum 200 L", ("l", 200)), ("m2", None)],
)
def test_measure_unit(unit, expected):
    assert measure_unit(unit) == expected
