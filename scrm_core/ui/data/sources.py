"""Adding data from a file, a database, a demo, or a combination of two tables."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from scrm_core.erp.sources import Source
from scrm_core.questions.question import Choices
from scrm_core.questions.table_combination import combine_tables
from scrm_core.tables.combining import suggest_keys
from scrm_core.tables.demos.registry import DEMOS, demo_table
from scrm_core.tables.table import ReadOptions, Table
from scrm_core.ui.components.data_selection import set_data_selection
from scrm_core.ui.components.display import display_errors_inline, escape_markdown
from scrm_core.ui.components.upload import render_uploader
from scrm_core.ui.data.dataset import drafts, intake
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.server_settings import read_server_settings
lazy from scrm_core.tables.sql import fetch_query


def store_table(
    table: Table, source: Path | None = None, options: ReadOptions | None = None
) -> None:
    """Add `table` to the workspace, with its `source` file and read `options`, and select it."""
    set_data_selection(cache.get_workspace().tables.add(table, source, options))


def render_source_tabs(open_entry: CatalogEntry | None, title_row: DeltaGenerator) -> None:
    """Render the tabs that add data from files, a database query or a demo.

    Args:
        open_entry: The selected table or dataset, which the added data may complete or refresh.
        title_row: The container for the choice between refreshing a dataset and starting anew.
    """
    label = "Your exports of stock, sales, orders and items, or a table with an outcome to predict"
    if (draft := drafts.get_draft()) and draft.sheets:
        label = "Add files to those below"
    elif open_entry and open_entry.kind == "dataset":
        if _select_refresh(open_entry, title_row):
            label = escape_markdown(f"Drop newer exports to refresh {open_entry.name}")
        else:
            open_entry = None

    def route_files(paths: Sequence[Path], options: ReadOptions) -> bool:
        stated_options = None if options == ReadOptions() else options
        sources = [Source(path, name=path.name, options=stated_options) for path in paths]
        return intake.route_sources(sources, open_entry)

    file_tab, database_tab, demo_tab = st.tabs(["Add a file", "Query a database", "Try a demo"])
    with file_tab:
        render_uploader(label, "table file", store_table, intercept_files=route_files)
    with database_tab:
        _render_query_form(open_entry)
    with demo_tab, st.container(horizontal=True):
        for name, (title, _) in DEMOS.items():
            if st.button(
                title, icon=":material/science:", help="Simulated data.", disabled=bool(draft)
            ):
                store_table(demo_table(name))
                st.rerun()


def render_combine_form(entry: CatalogEntry) -> None:
    """Render the form that joins or stacks another table or sheet with the table `entry`."""
    tables, table = cache.get_workspace().tables, cache.load_table(entry)
    other_entries = {
        other_entry.name: other_entry
        for other_entry in tables.list_entries()
        if other_entry.id != entry.id
    }
    sheet_options = (
        {f"Sheet {name}": name for name in table.sheets[1:]}
        if tables.get_source_path(entry)
        else {}
    )
    if not other_entries and not sheet_options:
        st.info("Add a second file above, such as prices or lead times, then come back here.")
        return
    help_text = "Such as prices, suppliers or lead times to join, or another month's rows to stack."
    selected = st.selectbox(
        "Other table", [*sheet_options, *other_entries], None, help=help_text, width=400
    )
    if selected is None:
        return
    other_table = (
        cache.load_sheet(entry, sheet_options[selected])
        if selected in sheet_options
        else cache.load_table(other_entries[selected])
    )
    suggested_keys = suggest_keys(table, other_table) or (None, None)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key_columns = [
            st.selectbox(
                title,
                list(side_table.rules),
                list(side_table.rules).index(key) if key else None,
                help="Rows are matched where the two keys are the same.",
                width=240,
            )
            for title, side_table, key in zip(
                ("Key in this table", "Key in the other"),
                (table, other_table),
                suggested_keys,
                strict=True,
            )
        ]
        is_join_clicked = st.button(
            "Join its columns",
            disabled=not all(key_columns),
            type="primary",
            help="Into a new table. Both of these are kept.",
        )
        is_stack_clicked = st.button("Stack its rows", help="For a table with the same columns.")
    if is_join_clicked or is_stack_clicked:
        other_choices = (
            Choices() if selected in sheet_options else tables.get_choices(other_entries[selected])
        )
        join_keys = (str(key_columns[0]), str(key_columns[1])) if is_join_clicked else None
        combined_table, choices = combine_tables(
            table, tables.get_choices(entry), other_table, other_choices, join_keys
        )
        set_data_selection(tables.add(combined_table, choices=choices))
        st.rerun()


def _select_refresh(entry: CatalogEntry, container: DeltaGenerator) -> bool:
    return container.radio(
        "New files",
        [True, False],
        format_func=lambda is_refresh: (
            "Files refresh this dataset" if is_refresh else "Files start a new one"
        ),
        key=f"refresh {entry.id}",
        horizontal=True,
        label_visibility="collapsed",
    )


def _name_query(name: str, query: str) -> str:
    """Tell queries on one database apart, since a dataset's sources are identified by name."""
    return f"{name} ({sha256(query.strip().encode()).hexdigest()[:4]})"


def _render_query_form(open_entry: CatalogEntry | None) -> None:
    is_shared, connections = read_server_settings().is_shared, read_server_settings().connections
    if is_shared and not connections:
        st.info("This server has no database connection. Whoever runs it can add one.")
        return
    with st.form("query", border=False, clear_on_submit=False):
        if is_shared:
            help_text = "Those that were set up for this server."
            url = connections[st.selectbox("Connection", list(connections), help=help_text)]
        else:
            url = st.text_input(
                "Connection",
                type="password",
                placeholder="postgresql://name:password@host/database",
                help="A SQLAlchemy URL. It is used once and never stored.",
                autocomplete="off",
            )
        query = st.text_area("Query", placeholder="SELECT * FROM stock", help="It cannot write.")
        if not st.form_submit_button("Read the result", help="It is used as a file would be."):
            return
    with display_errors_inline(), st.spinner("Querying…"):
        name, frame = fetch_query(url, query, for_visitor=is_shared)
        if not intake.route_sources([Source(frame, name=_name_query(name, query))], open_entry):
            set_data_selection(cache.get_workspace().tables.add_frame(frame, name))
        st.rerun()
