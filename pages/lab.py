"""The Lab page: feature selection and the comparison of optimizers."""

import streamlit as st

from scrm_core.ui.components import optimizer_comparison, sidebar
from scrm_core.ui.components.display import render_heading
from scrm_core.ui.research import feature_selection

stored_run = sidebar.select_trained_run("Lab")
render_heading("Lab", run=stored_run.run)
selection_tab, optimizers_tab = st.tabs(
    ["Feature selection", "Optimisers"], on_change="rerun", key="lab view"
)
if selection_tab.open:
    with selection_tab:
        feature_selection.render_feature_selection(stored_run)
if optimizers_tab.open:
    with optimizers_tab:
        optimizer_comparison.render_voting_comparison(stored_run)
