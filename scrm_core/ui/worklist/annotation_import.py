"""Copying annotations from one run to another."""

import streamlit as st

from scrm_core.ui.state import cache
from scrm_core.ui.state.worklists import WorklistContext


def render_annotation_import(context: WorklistContext) -> None:
    """Render controls that copy another run's annotations to this run, as after retraining.

    Rows that already have an annotation in this run keep it.
    """
    workspace = cache.get_workspace()
    other_runs = {
        run_entry.name: run_entry
        for run_entry in workspace.runs.list_entries()
        if run_entry.id != context.stored_run.entry.id
    }
    other_runs = {
        run_name: run_entry
        for run_name, run_entry in other_runs.items()
        if workspace.get_record_store(run_entry).annotations.list_all()
    }
    if not other_runs:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help_text = (
            "Statuses, notes and quantities, matched by id. Those made on this run are kept."
        )
        run_name = st.selectbox(
            "Bring over the marks of", list(other_runs), None, help=help_text, width=300
        )
        if (
            st.button(
                "Bring them over", disabled=run_name is None, help="The other run keeps its own."
            )
            and run_name
        ):
            annotated_keys = {
                annotation.key for annotation in context.record_store.annotations.list_all()
            }
            context.record_store.annotations.append(
                *(
                    annotation
                    for annotation in workspace.get_record_store(
                        other_runs[run_name]
                    ).annotations.list_all()
                    if annotation.key not in annotated_keys
                )
            )
            st.rerun()
