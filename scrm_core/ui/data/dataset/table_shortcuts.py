"""Buttons that store a dataset's source as a table, for training, forecasting or a worklist."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd
import streamlit as st

from scrm_core.erp.mapping import SourceMapping
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source
from scrm_core.errors import AmbiguousError
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ReadOptions, Table
from scrm_core.ui.components.data_selection import set_data_selection
from scrm_core.ui.components.display import display_errors_inline
from scrm_core.ui.components.upload import render_ambiguity_prompt
from scrm_core.ui.data import quick_start
from scrm_core.ui.data.dataset import drafts
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry

type TableUse = Literal["table", "forecast", "worklist"]

_REQUEST_KEY = "table request"
_BUTTONS: dict[TableUse, tuple[str, str, str]] = {
    "table": ("Use as a table", "table", "To train a model on it, or to join it to another table."),
    "forecast": ("Forecast its demand", "trending_up", "On the Demand page, from this source."),
    "worklist": ("List what to order, from stock alone", "calculate", "On the Worklist page."),
}


@dataclass(frozen=True)
class _TableRequest:
    """A source to store as a table, which may first need an answer about its format."""

    source: Source
    name: str
    options: ReadOptions
    use: TableUse


def select_table_use(mapping: SourceMapping, key: str, is_only_source: bool) -> TableUse | None:
    """Render a button for each use that suits the source `mapping`, and return the clicked one."""
    uses: list[TableUse] = ["table"]
    fields = {column.field for column in mapping.columns}
    if "quantity" in fields:
        uses += [] if mapping.table == "purchase_orders" else ["forecast"]
    elif is_only_source and fields & {"demand", "forecast"}:
        uses.append("worklist")
    clicked_uses = []
    for use in uses:
        label, icon, help_text = _BUTTONS[use]
        if st.button(label, f"{key} {use}", help_text, icon=f":material/{icon}:", type="tertiary"):
            clicked_uses.append(use)
    return next(iter(clicked_uses), None)


def request_table(source: Source, name: str, options: DatasetOptions, use: TableUse) -> None:
    """Schedule storing the sheet `name` of `source` as a table, and rerun the page."""
    read_options = source.options or ReadOptions()
    read_options = replace(
        read_options,
        sheet=name.removeprefix(f"{source.name}: ") if name != source.name else read_options.sheet,
        decimal=read_options.decimal or options.decimal,
        dates=read_options.dates or options.dates,
        short_rows=read_options.short_rows or options.short_rows,
    )
    st.session_state[_REQUEST_KEY] = _TableRequest(source, name, read_options, use)
    st.rerun()


def apply_table_request() -> None:
    """Store and open the table that `request_table` scheduled, or ask how to read it."""
    request: _TableRequest | None = st.session_state.pop(_REQUEST_KEY, None)
    if not request:
        return
    with display_errors_inline():
        try:
            with st.spinner("Reading…"):
                entry = _store_table(request)
        except AmbiguousError as error:
            options = render_ambiguity_prompt(error, request.options)
            if not (is_cancelled := st.button("Cancel", help="Do not store it as a table.")):
                st.session_state[_REQUEST_KEY] = replace(
                    request, options=options or request.options
                )
            if options or is_cancelled:
                st.rerun()
            st.stop()
        set_data_selection(entry)
        if (draft := drafts.get_draft()) and request.source in draft.sources:
            draft.remove_sheets([sheet for sheet in draft.sheets if sheet.name == request.name])
            drafts.set_draft(draft if draft.sheets else None)
        if request.use == "forecast":
            st.switch_page("pages/demand.py")
        if request.use == "worklist":
            quick_start.open_inventory_worklist(entry)


def _store_table(request: _TableRequest) -> CatalogEntry:
    tables, content = cache.get_workspace().tables, request.source.content
    if isinstance(content, Table):
        return tables.add(content)
    if isinstance(content, pd.DataFrame):
        return tables.add_frame(content, request.name)
    table = read_table(content, request.options, name=request.source.name)
    # A second click opens the table of the first.
    for entry in tables.list_entries():
        is_similar = entry.name.startswith(table.name) and entry.metadata["rows"] == len(
            table.frame
        )
        if is_similar and cache.load_table(entry).frame.equals(table.frame):
            return entry
    return tables.add(table, Path(content), request.options)
