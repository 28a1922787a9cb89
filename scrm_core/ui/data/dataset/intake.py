"""Route added files and query results: into a draft, a refresh, a new dataset or plain tables."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
import streamlit as st

from scrm_core.erp.loading import list_missing_requirements
from scrm_core.erp.mapping import MappedSheet
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Sheet, Source, open_sources
from scrm_core.errors import WorkspaceError
from scrm_core.tables.raw_table import RawTable
from scrm_core.tables.table import ReadOptions
from scrm_core.ui.components.display import display_errors_inline, escape_markdown
from scrm_core.ui.data import quick_start
from scrm_core.ui.data.dataset import drafts, routing
from scrm_core.ui.data.dataset.drafts import Draft
from scrm_core.ui.state import cache, datasets
from scrm_core.workspace.catalog import CatalogEntry

_TABLE_SAMPLE_SIZE = 5000


def route_sources(sources: Sequence[Source], open_entry: CatalogEntry | None) -> bool:
    """Take `sources` into a dataset if they are planning data, and return whether they were taken.

    Args:
        sources: The added files or query result, each with a name.
        open_entry: The dataset to refresh, or the table that `sources` may complete.

    Raises:
        ReadError: A source cannot be opened.
        WorkspaceError: The sources exceed the visitor's quota.
    """
    sheets = _open_sheets(sources)
    if (draft := drafts.get_draft()) and not draft.sheets:
        drafts.set_draft(None)  # New files supersede an unanswered change of options.
    elif draft:
        unrelated_sheets = []
        if draft.entry:
            mapped_sheets = _map_data_sheets(sheets, draft.options)
            unrelated_sheets = _find_unrelated_sheets(mapped_sheets, draft.entry)
        _add_and_save(draft, sheets, unrelated_sheets)
        return True
    if open_entry and open_entry.kind == "dataset":
        return _start_refresh(open_entry, sheets)
    mapped_sheets = _map_data_sheets(sheets, DatasetOptions())
    if not routing.is_planning_data(mapped_sheets) or _is_scoring_file(mapped_sheets):
        return False
    if (
        open_entry
        and list_missing_requirements(mapped_sheets) == ["demand"]
        and is_sales_table(open_entry)
    ):
        sheets = [*_open_sheets([_get_table_source(open_entry)]), *sheets]
    _add_and_save(Draft(), sheets)
    return True


def is_sales_table(entry: CatalogEntry) -> bool:
    """Return whether the table `entry` is a sales history that lacks only stock for a plan."""
    return _classify_table(entry, date.today()) == "sales"


def render_planning_shortcut(entry: CatalogEntry) -> None:
    """Render the button that starts a dataset from the table `entry`, if it has planning fields."""
    if _classify_table(entry, date.today()) and st.button(
        "Use it for planning",
        icon=":material/inventory_2:",
        help="Read it as stock, sales or orders of a planning dataset. The table is kept.",
    ):
        with display_errors_inline():
            _add_and_save(Draft(), _open_sheets([_get_table_source(entry)]))
            st.rerun()


@cache.cached(8)
def _classify_table(entry: CatalogEntry, today: date) -> Literal["sales", "other"] | None:
    """Return the planning data that a sample of the table `entry` holds, if any."""
    table = cache.load_table(entry)
    if table.simulated:  # A dataset cannot carry the simulated-data notice.
        return None
    rows = table.frame.iloc[:: len(table.frame) // _TABLE_SAMPLE_SIZE + 1]
    sheets = _open_source(Source(replace(table, frame=rows)))
    mapped_sheets = routing.map_provisionally(sheets, DatasetOptions(), today)
    if routing.is_sales_history(mapped_sheets) and not routing.is_training_data(mapped_sheets):
        return "sales"
    return "other" if any(mapped.columns or mapped.periods for mapped in mapped_sheets) else None


def _get_table_source(entry: CatalogEntry) -> Source:
    tables = cache.get_workspace().tables
    if path := tables.get_source_path(entry):
        return Source(path, name=entry.name, options=tables.get_read_options(entry))
    return Source(cache.load_table(entry), name=entry.name)


def _open_sheets(sources: Sequence[Source]) -> list[Sheet]:
    progress_slot, sheets = st.empty(), []
    try:
        for index, source in enumerate(sources):
            text = escape_markdown(f"Opening {source.name}…")
            progress_slot.progress(index / len(sources), text)
            sheets += _open_source(source)
            drafts.check_size(sheets, cache.get_workspace().quota)
    finally:
        progress_slot.empty()
    return sheets


def _open_source(source: Source) -> list[Sheet]:
    """Return the sheets of `source`. An empty file gives an empty sheet, so it is listed."""
    if sheets := open_sources([source], DatasetOptions(), on_empty=lambda sheet: None)[0]:
        return sheets
    cells = RawTable(source.name, pd.DataFrame(), np.arange(0))
    return [Sheet(source.name, 0, source, cells, ReadOptions(), is_optional=True)]


def _map_data_sheets(sheets: Sequence[Sheet], options: DatasetOptions) -> list[MappedSheet]:
    return routing.drop_auxiliary_sheets(routing.map_provisionally(sheets, options, date.today()))


def _is_scoring_file(mapped_sheets: Sequence[MappedSheet]) -> bool:
    return len(mapped_sheets) == 1 and quick_start.matches_training_table(
        list(mapped_sheets[0].sheet.cells.frame.columns)
    )


def _find_unrelated_sheets(
    mapped_sheets: Sequence[MappedSheet], entry: CatalogEntry
) -> list[MappedSheet]:
    version = cache.get_workspace().datasets.resolve_version(entry)
    try:
        dataset = datasets.load_dataset(version)
    except WorkspaceError:  # The page shows that error, whose remedy is this refresh.
        return [mapped for mapped in mapped_sheets if "item" not in mapped.columns]
    return routing.find_unrelated_sheets(mapped_sheets, dataset)


def _start_refresh(entry: CatalogEntry, sheets: Sequence[Sheet]) -> bool:
    options = cache.get_workspace().datasets.get_options(entry)
    mapped_sheets = _map_data_sheets(sheets, options)
    unrelated_sheets = _find_unrelated_sheets(mapped_sheets, entry)
    # An export with no rows is no table, and may say that no order is open.
    has_rows = any(len(sheet.cells.frame) for sheet in sheets)
    if (
        has_rows
        and len(unrelated_sheets) == len(mapped_sheets)
        and (
            routing.is_training_data(mapped_sheets)
            or not any(mapped.columns for mapped in mapped_sheets)
            or _is_scoring_file(mapped_sheets)
        )
    ):
        return False
    _add_and_save(Draft(entry, options, options), sheets, unrelated_sheets)
    return True


def _add_and_save(
    draft: Draft, sheets: Sequence[Sheet], unrelated_sheets: Sequence[MappedSheet] = ()
) -> None:
    """Add `sheets` to `draft`, and save it unless the user must first confirm a refresh."""
    draft.add_sheets(sheets, cache.get_workspace().quota)
    draft.unrelated_names += [mapped.sheet.name for mapped in unrelated_sheets]
    if draft.unrelated_names:
        drafts.set_draft(draft)
    else:
        drafts.start_save(draft)
