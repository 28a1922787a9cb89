"""Read a purchase-order export with no rows, in a refresh, as "no order is open"."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.erp.sources import EmptySheet, Source


def build_empty_exports(
    empty_sheets: Sequence[EmptySheet], inputs: Sequence[Source], sources: Sequence[SourceLines]
) -> list[SourceLines]:
    """Return a source with no rows for each of `empty_sheets` that refreshes purchase orders.

    It has a mapping, so that a stored dataset keeps it for later refreshes.

    Args:
        empty_sheets: The tables with no rows.
        inputs: Every input, for the index of each.
        sources: The lines of the other tables.
    """
    exports = []
    for empty in empty_sheets:
        for old in _find_predecessors(empty.headers, empty.source.batch, sources)[:1]:
            index = inputs.index(empty.source)
            sheet = replace(
                old.mapped.sheet, name=empty.name, source_index=index, source=empty.source
            )
            mapping = replace(
                old.mapping,
                name=empty.name,
                source_index=index,
                row_count=0,
                columns=tuple(replace(column, samples=()) for column in old.mapping.columns),
                notes=(),
                unused_samples=(),
            )
            exports.append(
                SourceLines(replace(old.mapped, sheet=sheet), mapping, old.frame.head(0), {})
            )
    return exports


def drop_emptied_orders(
    orders: pd.DataFrame, sources: Sequence[SourceLines], context: LoadContext
) -> pd.DataFrame:
    """Drop and log the open `orders` of each of `sources` that an export with no rows follows."""
    emptied_codes = [
        old.frame["source"].iloc[0]
        for new in sources
        if not new.mapping.row_count
        for old in _find_predecessors(
            list(new.mapped.sheet.cells.frame.columns), new.batch, sources
        )
    ]
    is_gone = orders["source"].isin(emptied_codes) & (orders["status"] == "open")
    context.log.add("not_in_refresh", orders[is_gone], "open_quantity", orders["order_id"])
    return orders[~is_gone]


def _find_predecessors(
    headers: Sequence[str], batch: int, sources: Sequence[SourceLines]
) -> list[SourceLines]:
    """Return the earlier order exports with `headers`, unless `batch` has such lines elsewhere."""
    exports = [
        source
        for source in sources
        if source.table == "purchase_orders"
        and len(source.frame)
        and source.mapped.sheet.has_headers(headers)
    ]
    if any(export.batch == batch for export in exports):
        return []
    return [export for export in exports if export.batch < batch]
