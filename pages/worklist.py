"""The Worklist page: the actions to take, with their costs, budget and past outcomes."""

from datetime import date

import streamlit as st

from scrm_core.decisions.inventory_worklist import build_stock_action_list
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.action_table import format_pending_actions, render_action_table
from scrm_core.ui.components.display import escape_markdown, render_heading
from scrm_core.ui.components.pack_form import render_pack_form
from scrm_core.ui.state import cache, worklists
from scrm_core.ui.state.worklists import WorklistContext
from scrm_core.ui.worklist import policy_form, scoring_files
from scrm_core.ui.worklist.annotation_import import render_annotation_import

context = sidebar.select_action_list("Worklist")
action_list = worklists.apply_annotations(context)

if isinstance(context, WorklistContext):
    render_heading("Worklist", format_pending_actions(action_list), context.worklist.run)
    if scope_notes := context.worklist.scope_notes:
        st.caption(escape_markdown(" ".join(scope_notes)))
    scoring_files.render_drift_warnings(context)
    scoring_files.render_data_notes(context)
    scoring_files.render_run_file_uploader(context, expanded=context.worklist.is_test_split)
    actions_tab, policy_tab, budget_tab, evaluation_tab = st.tabs(
        ["To do", "Costs and savings", "Budget", "How the last list did"],
        on_change="rerun",
        key="worklist view",
    )
    if actions_tab.open:
        with actions_tab:
            render_action_table(context, action_list, show_open_buttons=True)
            render_annotation_import(context)
    if policy_tab.open:
        left_column, right_column = policy_tab.columns([2, 3], gap="large")
        with left_column:
            policy_form.render_policy_form(context)
        with right_column:
            policy_form.render_policy_backtest(context)
    if budget_tab.open:
        with budget_tab:
            policy_form.render_budget(context, action_list)
    if evaluation_tab.open:
        with evaluation_tab:
            scoring_files.render_outcome_evaluation(context)
else:
    entry = context.record_store.owner
    stock_table = cache.load_table(context.record_store.owner)
    choices = cache.get_workspace().tables.get_choices(entry)
    render_heading("Worklist", format_pending_actions(action_list))
    st.info(escape_markdown(" ".join(action_list.notices)), icon=":material/calculate:")
    scoring_files.render_file_uploader(
        context.record_store,
        stock_table.rules,
        lambda scoring_table: build_stock_action_list(
            scoring_table, choices, context.record_store.policy.load_or_default(), date.today()
        ),
        expanded=False,
    )
    render_action_table(context, action_list, show_open_buttons=False)
    with st.expander("Pack size and minimum order"):
        render_pack_form(context.record_store)
