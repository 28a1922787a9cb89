"""The Data page: add data, and check a planning dataset or choose a table's target."""

import numpy as np
import streamlit as st

from scrm_core.charts import profiling as charts
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count
from scrm_core.questions.question import Choices
from scrm_core.tables.profile import STRONG_CORRELATION, compute_histogram
from scrm_core.ui.components.data_selection import select_data_entry
from scrm_core.ui.components.display import (
    convert_categories_to_strings,
    escape_markdown,
    render_chart,
    render_heading,
    render_headline,
)
from scrm_core.ui.data import column_editor, quick_start, read_options, sources, target_form
from scrm_core.ui.data.dataset import drafts, intake, table_shortcuts
from scrm_core.ui.data.dataset.dataset_view import render_dataset
from scrm_core.ui.data.dataset.draft_view import render_draft
from scrm_core.ui.state import cache

PREVIEW_ROW_COUNT = 200

title_row = st.container(horizontal=True, vertical_alignment="center", gap="large")
with title_row.container(width="content"):
    render_heading("Data")
drafts.wait_for_save()
with st.container():
    table_shortcuts.apply_table_request()
draft = drafts.get_draft()
entry = draft.entry if draft else select_data_entry()
sources.render_source_tabs(entry, title_row)
if draft:
    render_draft(draft)
    st.stop()
if entry is None:
    st.stop()
if entry.kind == "dataset":
    render_dataset(entry)
    st.stop()
read_options.apply_pending_reload(entry)
table = cache.load_table(entry)
choices = cache.get_workspace().tables.get_choices(entry)
size_text = (
    f"{entry.name} has {format_count(len(table.frame), 'row')} "
    f"and {format_count(len(table.rules), 'column')}"
)

draft_run, question_error = None, None
try:
    draft_run = cache.build_draft_run(entry, choices, 0, None)
except QuestionError as error:
    question_error = error
question = draft_run.question if draft_run else None
table_pair = quick_start.find_table_pair(entry)
# In a scoring table, a column that resembles a target is a feature of the training table.
if (
    table_pair
    and table_pair.is_unambiguous
    and table_pair.scoring_entry == entry
    and choices == Choices()
):
    draft_run, question = None, None
    render_headline(
        f"{size_text}. They match {table_pair.training_entry.name}, without its outcome."
    )
elif question:
    render_headline(
        f"{size_text}. SCRM will predict {question.outcome} "
        f"from {format_count(len(question.inputs), 'input')}."
    )
elif choices == Choices() and intake.is_sales_table(entry):
    render_headline(f"{size_text}.")
    st.info(
        "These are sales. A plan also needs stock: add that file above, and the two are joined.",
        icon=":material/inventory_2:",
    )
else:
    render_headline(f"{size_text}.")
    (st.info if choices == Choices() else st.warning)(
        escape_markdown(question_error), icon=":material/help:"
    )
with st.container(horizontal=True):
    quick_start.render_shortcuts(entry, choices, question, table_pair)
    intake.render_planning_shortcut(entry)

left_column, right_column = st.columns([3, 2], gap="large")
with left_column:
    target_form.render_target_controls(entry, choices, question)
if draft_run:
    with right_column:
        class_counts = draft_run.count_rows_by_class(np.flatnonzero(draft_run.labels >= 0)).tolist()
        render_chart(
            charts.plot_class_balance(draft_run.question.classes, class_counts), "Class balance"
        )
    st.caption(escape_markdown(" ".join([draft_run.split.reason, *draft_run.question.notes])))
    target_form.render_leakage_controls(entry, choices, draft_run.question)

if table.notes:
    st.caption(
        f"Reading the file left {format_count(len(table.notes), 'note')}: see How it was read."
    )

columns_tab, preview_tab, distribution_tab, correlations_tab, read_options_tab, combine_tab = (
    st.tabs(
        [
            "Columns",
            "Preview",
            "One column",
            "Correlated pairs",
            "How it was read",
            "Join or stack",
        ],
        on_change="rerun",
        key="data view",
    )
)
if columns_tab.open:
    with columns_tab:
        column_editor.render_column_editor(entry, choices, question)
if preview_tab.open:
    preview_tab.dataframe(
        convert_categories_to_strings(table.frame.head(PREVIEW_ROW_COUNT)),
        hide_index=True,
        placeholder="–",
    )
    preview_tab.caption(
        f"The first {min(PREVIEW_ROW_COUNT, len(table.frame))} rows, as SCRM read them."
    )
if distribution_tab.open:
    with distribution_tab:
        column_name = st.selectbox(
            "Column", list(table.rules), help="The column to draw.", width=360
        )
        values = table.frame[column_name]
        render_chart(
            charts.plot_distribution(compute_histogram(values, table.get_kind(column_name))),
            "Distribution",
        )
        st.caption(f"{values.nunique():,} different values; {values.isna().sum():,} missing.")
if correlations_tab.open:
    correlations = cache.get_correlated_pairs(entry).rename(columns=str.capitalize)
    correlations_tab.caption(
        f"{format_count(len(correlations), 'pair')} of columns with a correlation above "
        f"{STRONG_CORRELATION}. Such columns do no harm, but they share the credit in explanations."
    )
    if len(correlations):
        column_config = {"Correlation": st.column_config.NumberColumn(format="%.3f")}
        correlations_tab.dataframe(
            correlations, hide_index=True, column_config=column_config, width="content"
        )
if read_options_tab.open:
    with read_options_tab:
        read_options.render_read_options(entry)
if combine_tab.open:
    with combine_tab:
        sources.render_combine_form(entry)
