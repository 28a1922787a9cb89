"""Decide what remains of the item and stock sources once later ones are read."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from scrm_core.erp.item_attributes import ATTRIBUTE_FIELDS
from scrm_core.erp.keys import combine_keys, list_locations
from scrm_core.erp.snapshots import has_snapshots, list_warehouses
from scrm_core.erp.source_lines import MASTER_TABLES, LoadContext, SourceLines
from scrm_core.erp.usable_stock import RATE_COLUMNS, classify_locations
from scrm_core.schema.fields import UNUSED

# These say what the other fields of a row refer to.
_CONTEXT_FIELDS = {"source", "row", "item", "location", "supplier", "date", "lot", "bin", "unit"}


def drop_superseded(sources: Sequence[SourceLines], context: LoadContext) -> list[SourceLines]:
    """Remove the item and stock rows that a later batch replaces, and sheets that are given twice.

    A sheet is split in two where a later one replaces some of its rows but lacks some of its
    fields: the rows that remain whole, and those fields of the replaced rows.

    Args:
        sources: The result of `load_lines`, in its order.
        context: Its log gets what the latest batch no longer lists.
    """
    current_sources: list[SourceLines] = []
    last_batch = max(source.batch for source in sources)
    for table, batch in dict.fromkeys((source.table, source.batch) for source in sources):
        new_sources = [s for s in sources if (s.table, s.batch) == (table, batch)]
        if table in MASTER_TABLES:
            new_sources = _drop_copies(new_sources, context)
            old_sources = [source for source in current_sources if source.table == table]
            current_sources = [source for source in current_sources if source.table != table]
            for old in old_sources:
                successors = _find_successors(old, old_sources, new_sources, context)
                export = _find_full_export(old, old_sources, sources)
                current_sources += _subtract(old, export, successors, context, batch == last_batch)
        current_sources += new_sources
    return current_sources


def _drop_copies(sources: Sequence[SourceLines], context: LoadContext) -> list[SourceLines]:
    originals: list[SourceLines] = []
    for source in sources:
        cells, locations = source.mapped.sheet.cells.frame, source.frame["location"]
        copied_names = [
            other.mapping.name
            for other in originals
            if other.mapped.sheet.cells.frame.equals(cells)
            and other.frame["location"].equals(locations)
        ]
        if copied_names:
            quantity = source.quantity_field
            context.log.add("overlapping_export", source.frame, quantity, copied_names[0])
        else:
            originals.append(source)
    return originals


def _find_successors(
    old: SourceLines,
    old_sources: Sequence[SourceLines],
    new_sources: Sequence[SourceLines],
    context: LoadContext,
) -> list[SourceLines]:
    """Return those of `new_sources` that may replace rows of `old`."""
    successors = [new for new in new_sources if not _is_older(new, old)]
    if context.options.stock_sources != "add" or not old.has_stock_levels:
        return successors
    # Only their names tell apart the stocks that are added.
    old_names = {source.mapping.name for source in old_sources if source.has_stock_levels}
    successors = [
        new for new in successors if new.mapping.name not in old_names - {old.mapping.name}
    ]
    is_renamed = all(new.mapping.name != old.mapping.name for new in successors)
    if successors and is_renamed and len(new_sources) < len(old_names):
        detail = f"Replaced by {successors[0].mapping.name}"
        context.log.add("not_in_refresh", old.frame, old.quantity_field, detail)
    return successors


def _is_older(new: SourceLines, old: SourceLines) -> bool:
    """A refresh may bring the history: snapshots that end before those already held."""
    if not (has_snapshots(new) and has_snapshots(old)):
        return False
    return bool(new.frame["date"].max() < old.frame["date"].max())


def _find_full_export(
    old: SourceLines, old_sources: Sequence[SourceLines], sources: Sequence[SourceLines]
) -> SourceLines:
    """Return the first of `sources` that listed every row of `old` and still gives some stock.

    A recount of a few items is thereby replaced along with the export that it corrected.
    """
    live_sheets = {source.mapped for source in old_sources if source.has_stock_levels}
    exports = (source for source in sources if source.mapped in live_sheets)
    return next((export for export in exports if _find_listed_rows(old, [export]).all()), old)


def _subtract(
    old: SourceLines,
    export: SourceLines,
    successors: Sequence[SourceLines],
    context: LoadContext,
    is_logged: bool,
) -> list[SourceLines]:
    """Return the parts of `old`, a part or a recount of `export`, that `successors` leave."""
    successors = [new for new in successors if _find_listed_rows(export, [new]).any()]
    if not successors:
        return [old]
    is_listed = _find_listed_rows(old, successors)
    new_fields = {name for new in successors for name in (*new.frame, *new.periods)}
    remainder = _select_fields(old, new_fields)
    is_replaced = is_listed
    # Another kind of item list, such as a price list, does not say which items exist.
    if old.table == "stock" or remainder is None:
        missing_codes = _list_missing_warehouses(export, successors, context)
        keys = combine_keys(export.frame)
        listed_count = keys[_find_listed_rows(export, successors)].nunique()
        if 2 * listed_count >= keys[~export.frame["location"].isin(missing_codes)].nunique():
            is_replaced = is_listed | ~old.frame["location"].isin(missing_codes)
    if is_logged:
        context.log.add("not_in_refresh", old.frame[is_replaced & ~is_listed], old.quantity_field)
    parts = [old.select_rows(~is_replaced)]
    if remainder is not None:
        parts.append(remainder.select_rows(is_replaced))
    return [part for part in parts if len(part.frame)]


def _find_listed_rows(old: SourceLines, others: Sequence[SourceLines]) -> pd.Series:
    is_listed = pd.Series(False, old.frame.index)
    for other in others:
        if list_locations(old.frame) and list_locations(other.frame):
            is_listed |= combine_keys(old.frame).isin(combine_keys(other.frame))
        else:
            is_listed |= old.frame["item"].isin(other.frame["item"])
    return is_listed


def _list_missing_warehouses(
    old: SourceLines, successors: Sequence[SourceLines], context: LoadContext
) -> list[int]:
    """Return the warehouses of `old` that `successors` do not cover."""
    new_locations = [list_locations(new.frame) for new in successors]
    special = classify_locations([old], context.locations.labels)
    return [
        code
        for code in list_warehouses(old.frame)
        if all(codes and code not in codes for codes in new_locations)
        and code not in (*special.quarantine, *special.transit, *special.external)
    ]


def _select_fields(old: SourceLines, new_fields: set[str]) -> SourceLines | None:
    """Return `old` with only the attributes and demand that `new_fields` lacks, or None."""
    if "quantity" in new_fields:
        new_fields = new_fields | {"demand"}
    fields = (set(old.frame) & {*ATTRIBUTE_FIELDS, *RATE_COLUMNS}) - new_fields
    periods = {name: values for name, values in old.periods.items() if name not in new_fields}
    if not fields and not periods:
        return None
    kept_fields = {*fields, *(f"{name}_currency" for name in fields), *_CONTEXT_FIELDS}
    columns = [c for c in old.mapping.columns if c.field in kept_fields or c.field in periods]
    replaced = [replace(c, field=UNUSED, unit="") for c in old.mapping.columns if c not in columns]
    mapping = replace(
        old.mapping,
        columns=tuple(columns),
        unused_columns=(*old.mapping.unused_columns, *(column.column for column in replaced)),
        unused_samples=(*old.mapping.unused_samples, *replaced),
    )
    frame = old.frame[[name for name in old.frame if name in kept_fields]]
    prefixes = tuple(f"{column.column}: " for column in columns)
    unreadable_cells = [cells[cells.str.startswith(prefixes)] for cells in old.unreadable_cells]
    return SourceLines(old.mapped, mapping, frame, periods, unreadable_cells)
