"""A stock table's figures for the items of a forecast."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray
from scrm_core.erp.cell_values import to_labels
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.keys import KeyIndex
from scrm_core.erp.loading import read_dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source
from scrm_core.erp.stock_table import map_stock_table, to_dataset_options, to_semantic_frame
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count
from scrm_core.schema.fields import STOCK_LEVEL_FIELDS
from scrm_core.schema.meanings import Meaning, suggest_meanings
from scrm_core.tables.table import Table

_ADDITIVE_COLUMNS = ["on hand", "in transit", "owed"]
_ITEM_COLUMNS = [
    "item name", "supplier", "category", "lead time", "unit value", "pack size", "minimum order",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Supply:
    """A stock table's data for the items of a forecast.

    Attributes:
        frame: One row per forecast item, with columns named by semantic type. Lead times are in
            days.
        is_discontinued: Whether each item is discontinued at all its locations.
        currency: The currency of the unit values; empty if unknown.
        notes: Messages about the matched columns and the unmatched items.
    """

    frame: pd.DataFrame
    is_discontinued: BoolArray
    currency: str = ""
    notes: tuple[str, ...] = ()


def supply_of(
    items: list[str], stock: Table | None, meanings: Mapping[str, Meaning | None] | None = None
) -> Supply:
    """Match a stock table to the items of a forecast, by the rules of `read_dataset`.

    The key is the column that contains the most of `items`. An item's locations are added up.

    Args:
        items: The forecast's item names.
        stock: The stock table, or None to use only the defaults in `PlanSettings`.
        meanings: Overrides of the inferred meanings, by column of `stock`.

    Returns:
        The supply data, with one row per item in the order of `items`.

    Raises:
        QuestionError: No column of `stock` contains any of `items`, or none has a supply meaning
            such as stock on hand, lead time or price.
        AmbiguousError: Two columns of `stock` compete for one meaning.
    """
    if stock is None:
        return Supply(pd.DataFrame(index=range(len(items))), np.zeros(len(items), dtype=bool))
    key_index = KeyIndex()
    item_codes = key_index.encode(to_labels(pd.Series(items, dtype="str")), is_master=True)
    key_column = _find_key_column(stock, key_index, items[0])
    dataset, has_levels = _read_stock(stock, to_dataset_options(meanings or {}, key_column))
    used_columns = [
        f"{column.column} as {column.field.replace('_', ' ')}"
        for mapping in dataset.mappings
        for column in mapping.columns
        if mapping.source_index == 0 and column.field != "item"
    ]
    if not used_columns:
        raise QuestionError(
            f"No column of {stock.name} is named like stock, a lead time or a price."
        )
    positions = to_semantic_frame(dataset)
    codes = key_index.encode(to_labels(positions["item"]))
    totals = positions.filter(_ADDITIVE_COLUMNS * has_levels).groupby(codes).sum(min_count=1)
    frame = totals.join(positions.filter(_ITEM_COLUMNS).groupby(codes).first())
    is_discontinued = dataset.positions["is_discontinued"].groupby(codes).all()
    matched_count = int(np.isin(item_codes, codes).sum())
    notes = [
        f"Matched {format_count(matched_count, 'item')} by {key_column}, "
        f"and read {', '.join(used_columns)}."
    ]
    if unsold_count := len(np.setdiff1d(codes, item_codes)):
        notes.append(
            f"{format_count(unsold_count, 'item')} in stock had no sale in the history, and so no "
            "plan."
        )
    return Supply(
        frame.reindex(item_codes).reset_index(drop=True),
        is_discontinued.reindex(item_codes, fill_value=False).to_numpy(bool),
        dataset.currency,
        tuple(notes),
    )


def _find_key_column(stock: Table, key_index: KeyIndex, example_item: str) -> str:
    item_count, meanings = len(key_index.labels), suggest_meanings(stock)
    match_counts = {}
    for name in sorted(stock.rules):
        if stock.get_kind(name) != "number" or name not in meanings:
            codes = deepcopy(key_index).encode(to_labels(stock.frame[name]))
            match_counts[name] = len(np.unique(codes[(codes >= 0) & (codes < item_count)]))
    if not any(match_counts.values()):
        raise QuestionError(
            f"No column of {stock.name} holds the forecast's items, such as {example_item}."
        )
    return max(match_counts, key=match_counts.__getitem__)


def _read_stock(stock: Table, options: DatasetOptions) -> tuple[Dataset, bool]:
    """Return the dataset of `stock`, and whether `stock` has a column of stock levels.

    A dataset needs demand and stock, so a placeholder supplies what `stock` may lack.
    """
    columns = map_stock_table(stock, options)
    has_levels = not columns.keys().isdisjoint(STOCK_LEVEL_FIELDS)
    ids = stock.frame[columns["item"]].drop_duplicates()
    placeholder = pd.DataFrame({"item": ids, "daily demand": 0.0})
    sources = (
        [Source(stock, "stock"), Source(placeholder, "items")]
        if has_levels
        else [Source(stock, "items"), Source(placeholder.assign(on_hand=0.0), "stock")]
    )
    return read_dataset(sources, options), has_levels
