"""Read any number of ERP exports as one `Dataset`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Literal

import pandas as pd

from scrm_core.erp.assembly import assemble_dataset
from scrm_core.erp.candidates import list_source_candidates
from scrm_core.erp.cell_values import to_labels
from scrm_core.erp.column_profile import profile_column
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.empty_exports import build_empty_exports
from scrm_core.erp.mapping import (
    MappedSheet,
    map_sheet,
    parse_field,
    split_table_prefix,
)
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.refresh import drop_superseded
from scrm_core.erp.row_filters import apply_filters
from scrm_core.erp.source_lines import LoadContext, drop_invalid_values, load_lines
from scrm_core.erp.sources import EmptySheet, Sheet, Source, open_sources
from scrm_core.errors import ReadError
from scrm_core.formatting import format_list
from scrm_core.schema.fields import STOCK_LEVEL_FIELDS, TableName
from scrm_core.schema.header_units import parse_header
from scrm_core.schema.lookup import find_name
from scrm_core.schema.synonyms import match_header
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import Table

type SourceLike = Source | Path | str | pd.DataFrame | Table
type Requirement = Literal["stock", "demand"]


def read_dataset(
    sources: SourceLike | Iterable[SourceLike],
    options: DatasetOptions | None = None,
    *,
    as_of: date | None = None,
    today: date | None = None,
) -> Dataset:
    """Recognize, map and join items, stock, sales and purchase orders.

    Args:
        sources: Files, DataFrames, query results or `Source`s, in any order. One may hold several
            tables, and a table may span several. Stock and some demand are required. A source with
            no rows is skipped and logged.
        options: Answers and overrides. What is omitted is inferred.
        as_of: The day on which the plan starts. The default is today, or if all activity ended
            over 90 days ago, the day after it.
        today: The current date, if it is not the system's.

    Returns:
        The dataset, with the mapping of each source and every row that was left out.

    Raises:
        AmbiguousError: Only the user can decide. `options.with_answer(error.option, choice)` gives
            the options to try again with.
        ReadError: A source cannot be read or has no item column, or stock or demand is missing.
        QuestionError: `options` names an unknown column, field or unit, or has a bad condition.
    """
    options, today = options or DatasetOptions(), today or date.today()
    inputs = to_sources(sources)
    empty_sheets: list[EmptySheet] = []
    sheets, skipped_sheets = open_sources(inputs, options, empty_sheets.append)
    mapped_sheets = map_sheets(sheets, options, as_of or today)
    context = LoadContext(options)
    for mapped in mapped_sheets:
        if "item" not in mapped.columns:
            skipped_sheets[mapped.sheet.name] = _explain_missing_item(mapped)
    mapped_sheets = [mapped for mapped in mapped_sheets if "item" in mapped.columns]
    _check_tables(mapped_sheets, skipped_sheets)
    for name, reason in sorted(skipped_sheets.items()):
        context.log.add("skipped_source", pd.DataFrame(index=[0]), detail=f"{name}: {reason}")
    for note in sorted(f"{m.sheet.name}: {note}" for m in mapped_sheets for note in m.notes):
        context.log.add("uncounted_column", pd.DataFrame(index=[0]), detail=note)
    lines = load_lines(_unmap_unneeded_rates(mapped_sheets, options), context, as_of or today)
    lines = apply_filters(drop_superseded(lines, context), context)
    lines = [drop_invalid_values(source, context.log) for source in lines]
    if not any(_has_demand(source.mapped) for source in lines if len(source.frame)):
        raise ReadError("No demand is left to plan. Check the filters and the item column.")
    lines += build_empty_exports(empty_sheets, inputs, lines)
    return assemble_dataset(lines, context, as_of, today)


def map_sheets(sheets: Sequence[Sheet], options: DatasetOptions, today: date) -> list[MappedSheet]:
    """Map each of `sheets`. A sheet with the columns of an earlier batch's has that one's table.

    Raises:
        AmbiguousError: See `map_sheet`.
        QuestionError: A meaning names no field, or before any refresh, no column.
    """
    headers = [header for sheet in sheets for header in sheet.cells.frame.columns]
    for key, meaning in options.meanings.items():
        parse_field(meaning)
        # After a refresh, a stored meaning may name a column that is gone.
        if not any(sheet.source.batch for sheet in sheets):
            find_name(split_table_prefix(key)[1], headers, "No source has the column")
    mapped_sheets: list[MappedSheet] = []
    unnamed_sheets = {sheet for sheet in sheets if not _has_item_header(sheet)}
    for sheet in sorted(sheets, key=lambda sheet: (sheet in unnamed_sheets, sheet.source.batch)):
        tables = {
            mapped.table
            for mapped in mapped_sheets
            if mapped.sheet.source.batch < sheet.source.batch
            and mapped.sheet.has_headers(sheet.cells.frame.columns)
        }
        table = _get_stated_table(sheet, options) or (tables.pop() if len(tables) == 1 else None)
        sheet_options = options
        if sheet in unnamed_sheets:
            sheet_options = _add_item_meaning(sheet, mapped_sheets, options)
        mapped_sheets.append(map_sheet(sheet, sheet_options, today, table))
    if any(mapped.columns.keys() & STOCK_LEVEL_FIELDS for mapped in mapped_sheets):
        return mapped_sheets
    return [_map_orders_as_stock(mapped, options, today) for mapped in mapped_sheets]


def _map_orders_as_stock(mapped: MappedSheet, options: DatasetOptions, today: date) -> MappedSheet:
    """Where no source is stock, order lines that show the stock on hand are the stock."""
    if mapped.table != "purchase_orders" or _get_stated_table(mapped.sheet, options):
        return mapped
    has_stock_level = any(
        candidate.field in STOCK_LEVEL_FIELDS
        for header, candidates in list_source_candidates(mapped.profiles, "stock").items()
        for candidate in candidates
        if header not in mapped.columns.values()
    )
    return map_sheet(mapped.sheet, options, today, "stock") if has_stock_level else mapped


def _get_stated_table(sheet: Sheet, options: DatasetOptions) -> TableName | None:
    return options.tables.get(sheet.name) or sheet.source.table


def _has_item_header(sheet: Sheet) -> bool:
    headers = frozenset(sheet.cells.frame.columns)
    return any(
        candidate.field == "item"
        for header in headers
        for candidates in match_header(header, "items", headers)
        for candidate in candidates
    )


def _add_item_meaning(
    sheet: Sheet, mapped_sheets: Sequence[MappedSheet], options: DatasetOptions
) -> DatasetOptions:
    """Give the meaning item to the one column of `sheet` that holds the ids of `mapped_sheets`."""
    item_ids = {
        label
        for other in mapped_sheets
        if "item" in other.columns
        for label in to_labels(other.sheet.cells.frame[other.columns["item"]]).cat.categories
    }
    headers = [
        str(header)
        for header, cells in sheet.cells.frame.items()
        if (profile := profile_column(cells)).is_mostly(item_ids.__contains__)
        # Small numbers equal an id by chance.
        and (profile.is_code or not profile.is_number)
    ]
    # The user's meanings come later, and so overrule this one.
    meanings = {headers[0]: "item"} if len(headers) == 1 else {}
    return replace(options, meanings=meanings | options.meanings)


def to_sources(sources: SourceLike | Iterable[SourceLike]) -> list[Source]:
    """Return a `Source` for each of `sources`, or for the single one."""
    if isinstance(sources, Source | Path | str | pd.DataFrame | Table):
        sources = [sources]
    return [source if isinstance(source, Source) else Source(source) for source in sources]


def _explain_missing_item(mapped: MappedSheet) -> str:
    """Return why an optional sheet is skipped. Raise `ReadError` for any other sheet."""
    if not mapped.sheet.is_optional:
        raise ReadError(
            f"{mapped.sheet.name} has no column that is known as the item. Its columns are "
            f"{format_list(mapped.sheet.cells.frame.columns, 20)}. Give one the meaning item."
        )
    return "It has no item column."


def list_missing_requirements(sheets: Sequence[MappedSheet]) -> list[Requirement]:
    """Return which of stock and demand none of `sheets` supplies."""
    is_supplied: dict[Requirement, bool] = {
        "stock": any(mapped.columns.keys() & STOCK_LEVEL_FIELDS for mapped in sheets),
        "demand": any(map(_has_demand, sheets)),
    }
    return [requirement for requirement, has_source in is_supplied.items() if not has_source]


def _check_tables(sheets: Sequence[MappedSheet], skipped_sheets: dict[str, str]) -> None:
    missing_requirements = list_missing_requirements(sheets)
    found_tables = format_list(f"{m.sheet.name} as {m.table.replace('_', ' ')}" for m in sheets)
    preamble = f"Read {found_tables}. " if sheets else ""
    preamble += "".join(f"Skipped {name}: {reason} " for name, reason in skipped_sheets.items())
    if "stock" in missing_requirements:
        raise ReadError(
            f"{preamble}A plan needs stock. Add a file with an item column and the quantity on "
            "hand, or give a column the meaning on_hand."
        )
    if "demand" in missing_requirements:
        raise ReadError(
            f"{preamble}A plan needs demand. Add a file of sales with an item, a date and a "
            "quantity, or give a column of units the meaning demand or forecast."
        )


def _has_history(mapped: MappedSheet) -> bool:
    is_forecast = "forecast_quantity" in mapped.columns and "quantity" not in mapped.columns
    return (mapped.table == "sales" and not is_forecast) or "quantity" in mapped.periods


def _has_demand(mapped: MappedSheet) -> bool:
    fields = {*mapped.columns, *mapped.periods}
    return _has_history(mapped) or bool(fields & {"demand", "forecast", "forecast_quantity"})


def _unmap_unneeded_rates(sheets: list[MappedSheet], options: DatasetOptions) -> list[MappedSheet]:
    """Leave a rate with no window unused, instead of asking, if there is other demand."""

    def has_window(header: str) -> bool:
        stated_keys = (split_table_prefix(key)[1] for key in (*options.units, *options.meanings))
        return bool(parse_header(header).time_span) or normalize_label(header) in map(
            normalize_label, stated_keys
        )

    rates = [
        header
        for m in sheets
        for name, header in m.columns.items()
        if name in ("demand", "forecast")
    ]
    if not any(map(_has_history, sheets)) and not any(map(has_window, rates)):
        return sheets
    unneeded_headers = {header for header in rates if not has_window(header)}
    return [
        replace(
            mapped,
            columns={
                name: header
                for name, header in mapped.columns.items()
                if name not in ("demand", "forecast") or header not in unneeded_headers
            },
        )
        for mapped in sheets
    ]
