"""The Studies page: replications of published methods, with and without leakage."""

import streamlit as st

from scrm_core.research.studies.registry import STUDIES
from scrm_core.ui.components.display import render_heading
from scrm_core.ui.research import studies

render_heading("Studies")
tabs = st.tabs([spec.title for spec in STUDIES.values()], on_change="rerun", key="study")
for study_name, tab in zip(STUDIES, tabs, strict=True):
    if tab.open:
        with tab:
            studies.render_study(study_name)
