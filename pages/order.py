"""The Order page: the local explanation of one row's risk."""

import numpy as np
import pandas as pd
import streamlit as st

from scrm_core.charts.explanations import plot_lime_weights, plot_waterfall
from scrm_core.decisions.action_list import describe_reasons
from scrm_core.explanations.reason_codes import (
    compute_agreement,
    format_feature_values,
    format_situation,
)
from scrm_core.formatting import format_count, format_percent
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_heading,
    render_headline,
    render_section,
)
from scrm_core.ui.state import worklists
from scrm_core.ui.worklist import item_detail

MIN_GOOD_R2, MIN_FAIR_R2 = 0.6, 0.3

context = sidebar.select_worklist("Order")
worklist, run = context.worklist, context.stored_run.run
render_heading("Order", run=run)
row_index = item_detail.select_item(context)
if row_index is None:
    st.stop()

row = worklist.get_row(row_index)
formatted_values = format_feature_values(row, run.encoder)
shap_explanation, lime_explanation = worklists.get_local_explanations(
    context, row_index, not st.session_state.get("published lime")
)
title = worklist.row_keys.format_title(row_index)
reasons_text = format_situation(row, run.encoder, shap_explanation.contributions)
if worklist.is_overdue[row_index]:
    render_headline(f"{title}: {describe_reasons(worklist, np.array([row_index]))[0].lower()}.")
    sentences = [
        "The charts explain its risk before it fell due, "
        f"{format_percent(shap_explanation.risk)}: {reasons_text}."
    ]
else:
    render_headline(
        f"{title} is at {worklist.bands[row_index]} risk, "
        f"{format_percent(shap_explanation.risk)}: {reasons_text}."
    )
    event = f"{run.question.outcome} is {run.question.classes[worklist.class_index]}"
    sentences = [f"This is the chance that {event}."]
sentences.append(f"The usual chance is {format_percent(shap_explanation.base)}.")
if worklist.is_test_split:
    sentences.append(
        f"It is a past row: {run.question.outcome} was {worklist.get_outcome(row_index)}."
    )
if unseen_label_columns := worklist.unseen_columns.iloc[row_index]:
    sentences.append(
        f"The model never met its label in {unseen_label_columns}, and counted that as missing."
    )
st.caption(escape_markdown(" ".join(sentences)))
item_detail.render_recommended_action(context, row_index)

left_column, right_column = st.columns(2, gap="large")
with left_column:
    render_section("How the risk adds up (SHAP)", "Orange raises the risk and blue lowers it.")
    render_chart(plot_waterfall(shap_explanation, formatted_values), "SHAP waterfall")
with right_column:
    fit_quality = (
        "good"
        if lime_explanation.fit >= MIN_GOOD_R2
        else "fair"
        if lime_explanation.fit >= MIN_FAIR_R2
        else "poor"
    )
    render_section(
        "A second opinion (LIME)",
        "A simple stand-in for the model, "
        f"with a {fit_quality} fit here (R² {lime_explanation.fit:.2f}).",
    )
    render_chart(plot_lime_weights(lime_explanation, formatted_values), "LIME weights")

reason_agreement = compute_agreement(shap_explanation.contributions, lime_explanation.contributions)
st.info(
    f"The two agree on {reason_agreement.shared_count} of "
    f"{format_count(reason_agreement.compared_count, 'main reason')}. If they differ, go by SHAP: "
    f"it adds "
    "up to the risk exactly, and LIME only approximates it.",
    icon=":material/compare_arrows:",
)

with st.expander("Every input"):
    contributions = (
        pd.DataFrame(
            {"SHAP": shap_explanation.contributions, "LIME": lime_explanation.contributions}
        )
        * 100
    )
    contributions.insert(0, "Value", pd.Series(formatted_values))
    points_column = st.column_config.NumberColumn(format="%+.2f", help="Percentage points of risk.")
    column_config = {"SHAP": points_column, "LIME": points_column}
    st.dataframe(contributions.rename_axis("Column"), column_config=column_config, placeholder="–")
    st.toggle(
        "Sample for LIME as published",
        key="published lime",
        help="Draw LIME's samples from the whole table, not from around this row.",
    )
