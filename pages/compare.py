"""The Compare page: model metrics, and whether their differences are significant."""

import streamlit as st

from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import escape_markdown, render_heading
from scrm_core.ui.state import cache
from scrm_core.ui.training import comparison

TAB_TITLES = (
    "Leaderboard",
    "All measures",
    "Confusion",
    "ROC and precision",
    "Calibration",
    "Radar and bars",
    "Counts",
    "Box plots",
    "Training",
)

stored_run = sidebar.select_trained_run("Compare")
run, model_comparison = stored_run.run, cache.get_comparison(stored_run)
class_index = run.get_class_index(sidebar.select_class(stored_run))

render_heading("Compare", model_comparison.verdict(), run)
st.caption(escape_markdown(run.split.reason))
threshold = comparison.select_threshold(model_comparison, stored_run.entry.id)
metrics = model_comparison.measures(threshold)

tab_titles = ("Grid", *TAB_TITLES) if model_comparison.has_network_grid else TAB_TITLES
tabs = st.tabs(tab_titles, on_change="rerun", key="compare view")
tab_title, tab = next(
    (tab_title, tab) for tab_title, tab in zip(tab_titles, tabs, strict=True) if tab.open
)
with tab:
    if tab_title not in ("Grid", "Leaderboard"):
        candidate_names = comparison.select_candidates(model_comparison, stored_run.entry.id)
        metrics = metrics.loc[candidate_names]
    match tab_title:
        case "Grid":
            comparison.render_model_grid(model_comparison, metrics)
        case "Leaderboard":
            comparison.render_leaderboard(model_comparison, metrics)
        case "All measures":
            comparison.render_metric_table(model_comparison, metrics)
        case "Confusion":
            comparison.render_confusion_matrices(model_comparison, candidate_names, threshold)
        case "ROC and precision":
            comparison.render_ranking_curves(model_comparison, metrics, class_index)
        case "Calibration":
            comparison.render_calibration(model_comparison, candidate_names, class_index)
        case "Radar and bars":
            comparison.render_metric_profiles(metrics)
        case "Counts":
            comparison.render_count_metrics(metrics)
        case "Box plots":
            comparison.render_metric_distribution(model_comparison, candidate_names, threshold)
        case "Training":
            comparison.render_training_curves(model_comparison, candidate_names)
