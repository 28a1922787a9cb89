"""The Summary page: total exposure, its distribution, its changes and the model's reliability."""

import streamlit as st

from scrm_core.charts import explanations, risks
from scrm_core.explanations.reason_codes import format_trend
from scrm_core.formatting import format_list
from scrm_core.reports.csv_export import encode_csv
from scrm_core.reports.executive import report_html, report_workbook
from scrm_core.reports.predictions import build_scored_frame
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_download_button,
    render_heading,
    render_section,
)
from scrm_core.ui.components.item_table import render_item_table
from scrm_core.ui.planning import orders
from scrm_core.ui.scenarios import results
from scrm_core.ui.state import worklists
from scrm_core.ui.worklist import scoring_files

context = sidebar.select_worklist("Summary")
summary, worklist = context.summary, context.worklist
value_unit = worklist.exposure.value_unit
row_name = worklist.schema.row_name
global_importance = worklist.trained_model.global_importance

render_heading("Summary", summary.headline, worklist.run)
if summary.change_text:
    st.markdown(escape_markdown(summary.change_text))
if worklist.scope_notes:
    st.caption(escape_markdown(" ".join(worklist.scope_notes)))
scoring_files.render_drift_warnings(context)
with st.spinner("Working out the actions…"):
    kpis = summary.kpis
kpi_row = st.container(horizontal=True)
for kpi in kpis:
    kpi_row.metric(
        escape_markdown(kpi.title),
        escape_markdown(kpi.value),
        delta_description=escape_markdown(kpi.caption),
        border=True,
        help=escape_markdown(kpi.help_text),
    )
st.success(f"**To approve:** {escape_markdown(summary.approval_text)}", icon=":material/task_alt:")
with st.spinner("Checking the track record…"):
    reliability_text = summary.backtest_text
st.info(f"**How far to trust it:** {escape_markdown(reliability_text)}", icon=":material/verified:")

left_column, right_column = st.columns([4, 5], gap="medium")
with left_column:
    facets = list(summary.concentration)
    facet = st.segmented_control(
        "**Where it concentrates**",
        facets,
        default=facets[0],
        required=True,
        help="The groups with the most at risk. Class A makes the first 80% of all value.",
    )
    render_chart(
        risks.plot_losses(summary.concentration[facet], value_unit), "Where it concentrates"
    )
with right_column:
    render_section("Likelihood and impact", "The darker the cell, the more is at risk in it.")
    render_chart(
        risks.plot_risk_matrix(*summary.risk_matrix, value_unit, row_name), "Likelihood and impact"
    )

render_section("What to do first", "Click a row to see why. The Worklist has them all.")
render_item_table(summary.format_top_actions(10))
for sentence in orders.summarize_order_plans():
    st.info(escape_markdown(sentence), icon=":material/shopping_cart:")

left_column, right_column = st.columns(2, gap="large")
with left_column:
    top_importance = global_importance.compute_importance(worklist.class_index).head(6)
    top_feature_texts = (
        f"{name} ({format_trend(global_importance, name, worklist.class_index)})"
        for name in top_importance.index[:2]
    )
    render_section("What drives it", f"Mostly {format_list(top_feature_texts)}.")
    render_chart(explanations.plot_importance(top_importance), "The top drivers")
with right_column:
    render_section("What if", "Your saved scenarios, played on these rows.")
    if scenario_results := results.evaluate_saved_scenarios(context):
        results.render_scenario_chart(scenario_results)
    else:
        st.page_link("pages/what-if.py", label="Try a scenario, and save it", icon=":material/add:")

with st.container(horizontal=True):
    help_text = "This page as one file that opens offline and prints."
    render_download_button(
        "Report", lambda: report_html(summary, scenario_results).encode(), "report.html", help_text
    )
    action_list = worklists.apply_annotations(context)
    help_text = "These figures, the worklist and the scenarios."
    render_download_button(
        "Workbook",
        lambda: report_workbook(summary, scenario_results, action_list),
        "report.xlsx",
        help_text,
    )
    help_text = "Every listed row with its risk and band, as CSV."
    render_download_button(
        "All risks", lambda: encode_csv(build_scored_frame(worklist)), "risks.csv", help_text
    )
scoring_files.render_run_file_uploader(context)
scoring_files.render_data_notes(context)
