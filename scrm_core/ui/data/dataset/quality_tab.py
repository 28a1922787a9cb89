"""The rows of a dataset that were left out, converted or assumed."""

import pandas as pd
import streamlit as st

from scrm_core.erp.dataset import Dataset
from scrm_core.formatting import format_count
from scrm_core.reports.csv_export import encode_csv
from scrm_core.reports.data_quality import summarize_issues
from scrm_core.reports.dataset_titles import ISSUE_TITLES
from scrm_core.ui.components.display import render_download_button
from scrm_core.ui.data.dataset.row_table import render_first_rows


def render_quality_tab(dataset: Dataset, summary: pd.DataFrame) -> None:
    """Render `summary`, the totals of the issues of `dataset`, and on request an issue's rows."""
    if summary.empty:
        st.success("Every row was used as it is.", icon=":material/check_circle:")
        return
    render_first_rows(summary.rename(columns=ISSUE_TITLES))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        code = st.selectbox(
            "Show the rows of",
            summary.index,
            None,
            format_func=lambda code: (
                f"{summary['issue'][code]} ({format_count(int(summary['row_count'][code]), 'row')})"
            ),
            placeholder="Choose an issue",
            help="Each row has its number in the file. The most valuable come first.",
            width=560,
        )
        render_download_button(
            "All rows",
            lambda: export_issues(dataset.issues),
            "data-quality.csv",
            "Every row of every issue, as CSV.",
        )
    if code:
        rows = dataset.issues[dataset.issues["code"] == code].drop(columns="code")
        rows = rows.sort_values("value", ascending=False, kind="stable")
        render_first_rows(rows.rename(columns=ISSUE_TITLES))


def export_issues(issues: pd.DataFrame) -> bytes:
    """Encode a dataset's `issues` as CSV, each with its treatment and its description."""
    descriptions = summarize_issues(issues)[["treatment", "issue"]]
    rows = descriptions.merge(issues, left_index=True, right_on="code").drop(columns="code")
    return encode_csv(rows.rename(columns=ISSUE_TITLES))
