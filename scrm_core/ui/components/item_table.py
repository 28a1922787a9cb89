"""Links from the rows of a worklist to the Order page."""

import pandas as pd
import streamlit as st


def open_item(row_index: int) -> None:
    """Switch to the Order page with the worklist's row `row_index` selected."""
    st.session_state["clicked item"] = int(row_index)
    st.switch_page("pages/order.py")


def render_item_table(frame: pd.DataFrame) -> None:
    """Render `frame`, indexed by worklist row index. Clicking a row opens it on the Order page."""
    selected_cells = st.dataframe(
        frame,
        hide_index=True,
        height="content",
        on_select="rerun",
        selection_mode="single-cell",
        placeholder="–",
    ).selection.cells
    if selected_cells:
        open_item(frame.index[selected_cells[0][0]])
