"""The pack size and minimum order that apply to items with none of their own."""

from dataclasses import replace

import streamlit as st

from scrm_core.decisions.policy import Policy
from scrm_core.workspace.records.store import RecordStore


def render_pack_controls(policy: Policy) -> Policy:
    """Render the pack size and minimum order inputs, and return `policy` with their values."""
    help_text = "For items that have none in the file."
    with st.container(horizontal=True):
        pack_size = st.number_input(
            "Pack size", 0.001, value=float(policy.pack), step=1.0, format="%g", help=help_text
        )
        min_order_quantity = st.number_input(
            "Minimum order", 0.0, value=float(policy.minimum), step=1.0, format="%g", help=help_text
        )
    return replace(policy, pack=pack_size, minimum=min_order_quantity)


def render_pack_form(record_store: RecordStore) -> None:
    """Render a form that saves the pack size and minimum order to `record_store`."""
    with st.form("packs", border=False, width=420):
        policy = render_pack_controls(record_store.policy.load_or_default())
        if st.form_submit_button("Apply", type="primary", help="Work out the quantities again."):
            record_store.policy.save(policy)
            st.rerun()
