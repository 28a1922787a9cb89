"""Read one stock table, with the meanings that its user gave to its columns, as a dataset."""

from collections.abc import Mapping
from datetime import date

import pandas as pd

from scrm_core.erp.dataset import Dataset
from scrm_core.erp.loading import map_sheets
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source, open_sources
from scrm_core.schema.fields import UNUSED
from scrm_core.schema.meanings import Meaning, SemanticType
from scrm_core.tables.table import Table

# Each semantic type that a dataset has, with its field.
_FIELD_BY_TYPE: dict[SemanticType, str] = {
    "item name": "description",
    "site": "location",
    "supplier": "supplier",
    "category": "category",
    "on hand": "on_hand",
    "in transit": "on_order",
    "owed": "backorders",
    "forecast": "forecast",
    "sales": "demand",
    "lead time": "lead_time_days",
    "safety stock": "safety_stock",
    "unit value": "unit_cost",
    "pack size": "pack_size",
    "minimum order": "minimum_order",
    "promised date": "promised_date",
}


def to_dataset_options(
    meanings: Mapping[str, Meaning | None], item_column: str | None = None
) -> DatasetOptions:
    """Translate a table's meaning overrides, and its stated `item_column`, to dataset options."""
    fields = {
        column: _FIELD_BY_TYPE.get(meaning.sense, UNUSED) if meaning else UNUSED
        for column, meaning in meanings.items()
    }
    units = {
        column: f"{meaning.periods:g} {meaning.unit}"
        for column, meaning in meanings.items()
        if meaning and meaning.unit and fields[column] != UNUSED
    }
    return DatasetOptions(fields | ({item_column: "item"} if item_column else {}), units)


def map_stock_table(table: Table, options: DatasetOptions) -> dict[str, str]:
    """Return the header of each field that `table` has as a source of stock."""
    sheets, _ = open_sources([Source(table, "stock")], options)
    return map_sheets(sheets, options, date.today())[0].columns


def to_semantic_frame(dataset: Dataset) -> pd.DataFrame:
    """Return the positions of `dataset` with `item`, and columns named by semantic type.

    Lead times are in days and rates per day. "owed" includes reserved stock. A column that is
    blank throughout is omitted.
    """
    positions = dataset.positions.assign(
        backorders=dataset.positions["backorders"] + dataset.positions["reserved"],
        location=dataset.positions["location"].replace("", None),
    )
    columns = {
        name: positions[field] for name, field in _FIELD_BY_TYPE.items() if field in positions
    }
    frame = pd.DataFrame(columns).dropna(axis="columns", how="all")
    return frame.assign(item=positions["item"])
