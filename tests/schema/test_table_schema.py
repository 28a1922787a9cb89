import pandas as pd

from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.schema.meanings import Meaning
from scrm_core.schema.table_schema import TableSchema

SUPPLIER_COLUMNS = ["Supplier ID", "Vendor code", "Vendor", "Supplier name"]
SUPPLIER_SCHEMA = TableSchema(dict.fromkeys(SUPPLIER_COLUMNS, Meaning("supplier")))


def test_find_columns_orders_names_before_codes_then_by_position():
    expected = ["Vendor", "Supplier name", "Supplier ID", "Vendor code"]
    assert SUPPLIER_SCHEMA.find_columns("supplier") == expected
    assert SUPPLIER_SCHEMA.find_column("supplier") == "Vendor"


def test_find_column_skips_columns_absent_from_frame():
    frame = pd.DataFrame(columns=["Vendor code", "Supplier ID"])
    assert SUPPLIER_SCHEMA.find_column("supplier", among=frame) == "Supplier ID"
    assert SUPPLIER_SCHEMA.find_column("supplier", among=[]) is None
    assert SUPPLIER_SCHEMA.find_column("site") is None


def test_quantity_columns_keep_position_order_regardless_of_header_and_type():
    meanings = {
        "Sales per SKU": Meaning("sales"),
        "Forecast": Meaning("forecast"),
        "Sales": Meaning("sales"),
    }
    encoder = FeatureEncoder(
        tuple(FeatureSpec(name, "number", meaning=meaning) for name, meaning in meanings.items())
    )
    assert TableSchema(meanings).find_columns("forecast", "sales") == list(meanings)
    assert encoder.get_indices("forecast", "sales") == [0, 1, 2]
