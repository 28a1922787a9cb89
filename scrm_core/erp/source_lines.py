"""Load every sheet as typed lines with shared item and location codes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import to_labels
from scrm_core.erp.extraction import extract_values
from scrm_core.erp.keys import NO_KEY, KeyIndex, list_locations
from scrm_core.erp.mapping import MappedSheet, SourceMapping
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.quality import IssueLog
from scrm_core.schema.fields import STOCK_LEVEL_FIELDS, TABLE_NAMES, TableName
from scrm_core.schema.header_units import normalize_text

MASTER_TABLES: tuple[TableName, ...] = ("items", "stock")
_MAX_LEAD_TIME_DAYS = 1095
_VALID_RANGES = {
    "lead_time_days": (0, _MAX_LEAD_TIME_DAYS),
    "service_level": (0, 1),
    **dict.fromkeys(
        (
            *("unit_cost", "unit_price", "shortage_cost", "holding_cost", "minimum_order"),
            *("pack_size", "safety_stock", "safety_stock_days", "reorder_point", "unit_factor"),
            *("reserved", "backorders", "on_order", "in_transit", "demand", "forecast"),
        ),
        (0, np.inf),
    ),
}
# Some systems write every outflow as a negative number.
_OUTFLOW_FIELDS = ("reserved", "backorders", "demand")
_QUANTITY_FIELDS = ("quantity", "open_quantity", "unrestricted", *STOCK_LEVEL_FIELDS)
# ERPs write "no date" as the start of their calendar, such as 1970-01-01.
_OPTIONAL_DATE_FIELDS = ["expiry_date", "end_of_life"]
_MIN_REAL_DATE = pd.Timestamp("1971-01-01")


@dataclass(frozen=True, eq=False)
class SourceLines:
    """The usable rows of one sheet.

    Attributes:
        mapped: The sheet and its mapping.
        mapping: That mapping, for display.
        frame: The fields of each row, indexed by its position in the sheet, plus `source` (an index
            of `LoadContext.source_names`) and `row` (its number in the file). `item` and `location`
            are codes; `location` is `NO_KEY` if there is none.
        periods: For each measure across the columns, rows by period dates, with the same index.
        unreadable_cells: The filled cells that gave no value, as "HEADER: TEXT" by row index.
    """

    mapped: MappedSheet
    mapping: SourceMapping
    frame: pd.DataFrame
    periods: dict[str, pd.DataFrame]
    unreadable_cells: Sequence[pd.Series] = ()

    @property
    def table(self) -> TableName:
        """The main table of the sheet."""
        return self.mapped.table

    @property
    def batch(self) -> int:
        """The refresh that supplied the sheet."""
        return self.mapped.sheet.source.batch

    @property
    def has_stock_levels(self) -> bool:
        """Whether the rows say how much stock there is."""
        return any(name in self.frame for name in STOCK_LEVEL_FIELDS)

    @property
    def quantity_field(self) -> str:
        """The field that measures a row in the issue log. `frame` may not have it."""
        return next((name for name in _QUANTITY_FIELDS if name in self.frame), "quantity")

    def select_rows(self, is_selected: pd.Series) -> SourceLines:
        """Return the rows where `is_selected`, a mask with the index of `frame`, is true."""
        if is_selected.all():
            return self
        periods = {name: values[is_selected] for name, values in self.periods.items()}
        return replace(self, frame=self.frame[is_selected], periods=periods)

    def group_identical_rows(self, row_indices: pd.Index) -> pd.Series:
        """Number the rows at `row_indices`, so that rows equal in every source column match."""
        cells = self.mapped.sheet.cells.frame.loc[row_indices]
        return cells.groupby(list(cells.columns), dropna=False, sort=False).ngroup()


@dataclass(eq=False)
class LoadContext:
    """The state that the sources of one dataset share while it is built.

    Attributes:
        options: The user's answers.
        log: The issues so far.
        items: The item codes.
        locations: The location codes.
        source_names: The name of each `source` code.
    """

    options: DatasetOptions
    log: IssueLog = field(default_factory=IssueLog)
    items: KeyIndex = field(default_factory=KeyIndex)
    locations: KeyIndex = field(default_factory=KeyIndex)
    source_names: list[str] = field(default_factory=list)


def load_lines(
    sheets: Sequence[MappedSheet], context: LoadContext, today: date
) -> list[SourceLines]:
    """Extract the rows of `sheets`, and encode their items and locations.

    Returns:
        Their lines: item masters first, and then by batch and name, whatever the order of `sheets`.

    Raises:
        AmbiguousError: See `extract_values`.
    """
    sources = [_load_sheet(mapped, context, today) for mapped in sorted(sheets, key=_get_sort_key)]
    _locate_by_name(sources, context)
    return sources


def drop_invalid_values(source: SourceLines, log: IssueLog) -> SourceLines:
    """Drop the rows of `source` with no item, blank its impossible values, and log both."""
    has_item, quantity = source.frame["item"] != NO_KEY, source.quantity_field
    log.add("no_item", source.frame[~has_item], quantity)
    source = source.select_rows(has_item)
    frame = source.frame.copy(deep=False)
    for details in filter(len, source.unreadable_cells):
        log.add("unreadable_value", frame[frame.index.isin(details.index)], quantity, details)
    for name in frame.columns.intersection(list(_VALID_RANGES)):
        if name in _OUTFLOW_FIELDS and (frame[name] < 0).sum() > (frame[name] > 0).sum():
            frame[name] = 0 - frame[name]
        minimum, maximum = _VALID_RANGES[name]
        if (is_invalid := (frame[name] < minimum) | (frame[name] > maximum)).any():
            header = source.mapped.columns[name]
            cells = to_labels(source.mapped.sheet.cells.frame[header][frame.index[is_invalid]])
            details = f"{header}: " + cells.astype("str")
            log.add("invalid_value", frame[is_invalid], quantity, details)
            frame[name] = frame[name].mask(is_invalid)
    for name in frame.columns.intersection(_OPTIONAL_DATE_FIELDS):
        frame[name] = frame[name].mask(frame[name] < _MIN_REAL_DATE)
    return replace(source, frame=frame)


def _get_sort_key(mapped: MappedSheet) -> tuple[int, int, str, str]:
    """Sort by table, batch and name. Files from different directories can share a name."""
    sheet = mapped.sheet
    first_rows = str(sheet.cells.frame.head().to_numpy().tolist())
    return TABLE_NAMES.index(mapped.table), sheet.source.batch, sheet.name, first_rows


def _load_sheet(mapped: MappedSheet, context: LoadContext, today: date) -> SourceLines:
    extraction = extract_values(mapped, context.options, today)
    frame = _fill_parent_fields(extraction.frame, mapped)
    is_master = mapped.table in MASTER_TABLES
    frame["item"] = context.items.encode(frame["item"], is_master)
    if is_master and "description" in frame:
        context.items.add_aliases(frame["item"].to_numpy(), frame["description"])
    has_location = "location" in frame
    frame["location"] = (
        context.locations.encode(frame["location"]) if has_location else np.int32(NO_KEY)
    )
    frame["source"] = np.int32(len(context.source_names))
    frame["row"] = np.asarray(mapped.sheet.cells.row_numbers, dtype=np.int32)
    context.source_names.append(mapped.sheet.name)
    if is_master:
        _fill_grouped_items(frame, context.log)
    mapping = mapped.describe(extraction.units, extraction.notes)
    return SourceLines(mapped, mapping, frame, extraction.periods, extraction.unreadable_cells)


def _fill_parent_fields(frame: pd.DataFrame, mapped: MappedSheet) -> pd.DataFrame:
    """Odoo writes an order's fields on its first line only, beside "Order Lines/..." columns."""
    parent_fields = [name for name, header in mapped.columns.items() if "/" not in header]
    child_headers = [header for header in mapped.columns.values() if "/" in header]
    if len(child_headers) < 2 or len({header.split("/")[0] for header in child_headers}) > 1:
        return frame
    starts_record = frame[parent_fields].select_dtypes(exclude=bool).notna().any(axis=1)
    first_rows = pd.Series(frame.index).where(starts_record).ffill().fillna(0).to_numpy(int)
    return frame.assign(
        **{name: frame[name].take(first_rows).set_axis(frame.index) for name in parent_fields}
    )


