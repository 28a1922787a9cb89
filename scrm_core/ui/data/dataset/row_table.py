"""A read-only table that sends a bounded number of rows to the browser."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from scrm_core.ui.components.display import convert_categories_to_strings

MAX_ROW_COUNT = 1000


def render_first_rows(frame: pd.DataFrame, column_config: Mapping[str, Any] | None = None) -> None:
    """Render up to `MAX_ROW_COUNT` rows of `frame`, without the columns that are blank in them.

    Numbers have thousands separators and dates no time, unless `column_config` overrides that.
    """
    rows = convert_categories_to_strings(frame.head(MAX_ROW_COUNT))
    rows = rows.loc[:, (rows.notna() & rows.astype(object).ne("")).any()]
    default_config: dict[str, Any] = {
        name: st.column_config.NumberColumn(
            format="%,.0f" if (rows[name].dropna() % 1 == 0).all() else "%,.2f"
        )
        for name in rows.select_dtypes("number").columns
    }
    default_config |= dict.fromkeys(
        rows.select_dtypes("datetime").columns, st.column_config.DateColumn(format="YYYY-MM-DD")
    )
    st.dataframe(
        rows,
        hide_index=True,
        placeholder="–",
        column_config=default_config | dict(column_config or {}),
    )
    if len(frame) > MAX_ROW_COUNT:
        st.caption(f"The first {MAX_ROW_COUNT:,} of {len(frame):,} rows. A download has them all.")
