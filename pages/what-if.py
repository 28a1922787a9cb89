"""The What-if page: scenarios over many rows, and the sensitivity of one row."""

import streamlit as st

from scrm_core.decisions.scenarios import Scenario
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import render_heading, render_headline
from scrm_core.ui.scenarios import form, item_sensitivity, results
from scrm_core.ui.state import worklists
from scrm_core.ui.worklist import item_detail

context = sidebar.select_worklist("What-if")
render_heading("What-if", run=context.worklist.run)
if st.session_state.pop("open item tab", False):
    st.session_state["what-if view"] = "Just one"
portfolio_tab, item_tab = st.tabs(
    ["The portfolio", "Just one"], on_change="rerun", key="what-if view"
)

if portfolio_tab.open:
    with portfolio_tab:
        headline_slot = st.empty()
        scenario = form.render_scenario_form(context)
        with headline_slot:
            if scenario is None:
                render_headline("Choose the rows that it happens to.")
            elif scenario == Scenario(segment=scenario.segment):
                scenario = None
                render_headline("Choose a column to change.")
            else:
                render_headline(worklists.get_scenario_result(context, scenario).verdict())
        if scenario:
            results.render_result(worklists.get_scenario_result(context, scenario))
            results.render_save_form(context, scenario)
        results.render_saved_scenarios(context)
if item_tab.open:
    with item_tab:
        if (row_index := item_detail.select_item(context)) is not None:
            item_sensitivity.render_sensitivity(context, row_index)