def _fill_grouped_items(frame: pd.DataFrame, log: IssueLog) -> None:
    """Fill `item` down in place, in a report that names each item only on its first row.

    The other rows each name another location, lot, bin or supplier, which a subtotal does not.
    """
    is_blank = frame["item"] == NO_KEY
    if is_blank.sum() < 2 or not frame["item"][~is_blank].is_unique:
        return
    details = frame.filter(["lot", "bin", "supplier"])
    has_detail = details.notna().any(axis="columns") | (frame["location"] != NO_KEY)
    items = frame["item"].mask(is_blank).ffill()
    locations = frame["location"].replace(NO_KEY, np.nan).groupby(items).ffill().fillna(NO_KEY)
    is_new = ~details.assign(item=items, location=locations).duplicated()
    is_continuation = is_blank & has_detail & is_new & items.notna()
    if is_continuation.sum() >= 2:
        for name, codes in (("item", items), ("location", locations)):
            frame[name] = codes.where(is_continuation, frame[name]).astype(np.int32)
        log.add("inherited_item", frame[is_continuation], "on_hand")


def _locate_by_name(sources: Sequence[SourceLines], context: LoadContext) -> None:
    """Set `location` in place where each stock sheet is named after a location of the sales."""
    stock_sources = [s for s in sources if s.table == "stock" and s.has_stock_levels]
    unlocated_sources = [s for s in stock_sources if "location" not in s.mapped.columns]
    if len(unlocated_sources) < 2:
        return
    labels = {
        code: f" {normalize_text(context.locations.labels[code])} "
        for source in sources
        if source.table == "sales"
        for code in list_locations(source.frame)
    }
    matches = [
        [code for code, label in labels.items() if label in f" {normalize_text(s.mapping.name)} "]
        for s in unlocated_sources
    ]
    if any(len(codes) != 1 for codes in matches) or len({codes[0] for codes in matches}) < 2:
        return
    for source, (code,) in zip(unlocated_sources, matches, strict=True):
        source.frame["location"] = np.int32(code)
        context.log.add("location_from_name", source.frame[["source", "location"]].head(1))
