"""A dataset's versions, the undo of its latest refresh, and its total stock over time."""

from datetime import datetime

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from scrm_core.charts.theme import BLUE, make_figure
from scrm_core.formatting import format_list
from scrm_core.ui.components.display import (
    display_errors_inline,
    escape_markdown,
    render_chart,
    render_section,
)
from scrm_core.ui.data.dataset.row_table import render_first_rows
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry


def render_history_tab(entry: CatalogEntry) -> None:
    """Render the versions of the dataset `entry`, and a chart of its total usable stock."""
    repository = cache.get_workspace().datasets
    versions = repository.list_versions(entry)
    rows = [
        {
            "Version": version.metadata["version"],
            "As of": version.metadata["as_of"],
            "Saved": f"{datetime.fromtimestamp(version.created_at):%Y-%m-%d %H:%M}",
            "Item-locations": version.metadata["rows"],
            "Files added": _format_added_files(version),
        }
        for version in versions
    ]
    render_first_rows(pd.DataFrame(rows))
    if len(versions) > 1 and st.button(
        "Undo the last refresh", icon=":material/undo:", help="You are asked once more first."
    ):
        _render_undo_dialog(entry, versions[0], versions[1])
    totals = repository.load_stock_history(entry).groupby("date")["on_hand"].sum()
    if len(totals) < 2:
        st.caption("Total stock is drawn here once the dataset has stock for two dates.")
        return
    render_section("Total stock", "Usable units of all items, on each date that has a stock count.")
    render_chart(_plot_total_stock(totals), "Total stock")


def _format_added_files(version: CatalogEntry) -> str:
    sources = cache.get_workspace().datasets.get_inputs(version).sources
    return format_list(source.name for source in sources if source.batch == sources[-1].batch)


@st.dialog("Undo the last refresh")
def _render_undo_dialog(
    entry: CatalogEntry, version: CatalogEntry, previous_version: CatalogEntry
) -> None:
    """Delete `version` on confirmation, unless another session has changed the dataset."""
    number, previous_metadata = version.metadata["version"], previous_version.metadata
    message = (
        f"Delete version {number} of {entry.name}, which added {_format_added_files(version)}? "
        "The data, mapping, answers, filter and stock history return to version "
        f"{previous_metadata['version']}, as of {previous_metadata['as_of']}. The policy stays."
    )
    st.markdown(escape_markdown(message))
    # With a key per version, a repeated click cannot delete the previous version too.
    if st.button(
        f"Delete version {number}",
        key=f"revert {version.id}",
        type="primary",
        help="To get it back, drop its files again.",
    ):
        with display_errors_inline("Nothing was changed."):
            cache.get_workspace().datasets.revert(version)
            st.rerun()


def _plot_total_stock(totals: pd.Series) -> go.Figure:
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "On hand",
        "x": totals.index,
        "y": totals.to_numpy(),
        "line": {"color": BLUE},
    }
    return make_figure(
        [trace],
        280,
        xaxis={"title": "Date", "tickformat": "%Y-%m-%d", "nticks": min(len(totals), 8)},
        yaxis={"title": "On hand", "rangemode": "tozero"},
    )
