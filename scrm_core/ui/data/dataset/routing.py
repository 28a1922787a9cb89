"""Decide from their mapping whether sources are planning data, and what they lack for a plan."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date

from scrm_core.erp.cell_values import to_labels
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.loading import list_missing_requirements, map_sheets
from scrm_core.erp.mapping import MappedSheet
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Sheet
from scrm_core.errors import AmbiguousError, ScrmError
from scrm_core.questions.target_inference import is_likely_target
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.reading import convert_raw_table

_OUTCOME_SAMPLE_SIZE = 50_000
_ITEM_SAMPLE_SIZE = 1000


def map_provisionally(
    sheets: Sequence[Sheet], options: DatasetOptions, today: date
) -> list[MappedSheet]:
    """Map `sheets` without raising, for routing and for display. No result is computed from this.

    An open question takes its first choice. A sheet that cannot be mapped has no fields.
    """
    filled_sheets = [sheet for sheet in sheets if not sheet.cells.frame.empty]
    # Together, one sheet's mapping can inform another's. Apart, an error affects only its sheet.
    mapped_sheets = _map_with_first_choices(filled_sheets, options, today) or [
        mapped
        for sheet in filled_sheets
        for mapped in _map_with_first_choices([sheet], options, today)
    ]
    mappings = {mapped.sheet: mapped for mapped in mapped_sheets}
    return [mappings.get(sheet) or MappedSheet(sheet, "items", {}, {}, {}) for sheet in sheets]


def drop_auxiliary_sheets(sheets: Sequence[MappedSheet]) -> list[MappedSheet]:
    """Return `sheets` without a workbook's notes and other sheets with no field, unless all are."""
    data_sheets = [mapped for mapped in sheets if mapped.columns or not mapped.sheet.is_optional]
    return data_sheets or list(sheets)


def is_sales_history(sheets: Sequence[MappedSheet]) -> bool:
    """Return whether `sheets` hold sales by item, and no other table."""
    return (
        bool(sheets)
        and all(mapped.table == "sales" and "item" in mapped.columns for mapped in sheets)
        and "stock" in list_missing_requirements(sheets)
    )


def is_planning_data(sheets: Sequence[MappedSheet]) -> bool:
    """Return whether `sheets` are a planning dataset, or the start of one.

    They are if they have two of an item, stock and demand. The exceptions are training data, and a
    sales history alone, which can be forecast as a table.
    """
    has_item = any("item" in mapped.columns for mapped in sheets)
    return (
        len(list_missing_requirements(sheets)) <= has_item
        and not is_sales_history(sheets)
        and not is_training_data(sheets)
    )


def is_training_data(sheets: Sequence[MappedSheet]) -> bool:
    """Return whether `sheets` are one table with an outcome, and optionally item attributes."""
    tables = {mapped.table for mapped in sheets} - {"items"}
    return len(tables) <= 1 and any(
        _has_outcome(mapped) for mapped in sheets if mapped.table in tables or not tables
    )


def find_unrelated_sheets(sheets: Sequence[MappedSheet], dataset: Dataset) -> list[MappedSheet]:
    """Return those of `sheets` that are not a later export of a source of `dataset`.

    A later export shares most of its headers with a source, and most of its items with `dataset`.
    """
    known_headers = [
        _normalize_labels([*(column.column for column in mapping.columns), *mapping.unused_columns])
        for mapping in dataset.mappings
    ]
    # The issues hold the items that a filter removed.
    known_items = _normalize_labels(
        {*dataset.positions["item"].unique(), *dataset.issues["item"].dropna().unique()}
    )
    has_items = any("item" in mapped.columns for mapped in sheets)

    def is_related(mapped: MappedSheet) -> bool:
        if "item" not in mapped.columns:
            return mapped.sheet.is_optional and has_items
        frame = mapped.sheet.cells.frame
        period_headers = {header for group in mapped.periods.values() for header in group.dates}
        headers = _normalize_labels(set(frame.columns) - period_headers)
        item_cells = frame[mapped.columns["item"]].iloc[:: len(frame) // _ITEM_SAMPLE_SIZE + 1]
        items = _normalize_labels(to_labels(item_cells).cat.categories)
        return _has_majority_overlap(items, known_items) and any(
            _has_majority_overlap(headers, source_headers) for source_headers in known_headers
        )

    return [mapped for mapped in sheets if not is_related(mapped)]


def _map_with_first_choices(
    sheets: Sequence[Sheet], options: DatasetOptions, today: date
) -> list[MappedSheet]:
    """Map `sheets`, answering each question with its first choice. Return [] after an error."""
    # With a batch above 0, meanings may name the columns of other sheets. An optional sheet with no
    # item column would get no fields.
    original_sheets = {
        replace(sheet, source=replace(sheet.source, batch=1), is_optional=False): sheet
        for sheet in sheets
    }
    tried_options = []
    while options not in tried_options:
        tried_options.append(options)
        try:
            mapped_sheets = map_sheets(list(original_sheets), options, today)
        except AmbiguousError as error:
            options = options.with_answer(error.option, next(iter(error.choices)))
        except ScrmError:  # Saving the dataset raises it again, and it is shown then.
            break
        else:
            return [
                replace(mapped, sheet=original_sheets[mapped.sheet]) for mapped in mapped_sheets
            ]
    return []


def _has_outcome(mapped: MappedSheet) -> bool:
    """A column that maps to a field, such as an order's status, is not an outcome."""
    cells, headers = mapped.sheet.cells, list(mapped.describe({}, ()).unused_columns)
    if not headers:
        return False
    rows = slice(None, None, len(cells.frame) // _OUTCOME_SAMPLE_SIZE + 1)
    sample = replace(
        cells,
        frame=cells.frame[headers].iloc[rows].reset_index(drop=True),
        row_numbers=cells.row_numbers[rows],
    )
    table = convert_raw_table(sample, rules={})
    return any(is_likely_target(table, header) for header in headers)


def _normalize_labels(labels: Iterable[str]) -> set[str]:
    return {normalize_label(label).lstrip("0") for label in labels}


def _has_majority_overlap(left: set[str], right: Collection[str]) -> bool:
    return 2 * len(left.intersection(right)) > min(len(left), len(right))
